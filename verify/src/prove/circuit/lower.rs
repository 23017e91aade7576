//! The gates of each kind of term.

use std::iter::{repeat, zip};
use std::rc::Rc;

use super::{Bit, Circuit, Gate};
use crate::prove::term::{Graph, Node, Operator, Term};

impl Circuit {
    /// The bit of a condition.
    pub fn bit(&mut self, graph: &Graph, condition: Term) -> Bit {
        self.plain(graph, condition.plain())[0].negated_if(condition.is_negated())
    }

    /// The bits of a term, least significant first.
    pub fn bits(&mut self, graph: &Graph, term: Term) -> Rc<[Bit]> {
        match term.is_negated() {
            true => Rc::new([self.bit(graph, term)]),
            false => self.plain(graph, term).clone(),
        }
    }

    fn plain(&mut self, graph: &Graph, term: Term) -> &Rc<[Bit]> {
        if self.lowered.len() <= term.index() {
            self.lowered.resize(term.index() + 1, None);
        }
        if self.lowered[term.index()].is_none() {
            self.lowered[term.index()] = Some(self.lower(graph, term));
            self.note_exclusions(graph, term);
        }
        self.lowered[term.index()]
            .as_ref()
            .expect("it was just set")
    }

    fn note_exclusions(&mut self, graph: &Graph, term: Term) {
        let known = |term: Term| {
            Some(self.lowered.get(term.index())?.as_ref()?[0].negated_if(term.is_negated()))
        };
        for condition in [term, !term] {
            for (own, rival) in graph
                .rivals(condition)
                .iter()
                .filter_map(|&rival| known(condition).zip(known(rival)))
            {
                self.exclusions
                    .entry(own.index())
                    .or_default()
                    .push([own, rival]);
                self.exclusions
                    .entry(rival.index())
                    .or_default()
                    .push([rival, own]);
            }
        }
    }

    fn lower(&mut self, graph: &Graph, term: Term) -> Rc<[Bit]> {
        let all = 0..graph.width(term);
        match *graph.node(term) {
            Node::Constant(value) => all.map(|bit| Bit((value >> bit & 1) as u32)).collect(),
            Node::Undefined => all.map(|_| Bit::FALSE).collect(),
            Node::Symbol(symbol) => all
                .map(|bit| self.intern(Gate::Input { symbol, bit }))
                .collect(),
            Node::And(a, b) => {
                let (a, b) = (self.bit(graph, a), self.bit(graph, b));
                Rc::new([self.and(a, b)])
            }
            Node::Equal(a, b) => {
                let (a, b) = (self.bits(graph, a), self.bits(graph, b));
                Rc::new([zip(&*a, &*b).fold(Bit::TRUE, |same, (&a, &b)| {
                    let differ = self.xor(a, b);
                    self.and(same, !differ)
                })])
            }
            Node::Less(a, b) => {
                let (a, b) = (self.bits(graph, a), self.bits(graph, b));
                Rc::new([self.less(&a, &b)])
            }
            Node::Choose(c, a, b) => {
                let (c, a, b) = (self.bit(graph, c), self.bits(graph, a), self.bits(graph, b));
                zip(&*a, &*b).map(|(&a, &b)| self.choose(c, a, b)).collect()
            }
            Node::Binary(op, a, b) => {
                let (a, b) = (self.bits(graph, a), self.bits(graph, b));
                self.binary(op, &a, &b).into()
            }
            Node::Extract(a, low) => self.bits(graph, a)[low as usize..][..all.len()].into(),
            Node::Concat(ref parts) => {
                let bits = parts
                    .iter()
                    .flat_map(|&part| self.bits(graph, part).to_vec());
                bits.collect()
            }
            Node::Cases(ref cases) => {
                let mut bits = vec![Bit::FALSE; all.len()];
                for &(value, when) in cases.iter() {
                    let when = self.bit(graph, when);
                    for bit in (0..bits.len()).filter(|bit| value >> bit & 1 == 1) {
                        bits[bit] = self.or(bits[bit], when);
                    }
                }
                bits.into()
            }
        }
    }

    fn binary(&mut self, op: Operator, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        let mut each = |gate: fn(&mut Self, Bit, Bit) -> Bit| {
            zip(a, b).map(|(&a, &b)| gate(self, a, b)).collect()
        };
        match op {
            Operator::And => each(Self::and),
            Operator::Or => each(Self::or),
            Operator::Xor => each(Self::xor),
            Operator::Add => self.add(a, b.iter().copied(), Bit::FALSE),
            Operator::Subtract => self.subtract(a, b),
            Operator::Multiply => self.multiply(a, b),
            Operator::Divide => self.divide(a, b).0,
            Operator::Remainder => self.divide(a, b).1,
            Operator::ShiftRight => self.shift_right(a.to_vec(), b),
            Operator::ShiftLeft => {
                let mut bits = self.shift_right(a.iter().rev().copied().collect(), b);
                bits.reverse();
                bits
            }
        }
    }

    fn less(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        zip(a, b).fold(Bit::FALSE, |below, (&a, &b)| self.majority(!a, b, below))
    }

    fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        let mut bits = [a, b, c];
        bits.sort_unstable();
        match bits {
            [Bit::FALSE, a, b] => self.and(a, b),
            [Bit::TRUE, a, b] => self.or(a, b),
            _ => {
                let differ = self.xor(a, b);
                self.choose(differ, c, a)
            }
        }
    }

    fn add(&mut self, a: &[Bit], b: impl Iterator<Item = Bit>, mut carry: Bit) -> Vec<Bit> {
        let sum = zip(a, b).map(|(&a, b)| {
            let half = self.xor(a, b);
            let sum = self.xor(half, carry);
            carry = self.majority(a, b, carry);
            sum
        });
        sum.collect()
    }

    fn subtract(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        self.add(a, b.iter().map(|&bit| !bit), Bit::TRUE)
    }

    fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        let mut product = vec![Bit::FALSE; a.len()];
        for (shift, &factor) in b.iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE) {
            let row = a[..a.len() - shift]
                .iter()
                .map(|&bit| self.and(bit, factor));
            let row: Vec<_> = row.collect();
            let sum = self.add(&product[shift..], row.into_iter(), Bit::FALSE);
            product[shift..].copy_from_slice(&sum);
        }
        product
    }

    /// Long division. The remainder is never wider than a divisor that is known not to be zero.
    fn divide(&mut self, a: &[Bit], b: &[Bit]) -> (Vec<Bit>, Vec<Bit>) {
        let mut divisor = b.to_vec();
        while divisor.contains(&Bit::TRUE) && divisor.last() == Some(&Bit::FALSE) {
            divisor.pop();
        }
        let mut rest = vec![Bit::FALSE; divisor.len()];
        divisor.push(Bit::FALSE);
        let mut quotient = vec![Bit::FALSE; a.len()];
        for (digit, &next) in zip(&mut quotient, a).rev() {
            rest.insert(0, next);
            *digit = !self.less(&rest, &divisor);
            let reduced = self.subtract(&rest, &divisor);
            rest.pop();
            rest = zip(reduced, rest)
                .map(|(a, b)| self.choose(*digit, a, b))
                .collect();
        }
        rest.resize(a.len(), Bit::FALSE);
        (quotient, rest)
    }

    fn shift_right(&mut self, mut bits: Vec<Bit>, amount: &[Bit]) -> Vec<Bit> {
        for (power, &set) in amount.iter().enumerate() {
            let moved = bits.iter().copied().skip(1 << power.min(8));
            let pairs = zip(moved.chain(repeat(Bit::FALSE)), &bits);
            bits = pairs.map(|(a, &b)| self.choose(set, a, b)).collect();
        }
        bits
    }
}

//! Cutting words up and putting them together.

use std::rc::Rc;

use super::{Graph, Node, Term, signed};

impl Graph {
    /// The pieces that a term is made of, least significant first.
    pub fn parts(&self, term: Term) -> Rc<[Term]> {
        match self.node(term) {
            Node::Concat(parts) => parts.clone(),
            _ => Rc::new([term]),
        }
    }

    /// Joins terms, least significant first. Constants stay apart, as they may be separate fields.
    pub fn concat(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let mut parts: Vec<Term> = Vec::new();
        for term in terms {
            for &part in self.parts(term).iter() {
                match parts.last().and_then(|&last| self.rejoin(last, part)) {
                    Some(joined) => *parts.last_mut().expect("it was just read") = joined,
                    None => parts.push(part),
                }
            }
        }
        match parts[..] {
            [] => Term::FALSE,
            [only] => only,
            _ => {
                let width = parts.iter().map(|&part| self.width(part)).sum();
                self.intern(Node::Concat(parts.into()), width)
            }
        }
    }

    fn rejoin(&mut self, low: Term, high: Term) -> Option<Term> {
        let width = self.width(low) + self.width(high);
        match (self.node(low), self.node(high)) {
            _ if low.is_negated() || high.is_negated() => None,
            (Node::Undefined, Node::Undefined) => Some(self.undefined(width)),
            (&Node::Extract(a, from), &Node::Extract(b, next))
                if a == b && from + self.width(low) == next =>
            {
                Some(self.extract(a, from, width))
            }
            _ => None,
        }
    }

    /// The `width` bits from bit `low` upwards.
    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        if width == self.width(term) {
            return term;
        }
        match *self.node(term) {
            Node::Undefined => self.undefined(width),
            Node::Constant(value) => self.constant(value >> low, width),
            Node::Extract(inner, from) => self.extract(inner, from + low, width),
            Node::Cases(_) => self.remembered(Node::Extract(term, low), width, |graph| {
                let mapped = graph.map(term, width, |value| value >> low);
                mapped.expect("it has cases")
            }),
            Node::Concat(_) => {
                let (mut start, mut pieces) = (0, Vec::new());
                for &part in self.parts(term).iter() {
                    let end = start + self.width(part);
                    let (from, to) = (low.max(start), (low + width).min(end));
                    if from < to {
                        pieces.push(self.extract(part, from - start, to - from));
                    }
                    start = end;
                }
                self.concat(pieces)
            }
            // Fields and bytes keep their own labels, and their own cases.
            Node::Choose(c, a, b) => self.remembered(Node::Extract(term, low), width, |graph| {
                let (a, b) = (graph.extract(a, low, width), graph.extract(b, low, width));
                graph.choose(c, a, b)
            }),
            _ => self.intern(Node::Extract(term, low), width),
        }
    }

    /// `whole` with the bits from `low` upwards replaced by `part`.
    pub fn insert(&mut self, whole: Term, low: u32, part: Term) -> Term {
        let (end, width) = (low + self.width(part), self.width(whole));
        let below = (low > 0).then(|| self.extract(whole, 0, low));
        let above = (end < width).then(|| self.extract(whole, end, width - end));
        self.concat([below, Some(part), above].into_iter().flatten())
    }

    /// Drops high bits, or adds zeros.
    pub fn resize(&mut self, term: Term, width: u32) -> Term {
        let from = self.width(term);
        if width <= from {
            return self.extract(term, 0, width);
        }
        if self.is_undefined(term) {
            return self.undefined(width);
        }
        if width <= 128
            && let Some(mapped) = self.map(term, width, |value| value)
        {
            return mapped;
        }
        let zeros = self.constant(0, width - from);
        self.concat([term, zeros])
    }

    pub fn sign(&mut self, term: Term) -> Term {
        self.extract(term, self.width(term) - 1, 1)
    }

    pub fn sign_extend(&mut self, term: Term, width: u32) -> Term {
        let from = self.width(term);
        if width <= from {
            return self.extract(term, 0, width);
        }
        self.map(term, width, |value| signed(value, from) as u128)
            .unwrap_or_else(|| {
                let sign = self.sign(term);
                let high = self.sign_extend(sign, width - from);
                self.concat([term, high])
            })
    }

    /// Cuts two words at every place where either is joined. `None` if neither is.
    pub(super) fn paired_parts(&mut self, a: Term, b: Term) -> Option<Vec<(Term, Term)>> {
        let is_joined = |term| matches!(self.node(term), Node::Concat(_));
        if !is_joined(a) && !is_joined(b) {
            return None;
        }
        let (a, b) = (self.parts(a), self.parts(b));
        let (mut a_index, mut a_low, mut b_index, mut b_low) = (0, 0, 0, 0);
        let mut pairs = Vec::new();
        while a_index < a.len() {
            let (x, y) = (a[a_index], b[b_index]);
            let (x_rest, y_rest) = (self.width(x) - a_low, self.width(y) - b_low);
            let width = x_rest.min(y_rest);
            pairs.push((self.extract(x, a_low, width), self.extract(y, b_low, width)));
            let advance = |index, low, rest| match rest == width {
                true => (index + 1, 0),
                false => (index, low + width),
            };
            (a_index, a_low) = advance(a_index, a_low, x_rest);
            (b_index, b_low) = advance(b_index, b_low, y_rest);
        }
        Some(pairs)
    }
}

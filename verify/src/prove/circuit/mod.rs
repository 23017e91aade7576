//! Terms as gates on single bits, which is what a SAT solver reads, and what SMACK is fastest on.

mod lower;
mod oracle;
mod sat;

use std::ops::Not;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use oracle::{Effort, Oracle};
pub use sat::Answer;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    /// Its gate's number. Operands have lower numbers than their users.
    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    False,
    Input { symbol: usize, bit: u32 },
    And(Bit, Bit),
    Xor(Bit, Bit),
    Choose(Bit, Bit, Bit),
}

impl Gate {
    pub fn operands(self) -> impl Iterator<Item = Bit> {
        let (bits, count) = match self {
            Self::False | Self::Input { .. } => ([Bit::FALSE; 3], 0),
            Self::And(a, b) | Self::Xor(a, b) => ([a, b, Bit::FALSE], 2),
            Self::Choose(c, a, b) => ([c, a, b], 3),
        };
        bits.into_iter().take(count)
    }
}

/// The gates of the terms that have been lowered so far.
pub struct Circuit {
    gates: IndexSet<Gate, FxBuildHasher>,
    /// The bits of each plain term, least significant first.
    lowered: Vec<Option<Rc<[Bit]>>>,
    /// For each gate, pairs of its output and another bit that are never both set.
    exclusions: FxHashMap<usize, Vec<[Bit; 2]>>,
}

impl Default for Circuit {
    fn default() -> Self {
        Self {
            gates: IndexSet::from_iter([Gate::False]),
            lowered: Vec::new(),
            exclusions: FxHashMap::default(),
        }
    }
}

impl Circuit {
    pub fn size(&self) -> usize {
        self.gates.len()
    }

    pub fn gate(&self, index: usize) -> Gate {
        self.gates[index]
    }

    /// Extends `outputs` to the output of every gate, given the value of each symbol.
    pub fn evaluate(&self, outputs: &mut Vec<bool>, value: impl Fn(usize) -> u128) {
        for &gate in &self.gates[outputs.len()..] {
            let read = |bit: Bit| outputs[bit.index()] != bit.is_negated();
            outputs.push(match gate {
                Gate::False => false,
                Gate::Input { symbol, bit } => value(symbol) >> bit & 1 == 1,
                Gate::And(a, b) => read(a) && read(b),
                Gate::Xor(a, b) => read(a) != read(b),
                Gate::Choose(c, a, b) => read(if read(c) { a } else { b }),
            });
        }
    }

    fn intern(&mut self, gate: Gate) -> Bit {
        Bit((self.gates.insert_full(gate).0 as u32) << 1)
    }

    fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == Bit::FALSE || a == !b => Bit::FALSE,
            (a, b) if a == Bit::TRUE || a == b => b,
            (a, b) => self.intern(Gate::And(a, b)),
        }
    }

    fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let flip = a.is_negated() != b.is_negated();
        let plain = match (Bit(a.min(b).0 & !1), Bit(a.max(b).0 & !1)) {
            (a, b) if a == b => Bit::FALSE,
            (Bit::FALSE, b) => b,
            (a, b) => self.intern(Gate::Xor(a, b)),
        };
        plain.negated_if(flip)
    }

    fn choose(&mut self, c: Bit, a: Bit, b: Bit) -> Bit {
        match (a, b) {
            _ if c.is_negated() => self.choose(!c, b, a),
            _ if c == Bit::FALSE || a == b => b,
            _ if a == !b => self.xor(c, b),
            (Bit::TRUE, _) => self.or(c, b),
            (Bit::FALSE, _) => self.and(!c, b),
            (_, Bit::TRUE) => self.or(!c, a),
            (_, Bit::FALSE) => self.and(c, a),
            _ => self.intern(Gate::Choose(c, a, b)),
        }
    }
}

/// The number whose bits these are, least significant first.
pub fn number(bits: &[Bit], is_set: impl Fn(Bit) -> bool) -> u128 {
    let push = |number, &bit: &Bit| number << 1 | u128::from(is_set(bit));
    bits.iter().rev().fold(0, push)
}

//! The term graph: every value that a harness computes, as a function of its inputs.
//!
//! Terms are bit-vectors, built only through constructors that fold and share them. A value with
//! few possible constants, such as a pointer or a length, is a list of [`Case`]s, so that
//! arithmetic on it stays concrete.

mod arithmetic;
mod cases;
mod logic;
mod parts;

use std::ops::Not;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::LocId;

/// A node of a [`Graph`]. A one-bit term is a condition, and `!` negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    /// Its node's number. Operands have lower numbers than their users.
    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    /// The node itself, without negation.
    pub fn plain(self) -> Self {
        Self(self.0 & !1)
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// A constant, and the condition under which a term has it.
pub type Case = (u128, Term);

/// Wrapping arithmetic on words of one width. Division by zero and over-long shifts are as in
/// SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u128),
    /// Memory that was never written. It gives way to any other value at a merge, and is
    /// otherwise zero.
    Undefined,
    /// An unknown, numbered from zero.
    Symbol(usize),
    And(Term, Term),
    Equal(Term, Term),
    /// Unsigned.
    Less(Term, Term),
    Choose(Term, Term, Term),
    Binary(Operator, Term, Term),
    /// The bits from this one upwards.
    Extract(Term, u32),
    /// Least significant first. Only this and `Undefined` may be wider than 128 bits.
    Concat(Rc<[Term]>),
    /// By ascending constant. No two conditions ever hold together, and one holds wherever the
    /// value is used. Elsewhere it is zero.
    Cases(Rc<[Case]>),
}

impl Node {
    pub fn each_operand(&self, mut visit: impl FnMut(Term)) {
        match *self {
            Node::Constant(_) | Node::Undefined | Node::Symbol(_) => {}
            Node::Extract(a, _) => visit(a),
            Node::And(a, b) | Node::Equal(a, b) | Node::Less(a, b) | Node::Binary(_, a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Node::Choose(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Node::Concat(ref parts) => parts.iter().copied().for_each(visit),
            Node::Cases(ref cases) => cases.iter().for_each(|case| visit(case.1)),
        }
    }
}

/// The largest value of a width.
pub fn ones(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// A word read as two's complement.
pub fn signed(value: u128, width: u32) -> i128 {
    ((value << (128 - width)) as i128) >> (128 - width)
}

pub struct Graph {
    /// Each node with its width, and the source line that first computed it.
    nodes: IndexMap<(Node, u32), Option<LocId>, FxBuildHasher>,
    /// What the costlier constructors made of their arguments.
    simplified: FxHashMap<(Node, u32), Term>,
    /// For each condition of a case, those of the cases beside it.
    rivals: FxHashMap<Term, Vec<Term>>,
    symbols: Vec<Term>,
    /// The place that new nodes are attributed to.
    pub place: Option<LocId>,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            nodes: IndexMap::from_iter([((Node::Constant(0), 1), None)]),
            simplified: FxHashMap::default(),
            rivals: FxHashMap::default(),
            symbols: Vec::new(),
            place: None,
        }
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// A term's node, which leaves out whether it is negated.
    pub fn node(&self, term: Term) -> &Node {
        &self.entry(term).0
    }

    pub fn width(&self, term: Term) -> u32 {
        self.entry(term).1
    }

    pub fn place_of(&self, term: Term) -> Option<LocId> {
        self.nodes[term.index()]
    }

    fn entry(&self, term: Term) -> &(Node, u32) {
        let entry = self.nodes.get_index(term.index());
        entry.expect("a term is used with its own graph").0
    }

    fn intern(&mut self, node: Node, width: u32) -> Term {
        let entry = self.nodes.entry((node, width));
        let term = Term((entry.index() as u32) << 1);
        entry.or_insert(self.place);
        term
    }

    fn remembered(&mut self, key: Node, width: u32, build: impl FnOnce(&mut Self) -> Term) -> Term {
        let key = (key, width);
        if let Some(&known) = self.simplified.get(&key) {
            return known;
        }
        let built = build(self);
        self.simplified.insert(key, built);
        built
    }

    pub fn constant(&mut self, value: u128, width: u32) -> Term {
        match width {
            1 => Term::FALSE.negated_if(value & 1 == 1),
            _ => self.intern(Node::Constant(value & ones(width)), width),
        }
    }

    /// A constant as wide as a pointer.
    pub fn word(&mut self, value: u64) -> Term {
        self.constant(value.into(), 64)
    }

    pub fn undefined(&mut self, width: u32) -> Term {
        match width {
            0 | 1 => Term::FALSE,
            _ => self.intern(Node::Undefined, width),
        }
    }

    pub fn is_undefined(&self, term: Term) -> bool {
        *self.node(term) == Node::Undefined
    }

    pub fn symbol(&mut self, width: u32) -> Term {
        let symbol = self.intern(Node::Symbol(self.symbols.len()), width);
        self.symbols.push(symbol);
        symbol
    }

    /// The symbols, by number.
    pub fn symbols(&self) -> &[Term] {
        &self.symbols
    }

    pub fn as_constant(&self, term: Term) -> Option<u128> {
        match *self.node(term) {
            Node::Constant(value) => Some(value | u128::from(term.is_negated())),
            Node::Undefined => Some(0),
            _ => None,
        }
    }

    /// The nodes that `roots` are computed from, themselves included, operands first.
    pub fn cone(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut needed = vec![false; self.size()];
        roots
            .into_iter()
            .for_each(|root| needed[root.index()] = true);
        let mut cone = Vec::new();
        for term in (0..self.size() as u32).rev().map(|index| Term(index << 1)) {
            if needed[term.index()] {
                self.node(term)
                    .each_operand(|operand| needed[operand.index()] = true);
                cone.push(term);
            }
        }
        cone.reverse();
        cone
    }

    /// The same operation as a plain term's, on other operands.
    pub fn rebuild(&mut self, term: Term, operand: impl Fn(Term) -> Term) -> Term {
        let width = self.width(term);
        match self.node(term).clone() {
            Node::Constant(_) | Node::Undefined | Node::Symbol(_) => term,
            Node::And(a, b) => self.and(operand(a), operand(b)),
            Node::Equal(a, b) => self.equal(operand(a), operand(b)),
            Node::Less(a, b) => self.less(operand(a), operand(b)),
            Node::Choose(c, a, b) => self.choose(operand(c), operand(a), operand(b)),
            Node::Binary(op, a, b) => self.binary(op, operand(a), operand(b)),
            Node::Extract(a, low) => self.extract(operand(a), low, width),
            Node::Concat(parts) => self.concat(parts.iter().map(|&part| operand(part))),
            Node::Cases(cases) => {
                let cases = cases.iter().map(|&(value, when)| (value, operand(when)));
                self.cases(cases.collect(), width)
            }
        }
    }
}

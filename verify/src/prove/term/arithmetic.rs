//! Arithmetic on words.

use super::{Graph, Node, Operator, Term, ones};

impl Operator {
    /// The result on constants, before it is cut to the width.
    pub fn apply(self, a: u128, b: u128, width: u32) -> u128 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b).unwrap_or(u128::MAX),
            Self::Remainder => a.checked_rem(b).unwrap_or(a),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft | Self::ShiftRight if b >= width.into() => 0,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
        }
    }

    fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    fn commutes(self) -> bool {
        self.is_bitwise() || matches!(self, Self::Add | Self::Multiply)
    }
}

impl Graph {
    pub fn binary(&mut self, op: Operator, a: Term, b: Term) -> Term {
        let width = self.width(a);
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => return self.constant(op.apply(a, b, width), width),
            (Some(_), None) if op.commutes() => return self.binary(op, b, a),
            (None, None) if op.commutes() && a > b => return self.binary(op, b, a),
            _ if width == 1 => return self.on_conditions(op, a, b),
            _ => {}
        }
        self.remembered(Node::Binary(op, a, b), width, |graph| {
            graph
                .map_pair(a, b, width, |a, b| op.apply(a, b, width))
                .or_else(|| graph.with_constant(op, a, graph.as_constant(b)?))
                .or_else(|| graph.with_structure(op, a, b))
                .unwrap_or_else(|| graph.intern(Node::Binary(op, a, b), width))
        })
    }

    pub fn binary_constant(&mut self, op: Operator, a: Term, b: u128) -> Term {
        let b = self.constant(b, self.width(a));
        self.binary(op, a, b)
    }

    /// An address so many bytes further on.
    pub fn offset(&mut self, address: Term, bytes: u64) -> Term {
        match bytes {
            0 => address,
            _ => self.binary_constant(Operator::Add, address, bytes.into()),
        }
    }

    pub fn complement(&mut self, term: Term) -> Term {
        self.binary_constant(Operator::Xor, term, u128::MAX)
    }

    pub fn negate(&mut self, term: Term) -> Term {
        let zero = self.constant(0, self.width(term));
        self.binary(Operator::Subtract, zero, term)
    }

    fn on_conditions(&mut self, op: Operator, a: Term, b: Term) -> Term {
        match op {
            Operator::Add | Operator::Subtract | Operator::Xor => !self.equal(a, b),
            Operator::Multiply | Operator::And => self.and(a, b),
            Operator::Or => self.or(a, b),
            Operator::Divide => self.or(a, !b),
            Operator::Remainder | Operator::ShiftLeft | Operator::ShiftRight => self.and(a, !b),
        }
    }

    fn with_constant(&mut self, op: Operator, a: Term, b: u128) -> Option<Term> {
        use Operator::*;
        let width = self.width(a);
        let shift = b.trailing_zeros().into();
        Some(match op {
            Add | Subtract | Or | Xor | ShiftLeft | ShiftRight if b == 0 => a,
            Multiply | And if b == 0 => self.constant(0, width),
            And if b == ones(width) => a,
            Or if b == ones(width) => self.constant(b, width),
            Subtract => self.binary_constant(Add, a, b.wrapping_neg()),
            Multiply if b.is_power_of_two() => self.binary_constant(ShiftLeft, a, shift),
            Divide if b.is_power_of_two() => self.binary_constant(ShiftRight, a, shift),
            Remainder if b.is_power_of_two() => self.binary_constant(And, a, b - 1),
            And if (b + 1).is_power_of_two() => {
                let kept = self.extract(a, 0, b.count_ones());
                self.resize(kept, width)
            }
            ShiftLeft | ShiftRight if b >= width.into() => self.constant(0, width),
            ShiftLeft => {
                let zeros = self.constant(0, b as u32);
                let kept = self.extract(a, 0, width - b as u32);
                self.concat([zeros, kept])
            }
            ShiftRight => {
                let kept = self.extract(a, b as u32, width - b as u32);
                self.resize(kept, width)
            }
            Add => {
                let Node::Binary(Add, inner, first) = *self.node(a) else {
                    return None;
                };
                self.binary_constant(Add, inner, b.wrapping_add(self.as_constant(first)?))
            }
            _ => return None,
        })
    }

    fn with_structure(&mut self, op: Operator, a: Term, b: Term) -> Option<Term> {
        match op {
            Operator::Subtract | Operator::Xor if a == b => Some(self.constant(0, self.width(a))),
            Operator::And | Operator::Or if a == b => Some(a),
            _ if op.is_bitwise() => {
                let pairs = self.paired_parts(a, b)?;
                let parts: Vec<_> = pairs.iter().map(|&(a, b)| self.binary(op, a, b)).collect();
                Some(self.concat(parts))
            }
            _ => None,
        }
    }
}

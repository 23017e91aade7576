//! The values that code reads. Each list is written once, for shared and for mutable references.

use super::{Block, Op, Operand, Terminator};

macro_rules! visit_operands {
    ($op:expr, $visit:expr) => {
        match $op {
            Op::Alloca { .. }
            | Op::Landing { .. }
            | Op::Unknown
            | Op::Permit(_)
            | Op::Unsupported(_) => {}
            Op::Load { address: a, .. }
            | Op::Cast(_, a)
            | Op::Extract { aggregate: a, .. }
            | Op::Mark { address: a, .. } => $visit(a),
            Op::Store {
                address: a,
                value: b,
                ..
            }
            | Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Insert {
                aggregate: a,
                value: b,
                ..
            }
            | Op::Update {
                address: a,
                value: b,
                ..
            } => [a, b].into_iter().for_each($visit),
            Op::Select {
                condition: a,
                then: b,
                otherwise: c,
            }
            | Op::Copy {
                to: a,
                from: b,
                length: c,
            }
            | Op::Fill {
                to: a,
                byte: b,
                length: c,
            }
            | Op::CompareSwap {
                address: a,
                expected: b,
                new: c,
            } => [a, b, c].into_iter().for_each($visit),
            Op::Offset { base, indices, .. } => {
                $visit(base);
                for (index, _) in indices {
                    $visit(index);
                }
            }
            Op::Pure(_, args) => IntoIterator::into_iter(args).for_each($visit),
            Op::Call { callee, args } => {
                $visit(callee);
                IntoIterator::into_iter(args).for_each($visit);
            }
        }
    };
}

macro_rules! last_operand {
    ($terminator:expr) => {
        match $terminator {
            Terminator::Return(Some(value))
            | Terminator::Branch {
                condition: value, ..
            }
            | Terminator::Switch { value, .. }
            | Terminator::Resume(value) => Some(value),
            Terminator::Return(None)
            | Terminator::Jump(_)
            | Terminator::Invoke { .. }
            | Terminator::Trap
            | Terminator::Unreachable => None,
        }
    };
}

impl Op {
    /// Visits each value that it reads.
    pub fn each_operand(&self, mut visit: impl FnMut(&Operand)) {
        visit_operands!(self, visit);
    }
}

impl Terminator {
    /// The value that it reads.
    pub fn operand(&self) -> Option<&Operand> {
        last_operand!(self)
    }
}

impl Block {
    /// Visits each value that its phis, its instructions and its terminator read.
    pub(crate) fn each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        let incoming = self.phis.iter_mut().flat_map(|phi| &mut phi.incoming);
        incoming.for_each(|(_, operand)| visit(operand));
        for inst in &mut self.insts {
            visit_operands!(&mut inst.op, &mut visit);
        }
        last_operand!(&mut self.terminator)
            .into_iter()
            .for_each(visit);
    }
}

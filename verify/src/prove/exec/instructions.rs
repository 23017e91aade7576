//! What each instruction but a call does.

use std::rc::Rc;

use super::memory::{Object, Region, bits};
use super::state::State;
use super::walk::Value;
use super::{Executor, Step};
use crate::ir::{
    Address, BinaryOp, Body, Cast, Inst, Op, Operand, OperandKind, Predicate, Type, UpdateOp,
};
use crate::prove::term::{Graph, Operator, Term, signed};
use crate::prove::trace::{Meaning, Obstacle};

/// The width of the term that holds a value of this type.
pub fn width(ty: Type) -> u32 {
    match ty {
        Type::Void | Type::Aggregate(0) => 1,
        Type::Int(bits) | Type::Float(bits) => bits,
        Type::Ptr => 64,
        Type::Vector { lanes, bits } => lanes * bits,
        Type::Aggregate(size) => size * 8,
    }
}

impl Executor<'_> {
    pub fn operand(&mut self, body: &Body, state: &State, operand: &Operand) -> Term {
        let width = width(operand.ty);
        let constant = match operand.kind {
            OperandKind::Value(value) => return state.registers[value.index()],
            OperandKind::Undef => return self.graph.undefined(width),
            OperandKind::Data(id) => {
                let object = self.constant_object(&body.data[id.index()]);
                let whole = object.read(&mut self.graph, 0, object.size);
                return self.graph.resize(whole, width);
            }
            OperandKind::Int(value) => value,
            OperandKind::Global(id, offset) => self.place(Address::Global(id, offset)).into(),
            OperandKind::Function(id) => self.place(Address::Function(id)).into(),
        };
        let constant = self.graph.constant(constant, width.min(128));
        self.graph.resize(constant, width)
    }

    /// Cuts or pads a value to a type.
    pub fn fit(&mut self, value: Term, ty: Type) -> Term {
        self.graph.resize(value, width(ty))
    }

    pub fn instruction(&mut self, body: &Body, state: &mut State, inst: &Inst) -> Step<Term> {
        let mut operands = smallvec::SmallVec::<[Term; 4]>::new();
        inst.op
            .each_operand(|operand| operands.push(self.operand(body, state, operand)));
        let (path, memory) = (state.path, &mut state.memory);
        let result = match (&inst.op, &operands[..]) {
            (&Op::Alloca { size, .. }, _) => {
                memory.stack.push(Rc::new(Object::new(size)));
                self.graph
                    .word(Region::Stack(memory.stack.len() - 1).address())
            }
            (Op::Load { .. }, &[pointer]) => self.load(memory, path, pointer, inst.ty.size())?,
            (Op::Store { .. }, &[pointer, value]) => {
                self.store(memory, path, pointer, value)?;
                Term::FALSE
            }
            (
                Op::Offset {
                    offset, indices, ..
                },
                &[mut address, ref rest @ ..],
            ) if inst.ty == Type::Ptr => {
                for (&index, &(_, scale)) in rest.iter().zip(indices) {
                    let index = self.graph.sign_extend(index, 64);
                    let bytes =
                        self.graph
                            .binary_constant(Operator::Multiply, index, scale as u128);
                    address = self.graph.binary(Operator::Add, address, bytes);
                }
                self.graph.offset(address, *offset as u64)
            }
            (&Op::Binary(op, ..), _) => self
                .each_lane(inst.ty, &operands, |graph, lane| {
                    Some(binary(graph, op, lane[0], lane[1]))
                })
                .expect("arithmetic is total"),
            (&Op::Compare(predicate, ..), _) => self
                .each_lane(inst.ty, &operands, |graph, lane| {
                    Some(compare(graph, predicate, lane[0], lane[1]))
                })
                .expect("comparison is total"),
            (Op::Cast(Cast::Same, _), &[value]) => value,
            (&Op::Cast(cast, _), _) => {
                let to = width(inst.ty) / lanes(inst.ty);
                let convert = if cast == Cast::SExt {
                    Graph::sign_extend
                } else {
                    Graph::resize
                };
                self.each_lane(inst.ty, &operands, |graph, lane| {
                    Some(convert(graph, lane[0], to))
                })
                .expect("conversion is total")
            }
            (Op::Select { condition, .. }, _) => self
                .each_lane(condition.ty, &operands, |graph, lane| {
                    Some(graph.choose(lane[0], lane[1], lane[2]))
                })
                .expect("choice is total"),
            (&Op::Extract { offset, .. }, &[whole]) => {
                self.graph.extract(whole, bits(offset), width(inst.ty))
            }
            (&Op::Insert { offset, value, .. }, &[whole, part]) => {
                let part = self.graph.resize(part, bits(value.ty.size()));
                self.graph.insert(whole, bits(offset), part)
            }
            (Op::Pure(function, types), _) => {
                self.intrinsic(path, function, types, &operands, inst.ty)?
            }
            (Op::Copy { .. } | Op::Fill { .. }, &[to, from, length]) => {
                let write = if matches!(inst.op, Op::Copy { .. }) {
                    Self::copy
                } else {
                    Self::fill
                };
                write(self, memory, path, [to, from, length])?;
                Term::FALSE
            }
            (&Op::Update { op, .. }, &[pointer, value]) => {
                let old = self.load(memory, path, pointer, inst.ty.size())?;
                let new = update(&mut self.graph, op, old, value);
                self.store(memory, path, pointer, new)?;
                old
            }
            (Op::CompareSwap { new: operand, .. }, &[pointer, expected, new]) => {
                let old = self.load(memory, path, pointer, operand.ty.size())?;
                let matches = self.graph.equal(old, expected);
                let new = self.graph.choose(matches, new, old);
                self.store(memory, path, pointer, new)?;
                with_flag(&mut self.graph, old, matches)
            }
            (Op::Landing { .. }, _) => state.registers[inst.result.index()],
            (Op::Unknown, _) if width(inst.ty) <= 128 => {
                self.symbol(width(inst.ty), Meaning::Environment)
            }
            (
                &Op::Mark {
                    mark, size, layout, ..
                },
                &[address],
            ) => {
                self.mark(
                    memory,
                    path,
                    mark,
                    Value {
                        address,
                        size,
                        layout,
                    },
                );
                Term::FALSE
            }
            (&Op::Permit(label), _) => {
                let frame = self.frame();
                frame.permit = frame.permit.join(label);
                Term::FALSE
            }
            (Op::Unsupported(what), _) => {
                return Err(self.abandon(path, Obstacle::Operation(what.clone())));
            }
            (op, _) => {
                let what = format!("the instruction `{}`", self.module.print_op(op));
                return Err(self.abandon(path, Obstacle::Operation(what)));
            }
        };
        Ok(self.fit(result, inst.ty))
    }

    /// Applies a function to scalars, or to each lane if `ty` is a vector.
    pub fn each_lane(
        &mut self,
        ty: Type,
        operands: &[Term],
        apply: impl Fn(&mut Graph, &[Term]) -> Option<Term>,
    ) -> Option<Term> {
        let (graph, lanes) = (&mut self.graph, lanes(ty));
        if lanes == 1 {
            return apply(graph, operands);
        }
        let results = (0..lanes).map(|lane| {
            let cut = |&whole: &Term| match graph.width(whole) / lanes {
                0 => whole,
                width => graph.extract(whole, lane * width, width),
            };
            let operands: Vec<_> = operands.iter().map(cut).collect();
            apply(graph, &operands)
        });
        let results = results.collect::<Option<Vec<_>>>()?;
        Some(graph.concat(results))
    }
}

pub fn lanes(ty: Type) -> u32 {
    match ty {
        Type::Vector { lanes, .. } => lanes,
        _ => 1,
    }
}

/// A value followed by a one-byte flag.
pub fn with_flag(graph: &mut Graph, value: Term, flag: Term) -> Term {
    let flag = graph.resize(flag, 8);
    graph.concat([value, flag])
}

pub fn binary(graph: &mut Graph, op: BinaryOp, a: Term, b: Term) -> Term {
    let unsigned = match op {
        BinaryOp::Add => Operator::Add,
        BinaryOp::Sub => Operator::Subtract,
        BinaryOp::Mul => Operator::Multiply,
        BinaryOp::UDiv | BinaryOp::SDiv => Operator::Divide,
        BinaryOp::URem | BinaryOp::SRem => Operator::Remainder,
        BinaryOp::Shl => Operator::ShiftLeft,
        BinaryOp::LShr | BinaryOp::AShr => Operator::ShiftRight,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
        BinaryOp::Xor => Operator::Xor,
    };
    if !matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr) {
        return graph.binary(unsigned, a, b);
    }
    let width = graph.width(a);
    let folded = graph.map_pair(a, b, width, |a, b| {
        let (a, shift, b) = (signed(a, width), b.min(127), signed(b, width));
        (match op {
            BinaryOp::AShr => a >> shift,
            _ if b == 0 => 0,
            BinaryOp::SDiv => a.wrapping_div(b),
            _ => a.wrapping_rem(b),
        }) as u128
    });
    folded.unwrap_or_else(|| {
        let mut negative = graph.sign(a);
        if op == BinaryOp::AShr {
            let signs = graph.sign_extend(negative, width);
            let flipped = graph.binary(Operator::Xor, a, signs);
            let shifted = graph.binary(unsigned, flipped, b);
            return graph.binary(Operator::Xor, shifted, signs);
        }
        let [a_size, b_size] = [a, b].map(|value| magnitude(graph, value));
        let result = graph.binary(unsigned, a_size, b_size);
        if op == BinaryOp::SDiv {
            let other = graph.sign(b);
            negative = !graph.equal(negative, other);
        }
        let negated = graph.negate(result);
        graph.choose(negative, negated, result)
    })
}

pub fn magnitude(graph: &mut Graph, value: Term) -> Term {
    let (negative, negated) = (graph.sign(value), graph.negate(value));
    graph.choose(negative, negated, value)
}

/// `a < b`.
pub fn less(graph: &mut Graph, is_signed: bool, a: Term, b: Term) -> Term {
    let bias = u128::from(is_signed) << (graph.width(a) - 1);
    let [a, b] = [a, b].map(|value| match is_signed {
        true => graph.binary_constant(Operator::Xor, value, bias),
        false => value,
    });
    graph.less(a, b)
}

fn compare(graph: &mut Graph, predicate: Predicate, a: Term, b: Term) -> Term {
    use Predicate::*;
    let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
    match predicate {
        Eq => graph.equal(a, b),
        Ne => !graph.equal(a, b),
        Ult | Slt => less(graph, is_signed, a, b),
        Ugt | Sgt => less(graph, is_signed, b, a),
        Uge | Sge => !less(graph, is_signed, a, b),
        Ule | Sle => !less(graph, is_signed, b, a),
    }
}

/// The lesser and the greater.
pub fn sorted(graph: &mut Graph, is_signed: bool, a: Term, b: Term) -> [Term; 2] {
    let in_order = less(graph, is_signed, a, b);
    [in_order, !in_order].map(|pick_a| graph.choose(pick_a, a, b))
}

fn update(graph: &mut Graph, op: UpdateOp, old: Term, value: Term) -> Term {
    match op {
        UpdateOp::Swap => value,
        UpdateOp::Add => graph.binary(Operator::Add, old, value),
        UpdateOp::Sub => graph.binary(Operator::Subtract, old, value),
        UpdateOp::And => graph.binary(Operator::And, old, value),
        UpdateOp::Or => graph.binary(Operator::Or, old, value),
        UpdateOp::Xor => graph.binary(Operator::Xor, old, value),
        UpdateOp::Nand => {
            let both = graph.binary(Operator::And, old, value);
            graph.complement(both)
        }
        UpdateOp::Min | UpdateOp::UMin => sorted(graph, op == UpdateOp::Min, old, value)[0],
        UpdateOp::Max | UpdateOp::UMax => sorted(graph, op == UpdateOp::Max, old, value)[1],
    }
}

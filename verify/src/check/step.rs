//! The meaning of each instruction but calls.

use std::rc::Rc;

use super::Analysis;
use super::domain::{Depth, Growth, Piece, Range, Record, Taint, Val, Value, arithmetic, flags};
use super::frame::Frame;
use super::globals::function_pointer;
use super::memory::sole_place;
use super::patterns::Hint;
use super::plan::Home;
use super::state::{Flow, mix};
use crate::ir::{BinaryOp, Cast, Inst, Op, Operand, OperandKind, Predicate, Type, UpdateOp};
use crate::verdict::StepKind;

pub fn bits(ty: Type) -> u32 {
    match ty {
        Type::Int(bits) => bits,
        ty => ty.size() as u32 * 8,
    }
}

fn size(ty: Type) -> u32 {
    ty.size() as u32
}

/// A scalar operation, given the values of its operands.
pub fn compute(inst: &Inst, flow: &Flow, operand: &mut dyn FnMut(&Operand) -> Val) -> Val {
    match &inst.op {
        Op::Binary(op, a, b) => arithmetic::binary(*op, &operand(a), &operand(b), bits(inst.ty)),
        Op::Compare(predicate, a, b) => {
            arithmetic::compare(*predicate, &operand(a), &operand(b), bits(a.ty), &|obj| {
                flow.is_single(obj)
            })
        }
        Op::Cast(cast, a) => arithmetic::cast(*cast, &operand(a), bits(a.ty), bits(inst.ty)),
        Op::Select {
            condition,
            then,
            otherwise,
        } => {
            let condition = operand(condition);
            match condition.constant() {
                Some(holds) => operand(if holds & 1 == 1 { then } else { otherwise }),
                None => {
                    let (then, otherwise) = (operand(then).into(), operand(otherwise).into());
                    arithmetic::either(then, &otherwise, size(inst.ty), condition.taint())
                        .into_scalar(size(inst.ty))
                }
            }
        }
        _ => unreachable!("only these are functions of their operands alone"),
    }
}

impl<'m> Analysis<'m> {
    pub(super) fn value(&mut self, frame: &Frame<'m>, flow: &Flow, operand: &Operand) -> Value {
        match operand.kind {
            OperandKind::Value(value) => match frame.plan.homes[value.index()] {
                Home::Reg(reg) => flow.regs[frame.base + reg as usize].value.clone(),
                Home::Slot(slot) => {
                    let (obj, align) = (
                        frame.slots[slot as usize],
                        frame.plan.slots[slot as usize].align,
                    );
                    flow.follow(Piece::pointer(obj, 0, align).into()).into()
                }
                Home::Nowhere => Value::default(),
            },
            OperandKind::Int(bits) => Value::constant(bits, size(operand.ty)),
            OperandKind::Global(id, offset) => self.global_pointer(id, offset).into(),
            OperandKind::Function(id) => function_pointer(id).into(),
            OperandKind::Data(id) => self
                .record_of(&frame.plan.body.data[id.index()], 8)
                .into_value(size(operand.ty)),
            OperandKind::Undef => Value::default(),
        }
    }

    pub(super) fn scalar(&mut self, frame: &Frame<'m>, flow: &Flow, operand: &Operand) -> Val {
        self.value(frame, flow, operand)
            .into_scalar(size(operand.ty))
    }

    /// What a store writes, with this line added to its trails.
    fn stored(&mut self, frame: &Frame<'m>, flow: &Flow, operand: &Operand) -> Record {
        let mut record = self
            .value(frame, flow, operand)
            .into_record(size(operand.ty));
        for cell in record.cells_mut().filter(|cell| cell.val.label() != 0) {
            cell.val.trail = self.narrate(cell.val.trail, StepKind::Flow);
        }
        record
    }

    /// Runs an instruction. `fork` takes a flow that is to go on from the next one by itself.
    pub(super) fn step(
        &mut self,
        frame: &Frame<'m>,
        flow: &mut Flow,
        inst: &'m Inst,
        fork: &mut dyn FnMut(Flow),
    ) {
        let (hint, width) = (frame.plan.patterns.hint(inst.result), size(inst.ty));
        let vector = |operand: &Operand| matches!(operand.ty, Type::Vector { .. } | Type::Float(_));
        let value: Value = match (&inst.op, hint) {
            (_, Hint::Skip) | (Op::Alloca { .. }, _) => return,
            (op, Hint::FirstHalf { second, distance }) => {
                let whole = distance + size(second.ty);
                let record = match op {
                    Op::Load { address, .. } => {
                        let address = self.scalar(frame, flow, address);
                        self.read(flow, &address, whole)
                    }
                    Op::Extract { aggregate, offset } => {
                        let aggregate = self
                            .value(frame, flow, aggregate)
                            .into_record(size(aggregate.ty));
                        aggregate.slice(*offset as u32, whole)
                    }
                    _ => unreachable!("pairs are loaded or extracted"),
                };
                let set = |flow: &mut Flow, pair: &Record| {
                    frame.set(flow, inst.result, pair.slice(0, width).into_value(width));
                    frame.set(
                        flow,
                        second.result,
                        pair.slice(distance, whole - distance)
                            .into_value(whole - distance),
                    );
                };
                let secret = record
                    .cells()
                    .flat_map(|cell| &cell.val.pieces)
                    .any(|piece| piece.choice != 0);
                if !record.has_variants() || secret || flow.open & !frame.called.open != 0 {
                    return set(flow, &record);
                }
                for (index, variant) in (0..).zip(record.variants()).skip(1) {
                    let mut other = Flow {
                        variant: mix(flow.variant + index, inst.result.0.into()) >> 8,
                        ..flow.clone()
                    };
                    set(&mut other, &variant);
                    fork(other);
                }
                return record
                    .variants()
                    .take(1)
                    .for_each(|variant| set(flow, &variant));
            }
            (Op::Store { address, value, .. }, Hint::SecondStore { first, distance }) => {
                let Op::Store {
                    address: start,
                    value: tag,
                    ..
                } = &first.op
                else {
                    return;
                };
                let (start, whole) = (self.scalar(frame, flow, start), distance + size(value.ty));
                let (tag_size, tag, payload) = (
                    size(tag.ty),
                    self.stored(frame, flow, tag),
                    self.stored(frame, flow, value),
                );
                if tag_size < distance && sole_place(flow, &start, whole).is_some() {
                    self.write(flow, &start, tag_size, tag.into());
                    let address = self.scalar(frame, flow, address);
                    return self.write(flow, &address, size(value.ty), payload.into());
                }
                // What lies between may be a field, which must stay as it is.
                let mut pair = tag;
                if tag_size < distance {
                    let between = self.read(
                        flow,
                        &arithmetic::displaced(&start, tag_size.into()),
                        distance - tag_size,
                    );
                    pair.paste(tag_size, distance - tag_size, &between);
                }
                pair.paste(distance, size(value.ty), &payload);
                return self.write(flow, &start, whole, pair.into());
            }
            (Op::Load { address, .. }, _) => {
                let address = self.scalar(frame, flow, address);
                self.read(flow, &address, width).into_value(width)
            }
            (Op::Store { address, value, .. }, _) => {
                let (address, record) = (
                    self.scalar(frame, flow, address),
                    self.stored(frame, flow, value),
                );
                let untraced = address.pointers().next().is_none() && address.label() == 0;
                if untraced
                    && address
                        .pieces
                        .iter()
                        .any(|piece| piece.range.steps() > u32::MAX.into())
                    && self.is_in_user_code()
                {
                    self.doubt_code("a write through an address that was made from a number");
                }
                return self.write(flow, &address, size(value.ty), record.into());
            }
            (
                Op::Offset {
                    base,
                    offset,
                    indices,
                    unsigned,
                },
                _,
            ) => {
                let mut pointer = arithmetic::displaced(&self.scalar(frame, flow, base), *offset);
                for (index, scale) in indices {
                    let steps = self.scalar(frame, flow, index);
                    pointer =
                        arithmetic::indexed(&pointer, &steps, bits(index.ty), *scale, *unsigned);
                }
                pointer.into()
            }
            (Op::Binary(_, a, b), Hint::Length) => {
                arithmetic::length(&self.scalar(frame, flow, a), &self.scalar(frame, flow, b))
                    .into()
            }
            (Op::Cast(Cast::Same, a), _) => self.value(frame, flow, a),
            (
                Op::Binary(_, a, _)
                | Op::Compare(_, a, _)
                | Op::Cast(_, a)
                | Op::Select { condition: a, .. },
                _,
            ) if vector(a) => {
                let mut operands = Vec::new();
                inst.op
                    .each_operand(|operand| operands.push(self.scalar(frame, flow, operand)));
                Val::blend(&operands, width).into()
            }
            (Op::Select { .. }, Hint::Cases(root)) if self.is_plain(frame, flow, root) => {
                self.decode(frame, flow, inst, root).into()
            }
            (
                Op::Select {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => {
                let condition = self.scalar(frame, flow, condition);
                let (then, otherwise) = (
                    self.value(frame, flow, then),
                    self.value(frame, flow, otherwise),
                );
                match condition.constant() {
                    Some(holds) => {
                        if holds & 1 == 1 {
                            then
                        } else {
                            otherwise
                        }
                    }
                    None => arithmetic::either(then, &otherwise, width, condition.taint()),
                }
            }
            (Op::Binary(..) | Op::Compare(..) | Op::Cast(..), _) => {
                match self.bytewise(frame, flow, inst) {
                    Some(value) => value,
                    None => {
                        compute(inst, flow, &mut |operand| self.scalar(frame, flow, operand)).into()
                    }
                }
            }
            (Op::Extract { aggregate, offset }, _) => self.value(frame, flow, aggregate).extract(
                size(aggregate.ty),
                *offset as u32,
                width,
            ),
            (
                Op::Insert {
                    aggregate,
                    value,
                    offset,
                },
                _,
            ) => {
                let mut record = self.value(frame, flow, aggregate).into_record(width);
                record.paste(
                    *offset as u32,
                    size(value.ty),
                    &self.value(frame, flow, value).into_record(size(value.ty)),
                );
                Value::Packed(Rc::new(record))
            }
            (Op::Pure(op, args), _) => {
                let vals: Vec<Val> = args
                    .iter()
                    .map(|arg| self.scalar(frame, flow, arg))
                    .collect();
                match args.first() {
                    Some(first) if matches!(first.ty, Type::Int(_)) => {
                        arithmetic::pure(op, &vals, bits(first.ty), width)
                    }
                    _ if inst.ty == Type::Int(1) => {
                        Val::computed(Range::full(1), Val::blend(&vals, 1).taint()).into()
                    }
                    _ => Val::blend(&vals, width).into(),
                }
            }
            (Op::Copy { to, from, length }, _) => {
                let [to, from, length] =
                    [to, from, length].map(|operand| self.scalar(frame, flow, operand));
                return self.copy(flow, &to, &from, &length);
            }
            (Op::Fill { to, byte, length }, _) => {
                let [to, byte, length] =
                    [to, byte, length].map(|operand| self.scalar(frame, flow, operand));
                return self.fill(flow, &to, &byte, &length);
            }
            (Op::Update { op, address, value }, _) => {
                let [address, value] =
                    [address, value].map(|operand| self.scalar(frame, flow, operand));
                let old = self.load(flow, &address, 0, width);
                let binary = |op| arithmetic::binary(op, &old, &value, bits(inst.ty));
                let new = match op {
                    UpdateOp::Swap => value.clone(),
                    UpdateOp::Add => binary(BinaryOp::Add),
                    UpdateOp::Sub => binary(BinaryOp::Sub),
                    UpdateOp::And => binary(BinaryOp::And),
                    UpdateOp::Or => binary(BinaryOp::Or),
                    _ => Val::blend([&old, &value], width),
                };
                frame.set(flow, inst.result, old.into());
                return self.store(flow, &address, 0, new, width);
            }
            (
                Op::CompareSwap {
                    address,
                    expected,
                    new,
                },
                _,
            ) => {
                let (word, ty) = (size(new.ty), new.ty);
                let [address, expected, new] =
                    [address, expected, new].map(|operand| self.scalar(frame, flow, operand));
                let old = self.load(flow, &address, 0, word);
                let equal = arithmetic::compare(Predicate::Eq, &old, &expected, bits(ty), &|obj| {
                    flow.is_single(obj)
                });
                let mut pair = Record::of(old, word);
                pair.paste(word, 1, &Record::of(equal.clone(), 1));
                frame.set(flow, inst.result, pair.into_value(width));
                return match equal.constant() {
                    Some(0) => {}
                    Some(_) => self.store(flow, &address, 0, new, word),
                    None => self.blot(flow, &address, word, Record::of(new, word), equal.taint()),
                };
            }
            (Op::Landing { catches }, _) => {
                if *catches {
                    flow.unwinding = None;
                }
                let mut record = std::mem::take(&mut flow.result).value.into_record(8);
                record.paste(8, 4, &Record::of(Val::unknown(4, Taint::NONE), 4));
                record.into_value(width)
            }
            (
                Op::Mark {
                    mark,
                    address,
                    size,
                    layout,
                },
                _,
            ) => {
                let address = self.scalar(frame, flow, address);
                return self.mark(flow, *mark, &address, *size as u32, *layout);
            }
            (Op::Permit(label), _) => return self.context.permit |= label.0,
            (Op::Unsupported(what), _) => {
                self.doubt_code(what);
                Val::unknown(width, Taint::NONE).into()
            }
            (Op::Unknown, _) if matches!(inst.ty, Type::Int(..=64)) => {
                Val::computed(Range::full(bits(inst.ty)), Taint::NONE).into()
            }
            (Op::Unknown | Op::Call { .. }, _) => Val::unknown(width, Taint::NONE).into(),
        };
        frame.set(flow, inst.result, value);
    }

    pub(super) fn doubt_code(&mut self, what: &str) {
        self.doubt(
            format!("{what} is not understood"),
            "keep this code out of the build that is checked",
        );
    }

    /// Whether an operand is one defined scalar.
    pub(super) fn is_plain(&self, frame: &Frame<'m>, flow: &Flow, operand: &Operand) -> bool {
        frame.reg(operand).is_some_and(
            |reg| matches!(&flow.regs[reg].value, Value::Scalar(val) if !val.is_undefined()),
        )
    }

    /// An operation that takes a packed value apart, or compares two, without mixing its cells.
    fn bytewise(&mut self, frame: &Frame<'m>, flow: &Flow, inst: &Inst) -> Option<Value> {
        let packed = |operand| {
            frame
                .reg(operand)
                .is_some_and(|reg| matches!(flow.regs[reg].value, Value::Packed(_)))
        };
        let width = size(inst.ty);
        match &inst.op {
            Op::Cast(Cast::Trunc, a) if packed(a) => {
                let low = self.value(frame, flow, a).extract(size(a.ty), 0, width);
                Some(match bits(inst.ty) {
                    bits if bits % 8 == 0 => low,
                    bits => arithmetic::cast(Cast::Trunc, &low.into_scalar(width), 8 * width, bits)
                        .into(),
                })
            }
            Op::Binary(
                BinaryOp::LShr,
                a,
                Operand {
                    kind: OperandKind::Int(by),
                    ..
                },
            ) if packed(a) && by % 8 == 0 => {
                let by = (*by as u32 / 8).min(width);
                let mut record = self
                    .value(frame, flow, a)
                    .into_record(width)
                    .slice(by, width - by);
                record.paste(width - by, by, &Record::of(Val::exact(0), by));
                Some(record.into_value(width))
            }
            Op::Compare(predicate @ (Predicate::Eq | Predicate::Ne), a, b)
                if a.ty == Type::Int(128) =>
            {
                let (a, b) = (self.value(frame, flow, a), self.value(frame, flow, b));
                let [low, high] = [0, 8].map(|at| {
                    let half = |value: &Value| value.extract(16, at, 8).into_scalar(8);
                    arithmetic::compare(*predicate, &half(&a), &half(&b), 64, &|_| false)
                });
                let both = if *predicate == Predicate::Eq {
                    BinaryOp::And
                } else {
                    BinaryOp::Or
                };
                Some(arithmetic::binary(both, &low, &high, 1).into())
            }
            _ => None,
        }
    }

    /// A selection by one value, worked out for each case of that value on its own.
    fn decode(&mut self, frame: &Frame<'m>, flow: &Flow, inst: &Inst, root: &Operand) -> Val {
        let val = self.scalar(frame, flow, root);
        let mut result = Val {
            trail: val.trail,
            ..Val::default()
        };
        for piece in &val.pieces {
            let mut results = Val::default();
            for case in super::branch::cases(piece, true) {
                results.join(
                    &self.evaluate(frame, flow, inst, root, &case),
                    8,
                    Growth::Least,
                );
            }
            results.stain(
                Taint {
                    label: piece.label,
                    trail: val.trail,
                },
                Depth::Full,
            );
            results.settle();
            for mut own in results.pieces {
                own.choice |= piece.choice;
                own.label |= if own.is_exact() { own.choice } else { 0 };
                own.flags &= if own.is_exact() { !flags::COMPUTED } else { !0 };
                result.add_case(own);
            }
        }
        result.settle();
        result
    }
}

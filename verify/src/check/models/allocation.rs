//! The allocator, and the growth of a `Vec`'s buffer.

use std::rc::Rc;

use super::Args;
use crate::check::Analysis;
use crate::check::domain::{Depth, END, Kind, Piece, Range, Record, Val, flags};
use crate::check::frame::Frame;
use crate::check::state::{Flow, Object};
use crate::ir::{Inst, Op, Operand};

impl Analysis<'_> {
    pub(super) fn allocate_bytes(
        &mut self,
        flow: &mut Flow,
        size: &Val,
        align: &Val,
        zeroed: bool,
    ) -> Val {
        let mut object = Object::blank(
            size.constant()
                .map_or(END, |size| size.min(END.into()) as u32),
            false,
        );
        if zeroed {
            object.bytes = Record::of(Val::exact(0), object.size).into();
        }
        self.allocate(flow, object, align.constant().unwrap_or(1))
    }

    /// Lets the object of a pointer take any size. If there may be none yet, one that the pointer
    /// can mean stands for the new one too, so that a buffer stays one object as it grows.
    pub(super) fn reallocate(&mut self, flow: &mut Flow, pointer: &Val, may_be_new: bool) -> Val {
        let mut result = pointer.clone();
        result.pieces.retain(|piece| {
            piece.base.kind() == Kind::Shared
                || flow.object(piece.base).is_some_and(|object| !object.stack)
        });
        let many = may_be_new && result.pieces.len() < pointer.pieces.len();
        for piece in &result.pieces {
            if flow
                .object(piece.base)
                .is_some_and(|object| object.size < END || many && !object.many)
            {
                flow.object_mut(piece.base)
                    .into_iter()
                    .for_each(|object| (object.size, object.many) = (END, object.many || many));
            } else if !piece.base.is_local() {
                self.store
                    .update(piece.base, |object| Rc::make_mut(object).size = END);
            }
        }
        if result.is_undefined() {
            result = self.allocate(flow, Object::blank(END, false), 1);
        }
        if pointer.pieces.iter().any(|piece| piece.has(flags::VEILED)) {
            result.veil(Val::default(), pointer.taint());
        }
        result.stain(
            pointer.taint().without(if pointer.pieces.len() > 1 {
                u32::MAX
            } else {
                0
            }),
            Depth::Choice,
        );
        result.settle();
        result
    }

    /// The first argument points to a capacity, which the pointer to the buffer follows.
    pub(super) fn grow(&mut self, flow: &mut Flow, args: &Args) {
        let (capacity, buffer) = (
            self.load(flow, &args[0], 0, 8),
            self.load(flow, &args[0], 8, 8),
        );
        let taint = args
            .0
            .iter()
            .skip(1)
            .fold(capacity.taint(), |taint, arg| taint.join(arg.taint()));
        let grown = self.reallocate(flow, &buffer, true);
        let mut capacity = Val::computed(Range::new(1, i64::MAX as u64, 1), taint);
        capacity.pieces[0].flags |= grown
            .pieces
            .iter()
            .fold(0, |all, piece: &Piece| all | piece.flags & flags::VEILED);
        self.store(flow, &args[0], 0, capacity, 8);
        if grown != buffer {
            self.store(flow, &args[0], 8, grown, 8);
        }
    }

    /// Gives a `collect` that would reuse its source's buffer a new one, so that what it leaves out
    /// is not mixed with what it keeps. `target` is where it is about to write.
    pub(in crate::check) fn collect_apart(
        &mut self,
        frame: &Frame<'_>,
        flow: &mut Flow,
        target: &Operand,
    ) {
        // The register must be all that remembers the place, or the result would keep the old buffer.
        let mut code = frame.plan.body.blocks.iter().flat_map(|block| &block.insts);
        let first_use = code.find(|inst| {
            let mut uses = false;
            inst.op.each_operand(|operand| uses |= operand == target);
            uses
        });
        let is_this_call =
            |inst: &Inst| matches!(&inst.op, Op::Call { args, .. } if args.get(1) == Some(target));
        let is_read_from_source = matches!(
            frame.plan.patterns.definition(target).map(|inst| &inst.op),
            Some(Op::Load { address, .. }) if frame.reg(address).is_some()
        );
        if let Some(reg) = frame.reg(target)
            && is_read_from_source
            && first_use.is_some_and(is_this_call)
        {
            flow.regs[reg].value = self.allocate(flow, Object::blank(END, false), 1).into();
        }
    }

    pub(super) fn swap(&mut self, flow: &mut Flow, a: &Val, b: &Val, length: &Val) {
        let Some(size) = length
            .constant()
            .filter(|&size| size < END.into())
            .map(|size| size as u32)
        else {
            // Each copy only adds to its target, so neither loses what the other reads.
            let mut length = length.clone();
            length.add_case(Piece::number(Range::exact(0)));
            self.copy(flow, a, b, &length);
            return self.copy(
                flow,
                &flow.follow(b.clone()),
                &flow.follow(a.clone()),
                &length,
            );
        };
        let (first, second) = (self.snapshot(flow, a, size), self.snapshot(flow, b, size));
        // The write that may move objects to the store comes last, once both values are in place.
        let mut writes = [(a, second), (b, first)];
        writes.sort_by_key(|(place, _)| place.pointers().any(|piece| !piece.base.is_local()));
        for (place, bytes) in writes {
            self.write(flow, &flow.follow(place.clone()), size, bytes);
        }
    }
}

//! `async` bodies that a task polls until they are done. Each is run in one piece, with a loop in
//! place of each suspension, so that its states are never stored over one another and merged.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Analysis;
use super::domain::{Value, flags};
use super::plan::Plan;
use super::state::Flow;
use crate::ir::{BlockId, Body, Cast, FuncId, Op, Operand, OperandKind, Terminator};

/// The states before this one are: not started, finished and panicked.
const FIRST_SUSPENSION: u128 = 3;

/// A body that never suspends, and where its state is.
#[derive(Clone)]
struct Whole<'m> {
    plan: Rc<Plan<'m>>,
    state: Place,
    size: u32,
}

#[derive(Default)]
pub struct Wholes<'m>(FxHashMap<FuncId, Option<Whole<'m>>>);

/// A value, and an offset from it.
type Place = (usize, i64);

fn definition<'b>(body: &'b Body, block: BlockId, operand: &Operand) -> Option<&'b Op> {
    let mut insts = body.block(block).insts.iter();
    let inst = insts.find(|inst| operand.kind == OperandKind::Value(inst.result))?;
    Some(&inst.op)
}

fn place(body: &Body, block: BlockId, address: &Operand) -> Option<Place> {
    let (base, offset) = match definition(body, block, address) {
        Some(Op::Offset {
            base,
            offset,
            indices,
            ..
        }) if indices.is_empty() => (base, *offset),
        _ => (address, 0),
    };
    match base.kind {
        OperandKind::Value(value) => Some((value.index(), offset)),
        _ => None,
    }
}

/// The code of a coroutine that starts at its beginning and resumes at once after each suspension,
/// with the place and the size of its state.
fn unsuspended(body: &Body) -> Option<(Body, Place, u32)> {
    let entry = BlockId(0);
    let Terminator::Switch { value, cases, .. } = &body.block(entry).terminator else {
        return None;
    };
    let tag = match definition(body, entry, value)? {
        Op::Cast(Cast::ZExt, narrow) => narrow,
        _ => value,
    };
    let Op::Load { address, .. } = definition(body, entry, tag)? else {
        return None;
    };
    let state = place(body, entry, address)?;
    let resumption = |number| Some(cases.iter().find(|case| case.0 == number)?.1);

    let mut new = body.copy();
    new.blocks[0].terminator = Terminator::Jump(resumption(0)?);
    for (id, block) in (0..).map(BlockId).zip(&body.blocks) {
        let suspends = |op: &Op| match *op {
            Op::Store { address, value, .. } if place(body, id, &address) == Some(state) => {
                match value.kind {
                    OperandKind::Int(number @ FIRST_SUSPENSION..) => resumption(number),
                    _ => None,
                }
            }
            _ => None,
        };
        let Some(to) = block.insts.iter().find_map(|inst| suspends(&inst.op)) else {
            continue;
        };
        new.blocks[id.index()].terminator = Terminator::Jump(to);
        for phi in &mut new.blocks[to.index()].phis {
            let resumed = phi.incoming.iter().find(|incoming| incoming.0 == entry)?.1;
            phi.incoming.push((id, resumed));
        }
    }
    new.tidy();
    Some((new, state, tag.ty.size() as u32))
}

fn only_forwards(path: &str) -> bool {
    let pointer = path.strip_suffix(" as core::future::future::Future>::poll");
    pointer.is_some_and(|pointer| {
        ["<core::pin::Pin", "<alloc::boxed::Box"].contains(&pointer)
            || pointer.starts_with("<&mut ")
    })
}

/// Whether a call is given the context of a task that polls until it is done.
pub fn is_driven(args: &[Value]) -> bool {
    matches!(args.last(), Some(Value::Scalar(context))
        if context.pieces.iter().any(|piece| piece.has(flags::DRIVEN)))
}

impl<'m> Analysis<'m> {
    /// The code to run for a call that [`is_driven`]. Any other future may give up on those that it
    /// polls, so it gets an ordinary context.
    pub(super) fn drive(
        &mut self,
        flow: &Flow,
        id: FuncId,
        plan: Rc<Plan<'m>>,
        args: &mut [Value],
    ) -> Rc<Plan<'m>> {
        let Some((Value::Scalar(context), rest)) = args.split_last_mut() else {
            return plan;
        };
        if (context.pieces.iter()).all(|piece| piece.has(flags::DRIVEN)) {
            if only_forwards(&self.module.function(id).path) {
                return plan;
            }
            if let Some(whole) = self.whole(id, &plan)
                && let Some(Value::Scalar(future)) = rest.get(whole.state.0)
                && self
                    .load(flow, future, whole.state.1, whole.size)
                    .constant()
                    == Some(0)
            {
                return whole.plan;
            }
        }
        (context.pieces.iter_mut()).for_each(|piece| piece.flags &= !flags::DRIVEN);
        plan
    }

    fn whole(&mut self, id: FuncId, plan: &Plan<'m>) -> Option<Whole<'m>> {
        let (module, bodies) = (self.module, self.bodies);
        let make = || {
            let function = module.function(id);
            // Of the functions that are given a context, only coroutines have no name.
            function.path.ends_with('}').then_some(())?;
            let (body, state, size) = unsuspended(plan.body)?;
            let plan = Plan::new(module, bodies.push_get(body.into()), function.params.len());
            Some(Whole {
                plan: plan.into(),
                state,
                size,
            })
        };
        self.wholes.0.entry(id).or_insert_with(make).clone()
    }
}

//! Runs the blocks of one call in order, merging flows where paths meet and iterating loops.
//!
//! A secret branch stays open for as long as more than one flow descends from it. That finds its
//! post-dominator among the paths that can really be taken, and leaves out those that die.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::call::{Exits, Unwind};
use super::domain::{Obj, Value};
use super::plan::{Home, Plan, Stage};
use super::state::{Flow, Moment, Name, Object, Reg, Space, mix};
use super::{Analysis, Overrun, Result};
use crate::ir::{BlockId, Op, Operand, OperandKind, Terminator};

/// While a loop is sure to go round again, up to so many rounds and steps are followed one by one.
const UNROLLED: (u32, u64) = (24, 40_000);
/// The same for the loop over a format string, which must call each value's own formatter.
const UNROLLED_FORMAT: u32 = 512;
/// A loop that has not settled after so many more rounds is given up.
const ROUNDS: u32 = 60;
/// The most flows that are kept apart at one block, for the variants that their registers hold.
const VARIANTS: usize = 6;

/// A flow's turn: at the start of the block of a rank, or after it at the end of a loop's round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    stage: Stage,
    rank: u32,
    ends: Option<std::cmp::Reverse<usize>>,
}

/// The progress of one loop.
#[derive(Clone, Default)]
struct Looping {
    /// The state at its head.
    head: Option<Flow>,
    started: u64,
    unrolled: u32,
    widened: u32,
    /// Whether any flow has left it.
    left: bool,
}

pub type Links = SmallVec<[SmallVec<[usize; 2]>; 4]>;

pub struct Frame<'m> {
    pub plan: Rc<Plan<'m>>,
    /// Where its registers start.
    pub base: usize,
    pub slots: Vec<Obj>,
    pub called: Moment,
    /// For each parameter, the callers' registers that hold the same value, if it is called from code.
    links: Option<Links>,
    waiting: BTreeMap<Turn, SmallVec<[Box<Flow>; 2]>>,
    loops: Vec<Looping>,
    returned: SmallVec<[Box<Flow>; 2]>,
    thrown: SmallVec<[Box<Flow>; 2]>,
}

/// Adds a flow to those that wait at one point. Flows on different branches wait for the others,
/// so that those that parted last can meet first.
fn wait(flows: &mut SmallVec<[Box<Flow>; 2]>, flow: Flow, since: Moment, space: &Space) {
    match flows
        .iter_mut()
        .find(|own| (own.open, own.variant) == (flow.open, flow.variant))
    {
        Some(own) => own.merge(flow, since, space),
        None => flows.push(Box::new(flow)),
    }
}

fn merge_all(mut flows: SmallVec<[Box<Flow>; 2]>, since: Moment, space: &Space) -> Option<Flow> {
    while flows.len() > 1 {
        let pairs = (1..flows.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let (a, b) = pairs.max_by_key(|&(a, b)| (flows[a].open & flows[b].open).count_ones())?;
        let other = flows.remove(b);
        flows[a].merge(*other, since, space);
        flows[a].variant = 0;
    }
    flows.pop().map(|flow| *flow)
}

impl Frame<'_> {
    pub fn reg(&self, operand: &Operand) -> Option<usize> {
        let OperandKind::Value(value) = operand.kind else {
            return None;
        };
        match self.plan.homes[value.index()] {
            Home::Reg(reg) => Some(self.base + reg as usize),
            _ => None,
        }
    }

    /// The registers that are sure to hold an operand's value.
    pub fn copies(&self, operand: &Operand) -> SmallVec<[usize; 2]> {
        let linked = match (operand.kind, &self.links) {
            (OperandKind::Value(value), Some(links)) => links.get(value.index()),
            _ => None,
        };
        self.reg(operand)
            .into_iter()
            .chain(linked.into_iter().flatten().copied())
            .collect()
    }

    pub fn set(&self, flow: &mut Flow, id: crate::ir::ValueId, value: Value) {
        if let Home::Reg(reg) = self.plan.homes[id.index()] {
            let size = self.plan.body.values[id.index()].size() as u32;
            flow.regs[self.base + reg as usize] = Reg {
                value,
                size,
                under: flow.open,
                source: 0,
            };
        }
    }

    fn turn(&self, block: BlockId) -> Turn {
        Turn {
            stage: self.plan.stages[block.index()],
            rank: self.plan.order.ranks[block.index()],
            ends: None,
        }
    }

    /// Readies a flow for a block, once no other is to be merged with it there.
    fn admit(&self, flow: &mut Flow, block: BlockId, space: &Space) {
        if flow.open & !self.called.open != 0 {
            let others = self
                .waiting
                .values()
                .flatten()
                .chain(&self.returned)
                .chain(&self.thrown);
            flow.close(
                !others.fold(self.called.open, |held, other| held | other.open),
                space,
            );
        }
        for phi in &self.plan.body.block(block).phis {
            if let Home::Reg(reg) = self.plan.homes[phi.result.index()] {
                let reg = &mut flow.regs[self.base + reg as usize];
                (reg.under, reg.source) = (flow.open, 0);
            }
        }
    }
}

impl<'m> Analysis<'m> {
    /// Runs a function's body on a flow.
    pub(super) fn run_body(
        &mut self,
        plan: Rc<Plan<'m>>,
        mut flow: Flow,
        args: &[Value],
        links: Option<Links>,
    ) -> Result<Exits> {
        let (base, height, variant) = (flow.regs.len(), self.space.height, flow.variant);
        self.space.height += plan.slots.len();
        let slots: Vec<Obj> = (height..self.space.height)
            .map(|at| self.space.object(Name::Stack(at)))
            .collect();
        for (&obj, slot) in slots.iter().zip(&plan.slots) {
            *flow.slot(obj) = Some(Rc::new(Object::blank(slot.size, true)));
        }
        flow.regs.resize(base + plan.regs, Reg::default());
        let mut frame = Frame {
            loops: vec![Looping::default(); plan.order.cycles.len()],
            plan,
            base,
            slots,
            called: self.moment(&flow),
            links,
            waiting: BTreeMap::new(),
            returned: SmallVec::new(),
            thrown: SmallVec::new(),
        };
        for (index, arg) in args.iter().enumerate() {
            frame.set(&mut flow, crate::ir::ValueId(index as u32), arg.clone());
        }
        let mut next = Some((BlockId(0), flow));
        let ran = (|| {
            while let Some((block, flow)) = next
                .take()
                .map_or_else(|| self.next_turn(&mut frame), |next| Ok(Some(next)))?
            {
                next = self.run_block(&mut frame, block, flow)?;
            }
            Ok(())
        })();
        self.space.height = height;
        ran?;
        // A predicate's two answers go back apart, so that the caller's branch knows the variant.
        let mut denials = SmallVec::new();
        if frame.links.is_some()
            && frame
                .returned
                .iter()
                .all(|flow| flow.open == frame.called.open && flow.variant != 0)
        {
            let denies = |flow: &Flow| matches!(&flow.result.value, Value::Scalar(val) if val.constant() == Some(0));
            if !frame.returned.iter().all(|flow| denies(flow)) {
                (denials, frame.returned) =
                    frame.returned.into_iter().partition(|flow| denies(flow));
            }
        }
        let mut exits = Exits {
            normal: merge_all(frame.returned, frame.called, &self.space),
            unwind: merge_all(frame.thrown, frame.called, &self.space),
            other: merge_all(denials, frame.called, &self.space),
        };
        exits.close_unshared(frame.called, &self.space);
        for flow in exits.flows() {
            (flow.variant, flow.result.under, flow.result.source) = (variant, flow.open, 0);
        }
        if let (Some(affirmed), Some(denied)) = (&mut exits.normal, &mut exits.other) {
            (affirmed.variant, denied.variant) = (mix(variant, 1) >> 8, mix(variant, 2) >> 8);
        }
        Ok(exits)
    }

    fn next_turn(&mut self, frame: &mut Frame<'m>) -> Result<Option<(BlockId, Flow)>> {
        let plan = frame.plan.clone();
        while let Some((turn, mut flows)) = frame.waiting.pop_first() {
            let ending = turn.ends.map(|cycle| cycle.0);
            let block = plan.order.blocks
                [ending.map_or(turn.rank, |cycle| plan.order.cycles[cycle].first) as usize];
            let cycle = plan.order.headed_by(block);
            let apart =
                plan.holds_pair[block.index()] && cycle.is_none() && flows.len() <= VARIANTS;
            if apart
                && flows.len() > 1
                && flows.iter().all(|flow| flow.open & !frame.called.open == 0)
            {
                frame.waiting.insert(turn, flows.drain(1..).collect());
            }
            self.steps += flows
                .iter()
                .skip(1)
                .map(|flow| flow.heap.len() as u64 / 4)
                .sum::<u64>();
            let Some(mut flow) = merge_all(flows, frame.called, &self.space) else {
                continue;
            };
            frame.admit(&mut flow, block, &self.space);
            let Some(cycle) = cycle else {
                return Ok(Some((block, flow)));
            };
            if ending.is_none() {
                frame.loops[cycle] = Looping {
                    started: self.steps,
                    ..Looping::default()
                };
            }
            if let Some(flow) = self.begin_round(frame, cycle, flow)? {
                return Ok(Some((block, flow)));
            }
        }
        Ok(None)
    }

    /// The state for a loop's next round, unless its rounds so far cover this flow.
    fn begin_round(
        &mut self,
        frame: &mut Frame<'m>,
        cycle: usize,
        mut flow: Flow,
    ) -> Result<Option<Flow>> {
        let plan = &frame.plan;
        let kept = frame
            .slots
            .iter()
            .zip(&plan.slots)
            .filter(|(_, slot)| plan.outlives_round(slot, cycle));
        flow.collect(kept.map(|(obj, _)| *obj), &self.space);
        flow.variant = 0;
        self.steps += flow.heap.len() as u64;
        self.ends |= !plan.has_exit(cycle) && self.is_in_user_code();
        let format = self
            .stack
            .last()
            .is_some_and(|top| self.module.function(top.function).path == "core::fmt::write");
        let looping = &mut frame.loops[cycle];
        let certain = !looping.left && plan.has_exit(cycle) && looping.unrolled < UNROLLED.0;
        let unroll = certain && self.steps - looping.started < UNROLLED.1
            || format && looping.unrolled < UNROLLED_FORMAT;
        match &mut looping.head {
            Some(head) if !unroll || looping.widened > 0 => {
                looping.widened += 1;
                if !head.widen(&flow) {
                    return Ok(None);
                }
                if looping.widened > ROUNDS {
                    return Err(Overrun);
                }
                flow = head.clone();
            }
            head => {
                looping.unrolled += 1;
                *head = Some(flow.clone());
            }
        }
        let inner = plan.order.cycles[cycle + 1..]
            .iter()
            .take_while(|inner| inner.first <= plan.order.cycles[cycle].last);
        frame.loops[cycle + 1..][..inner.count()].fill(Looping {
            started: self.steps,
            ..Looping::default()
        });
        Ok(Some(flow))
    }

    /// Runs a block. Gives the block to run next, if there is no need to wait for any other flow.
    fn run_block(
        &mut self,
        frame: &mut Frame<'m>,
        id: BlockId,
        flow: Flow,
    ) -> Result<Option<(BlockId, Flow)>> {
        let block = frame.plan.body.block(id);
        let before = self.steps;
        self.steps += block.insts.len() as u64 + 1 + super::domain::work::take();
        if self.recursion.is_overdue(self.steps)
            || self.is_exhausted()
            || self
                .deadline
                .is_some_and(|deadline| self.steps > deadline.step)
        {
            return Err(Overrun);
        }
        if before >> 20 != self.steps >> 20 {
            self.show_progress();
        }
        let mut forks = Vec::new();
        let mut first = Some((0, flow));
        'forks: while let Some((start, mut flow)) = first.take().or_else(|| forks.pop()) {
            for (at, inst) in block.insts.iter().enumerate().skip(start) {
                self.move_to(inst.loc, inst.result.0);
                let Op::Call { callee, args } = &inst.op else {
                    self.step(frame, &mut flow, inst, &mut |fork| {
                        forks.push((at + 1, fork))
                    });
                    continue;
                };
                let pad = match block.terminator {
                    Terminator::Invoke { unwind, .. } if at + 1 == block.insts.len() => {
                        Some(unwind)
                    }
                    _ => None,
                };
                let unwind = pad.map_or(self.context.unwind, |pad| {
                    self.unwinding_into(&frame.plan, pad)
                });
                let exits =
                    self.call_from(frame, flow, callee, args, inst.ty.size() as u32, unwind)?;
                match (exits.unwind, pad) {
                    (Some(thrown), Some(pad)) => self.go(frame, thrown, id, pad),
                    (Some(thrown), None) => self.leave(frame, thrown, id, true),
                    (None, _) => {}
                }
                let resumed = |mut flow: Flow| {
                    let value = std::mem::take(&mut flow.result).value;
                    frame.set(&mut flow, inst.result, value);
                    flow
                };
                forks.extend(exits.other.map(|other| (at + 1, resumed(other))));
                let Some(normal) = exits.normal else {
                    continue 'forks;
                };
                flow = resumed(normal);
            }
            self.move_to(block.loc, u32::MAX - id.0);
            let Some((to, mut flow)) = self.terminate(frame, id, flow) else {
                continue;
            };
            let (turn, order) = (frame.turn(to), &frame.plan.order);
            let alone =
                forks.is_empty() && start == 0 && frame.plan.body.cfg().predecessors(to).len() == 1;
            let in_turn = frame
                .waiting
                .first_key_value()
                .is_none_or(|(first, _)| turn < *first);
            if alone && in_turn && order.innermost[to.index()] == order.innermost[id.index()] {
                self.assign_phis(frame, &mut flow, id, to);
                frame.admit(&mut flow, to, &self.space);
                return Ok(Some((to, flow)));
            }
            self.go(frame, flow, id, to);
        }
        Ok(None)
    }

    /// Ends a block. Gives the flow back if it has just one place to go.
    fn terminate(
        &mut self,
        frame: &mut Frame<'m>,
        id: BlockId,
        mut flow: Flow,
    ) -> Option<(BlockId, Flow)> {
        match &frame.plan.body.block(id).terminator {
            Terminator::Jump(to) | Terminator::Invoke { normal: to, .. } => {
                return Some((*to, flow));
            }
            Terminator::Branch { .. } | Terminator::Switch { .. } => {
                return self.branch(frame, id, flow);
            }
            Terminator::Return(value) => {
                flow.result = value
                    .as_ref()
                    .map(|value| self.passed(frame, &flow, value))
                    .unwrap_or_default();
                self.leave(frame, flow, id, false);
            }
            Terminator::Resume(exception) if self.context.unwind != Unwind::Ignored => {
                let value =
                    self.value(frame, &flow, exception)
                        .extract(exception.ty.size() as u32, 0, 8);
                self.leave(frame, flow.giving(value, 8), id, true);
            }
            Terminator::Resume(_) | Terminator::Trap | Terminator::Unreachable => {}
        }
        None
    }

    /// An operand on its way to where paths meet.
    fn passed(&mut self, frame: &Frame<'m>, flow: &Flow, operand: &Operand) -> Reg {
        Reg {
            value: self.value(frame, flow, operand),
            size: operand.ty.size() as u32,
            under: frame.reg(operand).map_or(0, |reg| flow.regs[reg].under),
            source: match operand.kind {
                OperandKind::Value(value) => value.0 + 1,
                _ => u32::MAX,
            },
        }
    }

    fn assign_phis(&mut self, frame: &Frame<'m>, flow: &mut Flow, from: BlockId, to: BlockId) {
        let mut values: SmallVec<[(u32, Reg); 4]> = SmallVec::new();
        for phi in &frame.plan.body.block(to).phis {
            let incoming = phi.incoming.iter().find(|incoming| incoming.0 == from);
            if let (Home::Reg(reg), Some((_, operand))) =
                (frame.plan.homes[phi.result.index()], incoming)
            {
                values.push((reg, self.passed(frame, flow, operand)));
            }
        }
        for (reg, value) in values {
            flow.regs[frame.base + reg as usize] = value;
        }
    }

    /// Takes a flow out of the loops that hold `from` but not `to`.
    fn quit_loops(
        &mut self,
        frame: &mut Frame<'m>,
        flow: &mut Flow,
        from: BlockId,
        to: Option<BlockId>,
    ) {
        let plan = &frame.plan;
        let ordinary = to.is_some_and(|to| plan.stages[to.index()] == plan.stages[from.index()]);
        for cycle in plan
            .order
            .around(from)
            .take_while(|&cycle| to.is_none_or(|to| !plan.order.holds(cycle, to)))
        {
            frame.loops[cycle].left |= ordinary;
            let bits = self
                .space
                .taken_since(flow.open & !frame.called.open, frame.loops[cycle].started);
            if bits != 0 && (ordinary || self.context.unwind == Unwind::Caught) {
                flow.outlast(bits, &self.space);
            }
        }
    }

    /// Sends a flow along an edge, to wait for its turn.
    pub(super) fn go(&mut self, frame: &mut Frame<'m>, mut flow: Flow, from: BlockId, to: BlockId) {
        self.quit_loops(frame, &mut flow, from, Some(to));
        self.assign_phis(frame, &mut flow, from, to);
        let plan = &frame.plan;
        let mut live = plan.live[to.index()].iter().peekable();
        for (index, reg) in (0..).zip(&mut flow.regs[frame.base..]) {
            if live.next_if_eq(&&index).is_none() {
                *reg = Reg::default();
            }
        }
        if let Some(tag) = plan.tag_into(from, to) {
            flow.variant = tag + 1;
        } else if !plan.holds_pair[to.index()] {
            flow.variant = 0;
        }
        let mut turn = frame.turn(to);
        if let Some(cycle) = plan
            .order
            .headed_by(to)
            .filter(|&cycle| plan.order.holds(cycle, from))
        {
            turn = Turn {
                rank: plan.order.cycles[cycle].last,
                ends: Some(std::cmp::Reverse(cycle)),
                ..turn
            };
        }
        self.steps += (flow.heap.len() + flow.regs.len()) as u64 / 8;
        wait(
            frame.waiting.entry(turn).or_default(),
            flow,
            frame.called,
            &self.space,
        );
    }

    /// Takes a flow out of the function.
    fn leave(&mut self, frame: &mut Frame<'m>, mut flow: Flow, from: BlockId, thrown: bool) {
        self.quit_loops(frame, &mut flow, from, None);
        flow.regs.truncate(frame.base);
        for &obj in &frame.slots {
            *flow.slot(obj) = None;
        }
        if !frame.slots.is_empty() {
            let heap = &flow.heap;
            let gone = |obj: Obj| {
                heap.get(obj.index()).is_none_or(Option::is_none) && frame.slots.contains(&obj)
            };
            flow.written.retain(|write| !gone(write.obj));
            flow.moved.retain(|moved| !gone(moved.0));
        }
        if thrown || !frame.plan.is_predicate {
            flow.variant = 0;
        }
        wait(
            if thrown {
                &mut frame.thrown
            } else {
                &mut frame.returned
            },
            flow,
            frame.called,
            &self.space,
        );
    }
}

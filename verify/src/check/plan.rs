//! What is worked out once about a function's code: the order of its blocks, its loops, where its
//! values are kept, and what each branch tests.

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::order::Order;
use super::patterns::{Hint, Patterns, Probe};
use crate::ir::{
    BlockId, Body, Function, Module, Op, Operand, OperandKind, Terminator, Type, ValueId,
};

/// The most instructions in a function whose answers are kept apart.
const PREDICATE: usize = 40;

/// Whether a value is the result of a block's last call.
fn answers(block: &crate::ir::Block, value: ValueId) -> bool {
    block
        .insts
        .last()
        .is_some_and(|inst| inst.result == value && matches!(inst.op, Op::Call { .. }))
}

/// Where a value is kept.
#[derive(Clone, Copy)]
pub enum Home {
    /// Nothing reads it.
    Nowhere,
    Reg(u32),
    /// It is the address of this stack slot.
    Slot(u32),
}

/// When a block's turn comes. An earlier stage goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It can only panic. Seeing that through at once ends the branch that led to it.
    Doomed,
    Normal,
    /// It only runs destructors for a panic. Waiting lets the many ways into it meet.
    Cleanup,
}

pub struct Slot {
    pub size: u32,
    pub align: u64,
    /// The ranks of the first and the last block that name it, cleanup aside.
    uses: (u32, u32),
    /// The rank of the last block of any stage that names it.
    last: u32,
}

pub struct Plan<'m> {
    pub body: &'m Body,
    pub order: Order,
    pub stages: Vec<Stage>,
    pub patterns: Patterns<'m>,
    pub homes: Vec<Home>,
    pub regs: usize,
    pub slots: Vec<Slot>,
    /// For each block, the registers in use as it starts, sorted.
    pub live: Vec<Vec<u32>>,
    /// For each block, whether flows that hold different variants are kept apart there: the halves
    /// of a pair are in registers, or the answer to a question about a variant is on its way.
    pub holds_pair: Vec<bool>,
    /// Whether it is a short function that returns a `bool`.
    pub is_predicate: bool,
    /// The number of instructions, those of panics aside.
    pub size: usize,
    /// The most steps that a call of it has taken.
    pub cost: Cell<u64>,
    /// Whether a destructor in its cleanup can be observed, and whether one is called indirectly.
    pub loud: OnceCell<(bool, bool)>,
}

/// Whether a function that never returns ends in a panic or an abort, and at once.
fn only_panics(module: &Module, function: &Function, id: crate::ir::FuncId, depth: u32) -> bool {
    if !function.no_return || function.path.ends_with("exit") {
        return false;
    }
    if ["core::", "alloc::", "std::", "<alloc::"]
        .iter()
        .any(|prefix| function.path.starts_with(prefix))
    {
        return true;
    }
    module
        .body(id)
        .is_none_or(|body| depth < 3 && doomed(module, body, depth + 1)[0])
}

fn doomed(module: &Module, body: &Body, depth: u32) -> Vec<bool> {
    let mut doomed = vec![false; body.blocks.len()];
    let last_call = |block: &crate::ir::Block| match block.insts.last().map(|inst| &inst.op) {
        Some(Op::Call { callee, .. }) => Some(match callee.kind {
            OperandKind::Function(id) => {
                let function = module.function(id);
                !function.no_return || only_panics(module, function, id, depth)
            }
            _ => true,
        }),
        _ => None,
    };
    // In reverse post-order only a loop's edges lead backwards, and a loop is not doomed.
    for (index, block) in body.blocks.iter().enumerate().rev() {
        let empty = |to: BlockId| {
            body.block(to).insts.is_empty()
                && matches!(body.block(to).terminator, Terminator::Unreachable)
        };
        let dead_end = |to: BlockId| doomed[to.index()] || empty(to);
        doomed[index] = match &block.terminator {
            Terminator::Return(_) | Terminator::Resume(_) => false,
            Terminator::Trap => true,
            Terminator::Unreachable => last_call(block) != Some(false),
            Terminator::Invoke { normal, .. } => {
                dead_end(*normal) && last_call(block) != Some(false)
            }
            terminator => terminator.successors().all(dead_end),
        };
    }
    doomed
}

fn stages(module: &Module, body: &Body) -> Vec<Stage> {
    let mut stages = vec![Stage::Cleanup; body.blocks.len()];
    let catches = |to: BlockId| {
        matches!(
            body.block(to).insts.first().map(|inst| &inst.op),
            Some(Op::Landing { catches: true })
        )
    };
    let mut work = vec![BlockId(0)];
    while let Some(id) = work.pop() {
        if std::mem::replace(&mut stages[id.index()], Stage::Normal) == Stage::Cleanup {
            match body.block(id).terminator {
                Terminator::Invoke { normal, unwind } if !catches(unwind) => work.push(normal),
                ref terminator => work.extend(terminator.successors()),
            }
        }
    }
    for (stage, _) in stages
        .iter_mut()
        .zip(doomed(module, body, 0))
        .filter(|(_, doomed)| *doomed)
    {
        *stage = Stage::Doomed;
    }
    stages
}

impl<'m> Plan<'m> {
    pub fn new(module: &Module, body: &'m Body, params: usize) -> Self {
        let (order, mut stages) = (Order::new(body), stages(module, body));
        // A loop is seen through in one piece, whatever it catches on the way.
        for cycle in order.cycles.iter().filter(|cycle| cycle.parent.is_none()) {
            for block in &order.blocks[cycle.first as usize..=cycle.last as usize] {
                stages[block.index()] = stages[order.blocks[cycle.first as usize].index()];
            }
        }
        let counted = body
            .blocks
            .iter()
            .zip(&stages)
            .filter(|(_, stage)| **stage == Stage::Normal);
        let mut plan = Self {
            body,
            order,
            size: counted.map(|(block, _)| block.insts.len() + 1).sum(),
            stages,
            patterns: Patterns::new(body),
            homes: vec![Home::Nowhere; body.values.len()],
            regs: 0,
            slots: Vec::new(),
            live: vec![Vec::new(); body.blocks.len()],
            holds_pair: vec![false; body.blocks.len()],
            is_predicate: false,
            cost: Cell::new(0),
            loud: OnceCell::new(),
        };
        let answers = |block: &crate::ir::Block| {
            matches!(
                block.terminator,
                Terminator::Return(Some(Operand {
                    ty: Type::Int(1),
                    ..
                }))
            )
        };
        plan.is_predicate = plan.size <= PREDICATE && body.blocks.iter().any(answers);
        plan.assign_homes(params);
        plan
    }

    /// Calls `visit` with each value that a block reads, and how far into the block it does.
    fn each_use(&self, id: BlockId, mut visit: impl FnMut(ValueId, usize)) {
        let block = self.body.block(id);
        let mut operand = |operand: &Operand, at: usize| {
            if let OperandKind::Value(value) = operand.kind {
                visit(value, at);
            }
        };
        for (at, inst) in block.insts.iter().enumerate() {
            inst.op.each_operand(|used| operand(used, at));
            match self.patterns.hint(inst.result) {
                Hint::SecondStore { first, .. } => first.op.each_operand(|used| operand(used, at)),
                Hint::Cases(root) => operand(root, at),
                _ => {}
            }
        }
        let end = block.insts.len();
        let probed = self
            .patterns
            .probe(id)
            .into_iter()
            .flat_map(Probe::operands);
        block
            .terminator
            .operand()
            .into_iter()
            .chain(probed)
            .for_each(|used| operand(used, end));
        for to in self.body.cfg().successors(id) {
            let incoming = self
                .body
                .block(*to)
                .phis
                .iter()
                .flat_map(|phi| &phi.incoming);
            incoming
                .filter(|(from, _)| *from == id)
                .for_each(|(_, used)| operand(used, end));
        }
    }

    /// Shares out registers by a linear scan, so that a flow carries few and is cheap to copy.
    fn assign_homes(&mut self, params: usize) {
        let body = self.body;
        let mut starts = vec![0; body.blocks.len()];
        let mut position = 1;
        for &id in &self.order.blocks {
            starts[id.index()] = position;
            position += body.block(id).insts.len() + 2;
        }
        // For each value: the block that defines it, its extent, and the other blocks that use it.
        let mut defined = vec![BlockId(0); body.values.len()];
        let mut extents = vec![(usize::MAX, 0); body.values.len()];
        let mut users: Vec<SmallVec<[BlockId; 2]>> = vec![SmallVec::new(); body.values.len()];
        let mut halves = vec![false; body.values.len()];
        let stretch =
            |extent: &mut (usize, usize), at: usize| *extent = (extent.0.min(at), extent.1.max(at));
        extents[..params].fill((0, 0));
        for (id, block) in (0..).map(BlockId).zip(&body.blocks) {
            let start = starts[id.index()];
            let results = block
                .insts
                .iter()
                .enumerate()
                .map(|(at, inst)| (inst.result, start + 1 + at));
            for (value, at) in block
                .phis
                .iter()
                .map(|phi| (phi.result, start))
                .chain(results)
            {
                defined[value.index()] = id;
                stretch(&mut extents[value.index()], at);
                halves[value.index()] |=
                    body.values[value.index()] == Type::Int(1) && answers(block, value);
                if let Hint::FirstHalf { second, .. } = self.patterns.hint(value) {
                    stretch(&mut extents[second.result.index()], at);
                    halves[second.result.index()] = true;
                }
            }
            for inst in &block.insts {
                if let Op::Alloca { size, align } = inst.op {
                    self.homes[inst.result.index()] = Home::Slot(self.slots.len() as u32);
                    let size = size.min(super::domain::END.into()) as u32;
                    self.slots.push(Slot {
                        size,
                        align,
                        uses: (u32::MAX, 0),
                        last: 0,
                    });
                }
            }
            self.each_use(id, |value, at| {
                stretch(&mut extents[value.index()], start + 1 + at);
                if users[value.index()].last() != Some(&id) {
                    users[value.index()].push(id);
                }
            });
        }
        let mut live = vec![Vec::new(); body.blocks.len()];
        for (value, users) in users.iter().enumerate() {
            if let Home::Slot(index) = self.homes[value] {
                let slot = &mut self.slots[index as usize];
                for user in users {
                    let rank = self.order.ranks[user.index()];
                    slot.last = slot.last.max(rank);
                    if self.stages[user.index()] != Stage::Cleanup {
                        slot.uses = (slot.uses.0.min(rank), slot.uses.1.max(rank));
                    }
                }
                continue;
            }
            let mut work = users.to_vec();
            while let Some(block) = work.pop() {
                if block != defined[value] && live[block.index()].last() != Some(&value) {
                    live[block.index()].push(value);
                    stretch(&mut extents[value], starts[block.index()]);
                    for &from in body.cfg().predecessors(block) {
                        stretch(
                            &mut extents[value],
                            starts[from.index()] + body.block(from).insts.len() + 1,
                        );
                        work.push(from);
                    }
                }
            }
        }
        let used =
            |&value: &usize| !users[value].is_empty() && matches!(self.homes[value], Home::Nowhere);
        let mut values: Vec<usize> = (0..body.values.len()).filter(used).collect();
        values.sort_by_key(|&value| extents[value].0);
        let mut taken: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
        for value in values {
            let (from, to) = extents[value];
            let free = taken.peek().is_some_and(|Reverse((end, _))| *end < from);
            let reg = if free { taken.pop() } else { None }
                .map_or(taken.len() as u32, |Reverse((_, reg))| reg);
            taken.push(Reverse((to, reg)));
            self.homes[value] = Home::Reg(reg);
        }
        self.regs = taken.len();
        for (index, values) in live.into_iter().enumerate() {
            self.holds_pair[index] = self.is_predicate && self.stages[index] == Stage::Normal
                || values.iter().any(|&value| halves[value])
                || self.joins_halves(BlockId(index as u32));
            let phis = body.blocks[index].phis.iter().map(|phi| phi.result.index());
            let regs = values
                .into_iter()
                .chain(phis)
                .filter_map(|value| match self.homes[value] {
                    Home::Reg(reg) => Some(reg),
                    _ => None,
                });
            self.live[index] = regs.collect();
            self.live[index].sort_unstable();
        }
    }

    /// Whether optimised code puts a tag and a payload together in a block, after they have come
    /// to it apart.
    fn joins_halves(&self, id: BlockId) -> bool {
        let block = self.body.block(id);
        let inserts = |inst: &crate::ir::Inst| matches!(inst.op, Op::Insert { .. });
        block.phis.len() > 1 && block.insts.iter().any(inserts)
    }

    /// The tag that an edge brings to such a block.
    pub fn tag_into(&self, from: BlockId, to: BlockId) -> Option<u64> {
        let phis = self.body.block(to).phis.iter();
        let mut brought = phis
            .flat_map(|phi| &phi.incoming)
            .filter(|incoming| incoming.0 == from);
        let tag = brought.find_map(|(_, value)| match value.kind {
            OperandKind::Int(tag @ 0..2) if value.ty != Type::Ptr => Some(tag as u64),
            _ => None,
        });
        tag.filter(|_| self.joins_halves(to))
    }

    /// Whether a stack slot's contents may be read by name in a later round of a loop, or after it.
    pub fn outlives_round(&self, slot: &Slot, cycle: usize) -> bool {
        let cycles = &self.order.cycles;
        let outermost = std::iter::successors(Some(cycle), |&cycle| cycles[cycle].parent).last();
        let own = &cycles[cycle];
        // Rust writes a variable before it reads it, and drops it after the loop that it outlives.
        let temporary = slot.uses.0 >= own.first && slot.uses.1 <= own.last && self.has_exit(cycle);
        !temporary && slot.last >= cycles[outermost.unwrap_or(cycle)].first
    }

    pub fn has_exit(&self, cycle: usize) -> bool {
        self.order.cycles[cycle]
            .exits
            .iter()
            .any(|to| self.stages[to.index()] == Stage::Normal)
    }
}

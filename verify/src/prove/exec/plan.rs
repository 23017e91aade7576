//! The order in which a function's blocks run, so that paths meet wherever they can.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Body, Operand, OperandKind, Terminator, ValueId};

/// Of the paths that wait, those with the lowest turn go next.
pub struct Plan<'m> {
    pub body: &'m Body,
    /// Each block's turn when a forward edge leads to it, and when a backward one does.
    turns: Vec<[u32; 2]>,
    returns: Vec<bool>,
    live: OnceCell<Vec<Vec<ValueId>>>,
}

impl<'m> Plan<'m> {
    /// A loop's next round comes after all of this one, and before what follows the loop. Blocks
    /// that cannot return come first, so that a panic's condition is soon out of the others' guards.
    pub fn new(body: &'m Body) -> Self {
        let blocks = || (0..body.blocks.len() as u32).map(BlockId);
        let mut returns = vec![false; body.blocks.len()];
        let is_exit = |&id: &BlockId| matches!(body.block(id).terminator, Terminator::Return(_));
        let mut work: Vec<_> = blocks().filter(is_exit).collect();
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut returns[block.index()], true) {
                work.extend(body.cfg().predecessors(block));
            }
        }

        let loops = body.cfg().loops();
        let mut order = Vec::new();
        for block in blocks() {
            let nest = std::iter::successors(loops.innermost[block.index()], |&inner| {
                loops.all[inner].parent
            });
            let mut headers: Vec<_> = nest.map(|index| loops.all[index].header.0).collect();
            let is_header = headers.first() == Some(&block.0);
            headers.reverse();
            for (again, last) in [block.0, if is_header { u32::MAX } else { block.0 }]
                .into_iter()
                .enumerate()
            {
                let key = [&headers[..], &[last]].concat();
                order.push((returns[block.index()], key, block, again));
            }
        }
        order.sort_unstable();
        let mut turns = vec![[0; 2]; body.blocks.len()];
        for (turn, (_, _, block, again)) in (0..).zip(order) {
            turns[block.index()][again] = turn;
        }
        Self {
            body,
            turns,
            returns,
            live: OnceCell::new(),
        }
    }

    pub fn turn(&self, block: BlockId, again: bool) -> u32 {
        self.turns[block.index()][usize::from(again)]
    }

    pub fn can_return(&self, block: BlockId) -> bool {
        self.returns[block.index()]
    }

    /// The values that may still be read once a block's phis are assigned.
    pub fn live(&self, block: BlockId) -> &[ValueId] {
        &self.live.get_or_init(|| liveness(self.body))[block.index()]
    }
}

fn liveness(body: &Body) -> Vec<Vec<ValueId>> {
    /// Where a value is defined, and whether that is by a phi.
    type Definition = Option<(BlockId, bool)>;
    let mut definitions: Vec<Definition> = vec![None; body.values.len()];
    let mut uses = Vec::new();
    for (id, block) in (0..).map(BlockId).zip(&body.blocks) {
        let mut read = |block, operand: &Operand| {
            if let OperandKind::Value(value) = operand.kind {
                uses.push((block, value));
            }
        };
        for phi in &block.phis {
            definitions[phi.result.index()] = Some((id, true));
            phi.incoming
                .iter()
                .for_each(|(from, operand)| read(*from, operand));
        }
        for inst in &block.insts {
            definitions[inst.result.index()] = Some((id, false));
            inst.op.each_operand(|operand| read(id, operand));
        }
        block
            .terminator
            .operand()
            .into_iter()
            .for_each(|operand| read(id, operand));
    }
    let mut live = vec![Vec::new(); body.blocks.len()];
    let mut seen = FxHashSet::default();
    while let Some((block, value)) = uses.pop() {
        let definition = definitions[value.index()];
        if definition == Some((block, false)) || !seen.insert((block, value)) {
            continue;
        }
        live[block.index()].push(value);
        if definition != Some((block, true)) {
            uses.extend(
                body.cfg()
                    .predecessors(block)
                    .iter()
                    .map(|&from| (from, value)),
            );
        }
    }
    live
}

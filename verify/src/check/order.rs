//! Bourdoncle's weak topological order: each block after those that lead to it, and each loop in
//! one piece. It also covers the loops of a resumed `async` body, which have several ways in.

use crate::ir::{BlockId, Body, Cfg};

/// A loop. Its head is its first block.
pub struct Cycle {
    /// The ranks of its first and last block.
    pub first: u32,
    pub last: u32,
    pub parent: Option<usize>,
    pub depth: u32,
    /// The blocks outside it that it leads to.
    pub exits: Vec<BlockId>,
}

pub struct Order {
    /// By rank.
    pub blocks: Vec<BlockId>,
    /// By block.
    pub ranks: Vec<u32>,
    pub cycles: Vec<Cycle>,
    /// For each block, the innermost cycle that holds it.
    pub innermost: Vec<Option<usize>>,
}

impl Order {
    pub fn new(body: &Body) -> Self {
        let count = body.blocks.len();
        let mut order = Self {
            blocks: Vec::new(),
            ranks: vec![0; count],
            cycles: Vec::new(),
            innermost: vec![None; count],
        };
        let all: Vec<BlockId> = (0..count as u32).map(BlockId).collect();
        order.arrange(body.cfg(), &all, None);
        for (rank, block) in order.blocks.iter().enumerate() {
            order.ranks[block.index()] = rank as u32;
        }
        for cycle in &mut order.cycles {
            let blocks = &order.blocks[cycle.first as usize..=cycle.last as usize];
            let outside =
                |to: &&BlockId| !(cycle.first..=cycle.last).contains(&order.ranks[to.index()]);
            cycle.exits = blocks
                .iter()
                .flat_map(|&block| body.cfg().successors(block))
                .filter(outside)
                .copied()
                .collect();
        }
        order
    }

    /// Kosaraju's components of `blocks`, which are sorted, in topological order.
    fn arrange(&mut self, cfg: &Cfg, blocks: &[BlockId], parent: Option<usize>) {
        let place = |block: BlockId| blocks.binary_search(&block).ok();
        let local = |index: usize| BlockId(index as u32);
        let roots: Vec<BlockId> = (0..blocks.len()).map(local).collect();
        let inside = |at: BlockId| {
            cfg.successors(blocks[at.index()])
                .iter()
                .filter_map(|&to| place(to).map(local))
        };
        let mut seen = vec![false; blocks.len()];
        for start in crate::ir::post_order(blocks.len(), &roots, inside)
            .into_iter()
            .rev()
        {
            let (mut component, mut work) = (Vec::new(), vec![start.index()]);
            while let Some(at) = work.pop() {
                if !std::mem::replace(&mut seen[at], true) {
                    component.push(blocks[at]);
                    work.extend(
                        cfg.predecessors(blocks[at])
                            .iter()
                            .filter_map(|&from| place(from)),
                    );
                }
            }
            component.sort_unstable();
            let Some((&head, rest)) = component.split_first() else {
                continue;
            };
            let first = self.blocks.len() as u32;
            self.blocks.push(head);
            self.innermost[head.index()] = parent;
            if !rest.is_empty() || cfg.successors(head).contains(&head) {
                let depth = parent.map_or(1, |parent| self.cycles[parent].depth + 1);
                let last = first + rest.len() as u32;
                self.innermost[head.index()] = Some(self.cycles.len());
                self.cycles.push(Cycle {
                    first,
                    last,
                    parent,
                    depth,
                    exits: Vec::new(),
                });
                self.arrange(cfg, rest, self.innermost[head.index()]);
            }
        }
    }

    /// The cycles that hold a block, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block.index()], |&cycle| {
            self.cycles[cycle].parent
        })
    }

    pub fn holds(&self, cycle: usize, block: BlockId) -> bool {
        (self.cycles[cycle].first..=self.cycles[cycle].last).contains(&self.ranks[block.index()])
    }

    /// The cycle whose head a block is.
    pub fn headed_by(&self, block: BlockId) -> Option<usize> {
        self.innermost[block.index()]
            .filter(|&cycle| self.cycles[cycle].first == self.ranks[block.index()])
    }
}

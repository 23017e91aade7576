//! The control-flow graph of a body: dominators, post-dominators and loops.

use smallvec::SmallVec;

use super::{BlockId, Body};

type Edges = Vec<SmallVec<[BlockId; 2]>>;

/// Some or all of the edges between a body's blocks, each once.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Edges,
    predecessors: Edges,
}

impl Cfg {
    /// The graph of the edges `(from, to)` that `keep` accepts.
    pub fn new(body: &Body, mut keep: impl FnMut(BlockId, BlockId) -> bool) -> Self {
        let mut successors: Edges = vec![SmallVec::new(); body.blocks.len()];
        let mut predecessors = successors.clone();
        for (from, block) in (0..).map(BlockId).zip(&body.blocks) {
            for to in block.terminator.successors() {
                if predecessors[to.index()].last() != Some(&from) && keep(from, to) {
                    successors[from.index()].push(to);
                    predecessors[to.index()].push(from);
                }
            }
        }
        Self {
            successors,
            predecessors,
        }
    }

    /// The blocks that follow one.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.index()]
    }

    /// The blocks that lead to one.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    /// The dominator tree of the blocks that the entry reaches.
    pub fn dominators(&self) -> Dominators {
        Dominators::new(&self.successors, &self.predecessors, &[BlockId(0)])
    }

    /// The post-dominator tree of the blocks that reach one of `exits`. Paths that reach none,
    /// such as those that panic when the exits are the returns, are left out of account.
    pub fn post_dominators(&self, exits: &[BlockId]) -> Dominators {
        Dominators::new(&self.predecessors, &self.successors, exits)
    }

    /// The natural loops.
    pub fn loops(&self) -> Loops {
        let dominators = self.dominators();
        let mut loops = Loops {
            all: Vec::new(),
            innermost: vec![None; self.successors.len()],
            reducible: true,
        };
        // Blocks are in reverse post-order, so a loop's header precedes those of its inner loops.
        for header in (0..self.successors.len() as u32).map(BlockId) {
            let mut work = Vec::new();
            for &from in self.predecessors(header) {
                if dominators.dominates(header, from) {
                    work.push(from);
                } else if from >= header && dominators.contains(from) {
                    loops.reducible = false;
                }
            }
            if work.is_empty() {
                continue;
            }
            let this = Some(loops.all.len());
            let parent = std::mem::replace(&mut loops.innermost[header.index()], this);
            let mut blocks = vec![header];
            while let Some(block) = work.pop() {
                if dominators.contains(block) && loops.innermost[block.index()] != this {
                    loops.innermost[block.index()] = this;
                    blocks.push(block);
                    work.extend(self.predecessors(block));
                }
            }
            blocks.sort_unstable();
            loops.all.push(Loop {
                header,
                parent,
                blocks,
            });
        }
        loops
    }
}

/// A dominator or post-dominator tree.
#[derive(Clone, Debug)]
pub struct Dominators {
    /// Each block's parent. The last node is a root above all the real roots.
    parent: Vec<usize>,
    /// Each node's place in post-order, or `ABSENT`.
    rank: Vec<usize>,
}

const ABSENT: usize = usize::MAX;

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration.
    fn new(forward: &Edges, backward: &Edges, roots: &[BlockId]) -> Self {
        let top = forward.len();
        let order = post_order(top, roots, |block| forward[block.index()].iter().copied());
        let mut tree = Self {
            parent: vec![ABSENT; top + 1],
            rank: vec![ABSENT; top + 1],
        };
        for (rank, block) in order.iter().enumerate() {
            tree.rank[block.index()] = rank;
        }
        tree.rank[top] = order.len();
        for root in roots {
            tree.parent[root.index()] = top;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in order.iter().rev().map(|block| block.index()) {
                if tree.parent[block] == top {
                    continue;
                }
                let known = backward[block].iter().map(|from| from.index());
                let parent = known
                    .filter(|&from| tree.parent[from] != ABSENT)
                    .reduce(|a, b| tree.meet(a, b))
                    .unwrap_or(ABSENT);
                changed |= std::mem::replace(&mut tree.parent[block], parent) != parent;
            }
        }
        tree
    }

    fn meet(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if self.rank[a] < self.rank[b] {
                a = self.parent[a];
            } else {
                b = self.parent[b];
            }
        }
        a
    }

    /// Whether the block is in the tree: the entry reaches it, or it reaches an exit.
    pub fn contains(&self, block: BlockId) -> bool {
        self.rank[block.index()] != ABSENT
    }

    /// The nearest other block that (post-)dominates this one.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        let parent = self.parent[block.index()];
        (parent < self.parent.len() - 1).then_some(BlockId(parent as u32))
    }

    /// Whether `a` is `b` or (post-)dominates it.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let mut node = b.index();
        while self.rank[node] < self.rank[a.index()] && self.contains(a) {
            node = self.parent[node];
        }
        node == a.index() && self.contains(a)
    }
}

/// The blocks, of `count` in all, that `roots` reach, each after those that it leads on to.
pub(crate) fn post_order<I: Iterator<Item = BlockId>>(
    count: usize,
    roots: &[BlockId],
    successors: impl Fn(BlockId) -> I,
) -> Vec<BlockId> {
    let mut seen = vec![false; count];
    let mut order = Vec::with_capacity(count);
    let mut stack = Vec::new();
    for &root in roots {
        if !std::mem::replace(&mut seen[root.index()], true) {
            stack.push((root, successors(root)));
        }
        while let Some((block, rest)) = stack.last_mut() {
            if let Some(next) = rest.find(|next| !std::mem::replace(&mut seen[next.index()], true))
            {
                stack.push((next, successors(next)));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order
}

/// The natural loops of a body.
#[derive(Clone, Debug)]
pub struct Loops {
    /// The loops, each before those inside it.
    pub all: Vec<Loop>,
    /// For each block, the index of the innermost loop that holds it.
    pub innermost: Vec<Option<usize>>,
    /// Whether every cycle is one of these loops. A resumed `async` body may have others.
    pub reducible: bool,
}

/// A cycle that is entered only through its header.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The block that starts each round.
    pub header: BlockId,
    /// The index of the loop around it.
    pub parent: Option<usize>,
    /// Its blocks, those of inner loops included, in ascending order.
    pub blocks: Vec<BlockId>,
}

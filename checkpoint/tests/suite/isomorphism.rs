//! After random changes and a restore, a random graph is the one that was saved.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::rc::{Rc, Weak};

use checkpoint::{Checkpointable, Journal};
use fastrand::Rng;

use crate::{copies, scaled};

pub type Ref = Rc<RefCell<Node>>;

#[derive(Checkpointable, Default)]
pub struct Node {
    label: u32,
    name: Option<Rc<str>>,
    strong: Vec<Ref>,
    weak: Weak<RefCell<Node>>,
    named: BTreeMap<u8, Ref>,
    owned: Option<Box<Node>>,
}

/// Numbers allocations in the order in which a walk meets them.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<*const (), usize>,
    nodes: Vec<Ref>,
    weaks: Vec<*const ()>,
    text: String,
}

impl Numbering {
    fn of(roots: &[Ref]) -> Self {
        let mut this = Self::default();
        roots.iter().for_each(|root| this.edge(root));
        let mut next = 0;
        while let Some(node) = this.nodes.get(next).cloned() {
            this.node(&node.borrow());
            next += 1;
        }
        for weak in &this.weaks {
            write!(this.text, "w{:?}", this.numbers.get(weak)).unwrap();
        }
        this
    }

    fn number(&mut self, address: *const ()) -> bool {
        let next = self.numbers.len();
        let number = *self.numbers.entry(address).or_insert(next);
        write!(self.text, "#{number} ").unwrap();
        number == next
    }

    fn edge(&mut self, to: &Ref) {
        if self.number(Rc::as_ptr(to).cast()) {
            self.nodes.push(to.clone());
        }
    }

    fn node(&mut self, node: &Node) {
        for node in std::iter::successors(Some(node), |node| node.owned.as_deref()) {
            let keys = node.named.keys();
            write!(self.text, "({} {:?} {keys:?}", node.label, node.name).unwrap();
            node.name
                .iter()
                .for_each(|name| _ = self.number(Rc::as_ptr(name).cast()));
            node.strong
                .iter()
                .chain(node.named.values())
                .for_each(|to| self.edge(to));
            self.weaks.push(node.weak.as_ptr().cast());
        }
        self.text.push('\n');
    }
}

/// The nodes that were met, whose cycles are broken at the end.
#[derive(Default)]
pub struct Heap(Vec<Weak<RefCell<Node>>>);

impl Heap {
    pub fn shape(&mut self, roots: &[Ref]) -> String {
        let numbering = Numbering::of(roots);
        self.0.extend(numbering.nodes.iter().map(Rc::downgrade));
        numbering.text
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        let alive: Vec<Ref> = self.0.iter().filter_map(Weak::upgrade).collect();
        alive.iter().for_each(|node| drop(node.take()));
    }
}

/// Changes the graph at random, and returns all the nodes that it had or made.
pub fn mutate(roots: &mut Vec<Ref>, rng: &mut Rng, steps: usize) -> Vec<Ref> {
    let mut nodes = Numbering::of(roots).nodes;
    for _ in 0..steps {
        if nodes.is_empty() || rng.u8(..3) == 0 {
            nodes.push(Ref::default());
        }
        // Favouring the newest nodes makes long paths.
        let window = if rng.bool() {
            nodes.len().min(2)
        } else {
            nodes.len()
        };
        let [at, to] = [(); 2].map(|()| nodes[nodes.len() - 1 - rng.usize(..window)].clone());
        let name = to.borrow().name.clone();
        let node = &mut *at.borrow_mut();
        let node = match &mut node.owned {
            Some(owned) if rng.bool() => owned,
            _ => node,
        };
        match rng.u8(..14) {
            0 => node.label = rng.u32(..),
            1 => node.name = name.or_else(|| Some(rng.u8(..).to_string().into())),
            2..=5 => node.strong.push(to),
            6 => drop(node.strong.pop()),
            7 => node.weak = Rc::downgrade(&to),
            8 => drop(node.named.insert(rng.u8(..6), to)),
            9 => drop(node.named.remove(&rng.u8(..6))),
            10 => node.owned = Some(Box::new(std::mem::take(node))),
            11 => node.owned = None,
            12 => roots.push(to),
            _ => drop(roots.pop()),
        }
    }
    nodes
}

/// Empties the nodes that the roots do not lead to, so that no cycle is left behind.
fn sweep(roots: &[Ref], nodes: Vec<Ref>) {
    let live = Numbering::of(roots).numbers;
    let dead = nodes
        .iter()
        .filter(|node| !live.contains_key(&Rc::as_ptr(node).cast()));
    dead.for_each(|node| drop(node.take()));
}

#[test]
fn restore_rebuild_and_load_give_isomorphic_graphs() {
    for seed in 0..scaled(600) as u64 + 6 {
        let mut rng = Rng::with_seed(seed);
        let steps = if seed % 100 == 5 {
            scaled(20_000).max(1500)
        } else {
            rng.usize(..200)
        };
        let mut roots = vec![Ref::default()];
        let nodes = mutate(&mut roots, &mut rng, steps);
        sweep(&roots, nodes);

        let Numbering {
            text, mut nodes, ..
        } = Numbering::of(&roots);
        let outside: Vec<(usize, Ref)> = nodes
            .drain(..)
            .enumerate()
            .filter(|_| rng.u8(..8) == 0)
            .collect();
        let mut snapshot = roots.checkpoint().unwrap();
        if rng.bool() {
            roots.checkpoint_into(&mut snapshot).unwrap();
        }
        for copy in copies(&roots) {
            assert!(Heap::default().shape(&copy) == text, "a copy, seed {seed}");
        }
        for _ in 0..3 {
            let changes = rng.usize(..=steps);
            let mut touched = mutate(&mut roots, &mut rng, changes);
            if rng.bool() {
                sweep(&roots, std::mem::take(&mut touched));
            }
            let before = Numbering::of(&roots)
                .nodes
                .into_iter()
                .filter(|n| Rc::strong_count(n) > 2);
            touched.extend(before);
            roots.restore(&snapshot).unwrap();
            let restored = Numbering::of(&roots);
            assert!(restored.text == text, "a restore, seed {seed}");
            assert!(
                outside
                    .iter()
                    .all(|(at, node)| Rc::ptr_eq(node, &restored.nodes[*at]))
            );
            sweep(&roots, touched);
        }
        Heap::default().shape(&roots);
    }
}

#[test]
fn nested_rollbacks_give_isomorphic_graphs() {
    for seed in 0..scaled(200) as u64 {
        let mut rng = Rng::with_seed(seed);
        let (mut roots, mut journal) = (vec![Ref::default()], Journal::new());
        let (mut heap, mut shapes) = (Heap::default(), Vec::new());
        for _ in 0..4 {
            heap.0
                .extend(mutate(&mut roots, &mut rng, 40).iter().map(Rc::downgrade));
            shapes.push(heap.shape(&roots));
            journal.begin(&mut roots).unwrap();
        }
        while let Some(shape) = shapes.pop() {
            journal.rollback(&mut roots).unwrap();
            assert_eq!(heap.shape(&roots), shape, "seed {seed}");
        }
    }
}

//! The values that are timed, each with about `nodes` nodes.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use bincode::{Decode, Encode};
use checkpoint::Checkpointable;
use fastrand::Rng;
use rkyv::rancor::Fallible;
use rkyv::ser::{Allocator, Sharing, Writer};
use rkyv::with::{ArchiveWith, DeserializeWith, SerializeWith};
use rkyv::{Archive, Deserialize, Place, Serialize};

/// The copies made so far, by the address of the original.
pub type Copies = HashMap<*const (), Rc<dyn Any>>;

pub trait Shape: Checkpointable + Encode + Decode<()> {
    fn new(nodes: usize, rng: &mut Rng) -> Self;
    /// A deep copy that keeps sharing, as people write it by hand.
    fn deep_copy(&self, copies: &mut Copies) -> Self;
    /// Makes a small change, for a restore to undo.
    fn disturb(&mut self, rng: &mut Rng);
}

fn copy_shared<T: Clone + 'static>(shared: &Rc<T>, copies: &mut Copies) -> Rc<T> {
    let copy = copies.entry(Rc::as_ptr(shared).cast());
    let copy = copy.or_insert_with(|| Rc::new(T::clone(shared)));
    copy.clone().downcast().expect("one address has one type")
}

#[derive(Checkpointable, Clone, Archive, Serialize, Deserialize, Encode, Decode)]
pub struct Rule {
    id: u32,
    ports: (u16, u16),
    allow: bool,
    hits: u64,
}

impl Rule {
    fn new(rng: &mut Rng) -> Self {
        Self {
            id: rng.u32(..),
            ports: (rng.u16(..), rng.u16(..)),
            allow: rng.bool(),
            hits: rng.u64(..),
        }
    }
}

#[derive(Checkpointable, Clone, Archive, Serialize, Deserialize, Encode, Decode)]
pub struct RuleCell(#[rkyv(with = Borrowed)] RefCell<Rule>);

/// rkyv has no `RefCell`.
pub struct Borrowed;

impl<T: Archive> ArchiveWith<RefCell<T>> for Borrowed {
    type Archived = T::Archived;
    type Resolver = T::Resolver;

    fn resolve_with(cell: &RefCell<T>, resolver: T::Resolver, out: Place<T::Archived>) {
        cell.borrow().resolve(resolver, out);
    }
}

impl<T: Serialize<S>, S: Fallible + ?Sized> SerializeWith<RefCell<T>, S> for Borrowed {
    fn serialize_with(cell: &RefCell<T>, serializer: &mut S) -> Result<T::Resolver, S::Error> {
        cell.borrow().serialize(serializer)
    }
}

impl<A: Deserialize<T, D>, T, D: Fallible + ?Sized> DeserializeWith<A, RefCell<T>, D> for Borrowed {
    fn deserialize_with(archived: &A, deserializer: &mut D) -> Result<RefCell<T>, D::Error> {
        archived.deserialize(deserializer).map(RefCell::new)
    }
}

/// A binary trie of prefixes on a scattered heap. Each rule is in eight leaves, on average.
#[derive(Checkpointable, Default, Archive, Serialize, Deserialize, Encode, Decode)]
#[rkyv(serialize_bounds(__S: Writer + Allocator + Sharing, __S::Error: rkyv::rancor::Source))]
#[rkyv(deserialize_bounds(__D: rkyv::de::Pooling, __D::Error: rkyv::rancor::Source))]
pub struct Trie {
    #[rkyv(omit_bounds)]
    children: [Option<Box<Trie>>; 2],
    rule: Option<Rc<RuleCell>>,
}

impl Shape for Trie {
    fn new(nodes: usize, rng: &mut Rng) -> Self {
        let mut spare: Vec<Box<Self>> = (0..nodes).map(|_| Box::default()).collect();
        rng.shuffle(&mut spare);
        let rule = |_| Rc::new(RuleCell(Rule::new(rng).into()));
        let rules: Vec<_> = (0..nodes / 32).map(rule).collect();
        let mut root = Self::default();
        while !spare.is_empty() {
            let mut node = &mut root;
            for _ in 0..nodes.ilog2() + 2 {
                let child = &mut node.children[usize::from(rng.bool())];
                node = child.get_or_insert_with(|| spare.pop().unwrap_or_default());
            }
            node.rule = rng.choice(&rules).cloned();
        }
        root
    }

    fn deep_copy(&self, copies: &mut Copies) -> Self {
        let copy = |child: &Option<Box<Self>>| Some(Box::new(child.as_ref()?.deep_copy(copies)));
        Self {
            children: self.children.each_ref().map(copy),
            rule: self.rule.as_ref().map(|rule| copy_shared(rule, copies)),
        }
    }

    fn disturb(&mut self, rng: &mut Rng) {
        let first = usize::from(rng.bool());
        let side = if self.children[first].is_some() {
            first
        } else {
            1 - first
        };
        match &mut self.children[side] {
            Some(child) => child.disturb(rng),
            None => self.children[side] = Some(Box::default()),
        }
        self.rule
            .iter()
            .for_each(|rule| rule.0.borrow_mut().hits += 1);
    }
}

#[derive(Checkpointable, Clone, Archive, Serialize, Deserialize, Encode, Decode)]
pub struct Record {
    source: [u8; 4],
    port: u16,
    open: bool,
    bytes: u64,
    rate: f32,
    packets: u32,
}

impl Shape for Vec<Record> {
    fn new(nodes: usize, rng: &mut Rng) -> Self {
        let record = |_| Record {
            source: rng.u32(..).to_be_bytes(),
            port: rng.u16(..),
            open: rng.bool(),
            bytes: rng.u64(..),
            rate: rng.f32(),
            packets: rng.u32(..),
        };
        (0..nodes).map(record).collect()
    }

    fn deep_copy(&self, _copies: &mut Copies) -> Self {
        self.clone()
    }

    fn disturb(&mut self, rng: &mut Rng) {
        self.swap_remove(rng.usize(..self.len()));
    }
}

impl Shape for HashMap<String, String> {
    fn new(nodes: usize, rng: &mut Rng) -> Self {
        let mut word = |max| (0..rng.usize(8..max)).map(|_| rng.alphanumeric()).collect();
        (0..nodes).map(|_| (word(24), word(48))).collect()
    }

    fn deep_copy(&self, _copies: &mut Copies) -> Self {
        self.clone()
    }

    fn disturb(&mut self, rng: &mut Rng) {
        let key = self.keys().nth(rng.usize(..64)).cloned();
        self.remove(&key.unwrap_or_default());
        self.insert(rng.u64(..).to_string(), String::new());
    }
}

#[derive(Checkpointable, Archive, Serialize, Deserialize, Encode, Decode)]
pub struct Item {
    id: u64,
    rule: Rc<Rule>,
}

impl Shape for Vec<Box<Item>> {
    fn new(nodes: usize, rng: &mut Rng) -> Self {
        let rules: Vec<_> = (0..nodes / 8).map(|_| Rc::new(Rule::new(rng))).collect();
        let item = |id| {
            let rule = rules[rng.usize(..rules.len())].clone();
            Box::new(Item { id, rule })
        };
        let mut items: Self = (0..nodes as u64).map(item).collect();
        rng.shuffle(&mut items);
        items
    }

    fn deep_copy(&self, copies: &mut Copies) -> Self {
        let copy = |item: &Item| {
            let (id, rule) = (item.id, copy_shared(&item.rule, copies));
            Box::new(Item { id, rule })
        };
        self.iter().map(Box::as_ref).map(copy).collect()
    }

    fn disturb(&mut self, rng: &mut Rng) {
        self.swap_remove(rng.usize(..self.len()));
    }
}

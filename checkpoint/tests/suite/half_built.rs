//! The user's `Hash`, `Ord` and `Drop` only see whole nodes.

#![allow(clippy::mutable_key_type)]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};

use checkpoint::{Checkpointable, Error};

use crate::copies;

/// A key that is hashed by what it points at.
#[derive(Checkpointable, Clone)]
struct Key(Weak<RefCell<Node>>);

#[derive(Checkpointable, Default)]
struct Node {
    id: u32,
    parent: Weak<RefCell<Node>>,
    children: HashMap<Touchy, Rc<RefCell<Node>>>,
    friends: HashSet<Key>,
}

impl Key {
    fn id(&self) -> u32 {
        self.0.upgrade().unwrap().borrow().id
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Key {}

thread_local! {
    static HASHES_LEFT: Cell<u32> = const { Cell::new(u32::MAX) };
    static DROPS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Checkpointable, PartialEq, Eq)]
struct Touchy(u32);

impl Hash for Touchy {
    fn hash<H: Hasher>(&self, state: &mut H) {
        HASHES_LEFT.set(HASHES_LEFT.get().checked_sub(1).unwrap());
        self.0.hash(state);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
        if let Some(parent) = self.parent.upgrade() {
            assert!((1..1000).contains(&parent.borrow().id));
        }
    }
}

fn node(id: u32) -> Rc<RefCell<Node>> {
    let node = Rc::<RefCell<Node>>::default();
    node.borrow_mut().id = id;
    node
}

fn adopt(parent: &Rc<RefCell<Node>>, id: u32) -> Rc<RefCell<Node>> {
    let child = node(id);
    child.borrow_mut().parent = Rc::downgrade(parent);
    parent
        .borrow_mut()
        .children
        .insert(Touchy(id), child.clone());
    child
}

#[test]
fn a_key_is_whole_before_it_is_hashed_although_its_owner_comes_later() {
    let (first, second) = (node(1), node(2));
    adopt(&second, 3);
    first
        .borrow_mut()
        .friends
        .insert(Key(Rc::downgrade(&second)));
    let mut value = vec![first.clone(), second.clone()];
    let (snapshot, copies) = (value.checkpoint().unwrap(), copies(&value));
    second.borrow_mut().id = 9;
    value.restore(&snapshot).unwrap();
    for nodes in copies.into_iter().chain([value]) {
        assert_eq!(nodes[1].borrow().id, 2);
        assert!(
            nodes[0]
                .borrow()
                .friends
                .contains(&Key(Rc::downgrade(&nodes[1])))
        );
    }
}

#[test]
fn a_key_that_leads_back_to_its_collection_is_refused() {
    let mut root = node(1);
    let child = adopt(&root, 2);
    root.borrow_mut().friends.insert(Key(Rc::downgrade(&child)));
    let snapshot = root.checkpoint().unwrap();
    root.borrow_mut().id = 5;
    for error in [
        snapshot.rebuild().err().unwrap(),
        root.restore(&snapshot).unwrap_err(),
    ] {
        assert!(matches!(error, Error::CyclicKey { path } if path == "Rc.friends[key #0].0"));
    }
    assert_eq!(root.borrow().id, 5);
}

#[test]
fn a_panic_at_any_point_of_a_rebuild_drops_only_whole_nodes() {
    let root = node(1);
    for id in 2..5 {
        adopt(&adopt(&root, id), id * 10);
    }
    let snapshot = root.checkpoint().unwrap();
    for hashes in 0..6 {
        HASHES_LEFT.set(hashes);
        assert!(catch_unwind(AssertUnwindSafe(|| snapshot.rebuild())).is_err());
    }
    HASHES_LEFT.set(6);
    assert_eq!(snapshot.rebuild().unwrap().borrow().children.len(), 3);
}

#[test]
fn what_a_restore_displaces_is_dropped_when_no_cell_is_borrowed() {
    let mut root = node(1);
    adopt(&root, 2);
    let snapshot = root.checkpoint().unwrap();
    adopt(&root, 3);
    DROPS.set(0);
    root.restore(&snapshot).unwrap();
    assert_eq!((DROPS.get(), root.borrow().children.len()), (1, 1));
}

#[derive(Checkpointable)]
struct Locked(Arc<Mutex<u8>>);

impl Ord for Locked {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let value = |key: &Self| *key.0.try_lock().unwrap();
        value(self).cmp(&value(other))
    }
}

impl PartialOrd for Locked {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Locked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Locked {}

#[test]
fn a_key_can_take_its_own_lock_during_a_restore() {
    let cells = [1, 2, 3].map(|n| Arc::new(Mutex::new(n)));
    let mut set = BTreeSet::from(cells.clone().map(Locked));
    let snapshot = set.checkpoint().unwrap();
    set.clear();
    *cells[0].lock().unwrap() = 9;
    set.restore(&snapshot).unwrap();
    assert!(
        set.iter()
            .zip(&cells)
            .all(|(key, cell)| Arc::ptr_eq(&key.0, cell))
    );
}

#[test]
fn keys_that_became_equal_are_an_error() {
    let cells = [1, 2].map(|n| Arc::new(Mutex::new(n)));
    let set = BTreeSet::from(cells.clone().map(Locked));
    *cells[0].lock().unwrap() = 2;
    let rebuilt = set.checkpoint().unwrap().rebuild();
    assert!(matches!(rebuilt, Err(Error::DuplicateKey { .. })));
}

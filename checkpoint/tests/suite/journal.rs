//! Transactions, and the undo-logged collections.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use checkpoint::{Checkpointable, Error, Journal, undo};
use fastrand::Rng;

use crate::{copies, scaled};

#[derive(Checkpointable, Default)]
struct State {
    counter: u32,
    plain: undo::Map<u8, u64>,
    text: undo::Map<String, Vec<Rc<str>>>,
    list: undo::Vec<Option<Box<u8>>>,
    cell: undo::Cell<String>,
    shards: Vec<undo::Map<u8, u64>>,
    with_cells: undo::Vec<Cell<u8>>,
    shared: Rc<RefCell<undo::Vec<u8>>>,
}

impl State {
    fn show(&self) -> String {
        let sorted = |map: &undo::Map<u8, u64>| format!("{:?}", BTreeMap::from_iter(map));
        let maps: Vec<_> = self
            .shards
            .iter()
            .chain([&self.plain])
            .map(sorted)
            .collect();
        let text = BTreeMap::from_iter(&self.text);
        let rest = (
            self.counter,
            &self.list,
            &self.cell,
            &self.with_cells,
            &self.shared,
        );
        format!("{maps:?} {text:?} {rest:?}")
    }

    fn change(&mut self, rng: &mut Rng) {
        let (key, value) = (rng.u8(..8), rng.u64(..100));
        let index = rng.usize(..self.list.len().max(1));
        let element = rng.bool().then(|| Box::new(key));
        match rng.u8(..30) {
            0 => self.counter += 1,
            1 | 2 => drop(self.plain.insert(key, value)),
            3 => drop(self.plain.remove(&key)),
            4 => *self.plain.entry(key).and_modify(|n| *n *= 2).or_default() += 1,
            5 => self
                .plain
                .get_mut(&key)
                .into_iter()
                .for_each(|n| *n = value),
            6 => self.plain.retain(|_, n| n % 3 > 0),
            7 => self.plain.values_mut().for_each(|n| *n += 1),
            8 | 9 => self
                .text
                .entry(key.to_string())
                .or_default()
                .push("a".into()),
            10 => drop(self.text.remove(key.to_string().as_str())),
            11 => self.text.clear(),
            12 | 13 => self.list.push(element),
            14 => self.list.insert(index, element),
            15 => self.list.truncate(index),
            16 if !self.list.is_empty() => self.list[index] = element,
            17 if !self.list.is_empty() => drop(self.list.remove(index)),
            18 if !self.list.is_empty() => drop(self.list.swap_remove(index)),
            19 => self.list.as_mut_vec().reverse(),
            20 => self.cell.push('x'),
            21 => self.cell = undo::Cell::new(value.to_string()),
            22 => self.shards.push(mem::take(&mut self.plain)),
            23 => self.plain = self.shards.pop().unwrap_or_default(),
            24 => self
                .shards
                .iter_mut()
                .for_each(|shard| _ = shard.insert(key, value)),
            25 => self.plain = mem::take(&mut self.plain).into_iter().skip(1).collect(),
            26 => self.with_cells.push(key.into()),
            27 => self.with_cells.iter().for_each(|cell| cell.set(key)),
            28 => self.shared.borrow_mut().push(key),
            _ => self.shards.reverse(),
        }
    }
}

#[test]
fn random_nested_transactions_agree_with_a_model() {
    for seed in 0..scaled(300) as u64 {
        let mut rng = Rng::with_seed(seed);
        let (mut state, mut journal, mut shown) = (State::default(), Journal::new(), Vec::new());
        let mut snapshot = (state.checkpoint().unwrap(), state.show());
        let _outside = state.shared.clone();
        for _ in 0..300 {
            match rng.u8(..16) {
                0 | 1 => {
                    shown.push(state.show());
                    journal.begin(&mut state).unwrap();
                }
                2 if shown.pop().is_some() => journal.commit(&mut state),
                3 if !shown.is_empty() => {
                    journal.rollback(&mut state).unwrap();
                    assert_eq!(state.show(), shown.pop().unwrap(), "seed {seed}");
                }
                4 if rng.u8(..4) == 0 => snapshot = (state.checkpoint().unwrap(), state.show()),
                5 if rng.u8(..4) == 0 => {
                    state.restore(&snapshot.0).unwrap();
                    assert_eq!(state.show(), snapshot.1, "seed {seed}");
                }
                _ => state.change(&mut rng),
            }
            assert_eq!(journal.depth(), shown.len());
        }
        assert!(
            copies(&state)
                .iter()
                .all(|copy| copy.show() == state.show())
        );
    }
}

#[test]
fn two_journals_can_cover_one_collection() {
    let mut state = (undo::Vec::from(vec![1u8]), 0u8);
    let (mut outer, mut inner) = (Journal::new(), Journal::new());
    outer.begin(&mut state).unwrap();
    state.0.push(2);
    inner.begin(&mut state.0).unwrap();
    state.0.clear();
    inner.rollback(&mut state.0).unwrap();
    assert_eq!(*state.0, [1, 2]);
    outer.rollback(&mut state).unwrap();
    assert_eq!(*state.0, [1]);
}

#[test]
fn a_collection_that_is_alive_elsewhere_cannot_be_rolled_back() {
    let mut state = (undo::Vec::from(vec![1u8]), 0u8);
    let mut journal = Journal::new();
    journal.begin(&mut state).unwrap();
    let mut taken = mem::take(&mut state.0);
    state.1 = 1;
    assert!(matches!(
        journal.rollback(&mut state),
        Err(Error::MovedAway)
    ));
    assert_eq!((state.0.len(), state.1), (0, 0));
    std::thread::spawn(move || taken.extend((0..20_000).map(|n| n as u8)))
        .join()
        .unwrap();
}

#[test]
fn an_entry_keeps_its_sharing_through_a_rollback() {
    let name = Rc::<str>::from("shared");
    let mut map: undo::Map<u8, Rc<str>> = [(1, name.clone()), (2, name)].into_iter().collect();
    let mut journal = Journal::new();
    journal.begin(&mut map).unwrap();
    map.insert(1, "other".into());
    map.remove(&2);
    journal.rollback(&mut map).unwrap();
    assert!(Rc::ptr_eq(&map[&1], &map[&2]));
    assert_eq!(Rc::strong_count(&map[&1]), 2);
}

#[test]
fn a_failed_begin_opens_nothing() {
    let outside = Rc::new(RefCell::new(0u8));
    let mut state = (undo::Vec::<u8>::new(), outside.clone());
    let mut journal = Journal::new();
    let borrow = outside.borrow_mut();
    assert!(matches!(
        journal.begin(&mut state),
        Err(Error::Borrowed { .. })
    ));
    drop(borrow);
    state.0.push(1);
    journal.begin(&mut state).unwrap();
    state.0.push(2);
    journal.rollback(&mut state).unwrap();
    assert_eq!((&*state.0, journal.depth()), (&[1][..], 0));
}

#[test]
fn a_rollback_finishes_although_destructors_panic() {
    #[derive(Checkpointable)]
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("bomb");
        }
    }
    let mut state = <(Vec<Bomb>, undo::Map<u8, Bomb>, undo::Vec<u8>, u8)>::default();
    let mut journal = Journal::new();
    journal.begin(&mut state).unwrap();
    state.0.extend([Bomb, Bomb]);
    state.1.insert(1, Bomb);
    state.2.push(1);
    state.3 = 1;
    assert!(matches!(
        journal.rollback(&mut state),
        Err(Error::DropPanicked)
    ));
    assert_eq!(
        (state.0.len(), state.1.len(), state.2.len(), state.3),
        (0, 0, 0, 0)
    );
}

#[test]
fn a_panic_while_a_change_is_logged_loses_nothing() {
    thread_local!(static REFUSE: Cell<bool> = const { Cell::new(false) });
    #[derive(Checkpointable, PartialEq, Eq, Hash)]
    #[checkpoint(identity)]
    struct Key(u8);
    impl Clone for Key {
        fn clone(&self) -> Self {
            assert!(!REFUSE.get());
            Self(self.0)
        }
    }
    type Map = undo::Map<Key, String>;
    let changes: [fn(&mut Map); 3] = [
        |map| _ = map.insert(Key(1), "new".into()),
        |map| _ = map.remove(&Key(1)),
        Map::clear,
    ];
    for change in changes {
        let (mut map, mut journal) = (Map::from_iter([(Key(1), "old".into())]), Journal::new());
        journal.begin(&mut map).unwrap();
        map.insert(Key(2), "added".into());
        REFUSE.set(true);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| change(&mut map)));
        assert!(REFUSE.take() && outcome.is_err());
        journal.rollback(&mut map).unwrap();
        assert_eq!((map.len(), map[&Key(1)].as_str()), (1, "old"));
    }
}

//! Safe code that does its worst in the functions which a walk calls.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use checkpoint::{Checkpointable, Error};

thread_local! {
    static HOOK: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) };
}

/// Has `job` run once, from inside the next walk that calls [`run_hook`].
fn set_hook(job: impl FnOnce() + 'static) {
    HOOK.set(Some(Box::new(job)));
}

fn run_hook() {
    if let Some(job) = HOOK.take() {
        job();
    }
}

#[derive(Checkpointable)]
struct Hooked(#[checkpoint(with = hooked)] ());

mod hooked {
    pub fn save((): &()) {
        super::run_hook();
    }

    pub fn load((): ()) -> Result<(), super::Infallible> {
        Ok(())
    }
}

/// Panics when it is dropped, if it is true.
#[derive(Checkpointable)]
struct Bomb(bool);

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(!self.0);
    }
}

#[test]
fn a_stand_in_cannot_put_an_rc_in_a_snapshot_that_is_send() {
    #[derive(Checkpointable)]
    struct Plain(#[checkpoint(with = smuggled)] ());

    mod smuggled {
        use super::{Checkpointable, Infallible, Rc};

        #[derive(Checkpointable)]
        pub(super) struct Contraband(#[checkpoint(identity)] Rc<u8>);

        pub(super) fn save((): &()) -> Contraband {
            Contraband(Rc::new(0))
        }

        pub(super) fn load(_: Contraband) -> Result<(), Infallible> {
            Ok(())
        }
    }

    let error = Plain(()).checkpoint().unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error}");
}

#[test]
fn a_drop_that_panics_while_a_checkpoint_fails_leaves_no_bytes_behind() {
    trait Part: Any {}
    impl Part for Bomb {}
    checkpoint::trait_object!(dyn Part { Bomb = "bomb" });

    let nothing = || Weak::<Bomb>::new() as Weak<dyn Part>;
    let mut value = (
        String::from("old"),
        nothing(),
        Hooked(()),
        RefCell::new(0u8),
    );
    let mut snapshot = value.checkpoint().unwrap();

    // The walk's upgrade of the `Weak` becomes the last owner.
    let bomb: Rc<dyn Part> = Rc::new(Bomb(true));
    (value.0, value.1) = ("failed".into(), Rc::downgrade(&bomb));
    set_hook(|| drop(bomb));
    let borrow = value.3.borrow_mut();
    assert!(catch_unwind(AssertUnwindSafe(|| value.checkpoint_into(&mut snapshot))).is_err());
    drop(borrow);
    assert_eq!(snapshot.rebuild().unwrap().0, "old");

    (value.0, value.1) = ("new".into(), nothing());
    value.checkpoint_into(&mut snapshot).unwrap();
    assert_eq!(snapshot.rebuild().unwrap().0, "new");
}

#[test]
fn a_drop_that_panics_as_a_snapshot_is_replaced_leaves_no_handle_behind() {
    #[derive(Checkpointable)]
    struct State {
        bomb: Option<(Rc<Bomb>, Weak<Bomb>)>,
        #[checkpoint(identity)]
        handle: u8,
    }
    let bomb = Rc::new(Bomb(true));
    let weak = Rc::downgrade(&bomb);
    let mut state = State {
        bomb: Some((bomb, weak)),
        handle: 1,
    };
    let mut snapshot = state.checkpoint().unwrap();
    state.bomb = None;
    assert!(catch_unwind(AssertUnwindSafe(|| state.checkpoint_into(&mut snapshot))).is_err());
    state.handle = 2;
    state.checkpoint_into(&mut snapshot).unwrap();
    assert_eq!(snapshot.rebuild().unwrap().handle, 2);
}

#[test]
fn a_default_cannot_duplicate_a_skipped_field_of_a_cell() {
    /// As unique as a `&'static mut`.
    struct Token;

    #[derive(Checkpointable, Default)]
    struct Slot {
        #[checkpoint(skip)]
        token: Option<Token>,
        mode: Option<Defaulted>,
    }

    #[derive(Checkpointable)]
    struct Defaulted(#[checkpoint(skip, default = run_hook)] ());

    let mode = Some(Defaulted(()));
    let mut cell = Rc::new(Cell::new(Slot { token: None, mode }));
    let (alias, stolen) = (cell.clone(), Rc::new(Cell::new(None)));
    let snapshot = cell.checkpoint().unwrap();
    cell.set(Slot {
        token: Some(Token),
        mode: None,
    });
    let loot = stolen.clone();
    set_hook(move || loot.set(alias.take().token));
    cell.restore(&snapshot).unwrap();
    let slot = cell.take();
    assert!(slot.mode.is_some());
    assert!(slot.token.is_none() || stolen.take().is_none());
}

#[test]
fn keys_that_compare_at_random_cannot_have_a_value_overwritten_twice() {
    thread_local!(static RANDOM: RefCell<Option<fastrand::Rng>> = const { RefCell::new(None) });

    #[derive(Checkpointable)]
    struct Fickle(u8);

    impl Hash for Fickle {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }

    impl PartialEq for Fickle {
        fn eq(&self, other: &Self) -> bool {
            RANDOM.with_borrow_mut(|random| match random {
                Some(random) => random.u8(..6) == 0,
                None => self.0 == other.0,
            })
        }
    }

    impl Eq for Fickle {}

    // Each value names its key, at a depth where the rest of a restore is put off.
    #[derive(Checkpointable)]
    struct Tree(u8, Vec<Tree>);

    let entry = |key| {
        let leaves = Tree(key, (0..key).map(|_| Tree(key, Vec::new())).collect());
        let tree = (0..45).fold(leaves, |tree, _| Tree(key, vec![tree]));
        (Fickle(key), tree)
    };
    let snapshot = HashMap::<_, _>::from_iter((0..12).map(entry))
        .checkpoint()
        .unwrap();
    for seed in 0..crate::scaled(300).max(10) as u64 {
        let mut map: HashMap<_, _> = (0..12).rev().map(entry).collect();
        RANDOM.set(Some(fastrand::Rng::with_seed(seed)));
        map.restore(&snapshot).unwrap();
        RANDOM.set(None);
        for (key, tree) in &map {
            let mut path = std::iter::successors(Some(tree), |tree| tree.1.first());
            assert!(path.all(|tree| tree.0 == key.0), "seed {seed}");
        }
    }
}

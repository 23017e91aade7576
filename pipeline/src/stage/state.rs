//! State that outlives its stage's faults.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use checkpoint::{Checkpointable, Journal};

/// The state of a [`Stage::with_state`](crate::Stage::with_state), as its owner holds it.
///
/// It is checkpointed before each packet that uses it, and a fault restores that checkpoint. So it
/// holds the effects of every packet that came out of the stage, and none of a packet that was
/// lost. Ordinary fields are copied each time: keep anything large in [`checkpoint::undo`]'s
/// collections, which cost only what the packet changed.
pub struct State<S>(Rc<RefCell<Guarded<S>>>);

struct Guarded<S> {
    value: S,
    journal: Journal<S>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Committed,
    /// The current packet has used the value.
    Open,
    /// A restore failed, so the value may be half changed and no packet may see it.
    Broken,
}

const BROKEN: &str = "the stage's state could not be restored";

impl<S: Checkpointable> Guarded<S> {
    #[inline(never)]
    fn begin(&mut self) {
        assert!(self.phase != Phase::Broken, "{BROKEN}");
        if let Err(error) = self.journal.begin(&mut self.value) {
            panic!("the stage's state could not be checkpointed: {error}");
        }
        self.phase = Phase::Open;
    }

    #[inline(never)]
    fn commit(&mut self) {
        self.phase = Phase::Broken; // Until the destructors of replaced values have returned.
        self.journal.commit(&mut self.value);
        self.phase = Phase::Committed;
    }
}

impl<S: Checkpointable> State<S> {
    /// Takes the first value.
    pub fn new(value: S) -> Self {
        Self(Rc::new(RefCell::new(Guarded {
            value,
            journal: Journal::new(),
            phase: Phase::Committed,
        })))
    }

    /// Reads or changes the value between batches, for example to replace a firewall's rules.
    pub fn with<R>(&self, access: impl FnOnce(&mut S) -> R) -> R {
        self.lend().restore(); // A stage that was stopped after its fault has not done so.
        access(&mut self.0.borrow_mut().value)
    }

    pub(super) fn lend(&self) -> StateRef<S> {
        StateRef(Rc::clone(&self.0))
    }
}

/// A stage's [`State`], as its operators hold it.
pub struct StateRef<S>(Rc<RefCell<Guarded<S>>>);

impl<S: Checkpointable> StateRef<S> {
    /// Reads or changes the value. The change is undone if this packet ends in a fault.
    ///
    /// # Panics
    ///
    /// If it is called inside another `with`, or the value cannot be checkpointed.
    #[inline]
    pub fn with<R>(&self, access: impl FnOnce(&mut S) -> R) -> R {
        let guarded = &mut *self.0.borrow_mut();
        if size_of::<S>() != 0 && guarded.phase != Phase::Open {
            guarded.begin();
        }
        access(&mut guarded.value)
    }

    #[inline(always)]
    pub(crate) fn read<R>(&self, access: impl FnOnce(&S) -> R) -> R {
        let guarded = self.0.borrow_mut();
        assert!(
            size_of::<S>() == 0 || guarded.phase != Phase::Broken,
            "{BROKEN}"
        );
        access(&guarded.value)
    }

    #[inline(always)]
    pub(super) fn commit(&self) {
        if size_of::<S>() != 0 && self.0.borrow().phase == Phase::Open {
            self.0.borrow_mut().commit();
        }
    }

    pub(super) fn restore(&self) {
        let Guarded {
            value,
            journal,
            phase,
        } = &mut *self.0.borrow_mut();
        if *phase == Phase::Open {
            *phase = Phase::Broken;
            if journal.rollback(value).is_ok() {
                *phase = Phase::Committed;
            }
        }
    }
}

impl<S> Clone for StateRef<S> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<S> fmt::Debug for State<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").finish_non_exhaustive()
    }
}

impl<S> fmt::Debug for StateRef<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StateRef").finish_non_exhaustive()
    }
}

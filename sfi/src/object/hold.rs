//! Exclusive access to an object, and the orders that its holder carries out.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::burial::DROP;
use super::{Keeper, Object, Tenure, bury, flag};
use crate::domain::Damage;
use crate::fault::{Fault, Method};
use crate::gate::{Blocked, Gate, Rank};
use crate::primitive::local;
use crate::{Cause, window};

const RECOVER: Method = Method::builtin("RRef", "with_recovery");
const RESTORE: Method = Method::builtin("Step", "Restore");

local! {
    /// Whether the thread is in a recovery function. A fault there leaves the rebuilding of other
    /// objects to their next calls, or recovery could set off recovery without end.
    static RECOVERING: Cell<bool> = Cell::new(false);
}

/// Proof that this frame alone may use the object. Dropping it carries out pending orders.
pub(crate) struct Hold<'a> {
    object: &'a Arc<Object>,
    /// False if the object was parked, and goes back to that.
    locked_here: bool,
}

/// An object that stays locked for a transaction.
pub(crate) struct Parked {
    object: Arc<Object>,
    locked_here: bool,
}

impl Object {
    #[inline]
    pub(crate) fn hold(self: &Arc<Self>, rank: Rank) -> Result<Hold<'_>, Blocked> {
        let locked_here = match Gate::lock(self, rank) {
            Ok(()) => true,
            Err(Blocked::Reentry) if rank == Rank::Call && self.tenure.get() == Tenure::Parked => {
                self.tenure.set(Tenure::Using);
                false
            }
            Err(blocked) => return Err(blocked),
        };
        Ok(Hold {
            object: self,
            locked_here,
        })
    }

    /// Holds all the objects at once, giving way to any call that needs two of them.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn hold_all(objects: &[Arc<Self>]) -> Result<Vec<Hold<'_>>, (usize, Blocked)> {
        let mut holds = Vec::with_capacity(objects.len());
        let mut first = 0;
        while holds.len() < objects.len() {
            let next = (first + holds.len()) % objects.len();
            match objects[next].hold(Rank::Maintenance) {
                Ok(hold) => holds.push(hold),
                Err(Blocked::Deadlock) if !holds.is_empty() => {
                    holds.clear();
                    first = next;
                }
                Err(blocked) => return Err((next, blocked)),
            }
        }
        holds.rotate_right(first);
        Ok(holds)
    }

    /// Holds the object, or else makes sure that its holder sees the orders given so far.
    pub(crate) fn hold_or_notify(self: &Arc<Self>) -> Option<Hold<'_>> {
        self.gate.lock_or_notify().then(|| Hold::of_locked(self))
    }

    /// Carries out pending orders, unless someone holds the object; they will.
    #[inline]
    pub(crate) fn attend(self: &Arc<Self>) {
        if flag::is_due(self.gate.flags()) {
            self.attend_now();
        }
    }

    #[cold]
    fn attend_now(self: &Arc<Self>) {
        while flag::is_due(self.gate.flags()) && self.gate.try_lock() {
            let mut hold = Hold::of_locked(self);
            hold.settle();
            hold.rebuild_early();
            hold.let_go();
        }
    }

    /// What a fast call does on its way out if it finds a flag up.
    #[cold]
    pub(crate) fn attend_after_call(self: &Arc<Self>) {
        self.gate.wake();
        self.attend();
    }
}

impl<'a> Hold<'a> {
    /// For a frame that has just locked the gate.
    #[inline]
    pub(super) fn of_locked(object: &'a Arc<Object>) -> Self {
        Self {
            object,
            locked_here: true,
        }
    }

    #[inline]
    pub(crate) fn object(&self) -> &'a Arc<Object> {
        self.object
    }

    /// # Panics
    ///
    /// If the object has ended and been settled.
    #[inline]
    pub(crate) fn keeper(&mut self) -> &mut dyn Keeper {
        self.keeper_slot().as_deref_mut().expect("a live object")
    }

    /// Carries out pending orders, short of rebuilding, and returns the flags as they are then.
    /// Orders wait while the state is lent or belongs to a transaction.
    pub(crate) fn settle(&mut self) -> u32 {
        loop {
            let flags = self.object.gate.flags();
            if !self.locked_here || !flag::is_due(flags) {
                return flags;
            }
            let flags = self.object.gate.lower(flag::ORDERS);
            self.obey(flags);
        }
    }

    fn obey(&mut self, flags: u32) {
        let object = self.object;
        if flags & flag::ENDED != 0 {
            return self.end();
        }
        if flags & flag::FALL_BACK != 0 && self.fall_back() {
            return;
        }
        if flags & flag::CONDEMNED != 0 && self.keeper().can_rebuild() {
            object.gate.raise(flag::EMPTY);
            if let Err(fault) = self.lasting(&DROP, |keeper| keeper.clear()) {
                object.core.record(fault);
            }
        } else if flags & flag::CONDEMNED != 0 && !object.transactional {
            object.gate.raise(flag::LOST);
            self.end();
        } else if flags & flag::RESTORE != 0 && flags & flag::EMPTY == 0 {
            let restored = self.lasting(&RESTORE, |keeper| keeper.restore());
            self.stop_unless(restored, &RESTORE, "its checkpoint could not be restored");
        }
    }

    fn end(&mut self) {
        let object = self.object;
        object.core.strike(object);
        let keeper = self.keeper_slot().take();
        // `bury` contains what the destructors do.
        drop(window::lasting(&object.core, || {
            object.bury_fallback();
            keeper.map(|keeper| bury(&object.core, keeper))
        }));
    }

    /// Runs work on the state that no transaction of the caller can undo.
    pub(crate) fn lasting<R>(
        &mut self,
        method: &Method,
        work: impl FnOnce(&mut dyn Keeper) -> R,
    ) -> Result<R, Arc<Fault>> {
        let core = &self.object.core;
        let keeper = self.keeper();
        window::lasting(core, || work(keeper)).map_err(|panic| Fault::caught(core, method, panic))
    }

    /// Stops the domain if work that had to put the state right has failed.
    pub(crate) fn stop_unless(
        &self,
        outcome: Result<Result<(), String>, Arc<Fault>>,
        method: &Method,
        reason: &str,
    ) {
        let core = &self.object.core;
        let fault = match outcome {
            Ok(Ok(())) => return,
            Ok(Err(message)) => Fault::new(core.call(method), Cause::Panic, message, None).into(),
            Err(fault) => fault,
        };
        core.recover(fault, Damage::Irreversible(reason.to_owned()), None);
    }

    /// Runs the recovery function of an empty object, and returns whether it gave a state.
    pub(crate) fn rebuild(&mut self) -> Result<bool, Arc<Fault>> {
        let recovering = RECOVERING.with(|cell| cell.replace(true));
        self.object.tenure.set(Tenure::Rebuilding);
        let rebuilt = self.lasting(&RECOVER, |keeper| keeper.rebuild());
        self.object.tenure.set(Tenure::Using);
        RECOVERING.with(|cell| cell.set(recovering));
        if let Ok(true) = rebuilt {
            self.object.gate.lower(flag::EMPTY);
        }
        rebuilt
    }

    /// Rebuilds an empty object ahead of its next call. Returns false if the function panicked.
    pub(crate) fn rebuild_early(&mut self) -> bool {
        let core = &self.object.core;
        let is_wanted = self.object.gate.flags() & (flag::EMPTY | flag::ENDED) == flag::EMPTY
            && !RECOVERING.with(Cell::get)
            && !core.is_stopped();
        !is_wanted || self.rebuild().map_err(|fault| core.record(fault)).is_ok()
    }

    #[inline]
    fn unlock(&self) {
        if self.locked_here {
            self.object.gate.unlock();
        } else {
            self.object.tenure.set(Tenure::Parked);
        }
    }

    /// Gives up the object. The caller must [`Object::attend`] to it afterwards.
    pub(crate) fn let_go(self) {
        ManuallyDrop::new(self).unlock();
    }

    /// Keeps the object locked, for this thread to call again.
    pub(crate) fn park(self) -> Parked {
        let hold = ManuallyDrop::new(self);
        hold.object.tenure.set(Tenure::Parked);
        Parked {
            object: hold.object.clone(),
            locked_here: hold.locked_here,
        }
    }
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        self.unlock();
        self.object.attend();
    }
}

impl Parked {
    pub(crate) fn object(&self) -> &Arc<Object> {
        &self.object
    }

    /// Makes this the one of two claims on an object that unlocks it.
    pub(crate) fn take_lock_of(&mut self, other: &mut Self) {
        self.locked_here |= std::mem::take(&mut other.locked_here);
    }

    pub(crate) fn hold(&mut self) -> Hold<'_> {
        assert!(self.object.tenure.replace(Tenure::Using) == Tenure::Parked);
        Hold {
            object: &self.object,
            locked_here: false,
        }
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        if self.locked_here {
            self.hold().locked_here = true;
        }
    }
}

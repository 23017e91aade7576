//! Looks into cells and locks, and keeps what it saw from changing until the walk ends.
//!
//! Only the user's code can change a `Cell` or a `RefCell` during a walk. So the first attempt
//! takes no precautions, and starts over with them if it meets such code after such a cell.

use std::cell::{Cell, RefCell};
use std::mem;

use super::{Failure, Saver};
use crate::Error;
use crate::encoding::{INLINE, READER_DEPTH};
use crate::locks::Lock;
use crate::raw::{Erased, Handle, Job, Stash};
use crate::walk::{Step, Stop, Walk, weight};

/// Takes a lock if it is free, and saves its contents as the body of the link at a position.
pub(super) type TryLock = unsafe fn(Erased, usize, &mut Saver) -> Step<bool>;

impl Saver {
    #[inline]
    pub(crate) fn ref_cell<T: Walk>(&mut self, cell: &RefCell<T>) -> Step {
        if !T::LEAF && self.guarded {
            let guard = cell.try_borrow().map_err(|_| self.borrowed())?;
            return self.under(guard, |saver, value| T::save(value, saver));
        }
        self.exposed |= !T::LEAF;
        // SAFETY: nothing borrows the cell while the reference is in use. None of the user's code
        // runs inside a leaf, and `before_user_code` refuses once `exposed` is set.
        match unsafe { cell.try_borrow_unguarded() } {
            Ok(value) => T::save(value, self),
            Err(_) => Err(self.borrowed()),
        }
    }

    #[cold]
    fn borrowed(&mut self) -> Stop {
        let path = String::new();
        self.fail(Error::Borrowed { path })
    }

    #[inline]
    pub(crate) fn cell<T: Walk>(&mut self, cell: &Cell<T>) -> Step {
        // SAFETY: nothing sets the cell while the reference is in use. Unguarded, that is as for
        // `RefCell`. Guarded, nothing in the cell is put off, unless a pin keeps it alive, and
        // `before_user_code` refuses until this returns.
        let value = unsafe { &*cell.as_ptr() };
        if T::LEAF || !self.guarded {
            self.exposed |= !T::LEAF;
            return T::save(value, self);
        }
        self.passed_cell = true;
        let outer = (self.in_cell, self.pins_all);
        (self.in_cell, self.pins_all) = (true, !self.in_proxy);
        T::save(value, self)?;
        (self.in_cell, self.pins_all) = outer;
        Ok(())
    }

    /// Must succeed before any of the user's code runs.
    #[inline]
    pub(crate) fn before_user_code(&mut self) -> Step {
        if self.in_cell {
            let reason = "a `Cell` holds a field with custom functions or one kept by identity; \
                          use a `RefCell`";
            return Err(self.fail(Error::unsupported(reason)));
        }
        if self.exposed && !self.guarded {
            self.guarded = true;
            self.failure = Some(Failure::StartOver);
            return Err(Stop);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn handle(&mut self, handle: Handle) -> Step {
        // A snapshot is `Send` if its value is, which says nothing of a stand-in.
        if self.in_proxy {
            let reason = "a custom function gave something that is kept by identity";
            return Err(self.fail(Error::unsupported(reason)));
        }
        let index = self.image.handles.len() - self.frame.handles;
        self.image.handles.push(handle);
        self.number(index)
    }

    /// Appends a temporary, to which no pointer may be kept.
    pub(crate) fn proxy<T: Walk>(&mut self, proxy: &T) -> Step {
        self.image.converted = true;
        self.flat(&INLINE)?;
        if self.load > READER_DEPTH {
            return Err(self.too_deep());
        }
        let outer = (self.in_proxy, mem::take(&mut self.pins_all));
        self.in_proxy = true;
        self.nested(size_of::<T>() + 256, |saver| T::save(proxy, saver))?;
        (self.in_proxy, self.pins_all) = outer;
        Ok(())
    }

    /// Runs `save` under a guard, which is then kept for as long as anything may depend on it.
    #[inline]
    fn under<T>(
        &mut self,
        guard: impl std::ops::Deref<Target = T>,
        save: impl FnOnce(&mut Self, &T) -> Step,
    ) -> Step {
        if self.is_sealed() {
            return save(self, &guard);
        }
        let value: *const T = &*guard;
        self.unsettled = true;
        // SAFETY: guards are dropped before the walk ends, the inner ones first, and the value
        // stays where it is while its guard moves.
        unsafe {
            self.guards.push(Stash::new(guard));
            save(self, &*value)
        }
    }

    #[inline]
    pub(crate) fn lock<L: Lock>(&mut self, lock: &L) -> Step {
        self.locked = true;
        // A later attempt puts off every lock, so as to choose their order.
        let eager = self.patience.is_first_attempt() && self.load <= super::WRITER_DEPTH;
        if (eager || self.is_sealed())
            && let Some(guard) = lock.try_share()
        {
            return self.under(guard, |saver, value| {
                saver.inline(value, weight::<L::Inner>(), Walk::save)
            });
        }
        if self.is_sealed() {
            let at = self.position();
            self.failure = Some(Failure::Contended(Erased::new(lock), at));
            return Err(Stop);
        }
        let run: TryLock = |lock, at, saver| {
            // SAFETY: the job was made of an `L`, which stays in place until the walk ends.
            let Some(guard) = unsafe { &*lock.get::<L>() }.try_share() else {
                return Ok(false);
            };
            saver.start_record(at);
            saver.under(guard, |saver, value| Walk::save(value, saver))?;
            Ok(true)
        };
        let (target, at) = (Erased::new(lock), self.link()?);
        self.waiting.push(Job { target, at, run });
        Ok(())
    }

    /// Takes the locks that were put off, and saves what they protect.
    pub(super) fn take_locks(&mut self) -> Step {
        let mut locks = mem::take(&mut self.waiting);
        mem::swap(&mut self.waiting, &mut self.taking);
        let patience = mem::replace(&mut self.patience, crate::locks::Patience::retrying());
        // SAFETY: each job is run with the pointer that it was made for.
        let stuck = patience.take_all(&mut locks, |job| unsafe {
            (job.run)(job.target, job.at, self)
        });
        locks.clear();
        (self.patience, self.taking) = (patience, locks);
        match stuck? {
            None => Ok(()),
            Some(lock) => {
                self.failure = Some(Failure::Contended(lock.target, lock.at));
                Err(Stop)
            }
        }
    }
}

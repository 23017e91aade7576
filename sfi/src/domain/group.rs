//! One recovery function for several objects that share state.
//!
//! Each member's own recovery takes its part of the group's latest result. A member that finds no
//! fresh part runs the function, and condemns the members that still have an older one.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::{Core, Domain};
use crate::Error;
use crate::fault::Method;
use crate::gate::{Gate, Rank};
use crate::mode::{Entrant, Mode, RRef, Resident};
use crate::object::{Object, flag};

const WITH_RECOVERY: Method = Method::builtin("Domain", "with_recovery");

type Parts = Vec<Option<Box<dyn Any>>>;

/// States that are made together: a tuple of up to eight, or an array.
pub trait Members<M: Mode>: Resident<M> + Sized {
    /// The same shape, with an rref for each state.
    type RRefs;

    #[doc(hidden)]
    fn into_parts(self, _: Private) -> Parts;
    #[doc(hidden)]
    fn enrol(self, group: &mut Founding) -> Self::RRefs;
}

/// Cannot be named outside this crate, which seals [`Members`].
pub struct Private(());

/// Its members' recovery functions share it between threads: all in it is `Resident`, and `batch`
/// is touched only under the gate.
struct Group {
    core: Arc<Core>,
    /// Not a mutex, since the function that runs under it may come back or wait for other objects.
    gate: Arc<Gate>,
    batch: RefCell<Batch>,
}

struct Batch {
    make: Box<dyn FnMut() -> Parts>,
    members: Vec<Weak<Object>>,
    /// The parts that their members have yet to take.
    parts: Parts,
    /// The domain's epoch when they were made.
    epoch: u64,
}

impl Group {
    fn locked<R>(&self, work: impl FnOnce(&mut Batch) -> Option<R>) -> Option<R> {
        struct Unlock<'a>(&'a Gate);
        impl Drop for Unlock<'_> {
            fn drop(&mut self) {
                self.0.unlock();
            }
        }
        Gate::lock(&self.gate, Rank::Call).ok()?;
        let _unlock = Unlock(&self.gate);
        let mut batch = self.batch.borrow_mut();
        work(&mut batch)
    }

    fn take<S: 'static>(&self, index: usize) -> Option<S> {
        let epoch = || self.core.state.lock().epoch;
        self.locked(|batch| {
            let is_fresh =
                batch.epoch == epoch() && matches!(batch.parts.get(index), Some(Some(_)));
            if !is_fresh {
                batch.parts.clear();
                batch.parts = (batch.make)();
                batch.epoch = epoch();
                for (member, part) in batch.members.iter().zip(&mut batch.parts) {
                    match member
                        .upgrade()
                        .filter(|it| it.gate.flags() & flag::ENDED == 0)
                    {
                        Some(member) => member.gate.raise(flag::CONDEMNED),
                        None => *part = None,
                    }
                }
            }
            // An ended member keeps the flag, since its keeper is still to be dropped.
            let member = batch.members[index].upgrade()?;
            if member.gate.lower(flag::CONDEMNED) & flag::ENDED != 0 {
                member.gate.raise(flag::CONDEMNED);
            }
            Some(*batch.parts[index].take()?.downcast().ok()?)
        })
    }
}

/// A group whose members are being enrolled.
pub struct Founding {
    group: Arc<Group>,
    members: Vec<Weak<Object>>,
}

impl Founding {
    fn enrol<S: Resident<M>, M: Mode>(&mut self, state: S) -> RRef<S, M> {
        let (group, index) = (self.group.clone(), self.members.len());
        let core = group.core.clone();
        let rref = RRef::plain(core, state, Some(Box::new(move || group.take(index))));
        self.members.push(Arc::downgrade(&rref.view.object));
        rref
    }
}

impl<S: Resident<M>, M: Mode, const N: usize> Members<M> for [S; N]
where
    Self: Resident<M>,
{
    type RRefs = [RRef<S, M>; N];

    fn into_parts(self, _: Private) -> Parts {
        self.map(|state| Some(Box::new(state) as _)).into()
    }

    fn enrol(self, group: &mut Founding) -> Self::RRefs {
        self.map(|state| group.enrol(state))
    }
}

macro_rules! tuples {
    ($(($($state:ident $index:tt),+))+) => {$(
        impl<$($state: Resident<M>,)+ M: Mode> Members<M> for ($($state,)+)
        where
            Self: Resident<M>,
        {
            type RRefs = ($(RRef<$state, M>,)+);

            fn into_parts(self, _: Private) -> Parts {
                vec![$(Some(Box::new(self.$index))),+]
            }

            fn enrol(self, group: &mut Founding) -> Self::RRefs {
                ($(group.enrol(self.$index),)+)
            }
        }
    )+};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

impl<M: Mode> Domain<M> {
    /// Runs `make` in the domain and gives an rref to each state that it returns. After each fault
    /// it runs once more, so states that shared something share it again.
    ///
    /// ```
    /// use std::{cell::Cell, rc::Rc};
    ///
    /// #[sfi::interface]
    /// trait Counter {
    ///     fn bump(&self) -> u32;
    /// }
    /// impl Counter for Rc<Cell<u32>> {
    ///     fn bump(&self) -> u32 {
    ///         self.set(self.get() + 1);
    ///         self.get()
    ///     }
    /// }
    ///
    /// let domain = sfi::Domain::new();
    /// let (left, right) = domain.with_recovery(|| {
    ///     let count = Rc::new(Cell::new(0));
    ///     (count.clone(), count)
    /// })?;
    /// left.bump()?;
    /// assert!(domain.execute(|| panic!()).is_err());
    /// assert_eq!((left.bump()?, right.bump()?), (1, 2));
    /// # Ok::<(), sfi::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `make` faults this first time, or the domain takes no calls.
    pub fn with_recovery<G, F>(&self, mut make: F) -> Result<G::RRefs, Error>
    where
        F: FnMut() -> G + Entrant<M> + Resident<M>,
        G: Members<M>,
    {
        self.enter(&WITH_RECOVERY, || {
            let states = make();
            let batch = Batch {
                make: Box::new(move || make().into_parts(Private(()))),
                members: Vec::new(),
                parts: Vec::new(),
                epoch: 0,
            };
            #[expect(clippy::arc_with_non_send_sync, reason = "the gate guards the batch")]
            let group = Arc::new(Group {
                core: self.core.clone(),
                gate: Arc::new(Gate::new(M::THREADED)),
                batch: RefCell::new(batch),
            });
            // Locked, so that another thread's fault cannot rebuild a group that is half there.
            let founded = group.locked(|batch| {
                let (group, members) = (group.clone(), Vec::new());
                let mut founding = Founding { group, members };
                let rrefs = states.enrol(&mut founding);
                batch.members = founding.members;
                Some(rrefs)
            });
            founded.expect("a new gate is free")
        })
    }
}

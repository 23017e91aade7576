//! Remote references, and making objects.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::world::{Pool, digest};

use crate::core::{Core, next_id};
use crate::mode::{Mode, Resident, Threaded};
use crate::{DomainId, ObjectId};

#[cfg_attr(
    feature = "checkpoint",
    derive(checkpoint::Checkpointable),
    checkpoint(identity)
)]
pub struct RRef<T: ?Sized, M: Mode> {
    pub(crate) view: View<T>,
    mode: PhantomData<M>,
}

pub(crate) struct View<T: ?Sized> {
    pub(crate) object: &'static Object,
    pub(crate) state: *mut T,
}

pub(crate) struct Object {
    pub(crate) core: &'static Core,
    pub(crate) id: ObjectId,
    pub(crate) transactional: bool,
}

/// The place of any state of its type.
pub(crate) struct State<S>(pub(crate) *mut S);

unsafe impl<T: ?Sized> Send for RRef<T, Threaded> {}
unsafe impl<T: ?Sized> Sync for RRef<T, Threaded> {}
impl<T: ?Sized, M: Mode> UnwindSafe for RRef<T, M> {}
impl<T: ?Sized, M: Mode> RefUnwindSafe for RRef<T, M> {}

pub unsafe trait Interface<S>: 'static {
    fn coerce(state: NonNull<S>) -> NonNull<Self>;
}

impl Core {
    /// Gives a state a place in the domain.
    pub(crate) fn settle<S: 'static>(&'static self, state: S) -> *mut S {
        let place = self.keep(state);
        Pool::add(State(place));
        place
    }

    /// Has `make` replace a state after any fault.
    pub(crate) fn recover<S, F: FnMut() -> S + 'static>(&'static self, place: *mut S, make: F) {
        let make = self.keep(make);
        self.at_any_time(move || unsafe { place.write((*make)()) });
    }

    /// Has any fault put a state back.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn undo<S: checkpoint::Checkpointable>(&'static self, place: *mut S) {
        self.windowed.set(true);
        self.may_stop.set(true);
        self.at_any_time(move || {
            let state = unsafe { &mut *place };
            if let Err(error) = state.checkpoint().and_then(|saved| state.restore(&saved)) {
                std::panic::resume_unwind(Box::new(digest(&error)));
            }
        });
    }
}

impl<S: Resident<M>, M: Mode> RRef<S, M> {
    pub fn new(state: S) -> Self {
        Self::enrol(state, false)
    }

    pub fn with_recovery<F: FnMut() -> S + Resident<M>>(mut make: F) -> Self {
        Self::new(make()).recovered_by(make)
    }

    fn enrol(state: S, transactional: bool) -> Self {
        static OBJECTS: AtomicUsize = AtomicUsize::new(0);
        let core = Core::current().unwrap_or_else(|| Core::new(None));
        let object = Object {
            core,
            id: ObjectId(next_id(&OBJECTS)),
            transactional,
        };
        Self::of(Box::leak(Box::new(object)), core.settle(state))
    }

    fn recovered_by(self, make: impl FnMut() -> S + 'static) -> Self {
        self.view.object.core.recover(self.view.state, make);
        self
    }
}

#[cfg(feature = "checkpoint")]
impl<S: Resident<M> + checkpoint::Checkpointable, M: Mode> RRef<S, M> {
    pub fn transactional(state: S) -> Self {
        let this = Self::enrol(state, true);
        this.view.object.core.undo(this.view.state);
        this
    }

    pub fn transactional_with_recovery<F: FnMut() -> S + Resident<M>>(mut make: F) -> Self {
        Self::transactional(make()).recovered_by(make)
    }
}

impl<S: 'static, M: Mode> RRef<S, M> {
    pub fn into_dyn<T: ?Sized + Interface<S>>(self) -> RRef<T, M> {
        RRef::of(self.view.object, as_interface(self.view.state))
    }
}

pub(crate) fn as_interface<T: ?Sized + Interface<S>, S>(state: *mut S) -> *mut T {
    T::coerce(unsafe { NonNull::new_unchecked(state) }).as_ptr()
}

impl<T: ?Sized, M: Mode> RRef<T, M> {
    fn of(object: &'static Object, state: *mut T) -> Self {
        object.core.handles.note();
        Self {
            view: View { object, state },
            mode: PhantomData,
        }
    }

    /// Revoking a copy is an order like any other.
    pub fn delegate(this: &Self) -> Self {
        this.view.object.core.history.note();
        this.clone()
    }

    pub fn id(this: &Self) -> ObjectId {
        this.view.object.id
    }

    pub fn domain(this: &Self) -> DomainId {
        this.view.object.core.id
    }
}

impl<T: ?Sized, M: Mode> Clone for RRef<T, M> {
    fn clone(&self) -> Self {
        Self::of(self.view.object, self.view.state)
    }
}

impl<T: ?Sized, M: Mode> Drop for RRef<T, M> {
    fn drop(&mut self) {
        self.view.object.core.handles.note();
    }
}

impl<T: ?Sized, M: Mode> fmt::Debug for RRef<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (Self::id(self).0 ^ Self::domain(self).0).fmt(f)
    }
}

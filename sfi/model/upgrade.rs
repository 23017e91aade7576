//! Live upgrade, fallbacks and saved checkpoints.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::world::{self, Pool, Trace, digest, number, unknown};

use checkpoint::Checkpointable;

use crate::call::Successor;
use crate::mode::{Domain, Mode, RRef, Resident};
use crate::rref::{Object, State, as_interface};
use crate::{Error, Interface};

/// Lets calls through rrefs of type `T` reach a new state.
fn succeed<T: ?Sized + Interface<S>, S: 'static>(object: &Object, state: S) -> *mut S {
    let place = object.core.settle(state);
    Pool::add(Successor::<T>(as_interface(place)));
    place
}

fn succeed_undoably<T: ?Sized + Interface<S>, S: Checkpointable>(object: &Object, state: S) {
    let place = succeed::<T, S>(object, state);
    if object.transactional {
        object.core.undo(place);
    }
}

impl<M: Mode> Domain<M> {
    /// A state already holds all that it ever has.
    pub fn save_checkpoint(&self) -> Result<(), Error> {
        self.0.order(unknown());
        self.0.admit()
    }

    pub fn set_fallback<T, S, F>(&self, rref: &RRef<T, M>, make: F) -> bool
    where
        T: ?Sized + Interface<S>,
        S: Checkpointable + Resident<M>,
        F: FnMut() -> S + Resident<M>,
    {
        self.0.order(RRef::id(rref).0);
        let (object, make) = (rref.view.object, self.0.keep(make));
        (self.0).at_any_time(move || succeed_undoably::<T, S>(object, unsafe { (*make)() }));
        self.owns(rref)
    }
}

/// Its trace has what decides that it is applied, and how that ends.
pub struct Upgrade<M: Mode>(&'static Trace, PhantomData<M>);

unsafe impl<M: Mode + Send> Send for Upgrade<M> {}

impl<M: Mode> Upgrade<M> {
    pub fn new() -> Self {
        Self(world::share(Box::leak(Box::new(Trace::new()))), PhantomData)
    }

    pub fn convert<Old, New>(
        self,
        _: &Domain<M>,
        rref: &RRef<impl Interface<New> + ?Sized, M>,
    ) -> Self
    where
        Old: Checkpointable,
        New: TryFrom<Old, Error: Debug> + Checkpointable + Resident<M>,
    {
        fn stage<T: Interface<New> + ?Sized, New: Checkpointable, M: Mode>(
            _: &RRef<T, M>,
        ) -> fn(&Object, New) {
            succeed_undoably::<T, New>
        }
        let succeed = stage(rref);
        self.stage(rref.view.object, move |object, old: *mut Old| {
            // If the upgrade fails, the old state is a rebuilt copy.
            if let Ok(copy) = unsafe { &*old }
                .checkpoint()
                .and_then(|saved| saved.rebuild())
            {
                unsafe { old.write(copy) };
            }
            New::try_from(unsafe { old.read() }).map(|new| succeed(object, new))
        })
    }

    pub fn convert_ref<Old, New>(
        self,
        _: &Domain<M>,
        rref: &RRef<impl Interface<New> + ?Sized, M>,
    ) -> Self
    where
        Old: 'static,
        New: for<'a> TryFrom<&'a Old, Error: Debug> + Resident<M>,
    {
        fn stage<T: Interface<New> + ?Sized, New: 'static, M: Mode>(
            _: &RRef<T, M>,
        ) -> fn(&Object, New) -> *mut New {
            succeed::<T, New>
        }
        let succeed = stage(rref);
        self.stage(rref.view.object, move |object, old: *mut Old| {
            New::try_from(unsafe { &*old }).map(|new| _ = succeed(object, new))
        })
    }

    /// Has any state of the type `Old` converted at any time.
    fn stage<Old, E: Debug>(
        self,
        object: &'static Object,
        convert: impl FnOnce(&Object, *mut Old) -> Result<(), E>,
    ) -> Self {
        let (core, trace) = (object.core, self.0);
        core.order(object.id.0);
        core.at_any_time(move || {
            core.history.add(trace.get());
            trace.add(core.history.get() ^ core.messages.get() ^ core.title());
            if let Some(Err(error)) = Pool::<State<Old>>::any().map(|old| convert(object, old.0)) {
                trace.add(digest(&format!("{error:?}")));
            }
        });
        self
    }

    pub fn apply(self) -> Result<(), Error> {
        crate::irreversible("an upgrade");
        self.0.note();
        match number(self.0.get()) {
            0 => Ok(()),
            seed => Err(Error::any(seed, seed)),
        }
    }
}

impl<M: Mode> Default for Upgrade<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Mode> Debug for Upgrade<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get().fmt(f)
    }
}

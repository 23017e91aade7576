//! Domains, as their owners use them.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, forget};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::world::{Pool, digest, number, opaque, unknown};
use std::{fmt, io};

use crate::core::Core;
use crate::mode::{Entrant, Local, Mode, RRef, Resident, Returnable, Threaded};
use crate::{DomainId, Error, Exchange, Fault, Request, Stats, Supervision, WindowPolicy};

macro_rules! handles {
    ($($Handle:ident)*) => {$(
        #[cfg_attr(feature = "checkpoint", derive(checkpoint::Checkpointable), checkpoint(identity))]
        /// The flag says that the domain may have been entered, and so may have faulted.
        pub struct $Handle<M: Mode>(pub(crate) &'static Core, Cell<bool>, PhantomData<M>);

        unsafe impl Send for $Handle<Threaded> {}
        unsafe impl Sync for $Handle<Threaded> {}
        impl<M: Mode> UnwindSafe for $Handle<M> {}
        impl<M: Mode> RefUnwindSafe for $Handle<M> {}

        impl<M: Mode> $Handle<M> {
            fn of(core: &'static Core, entered: bool) -> Self {
                core.handles.note();
                Self(core, Cell::new(entered), PhantomData)
            }

            /// Gives any rref of this type that a domain has published.
            pub fn lookup<T: ?Sized + 'static>(&self, name: &str) -> Result<RRef<T, M>, Error> {
                let seed = digest(&name) ^ self.0.history.get();
                match Pool::<RRef<T, M>>::any() {
                    Some(rref) if number(seed ^ rref.view.object.core.history.get()) == 0 => {
                        Ok(rref.clone())
                    }
                    _ => Err(Error::any(seed, digest(&name) ^ self.0.title())),
                }
            }
        }

        impl<M: Mode> Clone for $Handle<M> {
            fn clone(&self) -> Self {
                self.1.set(true);
                Self::of(self.0, true)
            }
        }

        impl<M: Mode> Drop for $Handle<M> {
            fn drop(&mut self) {
                self.0.handles.note();
            }
        }

        impl<M: Mode> fmt::Debug for $Handle<M> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.title().fmt(f)
            }
        }
    )*};
}

handles!(Domain Directory);

impl<M: Mode> Default for Domain<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Mode> Domain<M> {
    pub fn new() -> Self {
        Self::of(Core::new(None), false)
    }

    pub fn named(name: impl AsRef<str>) -> Self {
        Self::of(Core::new(Some(name.as_ref())), false)
    }

    pub fn current() -> Option<DomainId> {
        Core::current().map(|core| core.id)
    }

    pub fn id(&self) -> DomainId {
        self.0.id
    }

    pub fn name(&self) -> Option<&str> {
        self.0.name
    }

    pub fn execute<R: Returnable, F: FnOnce() -> R + Entrant<M>>(
        &self,
        body: F,
    ) -> Result<R, Error> {
        self.enter(body)
    }

    pub fn execute_with<A: Exchange, R: Returnable, F: FnOnce(A) -> R + Entrant<M>>(
        &self,
        arguments: A,
        body: F,
    ) -> Result<R, Error> {
        self.enter(|| body(arguments))
    }

    fn enter<R>(&self, body: impl FnOnce() -> R) -> Result<R, Error> {
        let may_have_stopped = self.1.replace(true) && self.0.may_stop.get();
        self.0
            .admit_unless(self.0.endings.get(), may_have_stopped)?;
        self.0.run(body)
    }

    pub fn with_recovery<G: Members<M>, F>(&self, mut make: F) -> Result<G::RRefs, Error>
    where
        F: FnMut() -> G + Entrant<M> + Resident<M>,
    {
        self.enter(|| {
            let rrefs = make().enrol();
            let (make, own) = (self.0.keep(make), ManuallyDrop::new(rrefs.clone()));
            self.0.at_any_time(move || unsafe { (*make)() }.renew(&own));
            rrefs
        })
    }

    pub(crate) fn owns<T: ?Sized>(&self, rref: &RRef<T, M>) -> bool {
        self.0.id == RRef::domain(rref)
    }

    pub fn revoke<T: ?Sized>(&self, rref: &RRef<T, M>) -> bool {
        self.0.order(RRef::id(rref).0);
        self.owns(rref)
    }

    pub fn destroy(&self) {
        self.0.endings.note();
        self.0.order(unknown());
    }

    pub fn restart(&self) {
        self.0.order(unknown());
    }

    pub fn clear_policy(&self) {
        self.0.order(unknown());
    }

    fn police(&self, allow: impl Fn(&Request) -> bool + 'static) {
        self.0.order(unknown());
        self.0.policy.set(Some(unsafe { &*self.0.keep(allow) }));
    }

    pub fn set_window_policy(&self, policy: WindowPolicy) {
        self.0.order(digest(&policy));
    }

    #[cfg(feature = "deadline")]
    pub fn set_deadline(&self, limit: Option<Duration>) {
        self.0.order(digest(&limit));
        crate::deadline::limit(&limit);
    }

    pub fn supervise(&self, supervision: Supervision) {
        self.0.order(digest(&supervision));
        self.0.may_stop.set(true);
    }

    pub fn faults(&self) -> Vec<Arc<Fault>> {
        let (history, mut faults) = (self.0.history.get(), Vec::new());
        while number(history) == 0 {
            let fault = opaque(history ^ self.0.messages.get() ^ self.0.title());
            faults.push(unsafe { std::mem::transmute(fault) });
        }
        faults
    }

    pub fn stats(&self) -> Stats {
        let count = |seed| number(seed ^ self.0.history.get()) as u64;
        Stats {
            calls: count(self.0.calls.get()),
            recoverable_calls: count(self.0.calls.get()),
            faults: count(0),
            recoveries: count(0),
            time_down: Duration::from_nanos(count(0)),
        }
    }

    pub fn publish<T: ?Sized + 'static>(&self, name: impl Into<String>, rref: &RRef<T, M>) {
        self.0.order(digest(&name.into()));
        Pool::add(rref.clone());
        // The name keeps the object alive.
        let (core, theirs) = (self.0, rref.view.object.core);
        core.at_any_time(move || theirs.handles.add(core.handles.get()));
    }

    pub fn unpublish(&self, name: &str) -> bool {
        self.0.order(digest(&name));
        number(self.0.history.get()) == 0
    }

    pub fn directory(&self) -> Directory<M> {
        Directory::of(self.0, true)
    }
}

impl Domain<Local> {
    pub fn set_policy(&self, allow: impl Fn(&Request) -> bool + 'static) {
        self.police(allow);
    }
}

impl Domain<Threaded> {
    pub fn set_policy(&self, allow: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.police(allow);
    }

    pub fn spawn<R, F>(&self, body: F) -> io::Result<Task<R>>
    where
        F: Fn() -> R + Send + 'static,
        R: Returnable + Send + 'static,
    {
        self.0.order(unknown());
        let domain = self.clone();
        let run = move || loop {
            match domain.enter(&body) {
                Err(error) if digest(&error) == 0 => forget(error),
                outcome => {
                    forget(domain.0.run(|| drop(body)));
                    return outcome;
                }
            }
        };
        thread::Builder::new().spawn(run).map(Task)
    }
}

#[derive(Debug)]
pub struct Task<R>(JoinHandle<Result<R, Error>>);

impl<R> Task<R> {
    pub fn join(self) -> Result<R, Error> {
        (self.0.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

/// States that one function makes together.
pub trait Members<M: Mode>: Resident<M> + Sized {
    type RRefs: Clone + 'static;

    fn enrol(self) -> Self::RRefs;
    fn renew(self, rrefs: &Self::RRefs);
}

impl<S: Resident<M>, M: Mode, const N: usize> Members<M> for [S; N]
where
    Self: Resident<M>,
{
    type RRefs = [RRef<S, M>; N];

    fn enrol(self) -> Self::RRefs {
        self.map(RRef::new)
    }

    fn renew(self, rrefs: &Self::RRefs) {
        for (state, rref) in self.into_iter().zip(rrefs) {
            unsafe { rref.view.state.write(state) };
        }
    }
}

macro_rules! tuples {
    ([$($S:ident $index:tt)*]) => {};
    ([$($S:ident $index:tt)*] $Last:ident $last:tt $($rest:tt)*) => {
        tuples!(@ $($S $index)* $Last $last);
        tuples!([$($S $index)* $Last $last] $($rest)*);
    };
    (@ $($S:ident $index:tt)*) => {
        impl<$($S: Resident<M>,)* M: Mode> Members<M> for ($($S,)*)
        where
            Self: Resident<M>,
        {
            type RRefs = ($(RRef<$S, M>,)*);

            fn enrol(self) -> Self::RRefs {
                ($(RRef::new(self.$index),)*)
            }

            fn renew(self, rrefs: &Self::RRefs) {
                $(unsafe { rrefs.$index.view.state.write(self.$index) };)*
            }
        }
    };
}

tuples!([A 0] B 1 C 2 D 3 E 4 F 5 G 6 H 7);

//! What is known of one domain, and running code in it.

use std::cell::Cell;
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::world::{self, Trace, digest, number, unknown};

use crate::{DomainId, Error, Request};

/// It is never freed.
#[repr(C)]
pub(crate) struct Core {
    /// What its faults have said. The analysis adds the message of each panic.
    pub(crate) messages: Trace,
    pub(crate) id: DomainId,
    pub(crate) name: Option<&'static str>,
    /// What decides its faults, its owner's orders, and which objects async calls hold.
    pub(crate) history: Trace,
    /// What decides that its owner destroys it.
    pub(crate) endings: Trace,
    /// What decides that calls are made.
    pub(crate) calls: Trace,
    /// What decides that handles and rrefs are made and dropped.
    pub(crate) handles: Trace,
    /// Whether its code may run in a recovery window.
    pub(crate) windowed: Cell<bool>,
    /// Whether a fault may stop it, so that later errors repeat that fault.
    pub(crate) may_stop: Cell<bool>,
    pub(crate) policy: Cell<Option<&'static dyn Fn(&Request) -> bool>>,
}

/// An id shows how many were given out before it.
pub(crate) fn next_id(counter: &AtomicUsize) -> usize {
    counter.fetch_xor(unknown(), Relaxed)
}

impl Core {
    pub(crate) fn new(name: Option<&str>) -> &'static Self {
        static DOMAINS: AtomicUsize = AtomicUsize::new(0);
        if std::thread::panicking() {
            // The real hook is not installed then.
            forget(std::panic::take_hook());
        }
        world::share(Box::leak(Box::new(Self {
            id: DomainId(next_id(&DOMAINS)),
            name: name.map(|name| &*name.to_owned().leak()),
            history: Trace::new(),
            messages: Trace::new(),
            endings: Trace::new(),
            calls: Trace::new(),
            handles: Trace::new(),
            windowed: Cell::new(false),
            may_stop: Cell::new(false),
            policy: Cell::new(None),
        })))
    }

    pub(crate) fn current() -> Option<&'static Self> {
        unsafe { world::domain().cast::<Self>().as_ref() }
    }

    /// What each of its errors shows.
    pub(crate) fn title(&self) -> usize {
        self.id.0 ^ digest(&self.name)
    }

    /// Runs code in the domain, and contains its panic.
    pub(crate) fn run<R>(&'static self, work: impl FnOnce() -> R) -> Result<R, Error> {
        let outcome = world::within(self, || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            outcome.map_err(|payload| {
                let cause = digest(&payload);
                forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
                cause
            })
        });
        outcome.map_err(|cause| self.fault(cause))
    }

    /// `cause` has the label of the panic's message, and of what decided that it happens.
    fn fault(&self, cause: usize) -> Error {
        self.history.add(cause);
        let said = world::common(self.messages.get(), cause) ^ self.title();
        if cfg!(feature = "tracing") {
            world::emit::<{ world::LOG }, _>(&said);
        }
        Error::any(cause, said)
    }

    /// Lets a call in, or fails as data with the label of `seed` decides. A domain that has stopped
    /// repeats what its fault said.
    pub(crate) fn admit_unless(&'static self, seed: usize, stopped: bool) -> Result<(), Error> {
        self.calls.note();
        self.join_window();
        let (seed, said) = match stopped {
            true => (seed ^ self.history.get(), self.messages.get()),
            false => (seed, 0),
        };
        if number(seed) == 0 {
            Ok(())
        } else {
            Err(Error::any(seed, said ^ self.title()))
        }
    }

    /// Lets a call to an object in, or fails for any reason that the domain's history could give.
    pub(crate) fn admit(&'static self) -> Result<(), Error> {
        self.admit_unless(self.history.get(), self.may_stop.get())
    }

    /// A call out of a transaction may be undone with it, or may close its window. Either way the
    /// two domains now have one fate.
    fn join_window(&'static self) {
        if let Some(caller) = Self::current().filter(|caller| caller.windowed.get()) {
            self.windowed.set(true);
            self.history.add(caller.history.get());
            caller.history.add(self.history.get());
        }
    }

    /// Notes an order of the owner's, whose terms have the label of `seed`.
    pub(crate) fn order(&'static self, seed: usize) {
        self.join_window();
        self.history.add(seed);
    }

    /// Has `work` run in the domain at any time that its history may decide.
    pub(crate) fn at_any_time(&'static self, work: impl FnOnce()) {
        world::spawn(move || {
            if number(self.history.get()) == 0 {
                forget(self.run(work));
            } else {
                forget(work);
            }
        });
    }

    /// Keeps a value until the domain drops it.
    pub(crate) fn keep<T: 'static>(&'static self, value: T) -> *mut T {
        let place = Box::into_raw(Box::new(value));
        self.at_any_time(move || {
            if number(self.handles.get()) == 0 {
                drop(unsafe { place.read() });
            }
        });
        place
    }
}

pub fn irreversible(what: &'static str) {
    if let Some(core) = Core::current().filter(|core| core.windowed.get()) {
        core.history.add(digest(&what));
    }
}

pub fn defer(effect: impl FnOnce() + 'static) {
    match Core::current() {
        Some(core) if core.windowed.get() && world::maybe() => core.at_any_time(effect),
        _ => effect(),
    }
}

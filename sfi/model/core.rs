//! What is known of one domain, and running code in it.

use std::cell::Cell;
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::world::{self, Trace, digest, number, unknown};

use crate::reports::Fault;
use crate::{DomainId, Error, Request};

/// It is never freed.
pub(crate) struct Core {
    pub(crate) id: DomainId,
    pub(crate) name: Option<&'static str>,
    /// What decides its faults, its owner's orders, and which objects async calls hold.
    pub(crate) history: Trace,
    /// What its faults have said.
    pub(crate) messages: Trace,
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
        let contained = || {
            catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
                let said = digest(&payload);
                forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
                self.fault(said)
            })
        };
        world::within(self, contained)
    }

    fn fault(&self, said: usize) -> Error {
        self.history.note();
        self.messages.add(said);
        let seed = said ^ self.title();
        if cfg!(feature = "tracing") {
            world::emit::<{ world::LOG }, _>(&seed);
        }
        let fault = Fault::any(seed);
        if number(self.history.get()) == 0 {
            return Error::Fault(fault);
        }
        Error::Stopped(
            crate::Stop {
                fault,
                reason: world::text(self.history.get()),
            }
            .into(),
        )
    }

    /// Lets a call in, or fails for any reason that the domain's history could give.
    pub(crate) fn admit(&'static self) -> Result<(), Error> {
        self.calls.note();
        self.join_window();
        let mut seed = self.history.get();
        if number(seed) == 0 {
            return Ok(());
        }
        if self.may_stop.get() {
            seed ^= self.messages.get();
        }
        Err(Error::any(seed ^ self.title()))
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

//! Recovery windows. Each call of a transactional object has one, on its stack frame.
//!
//! A call that succeeds hands its object, still locked and still able to be undone, to the window
//! of its caller. The outermost window commits them all. A call that faults undoes its own object
//! and all that was handed to it, unless its window has closed.

mod ledger;
mod policy;

use std::cell::Cell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use ledger::{Effect, Ledger};
pub use policy::WindowPolicy;

use crate::context::{self, Context, Site};
use crate::domain::{Core, Damage};
use crate::fault::{Fault, Method, Payload};
use crate::object::{Hold, Object};
use crate::{Error, Failure};

/// What closed a window.
#[derive(Clone, Copy)]
enum Closer {
    Call(&'static Method),
    Words(&'static str),
}

impl fmt::Display for Closer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(method) => write!(f, "a call of `{}::{}`", method.interface, method.name),
            Self::Words(what) => f.write_str(what),
        }
    }
}

pub(crate) struct Window<'a> {
    core: &'a Arc<Core>,
    outer: Option<&'a Window<'a>>,
    /// Set for upkeep that no outer window may undo.
    lasting: bool,
    closed: Cell<Option<Closer>>,
    ledger: Cell<Option<Box<Ledger>>>,
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn new(core: &'a Arc<Core>, outer: Option<&'a Window<'a>>) -> Self {
        Self {
            core,
            outer,
            lasting: false,
            closed: Cell::new(None),
            ledger: Cell::new(None),
        }
    }

    /// Makes the object's next changes undoable.
    #[inline(always)]
    fn open(&self, hold: &mut Hold<'_>, method: &'static Method, lends: bool) -> Result<(), Error> {
        let (core, outer) = (self.core, self.outer);
        if !method.read_only {
            let keeper = hold.keeper();
            match Site::new(core, outer).upkeep(|| keeper.begin()) {
                Ok(Ok(())) => {}
                failure => return Err(self.cannot_open(method, failure)),
            }
        }
        if let Some(outer) = outer {
            outer.note_call(method);
        }
        if lends {
            self.close_own(Closer::Words("a `&mut` argument that cannot be put back"));
        }
        Ok(())
    }

    #[cold]
    fn cannot_open(
        &self,
        method: &Method,
        failure: Result<Result<(), Box<str>>, Payload>,
    ) -> Error {
        match failure {
            Ok(outcome) => Error::Checkpoint(Box::new(Failure {
                call: self.core.call(method),
                reason: format!("the state cannot be saved: {}", outcome.unwrap_err()),
            })),
            Err(panic) => Error::Fault(self.core.record(Fault::caught(self.core, method, panic))),
        }
    }

    /// Applies the window's policy to a call that could leave it open.
    fn note_call(&self, method: &'static Method) {
        if self.lasting && !method.read_only {
            self.close(Closer::Call(method));
        } else if !self.lasting && self.core.is_pessimistic() {
            self.close_own(Closer::Call(method));
        }
    }

    fn close_own(&self, closer: Closer) {
        self.closed.set(self.closed.get().or(Some(closer)));
    }

    fn close(&self, closer: Closer) {
        for window in std::iter::successors(Some(self), |window| window.outer) {
            window.close_own(closer);
        }
    }

    /// Ends a call that returned.
    #[inline(always)]
    fn succeed(&self, mut hold: Hold<'_>, method: &'static Method) {
        let ledger = self.ledger.take();
        if ledger.is_some() || self.outer.is_some() || self.closed.get().is_some() {
            return self.keep(hold, !method.read_only, ledger);
        }
        if !method.read_only {
            let (object, keeper): (&Object, _) = (hold.object(), hold.keeper());
            if let Err(payload) = object.site.upkeep(|| keeper.commit()) {
                object.core.note(&ledger::COMMIT, payload);
            }
        }
    }

    /// Passes changes on to the outer window, or commits them if there is none.
    #[inline(never)]
    fn keep(&self, mut hold: Hold<'_>, changed: bool, ledger: Option<Box<Ledger>>) {
        if self.closed.get().is_some() {
            self.core.count_closed_window();
        }
        match self.outer {
            Some(outer) => {
                outer.absorb(ledger);
                if changed {
                    outer.join(hold.park());
                }
            }
            None => {
                if changed {
                    ledger::commit(&mut hold);
                }
                // Effects keep the order of their transactions, and may call the object.
                let _parked = hold.park();
                ledger.into_iter().for_each(|ledger| ledger.commit());
            }
        }
    }

    /// Ends a call that faulted.
    #[cold]
    #[inline(never)]
    fn fail(&self, mut hold: Hold<'_>, method: &Method, payload: Payload) -> Error {
        // Destructors run inside the window, so that what they do is undone with the rest.
        let undone = Site::new(self.core, Some(self)).upkeep(|| {
            let fault = Fault::caught(self.core, method, payload);
            if !method.read_only {
                ledger::roll_back(&mut hold);
            }
            self.undo_joined();
            fault
        });
        let fault = undone.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let Some(closer) = self.closed.get() else {
            drop(self.ledger.take());
            return self.core.fail(fault, Damage::None, Some(hold));
        };
        let reason = format!("its recovery window had been closed by {closer}");
        let error = self.core.recover(fault, Damage::Irreversible(reason), None);
        // Others may have acted on the calls that this one finished, so those stand.
        self.keep(hold, false, self.ledger.take());
        Context::current().safe_point();
        error
    }
}

/// Has `run` make a call of a transactional object, in a site with a new window inside `outer`.
#[inline(always)]
pub(crate) fn transact<R>(
    mut hold: Hold<'_>,
    outer: Option<&Window<'_>>,
    method: &'static Method,
    lends: bool,
    run: impl FnOnce(&Site<'_>) -> Result<R, Payload>,
) -> Result<R, Error> {
    let object: &Object = hold.object();
    // Each way out empties the ledger, so there is nothing to drop.
    let window = ManuallyDrop::new(Window::new(&object.core, outer));
    window.open(&mut hold, method, lends)?;
    object.gate.count_call();
    match run(&Site::new(&object.core, Some(&window))) {
        Ok(result) => {
            window.succeed(hold, method);
            Ok(result)
        }
        Err(payload) => Err(window.fail(hold, method, payload)),
    }
}

/// Tells the current window about a call to something that cannot join it.
#[inline]
pub(crate) fn leave(method: &'static Method) {
    context::with_window(|window| match window {
        Some(window) if method.read_only => window.note_call(method),
        Some(window) => window.close(Closer::Call(method)),
        None => {}
    });
}

/// Runs upkeep in a domain, such as a recovery function, that no window of the caller may undo.
#[inline]
pub(crate) fn lasting<R>(core: &Arc<Core>, work: impl FnOnce() -> R) -> Result<R, Payload> {
    context::with_window(|outer| {
        let mut window = Window::new(core, outer);
        window.lasting = true;
        let outcome = Site::new(core, outer.and(Some(&window))).upkeep(work);
        if let Some(outer) = outer {
            outer.absorb(window.ledger.take());
        }
        outcome
    })
}

/// Declares that the current call is about to do something that cannot be undone, such as I/O.
///
/// This closes the recovery window: if a transactional call that is in progress on this thread
/// faults from now on, its domain stops, and the error names `what`. Outside a transactional call
/// it does nothing.
///
/// ```
/// #[sfi::interface]
/// trait Mailer {
///     fn send(&mut self);
/// }
/// impl Mailer for u32 {
///     fn send(&mut self) {
///         sfi::irreversible("sending the mail");
///         panic!("no receipt");
///     }
/// }
///
/// let error = sfi::RRef::transactional(0).send().unwrap_err();
/// assert!(matches!(error, sfi::Error::Stopped(_)));
/// assert!(error.to_string().contains("sending the mail"));
/// ```
pub fn irreversible(what: &'static str) {
    context::with_window(|window| window.map(|window| window.close(Closer::Words(what))));
}

/// Runs `effect` when the outermost transactional call commits, and never if it is undone.
///
/// Effects run in the order given, each in the domain that gave it, before other threads can call
/// the objects of the transaction. One that panics stops its domain. Outside a transactional call
/// the effect runs at once.
///
/// ```
/// #[sfi::interface]
/// trait Shop {
///     fn sell(&mut self);
/// }
/// impl Shop for u32 {
///     fn sell(&mut self) {
///         sfi::defer(|| println!("sold"));
///         *self = self.checked_sub(1).expect("in stock");
///     }
/// }
///
/// let shop = sfi::RRef::transactional(1);
/// assert!(shop.sell().is_ok()); // Prints.
/// assert!(shop.sell().is_err()); // Does not.
/// ```
pub fn defer(effect: impl FnOnce() + 'static) {
    context::with_window(|window| match window.zip(context::domain()) {
        Some((window, core)) => window.add_effect(Effect::new(core, Box::new(effect))),
        None => effect(),
    });
}

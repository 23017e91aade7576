//! Lends an object's state to a method: by the two fast paths, by the slow one, or under a loan.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use super::future::{Driver, Loan};
use super::{admission, fail};
use crate::context::{self, Context, Site};
use crate::fault::Method;
use crate::mode::{Mode, RRef};
use crate::object::{Object, flag};
use crate::{Error, window};

/// Runs a `&self` method. `lends` says that the callee can change something of the caller's that
/// will not be put back.
#[inline(always)]
pub fn call_ref<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    lends: bool,
    body: impl FnOnce(&T) -> R,
) -> Result<R, Error> {
    // SAFETY: `call` passes a state that nothing else can change until the closure returns.
    call::<_, _, _, false>(rref, method, lends, |state| body(unsafe { state.as_ref() }))
}

/// Runs a `&mut self` method, as [`call_ref`] does.
#[inline(always)]
pub fn call_mut<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    lends: bool,
    body: impl FnOnce(&mut T) -> R,
) -> Result<R, Error> {
    call::<_, _, _, true>(rref, method, lends, |mut state| {
        // SAFETY: `call` passes a state that nothing else can reach until the closure returns.
        body(unsafe { state.as_mut() })
    })
}

#[inline(always)]
fn call<T: ?Sized, M: Mode, R, const EXCLUSIVE: bool>(
    rref: &RRef<T, M>,
    method: &'static Method,
    lends: bool,
    body: impl FnOnce(NonNull<T>) -> R,
) -> Result<R, Error> {
    let object: &Object = &rref.view.object;
    let outer = Context::current();
    let Some(turn) = object.gate.enter(M::THREADED, 0, veto(rref, outer)) else {
        unlikely();
        return call_flagged(rref, method, EXCLUSIVE, lends, body);
    };
    // SAFETY: the gate is locked. With no flag up, the state exists and is not lent.
    let state = unsafe { rref.view.target() };
    match object.site.call_plain(outer, || body(state)) {
        Ok(result) => {
            if object.gate.leave(M::THREADED, turn) {
                rref.view.object.attend_after_call();
            }
            Ok(result)
        }
        Err(payload) => {
            object.gate.count_call();
            // SAFETY: this frame locked the gate, and the call has been unwound.
            Err(fail(unsafe { rref.view.object.held() }, method, payload))
        }
    }
}

#[cold]
#[inline]
fn unlikely() {}

/// Nonzero if the caller, rather than the object, is the reason for the slow path.
#[inline(always)]
fn veto<T: ?Sized, M: Mode>(rref: &RRef<T, M>, outer: Context) -> usize {
    let permit = rref.permit.as_ref();
    outer.tags() | permit.map_or(0, |permit| Arc::as_ptr(permit).addr())
}

/// The second fast path, for an outermost transaction. All other calls go on to the slow one.
#[inline(never)]
fn call_flagged<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    exclusive: bool,
    lends: bool,
    body: impl FnOnce(NonNull<T>) -> R,
) -> Result<R, Error> {
    let (object, outer) = (&rref.view.object, Context::current());
    let gate = &object.gate;
    if cfg!(feature = "checkpoint")
        && (gate.enter(M::THREADED, flag::TRANSACTIONAL, veto(rref, outer))).is_some()
    {
        // SAFETY: the gate is locked. With no other flag up, the state exists and is not lent.
        let (hold, state) = unsafe { (object.held(), rref.view.target()) };
        return window::transact(hold, None, method, lends, |site| {
            site.call_unlimited(outer, || body(state))
        });
    }
    unlikely();
    let (mut body, mut result) = (Some(body), None);
    call_attended(rref, method, exclusive, lends, &mut |state| {
        result = body.take().map(|body| body(state));
    })?;
    Ok(result.expect("the method ran"))
}

/// The slow path, which is compiled once for all the methods of a type.
#[inline(never)]
fn call_attended<T: ?Sized, M: Mode>(
    rref: &RRef<T, M>,
    method: &'static Method,
    exclusive: bool,
    lends: bool,
    body: &mut dyn FnMut(NonNull<T>),
) -> Result<(), Error> {
    let object = &rref.view.object;
    let Some(hold) = admission::admit(rref, method, exclusive)? else {
        return Err(Error::Busy(Box::new(object.core.call(method))));
    };
    // SAFETY: the gate is locked. Admission saw to it that the state exists and can be borrowed.
    let state = unsafe { rref.view.target() };
    let mut run = |site: &Site<'_>| site.call(|| body(state));
    context::with_window(|outer| {
        if object.transactional {
            return window::transact(hold, outer, method, lends, run);
        }
        window::leave(method);
        object.gate.count_call();
        run(&Site::new(&object.core, outer)).map_err(|payload| fail(hold, method, payload))
    })
}

impl<'r, T: ?Sized, M: Mode> Loan<'r, T, M> {
    /// The state, and the means to run a method on it.
    ///
    /// # Safety
    ///
    /// Call it once, and use the state only to make the future that [`Driver::start`] is given.
    pub unsafe fn shared<'l>(&'l mut self) -> (&'l T, Driver<'l, 'r, T, M>) {
        // SAFETY: the loan keeps the state alive and unchanged, and the driver locks the gate
        // around each use of it.
        (unsafe { self.view().target().as_ref() }, Driver(self))
    }

    /// As [`shared`](Self::shared), for a `&mut self` method.
    ///
    /// # Safety
    ///
    /// The same, and the loan must be exclusive.
    pub unsafe fn exclusive<'l>(&'l mut self) -> (&'l mut T, Driver<'l, 'r, T, M>) {
        // SAFETY: as above, and an exclusive loan keeps every other call out.
        (unsafe { self.view().target().as_mut() }, Driver(self))
    }
}

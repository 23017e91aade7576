//! The path of a call from a proxy method to the object.
#![allow(unsafe_code)]

mod admission;
pub(crate) mod argument;
pub(crate) mod future;

use std::ptr::NonNull;
use std::sync::Arc;

use crate::Error;
use crate::context::{self, Context, Site};
use crate::domain::Damage;
use crate::fault::{Fault, Method, Payload};
use crate::mode::{Mode, RRef};
use crate::object::{Hold, Object};
use crate::window::{self, Window};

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
    let veto = outer.tags()
        | rref
            .permit
            .as_ref()
            .map_or(0, |permit| Arc::as_ptr(permit).addr());
    let Some(turn) = object.gate.enter(M::THREADED, veto) else {
        unlikely();
        return call_attended(rref, method, EXCLUSIVE, lends, body);
    };
    // SAFETY: the gate is locked. With no flag up, the state exists and is not lent.
    let state = unsafe { rref.view.target() };
    match object.site.call_plain(outer, || body(state)) {
        Ok(result) => {
            if object.gate.leave(turn) {
                rref.view.object.attend_after_call();
            }
            Ok(result)
        }
        Err(payload) => {
            object.gate.count_unfinished_turn();
            // SAFETY: this frame locked the gate, and the call has been unwound.
            Err(fail(unsafe { rref.view.object.held() }, method, payload))
        }
    }
}

#[cold]
#[inline]
fn unlikely() {}

/// The slow path, for when a flag or a tag is up or the gate is locked.
#[inline(never)]
fn call_attended<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    exclusive: bool,
    lends: bool,
    body: impl FnOnce(NonNull<T>) -> R,
) -> Result<R, Error> {
    let core = &rref.view.object.core;
    let Some(mut hold) = admission::admit(rref, method, exclusive)? else {
        return Err(Error::Busy(Box::new(core.call(method))));
    };
    // SAFETY: the gate is locked. Admission saw to it that the state exists and can be borrowed.
    let state = unsafe { rref.view.target() };
    let transactional = hold.object().transactional;
    context::with_window(|outer| {
        let own = Window::new(core, outer);
        let window = if transactional {
            own.open(&mut hold, method, lends)?;
            Some(&own)
        } else {
            window::leave(method);
            outer
        };
        hold.object().gate.count_call();
        match Site::new(core, window).call(|| body(state)) {
            Ok(result) => {
                if transactional {
                    own.succeed(hold, method);
                }
                Ok(result)
            }
            Err(payload) if transactional => Err(own.fail(hold, method, payload)),
            Err(payload) => Err(fail(hold, method, payload)),
        }
    })
}

/// Recovers from a fault in an object that is not transactional.
#[cold]
#[inline(never)]
fn fail(hold: Hold<'_>, method: &Method, payload: Payload) -> Error {
    let core = &hold.object().core;
    core.fail(
        Fault::caught(core, method, payload),
        Damage::Table,
        Some(hold),
    )
}

//! What proxy methods call.

use std::mem::forget;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::world::{Pool, number};

use crate::core::Core;
use crate::mode::{Mode, RRef};
use crate::reports::Method;
use crate::{Error, Request};

/// A state that has taken another's place behind rrefs of this type.
pub(crate) struct Successor<T: ?Sized>(pub(crate) *mut T);

fn admit<T: ?Sized, M: Mode>(rref: &RRef<T, M>, method: &Method) -> Result<&'static Core, Error> {
    let (object, core) = (rref.view.object, rref.view.object.core);
    core.admit()?;
    if let Some(allow) = core.policy.get() {
        let request = Request {
            caller: Core::current().map(|caller| caller.id),
            object: object.id,
            interface: method.interface,
            method: method.name,
            read_only: method.read_only,
        };
        if !matches!(core.run(|| allow(&request)), Ok(true)) {
            return Err(Error::any(0, core.title()));
        }
    }
    Ok(core)
}

fn with_state<T: ?Sized, M: Mode, R>(rref: &RRef<T, M>, work: impl FnOnce(*mut T) -> R) -> R {
    match Pool::<Successor<T>>::any() {
        Some(successor) if number(rref.view.object.core.history.get()) == 0 => work(successor.0),
        _ => work(rref.view.state),
    }
}

pub fn call_ref<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    lends: bool,
    body: impl FnOnce(&T) -> R,
) -> Result<R, Error> {
    call_mut(rref, method, lends, |state| body(state))
}

pub fn call_mut<T: ?Sized, M: Mode, R>(
    rref: &RRef<T, M>,
    method: &'static Method,
    lends: bool,
    body: impl FnOnce(&mut T) -> R,
) -> Result<R, Error> {
    let core = admit(rref, method)?;
    if lends && rref.view.object.transactional {
        core.history.note();
    }
    core.run(|| with_state(rref, |state| body(unsafe { &mut *state })))
}

/// An async call's hold on its object, which makes other calls fail or wait.
pub struct Loan<'r, T: ?Sized, M: Mode>(&'r RRef<T, M>);

impl<'r, T: ?Sized, M: Mode> Loan<'r, T, M> {
    pub async fn take(
        rref: &'r RRef<T, M>,
        method: &'static Method,
        _: bool,
    ) -> Result<Self, Error> {
        rref.view.object.core.history.note();
        std::future::poll_fn(|_| match number(rref.view.object.core.history.get()) {
            0 => Poll::Pending,
            _ => Poll::Ready(admit(rref, method).map(|_| Self(rref))),
        })
        .await
    }

    pub unsafe fn shared<'l>(&'l mut self) -> (&'l T, Driver<'l, 'r, T, M>) {
        let (state, driver) = unsafe { self.exclusive() };
        (state, driver)
    }

    pub unsafe fn exclusive<'l>(&'l mut self) -> (&'l mut T, Driver<'l, 'r, T, M>) {
        (
            unsafe { &mut *with_state(self.0, |state| state) },
            Driver(self),
        )
    }

    fn core(&self) -> &'static Core {
        self.0.view.object.core
    }
}

impl<T: ?Sized, M: Mode> Drop for Loan<'_, T, M> {
    fn drop(&mut self) {
        self.core().history.note();
    }
}

pub struct Driver<'l, 'r, T: ?Sized, M: Mode>(&'l Loan<'r, T, M>);

impl<'l, 'r, T: ?Sized, M: Mode> Driver<'l, 'r, T, M> {
    pub fn start<F: Future>(
        self,
        make: impl FnOnce() -> F,
    ) -> Result<Running<'l, 'r, T, M, F>, Error> {
        let future = Some(self.0.core().run(|| Box::pin(make()))?);
        Ok(Running {
            loan: self.0,
            future,
        })
    }
}

pub struct Running<'l, 'r, T: ?Sized, M: Mode, F> {
    loan: &'l Loan<'r, T, M>,
    future: Option<Pin<Box<F>>>,
}

impl<T: ?Sized, M: Mode, F: Future> Future for Running<'_, '_, T, M, F> {
    type Output = Result<F::Output, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let (core, Some(future)) = (self.loan.core(), &mut self.future) else {
            return Poll::Pending;
        };
        core.admit()?;
        core.run(|| future.as_mut().poll(context))?.map(Ok)
    }
}

impl<T: ?Sized, M: Mode, F> Drop for Running<'_, '_, T, M, F> {
    fn drop(&mut self) {
        forget(self.loan.core().run(|| self.future = None));
    }
}

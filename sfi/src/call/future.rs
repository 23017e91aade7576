//! Async calls. Each poll is a call into the domain, and between polls the state is on loan.
//!
//! `&self` calls overlap, and a `&mut self` call waits its turn without blocking the thread.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use super::admission;
use super::awaited::{self, Awaiting};
use crate::context::{self, Site};
use crate::fault::{Method, Payload};
use crate::gate::{Blocked, Rank};
use crate::mode::{Mode, RRef};
use crate::object::{Hold, Object, View, flag};
use crate::{Error, window};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    Granted,
    /// Ended, or leaked together with the future that borrows the state.
    Over,
}

/// An async call's claim on an object's state.
pub struct Loan<'r, T: ?Sized, M: Mode> {
    rref: &'r RRef<T, M>,
    method: &'static Method,
    exclusive: bool,
    ticket: u64,
    stage: Stage,
    awaiting: Option<Awaiting>,
}

impl<'r, T: ?Sized, M: Mode> Loan<'r, T, M> {
    /// Waits until the state can be borrowed.
    pub async fn take(
        rref: &'r RRef<T, M>,
        method: &'static Method,
        exclusive: bool,
    ) -> Result<Self, Error> {
        let object = &rref.view.object;
        if object.transactional {
            return Err(Error::AsyncTransaction(Box::new(object.core.call(method))));
        }
        let mut loan = Self {
            rref,
            method,
            exclusive,
            ticket: object.loans().ticket(),
            stage: Stage::Waiting,
            awaiting: Awaiting::new(object.id),
        };
        poll_fn(|task| loan.poll_grant(task.waker())).await?;
        Ok(loan)
    }

    fn object(&self) -> &'r Arc<Object> {
        &self.rref.view.object
    }

    fn poll_grant(&mut self, waker: &Waker) -> Poll<Result<(), Error>> {
        let object = self.object();
        loop {
            if let Some(_hold) = admission::admit(self.rref, self.method, self.exclusive)? {
                object.gate.count_call();
                object.lend(self.ticket, self.exclusive);
                self.stage = Stage::Granted;
                return Poll::Ready(Ok(()));
            }
            if self.awaiting.as_ref().is_some_and(Awaiting::is_on_cycle) {
                return Poll::Ready(Err(object.core.blocked(self.method, Blocked::Deadlock)));
            }
            if object.loans().wait(self.ticket, waker.clone()) {
                return Poll::Pending;
            }
        }
    }

    pub(super) fn view(&self) -> &'r View<T> {
        &self.rref.view
    }

    fn end(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        if stage != Stage::Over {
            let object = self.object();
            object.dismiss(self.ticket, stage == Stage::Granted);
            if flag::is_due(object.gate.flags()) {
                drop(object.hold_or_notify());
            }
        }
    }

    /// Holds the object for one step of the call, unless it has been given up meanwhile.
    fn resume(&self) -> Result<Hold<'r>, Error> {
        let hold = admission::hold(self.rref, self.method)?;
        let mut flags = self.object().gate.flags();
        if flags & flag::CONDEMNED != 0 {
            flags |= flag::LOST;
        }
        admission::check_alive(self.object(), flags, false, self.method)?;
        window::leave(self.method);
        Ok(hold)
    }

    fn run<R>(&self, step: impl FnOnce() -> R) -> Result<R, Payload> {
        let object = self.object();
        awaited::polling(object.id, || {
            context::with_window(|window| Site::new(&object.core, window).call(step))
        })
    }
}

impl<T: ?Sized, M: Mode> Drop for Loan<'_, T, M> {
    fn drop(&mut self) {
        self.end();
    }
}

/// Starts the method of an async call.
pub struct Driver<'l, 'r, T: ?Sized, M: Mode>(pub(super) &'l mut Loan<'r, T, M>);

impl<'l, 'r, T: ?Sized, M: Mode> Driver<'l, 'r, T, M> {
    /// Makes the method's future inside the domain.
    pub fn start<F: Future>(
        self,
        make: impl FnOnce() -> F,
    ) -> Result<Running<'l, 'r, T, M, F>, Error> {
        let loan = self.0;
        let hold = loan.resume()?;
        match loan.run(|| Box::pin(make())) {
            Ok(future) => Ok(Running {
                loan,
                future: Some(future),
            }),
            Err(payload) => {
                loan.end();
                Err(super::fail(hold, loan.method, payload))
            }
        }
    }
}

/// Polls the method of an async call, and drops it, inside the domain.
pub struct Running<'l, 'r, T: ?Sized, M: Mode, F> {
    loan: &'l mut Loan<'r, T, M>,
    /// Boxed, so that it can be leaked when it cannot be dropped.
    future: Option<Pin<Box<F>>>,
}

impl<T: ?Sized, M: Mode, F> Running<'_, '_, T, M, F> {
    /// This thread must have locked the gate.
    fn finish(&mut self) {
        let future = self.future.take();
        (self.loan.object().core).contain(self.loan.method, || drop(future));
        self.loan.end();
    }
}

impl<T: ?Sized, M: Mode, F: Future> Future for Running<'_, '_, T, M, F> {
    type Output = Result<F::Output, Error>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let future = this.future.as_mut().expect("an unfinished call");
        let (object, hold) = (this.loan.object(), this.loan.resume()?);
        match this.loan.run(|| future.as_mut().poll(task)) {
            Ok(Poll::Pending) => {
                object
                    .loans()
                    .suspend(this.loan.ticket, task.waker().clone());
                if object.gate.flags() & flag::CONDEMNED != 0 {
                    task.waker().wake_by_ref();
                }
                Poll::Pending
            }
            Ok(Poll::Ready(result)) => {
                this.finish();
                Poll::Ready(Ok(result))
            }
            Err(payload) => {
                this.finish();
                Poll::Ready(Err(super::fail(hold, this.loan.method, payload)))
            }
        }
    }
}

impl<T: ?Sized, M: Mode, F> Drop for Running<'_, '_, T, M, F> {
    fn drop(&mut self) {
        if self.future.is_none() {
            return;
        }
        let object = self.loan.object();
        // As upkeep, so that the wait is not a safe point.
        let hold = object.site.upkeep(|| object.hold(Rank::Cancellation));
        match hold {
            // A call further up this stack can only be one that shares the state.
            Ok(Ok(_) | Err(Blocked::Reentry)) => self.finish(),
            // Another thread is using the state, and waits for this one in a cancellation of its own.
            _ => {
                std::mem::forget(self.future.take());
                self.loan.stage = Stage::Over;
            }
        }
    }
}

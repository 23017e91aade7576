//! Calls that can be paused, resumed and cancelled.

use std::marker::PhantomData;
use std::time::Duration;
use std::{fmt, panic, thread};

use super::pool::{Order, Report, Worker};
use super::safe_point::{Interrupt, remaining};

/// How far a launched call got within its budget.
#[derive(Debug)]
#[must_use = "dropping a paused call cancels it"]
pub enum Outcome<T> {
    /// It returned.
    Done(T),
    /// It used its budget, or called [`pause`](super::pause).
    Paused(Paused<T>),
}

/// Runs `call` until it returns, or until its first safe point after `budget`, where it pauses.
///
/// The call runs on a pooled thread while this one waits, so it sees that thread's thread-locals,
/// and runs outside any domain and [transaction](crate::irreversible).
/// If it panics, the panic continues here. The budget is cut to what
/// [remains](remaining) of the caller's own deadline.
///
/// # Panics
///
/// If no thread is idle and the system refuses to start one.
///
/// ```
/// use sfi::deadline::{Outcome, Preemptible, launch};
/// # use std::time::Duration;
///
/// let budget = Duration::from_micros(500);
/// let mut outcome = launch(|| Preemptible::new(0..1_000_000u64).sum::<u64>(), budget);
/// let sum = loop {
///     match outcome {
///         Outcome::Done(sum) => break sum,
///         Outcome::Paused(call) => outcome = call.resume(budget),
///     }
/// };
/// assert_eq!(sum, 499_999_500_000);
/// ```
pub fn launch<T, F>(call: F, budget: Duration) -> Outcome<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    run(Worker::hire(), Order::start(call, affordable(budget)))
}

fn affordable(budget: Duration) -> Duration {
    remaining().map_or(budget, |left| left.min(budget))
}

fn run<T: 'static>(mut worker: Worker, order: Order) -> Outcome<T> {
    worker.order(order);
    match worker.wait() {
        Report::Ended(result) => Outcome::Done(worker.finish(result)),
        Report::Paused => Outcome::Paused(Paused {
            worker: Some(worker),
            value: PhantomData,
        }),
    }
}

/// A [launched](launch) call that waits at a safe point. Dropping it [cancels](Self::cancel) it.
///
/// It uses no CPU, but keeps its thread and any locks that it holds.
#[must_use = "dropping a paused call cancels it"]
pub struct Paused<T> {
    worker: Option<Worker>,
    value: PhantomData<fn() -> T>,
}

impl<T: 'static> Paused<T> {
    /// Continues the call with a new budget. It gets at least as far as its next safe point.
    pub fn resume(mut self, budget: Duration) -> Outcome<T> {
        let worker = self.worker.take().expect("a paused call has a worker");
        run(worker, Order::Resume(affordable(budget)))
    }

    /// Unwinds the call, and waits until its destructors have run.
    ///
    /// If the call catches the unwinding, it is unwound again at its next safe point. If it then
    /// panics, the panic continues here.
    pub fn cancel(self) {}
}

impl<T> Drop for Paused<T> {
    fn drop(&mut self) {
        let Some(mut worker) = self.worker.take() else {
            return;
        };
        worker.order(Order::Cancel);
        let report = worker.wait();
        worker.dismiss();
        if let Report::Ended(Err(payload)) = report
            && !payload.is::<Interrupt>()
            && !thread::panicking()
        {
            panic::resume_unwind(payload);
        }
    }
}

impl<T> fmt::Debug for Paused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paused").finish_non_exhaustive()
    }
}

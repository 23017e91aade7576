//! A long computation as a future.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use super::pool::{Order, Report, Worker};

/// Turns a long computation into a future that yields after each `slice` of time.
///
/// Each poll grants one slice, which runs on a pooled thread, so polling never blocks the
/// executor. The computation stays paused while the future is not polled, and dropping the future
/// cancels it at its next safe point: `tokio::time::timeout` really stops it. If it panics, the
/// poll does. Any executor will do.
///
/// ```
/// use sfi::deadline::{Preemptible, sliced};
/// # use std::time::Duration;
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let sum = || Preemptible::new(0..1_000_000u64).sum::<u64>();
/// assert_eq!(sliced(sum, Duration::from_millis(1)).await, 499_999_500_000);
/// # });
/// ```
pub fn sliced<T, F>(call: F, slice: Duration) -> Sliced<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Sliced {
        stage: Stage::Unpolled(Order::start(call, slice)),
        slice,
        value: PhantomData,
    }
}

/// The future of [`sliced`].
#[must_use = "futures do nothing unless polled"]
pub struct Sliced<T> {
    stage: Stage,
    slice: Duration,
    value: PhantomData<fn() -> T>,
}

enum Stage {
    Unpolled(Order),
    Running(Worker),
    Finished,
}

impl<T: 'static> Future for Sliced<T> {
    type Output = T;

    // Running the slice inside `poll` would keep the task always ready, and tokio then looks at its
    // timers and sockets only once in 61 polls.
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let mut worker = match mem::replace(&mut self.stage, Stage::Finished) {
            Stage::Unpolled(start) => {
                let worker = Worker::hire();
                worker.order(start);
                worker
            }
            Stage::Running(worker) => worker,
            Stage::Finished => panic!("a sliced computation was polled after it finished"),
        };
        match worker.poll(context.waker()) {
            Some(Report::Ended(result)) => return Poll::Ready(worker.finish(result)),
            Some(Report::Paused) => worker.order(Order::Resume(self.slice)),
            None => {}
        }
        self.stage = Stage::Running(worker);
        Poll::Pending
    }
}

impl<T> fmt::Debug for Sliced<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Sliced");
        fields.field("slice", &self.slice).finish_non_exhaustive()
    }
}

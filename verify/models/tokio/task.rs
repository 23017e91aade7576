//! Tasks.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use std::task::{Context, Poll, Waker};

use crate::queue::{Receiving, queue};
use crate::world;

/// Polls a future until it is ready, or is no longer wanted.
pub(crate) fn run<F: Future>(future: F, aborted: Option<&AtomicBool>) -> Option<F::Output> {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    // A runtime that shuts down drops its tasks wherever they wait.
    let is_aborted = || {
        let is_dropped = || is_observable(std::ptr::drop_in_place::<F>) && world::maybe();
        aborted.is_some_and(|aborted| aborted.load(Relaxed) || is_dropped())
    };
    // To the analysis, a task that is ever aborted may be so from the start.
    let context = match is_aborted() {
        true => &mut context,
        false => to_the_end(&mut context),
    };
    loop {
        if is_aborted() {
            return None;
        }
        if let Poll::Ready(output) = future.as_mut().poll(context) {
            return Some(output);
        }
        world::pause();
    }
}

/// Tells the analysis that what is polled with this context is polled until it is done.
#[inline(never)]
pub(crate) fn to_the_end<'a, 'b>(context: &'a mut Context<'b>) -> &'a mut Context<'b> {
    context
}

/// Asks the analysis whether running a destructor can be observed.
#[inline(never)]
pub(crate) fn is_observable<F>(_destructor: unsafe fn(*mut F)) -> bool {
    false
}

/// A step that takes any time, and then gives what `attempt` gives.
pub(crate) struct Step<F>(pub(crate) F);

impl<F> Unpin for Step<F> {}

impl<T, F: FnMut() -> Poll<T>> Future for Step<F> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        if world::maybe() {
            Poll::Pending
        } else {
            (self.get_mut().0)()
        }
    }
}

pub fn yield_now() -> impl Future<Output = ()> {
    Step(|| Poll::Ready(()))
}

pub fn spawn<F: Future<Output: Send + 'static> + Send + 'static>(
    future: F,
) -> JoinHandle<F::Output> {
    spawn_local(future)
}

pub fn spawn_blocking<F: FnOnce() -> R + Send + 'static, R: Send + 'static>(
    work: F,
) -> JoinHandle<R> {
    spawn(async { work() })
}

pub fn block_in_place<F: FnOnce() -> R, R>(work: F) -> R {
    work()
}

pub fn spawn_local<F: Future<Output: 'static> + 'static>(future: F) -> JoinHandle<F::Output> {
    // Outputs and failures go apart, so that neither is ever mistaken for the other.
    let ((succeed, output), (fail, failure)) = (queue(1), queue(1));
    let aborted: &AtomicBool = Box::leak(Box::default());
    world::spawn(move || {
        let task = || run(future, Some(aborted)).map(|output| drop(succeed.send(output)));
        let _ = match catch_unwind(AssertUnwindSafe(task)) {
            Ok(Some(())) => Ok(()),
            Ok(None) => fail.send(JoinError(std::ptr::null_mut())),
            Err(payload) => fail.send(JoinError(Box::into_raw(Box::new(payload)))),
        };
    });
    JoinHandle {
        output,
        failure,
        abort: AbortHandle(aborted),
    }
}

#[derive(Clone, Debug)]
pub struct AbortHandle(&'static AtomicBool);

impl AbortHandle {
    pub fn abort(&self) {
        self.0.store(true, Relaxed);
    }
}

pub struct JoinHandle<T> {
    output: Receiving<T>,
    failure: Receiving<JoinError>,
    abort: AbortHandle,
}

impl<T> JoinHandle<T> {
    pub fn abort(&self) {
        self.abort.abort();
    }

    pub fn abort_handle(&self) -> AbortHandle {
        self.abort.clone()
    }

    pub fn is_finished(&self) -> bool {
        self.failure.senders() == 0
    }

    fn attempt(&self) -> Poll<Result<T, JoinError>> {
        if !self.is_finished() {
            return Poll::Pending;
        }
        if let Ok(output) = self.output.try_receive() {
            return Poll::Ready(Ok(output));
        }
        self.failure
            .try_receive()
            .map_or(Poll::Pending, |error| Poll::Ready(Err(error)))
    }
}

impl<T> Unpin for JoinHandle<T> {}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        self.attempt()
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JoinHandle")
    }
}

/// Points to the payload if the task panicked. That is never dropped.
pub struct JoinError(*mut Box<dyn Any + Send>);

// A shared reference gives the payload only to `downcast_ref`, for two types that are `Sync`.
unsafe impl Sync for JoinError {}
unsafe impl Send for JoinError {}

impl JoinError {
    pub fn is_cancelled(&self) -> bool {
        self.0.is_null()
    }

    pub fn is_panic(&self) -> bool {
        !self.0.is_null()
    }

    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic()
            .expect("`JoinError` reason is not a panic.")
    }

    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        if self.is_panic() {
            Ok(unsafe { self.0.read() })
        } else {
            Err(self)
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(payload) = (unsafe { self.0.as_ref() }) else {
            return f.write_str("task was cancelled");
        };
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        f.write_str(
            formatted
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("task panicked"),
        )
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for std::io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(if error.is_panic() {
            "task panicked"
        } else {
            "task was cancelled"
        })
    }
}

#[derive(Debug)]
pub struct JoinSet<T>(Vec<JoinHandle<T>>);

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> JoinSet<T> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn abort_all(&mut self) {
        self.0.iter().for_each(JoinHandle::abort);
    }
}

impl<T: 'static> JoinSet<T> {
    pub fn spawn<F: Future<Output = T> + Send + 'static>(&mut self, future: F) -> AbortHandle
    where
        T: Send,
    {
        let handle = spawn(future);
        let abort = handle.abort_handle();
        self.0.push(handle);
        abort
    }

    pub fn join_next(&mut self) -> impl Future<Output = Option<Result<T, JoinError>>> {
        Step(move || {
            if self.0.is_empty() {
                return Poll::Ready(None);
            }
            let index = world::unknown() % self.0.len();
            let result = std::task::ready!(self.0[index].attempt());
            self.0.swap_remove(index);
            Poll::Ready(Some(result))
        })
    }

    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::new();
        while let Some(result) = self.join_next().await {
            outputs
                .push(result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())));
        }
        outputs
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

#[derive(Debug, Default)]
pub struct LocalSet(());

impl LocalSet {
    pub fn new() -> Self {
        Self(())
    }

    pub fn spawn_local<F: Future<Output: 'static> + 'static>(
        &self,
        future: F,
    ) -> JoinHandle<F::Output> {
        spawn_local(future)
    }

    pub fn run_until<F: Future>(&self, future: F) -> F {
        future
    }
}

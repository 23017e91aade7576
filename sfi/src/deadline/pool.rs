//! The threads that launched calls run on. A paused call is a thread that waits at a safe point.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::patience::Patience;
use super::safe_point::{LIMITS, shielded};
use crate::context::with_safe_points;

/// Idle threads beyond this many end.
const MAX_IDLE: usize = 64;

static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

type Value = Box<dyn Any + Send>;

pub(super) enum Order {
    Start(Box<dyn FnOnce() -> Value + Send>, Duration),
    Resume(Duration),
    Cancel,
}

impl Order {
    pub(super) fn start<T: Send + 'static>(
        call: impl FnOnce() -> T + Send + 'static,
        budget: Duration,
    ) -> Self {
        Self::Start(Box::new(|| Box::new(call())), budget)
    }
}

/// The one answer to each order.
pub(super) enum Report {
    Paused,
    Ended(thread::Result<Value>),
}

/// A pooled thread. Dropping it cancels its call and ends it, without waiting.
pub(super) struct Worker(Box<Line<Order, Report>>);

/// One end of the line between a worker and its caller.
struct Line<Out, In> {
    outgoing: Sender<Out>,
    incoming: Receiver<In>,
    patience: Patience,
    /// Woken after each report.
    waker: Arc<Mutex<Option<Waker>>>,
}

thread_local! {
    static CALLER: RefCell<Option<Line<Report, Order>>> = const { RefCell::new(None) };
}

impl Worker {
    pub(super) fn hire() -> Self {
        let idle = lock(&IDLE).pop();
        idle.unwrap_or_else(|| {
            let (orders, reports) = (mpsc::channel(), mpsc::channel());
            let worker = Line::new(orders.0, reports.1, Arc::default());
            let caller = Line::new(reports.0, orders.1, worker.waker.clone());
            thread::Builder::new()
                .name("sfi-launched".into())
                .spawn(|| work(caller))
                .expect("failed to spawn a thread for a launched call");
            Self(Box::new(worker))
        })
    }

    pub(super) fn order(&self, order: Order) {
        crate::irreversible("a launched call, which runs outside the transaction");
        let sent = self.0.outgoing.send(order);
        sent.expect("a worker lives as long as its handle");
    }

    pub(super) fn wait(&mut self) -> Report {
        self.0.receive().expect("a worker answers every order")
    }

    pub(super) fn poll(&mut self, waker: &Waker) -> Option<Report> {
        let previous = lock(&self.0.waker).replace(waker.clone());
        drop(previous);
        self.0.incoming.try_recv().ok()
    }

    /// Returns the worker to the pool, once its call has ended.
    pub(super) fn dismiss(self) {
        let waker = lock(&self.0.waker).take();
        drop(waker);
        let mut idle = lock(&IDLE);
        if idle.len() < MAX_IDLE {
            idle.push(self);
        }
    }

    /// Dismisses the worker, and returns its call's value or continues its panic.
    pub(super) fn finish<T: 'static>(self, result: thread::Result<Value>) -> T {
        self.dismiss();
        let value = result.unwrap_or_else(|payload| panic::resume_unwind(payload));
        *value.downcast().expect("the value is of the call's type")
    }
}

impl<Out, In> Line<Out, In> {
    fn new(
        outgoing: Sender<Out>,
        incoming: Receiver<In>,
        waker: Arc<Mutex<Option<Waker>>>,
    ) -> Self {
        Self {
            outgoing,
            incoming,
            patience: Patience::default(),
            waker,
        }
    }

    /// Waits for a message. `None` when the other end is gone.
    fn receive(&mut self) -> Option<In> {
        let prompt = self.patience.wait(|| match self.incoming.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.ok()),
        });
        prompt.unwrap_or_else(|| self.incoming.recv().ok())
    }
}

fn work(caller: Line<Report, Order>) {
    CALLER.set(Some(caller));
    let mut order = CALLER.with_borrow_mut(|caller| caller.as_mut()?.receive());
    while let Some(Order::Start(call, budget)) = order {
        LIMITS.with(|limits| limits.start_slice(budget));
        let result = panic::catch_unwind(AssertUnwindSafe(|| with_safe_points(call)));
        LIMITS.with(|limits| limits.end_launched_call());
        order = report(Report::Ended(result));
    }
}

/// Pauses the launched call on this thread. Returns its next budget, or `None` if it is cancelled.
pub(super) fn wait_for_resume() -> Option<Duration> {
    match report(Report::Paused)? {
        Order::Resume(budget) => Some(budget),
        _ => None,
    }
}

/// Sends a report, and waits for the next order.
fn report(report: Report) -> Option<Order> {
    let exchange = |caller: &mut Option<Line<_, _>>| {
        let caller = caller.as_mut()?;
        caller.outgoing.send(report).ok()?;
        let waker = lock(&caller.waker).take();
        if let Some(waker) = waker {
            waker.wake();
        }
        caller.receive()
    };
    // A waker is foreign code, and may hold a safe point.
    shielded(|| CALLER.with_borrow_mut(exchange))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

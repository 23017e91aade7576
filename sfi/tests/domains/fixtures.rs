//! An interface, and objects behind it, that a test can make do anything.

use std::pin::Pin;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use checkpoint::Checkpointable;
use sfi::AssertExchange;

pub type Job<'a> = AssertExchange<&'a dyn Fn()>;

pub fn job(work: &dyn Fn()) -> Job<'_> {
    AssertExchange(work)
}

#[sfi::interface]
pub trait Count {
    fn add(&mut self, amount: u32) -> u32;
    #[read_only]
    fn get(&self) -> u32;

    /// Adds one, and then panics.
    fn boom(&mut self) {
        self.add(1);
        panic!("boom");
    }

    /// Adds one, and then does the job.
    fn run(&mut self, job: Job<'_>) -> u32 {
        self.add(1);
        job();
        self.get()
    }

    #[read_only]
    fn look(&self, job: Job<'_>) {
        job();
    }

    /// Changes nothing, but does not say so.
    fn peek(&self) -> u32 {
        self.get()
    }
}

#[derive(Checkpointable, Default)]
pub struct Counter(pub u32);

impl Count for Counter {
    fn add(&mut self, amount: u32) -> u32 {
        self.0 += amount;
        self.0
    }

    fn get(&self) -> u32 {
        self.0
    }
}

/// A counter on the heap, so that valgrind sees a use after its drop, with a hook on that drop.
pub struct OnDrop<F: FnMut()>(Box<u32>, F);

pub fn on_drop<F: FnMut()>(hook: F) -> OnDrop<F> {
    OnDrop(Box::new(0), hook)
}

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.1)();
    }
}

impl<F: FnMut()> Count for OnDrop<F> {
    fn add(&mut self, amount: u32) -> u32 {
        *self.0 += amount;
        *self.0
    }

    fn get(&self) -> u32 {
        *self.0
    }
}

/// Counts events from outside any domain.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicU32>);

impl Tally {
    /// Returns the count before.
    pub fn bump(&self) -> u32 {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }

    /// An object whose drop is counted.
    pub fn witness(&self) -> OnDrop<impl FnMut() + use<>> {
        let tally = self.clone();
        on_drop(move || _ = tally.bump())
    }

    /// Polls a future, with a waker whose wakes are counted.
    pub fn poll<F: Future + ?Sized>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&Waker::from(Arc::new(
            self.clone(),
        ))))
    }
}

impl Wake for Tally {
    fn wake(self: Arc<Self>) {
        self.bump();
    }
}

/// Runs the calling test again in a child process, where it does `case`. In the parent, returns
/// whether the child succeeded and what it printed.
pub fn in_child(case: fn()) -> Option<(bool, String)> {
    if std::env::var_os("SFI_TEST_CHILD").is_some() {
        case();
        return None;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([
            std::thread::current().name().unwrap(),
            "--exact",
            "--nocapture",
        ])
        .envs([("SFI_TEST_CHILD", "1"), ("RUST_BACKTRACE", "0")])
        .output()
        .unwrap();
    Some((
        output.status.success(),
        String::from_utf8(output.stderr).unwrap(),
    ))
}

/// Asserts that a call failed with this variant of `sfi::Error`.
macro_rules! fails {
    ($call:expr, $variant:ident) => {
        match $call {
            Err(error @ sfi::Error::$variant(_)) => error,
            Err(error) => panic!("expected {}, got {error:?}", stringify!($variant)),
            Ok(_) => panic!("expected {}, got a result", stringify!($variant)),
        }
    };
}
pub(crate) use fails;

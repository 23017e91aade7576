//! Time limits. Once a program sets one, any safe point may unwind.

#[path = "../src/deadline/adapter.rs"]
mod adapter;

use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::world::{digest, number, text};

pub use adapter::Preemptible;

/// Zero if no limit is ever set. It has the label of all that are.
static LIMITS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn limit<T>(terms: &T) {
    LIMITS.store(digest(terms), Relaxed);
}

pub fn safe_point() {
    if LIMITS.load(Relaxed) != 0 && !std::thread::panicking() {
        resume_unwind(Box::new(()));
    }
}

pub fn remaining() -> Option<Duration> {
    let left = number(LIMITS.load(Relaxed));
    (left != 0).then(|| Duration::from_nanos(left as u64))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut(&'static Location<'static>, usize);

impl TimedOut {
    pub fn location(&self) -> &'static Location<'static> {
        self.0
    }
}

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text(self.1))
    }
}

impl std::error::Error for TimedOut {}
impl crate::Exchange for TimedOut {}

pub fn within<T>(budget: Duration, call: impl FnOnce() -> T) -> Result<T, TimedOut> {
    limit(&budget);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    match (outcome, LIMITS.load(Relaxed)) {
        (Ok(value), 0) => Ok(value),
        (Err(payload), 0) => resume_unwind(payload),
        (_, seed) => Err(TimedOut(Location::caller(), seed)),
    }
}

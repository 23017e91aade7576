//! Deadlines for calls that run on the caller's stack.

use std::fmt;
use std::panic::{self, AssertUnwindSafe, Location};
use std::time::Duration;

use super::alarm::{self, Time};
use super::safe_point::{Interrupt, LIMITS, exact_safe_point};
use crate::context::with_safe_points;

/// The error of a call that [`within`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut {
    budget: Duration,
    location: &'static Location<'static>,
}

impl TimedOut {
    /// The safe point at which the call was stopped.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { budget, location } = self;
        write!(
            f,
            "the call passed its deadline of {budget:?} at {location}"
        )
    }
}

impl std::error::Error for TimedOut {}

/// Runs `call` on this stack, and unwinds it at the first safe point after `budget` has passed.
///
/// Destructors run and locks are released, as in a panic, so a `std` mutex that was held is
/// poisoned and borrowed data may be left half-updated. Deadlines nest, and the earliest counts.
/// A call that returns late without having met a safe point keeps its result. A panic passes
/// through.
///
/// # Errors
///
/// If the call was interrupted, even if it caught the unwinding and returned.
///
/// ```
/// use sfi::deadline::{Preemptible, within};
/// # use std::time::Duration;
///
/// let mut seen = 0u64;
/// let count = || Preemptible::new(std::iter::repeat(1)).for_each(|one| seen += one);
/// let error = within(Duration::from_millis(1), count).unwrap_err();
/// println!("{error}, after {seen} items");
/// ```
#[track_caller]
pub fn within<T>(budget: Duration, call: impl FnOnce() -> T) -> Result<T, TimedOut> {
    let scope = Scope::enter(budget);
    let result = panic::catch_unwind(AssertUnwindSafe(|| with_safe_points(call)));
    match (result, scope.leave()) {
        (Ok(value), None) => Ok(value),
        (Err(payload), None) => panic::resume_unwind(payload),
        (Err(payload), _) if !payload.is::<Interrupt>() => panic::resume_unwind(payload),
        (_, Some(interrupt)) => {
            // The limit that was passed may be that of an outer call.
            exact_safe_point();
            let location = interrupt.location();
            Err(TimedOut { budget, location })
        }
    }
}

/// Runs a call of a domain that has a deadline. It unwinds with an [`Interrupt`] if it was stopped.
pub(crate) fn limited<R>(limit: Duration, body: impl FnOnce() -> R) -> R {
    let scope = Scope::enter(limit);
    let result = with_safe_points(body);
    match scope.leave() {
        None => result,
        Some(caught) => {
            drop(result);
            panic::resume_unwind(Box::new(caught))
        }
    }
}

/// The extent of one deadline. It holds what the enclosing call had.
struct Scope {
    deadline: Time,
    interrupted: Option<Interrupt>,
}

impl Scope {
    #[inline]
    fn enter(budget: Duration) -> Self {
        LIMITS.with(|limits| {
            let deadline = limits.deadline.get();
            let now = alarm::now();
            let own = now.saturating_add(alarm::nanos(budget));
            limits.deadline.set(deadline.min(own));
            limits.arm(now);
            Self {
                deadline,
                interrupted: limits.interrupted.take(),
            }
        })
    }

    /// Returns the interruption that the call met, if any.
    #[inline]
    fn leave(self) -> Option<Interrupt> {
        LIMITS.with(|limits| limits.interrupted.get())
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        LIMITS.with(|limits| {
            limits.deadline.set(self.deadline);
            let inner = limits.interrupted.get();
            let shared = inner.filter(|_| alarm::now() >= limits.unwinds_at());
            limits.interrupted.set(self.interrupted.or(shared));
        });
    }
}

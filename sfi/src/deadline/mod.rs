//! Calls with a time limit.
//!
//! | To | Use |
//! |---|---|
//! | give up on a call when its time is up | [`within`] |
//! | bound every call into a domain | [`Domain::set_deadline`](crate::Domain::set_deadline) |
//! | pause a call, then resume or cancel it | [`launch`] |
//! | await a long computation | [`sliced`] |
//!
//! A call is stopped only at a *safe point*, and never from a signal handler. Safe points come from
//! [`#[preemptible]`](crate::preemptible), the [`Preemptible`] adapter, [`safe_point`] and every
//! call into a domain. **Code that reaches no safe point cannot be stopped here: it needs a
//! process domain.**
//!
//! ```
//! use std::time::Duration;
//!
//! #[sfi::preemptible]
//! fn steps_to_one(mut n: u64) -> u64 {
//!     let mut steps = 0;
//!     while n != 1 {
//!         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
//!         steps += 1;
//!     }
//!     steps
//! }
//!
//! assert_eq!(sfi::deadline::within(Duration::from_secs(60), || steps_to_one(27)), Ok(111));
//! // Zero never reaches one.
//! assert!(sfi::deadline::within(Duration::from_millis(1), || steps_to_one(0)).is_err());
//! ```

mod adapter;
mod alarm;
mod future;
mod launch;
mod patience;
mod pool;
mod safe_point;
mod scope;

pub use adapter::Preemptible;
pub use future::{Sliced, sliced};
pub use launch::{Outcome, Paused, launch};
pub use safe_point::{Interrupt, pause, remaining, safe_point};
pub use scope::{TimedOut, within};

#[cfg(all(feature = "process", target_os = "linux"))]
pub(crate) use patience::Patience;
pub(crate) use safe_point::{exact_safe_point, is_due, shielded};
pub(crate) use scope::limited;

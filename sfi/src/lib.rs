//! Protection domains and remote references that contain panics.
//!
//! Put a component in a [`Domain`] and call it through an [`RRef`]. If it panics, the caller gets
//! an [`Error`], the domain recovers, and the same rref works again.
//!
//! ```
//! use sfi::{Domain, RRef};
//!
//! #[derive(sfi::Exchange)]
//! struct Order {
//!     items: Vec<u32>,
//! }
//!
//! #[sfi::interface]
//! trait Tally {
//!     fn add(&mut self, order: Order) -> u32;
//! }
//!
//! #[derive(Default)]
//! struct Counter(u32);
//!
//! impl Tally for Counter {
//!     fn add(&mut self, order: Order) -> u32 {
//!         self.0 += order.items[0];
//!         self.0
//!     }
//! }
//!
//! let domain = Domain::named("tally");
//! let tally = domain.execute(|| RRef::with_recovery(Counter::default))?;
//! assert_eq!(tally.add(Order { items: vec![5] })?, 5);
//!
//! let error = tally.add(Order { items: vec![] }).unwrap_err();
//! assert!(error.to_string().starts_with("`Tally::add` in domain `tally` panicked at"));
//! assert_eq!(tally.add(Order { items: vec![2] })?, 2);
//! # Ok::<(), sfi::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | declare what can be called, and what can be passed | [`interface`], [`Exchange`](trait@Exchange) |
//! | create, revoke, police and supervise | [`mode::Domain`], [`Supervision`] |
//! | choose what a fault does to an object | [`mode::RRef`] |
//! | call from several threads | [`sync`] |
//! | do I/O in a transactional call | [`defer`], [`irreversible`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `checkpoint` (default) | transactional objects, fallbacks and live upgrade |
//! | `deadline` | calls with a time limit |
//! | `process` | domains in a child process, on Linux |
//! | `tracing` | an event for each fault |

#[cfg(panic = "abort")]
compile_error!(
    "sfi contains a panic by unwinding to the domain's entry, so it cannot work with \
     `panic = \"abort\"`, where the first fault would end the process. \
     Set `panic = \"unwind\"` in the profile."
);

extern crate self as sfi;

mod call;
mod cause;
mod context;
#[cfg(feature = "deadline")]
pub mod deadline;
mod domain;
mod error;
mod exchange;
mod failure;
mod fault;
mod gate;
mod hook;
pub mod mode;
mod object;
mod primitive;
#[cfg(all(feature = "process", target_os = "linux"))]
pub mod process;
mod rref;
pub mod sync;
mod task;
mod thread_safety;
#[cfg(feature = "checkpoint")]
mod upgrade;
mod window;

#[cfg(feature = "deadline")]
pub use beyond_sfi_macros::preemptible;
pub use beyond_sfi_macros::{Exchange, interface};
pub use cause::Cause;
pub use domain::{DomainId, Request, Stats, Step, Supervision};
pub use error::Error;
pub use exchange::{AssertExchange, Exchange};
pub use failure::{Failure, Stop};
pub use fault::{Call, Fault, Location};
pub use hook::chain_panic_hook;
pub use object::{Interface, ObjectId};
pub use task::Task;
#[cfg(feature = "checkpoint")]
pub use upgrade::Upgrade;
pub use window::{WindowPolicy, defer, irreversible};

/// A protection domain of one thread. Its functions are on [`mode::Domain`].
pub type Domain = mode::Domain<mode::Local>;

/// A remote reference that stays on its thread. Its functions are on [`mode::RRef`].
pub type RRef<T> = mode::RRef<T, mode::Local>;

/// The names that a [`Domain`] has published. Its functions are on [`mode::Directory`].
pub type Directory = mode::Directory<mode::Local>;

/// What the macros' output uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::future::{Driver, Loan, Running};
    pub use crate::call::{call_mut, call_ref};
    pub use crate::exchange::{Within, exchanged, lends};
    pub use crate::fault::Method;

    pub mod argument {
        pub use crate::call::argument::*;
    }
}

//! `sfi`, as `cargo ifc check` sees it. This is analysed and never run.
//!
//! An object holds all that it ever does, as the data that threads share does. What happens to it
//! from outside, such as a recovery, a rollback or its drop, may then happen at any time, and is
//! left to a thread of its own. Each domain has a history, whose label is that of all that decided
//! its faults and its owner's orders. Any call may fail, as that history decides.
//!
//! A program that uses something that is not here does not compile, and is then built with the
//! real crate.

extern crate self as sfi;

#[path = "../src/call/argument.rs"]
mod argument;
mod call;
#[path = "../src/cause.rs"]
mod cause;
mod core;
#[cfg(feature = "deadline")]
pub mod deadline;
mod domain;
#[path = "../src/domain/reports.rs"]
mod domain_reports;
mod error;
#[path = "../src/exchange/mod.rs"]
mod exchange;
#[path = "../src/failure.rs"]
mod failure;
pub mod mode;
#[path = "../src/window/policy.rs"]
mod policy;
mod reports;
mod rref;
#[path = "../src/domain/supervision.rs"]
mod supervision;
#[path = "../src/sync.rs"]
pub mod sync;
#[cfg(feature = "checkpoint")]
mod upgrade;

#[cfg(feature = "deadline")]
pub use beyond_sfi_macros::preemptible;
pub use beyond_sfi_macros::{Exchange, interface};
pub use cause::Cause;
pub use domain::Task;
pub use domain_reports::{Request, Stats};
pub use error::Error;
pub use exchange::{AssertExchange, Exchange};
pub use failure::{Failure, Stop};
pub use policy::WindowPolicy;
pub use reports::{Call, DomainId, Fault, Location, ObjectId};
pub use rref::Interface;
pub use supervision::{Step, Supervision};
#[cfg(feature = "checkpoint")]
pub use upgrade::Upgrade;

pub use self::core::{defer, irreversible};

pub type Domain = mode::Domain<mode::Local>;
pub type RRef<T> = mode::RRef<T, mode::Local>;
pub type Directory = mode::Directory<mode::Local>;

/// The analysis knows that the default hook is silent in a domain, and calls any other hook.
pub fn chain_panic_hook() {}

#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Driver, Loan, Running, call_mut, call_ref};
    pub use crate::exchange::{Within, exchanged, lends};
    pub use crate::reports::Method;

    pub mod argument {
        pub use crate::argument::*;
    }
}

//! Domains in child processes, for code that may do worse than panic. Linux only.
//!
//! A process domain serves an ordinary [`#[interface]`](macro@crate::interface) whose arguments, results
//! and state are `Checkpointable`. If its code panics, aborts, segfaults, overflows its stack,
//! passes its memory limit or hangs past its deadline, the caller gets a [`Fault`](crate::Fault)
//! that names the [`Cause`](crate::Cause), and a new child starts from the last checkpoint.
//!
//! ```
//! use checkpoint::Checkpointable;
//! use sfi::process::{Builder, RRef};
//!
//! #[sfi::interface]
//! trait Tally {
//!     fn add(&mut self, amount: u32) -> u32;
//! }
//!
//! #[derive(Checkpointable)]
//! struct Counter(u32);
//!
//! impl Tally for Counter {
//!     fn add(&mut self, amount: u32) -> u32 {
//!         self.0 += amount;
//!         if amount == 13 {
//!             std::process::abort();
//!         }
//!         self.0
//!     }
//! }
//!
//! # fn main() -> Result<(), sfi::Error> {
//! let tally: RRef<dyn Tally> = Builder::new().memory_limit(64 << 20).spawn(Counter(0))?;
//! assert_eq!(tally.add(1)?, 1);
//! assert_eq!(tally.add(13).unwrap_err().fault().unwrap().cause, sfi::Cause::Abort);
//! assert_eq!(tally.add(1)?, 2);
//! # Ok(())
//! # }
//! ```
//!
//! The child is a fresh run of the same executable, which this crate takes over before `main`. So
//! programs and tests need no set-up, and nothing that `main` would do happens in the child.
//!
//! [`Builder::task`] runs a function instead of an object, and [`RRef::upgrade`] moves an object to
//! another executable.

mod boot;
mod builder;
mod child;
mod codec;
mod connection;
mod crash;
mod image;
mod interface;
mod link;
mod message;
mod program;
mod protocol;
mod region;
mod rref;
mod sandbox;
mod serve;
mod session;
mod task;

pub use builder::Builder;
pub use interface::ServedBy;
pub use rref::RRef;
pub use task::{Channel, Task};

#[doc(inline)]
pub use crate::__export_process_domain as export;

/// What the macros expand to. Not for direct use.
#[doc(hidden)]
pub mod __private {
    pub use std::boxed::Box;

    pub use inventory;

    pub use super::codec::{Coded, Lend, Put, Refill, Take};
    pub use super::interface::{Inherited, NotInherited, Probe, Signatures, method_id};
    pub use super::message::{Incoming, Outgoing};
    pub use super::rref::call;
    pub use super::serve::Export;
}

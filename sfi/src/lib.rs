//! Protection domains and remote references that contain panics.

mod cause;
#[cfg(feature = "deadline")]
pub mod deadline;
#[cfg(all(feature = "process", target_os = "linux"))]
pub mod process;

#[cfg(feature = "deadline")]
pub use beyond_sfi_macros::preemptible;
pub use cause::Cause;

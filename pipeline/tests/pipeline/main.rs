//! The pipeline crate, through its public interface.

mod allocation;
mod captures;
#[cfg(feature = "deadline")]
mod deadlines;
#[cfg(feature = "dpdk")]
mod dpdk;
mod faults;
mod functions;
mod headers;
mod operators;
mod public_data;
mod rules;
mod traffic;

//! The path of a call from a proxy method to the object.

mod admission;
pub(crate) mod argument;
mod awaited;
mod entry;
pub(crate) mod future;

pub use entry::{call_mut, call_ref};

use crate::Error;
use crate::domain::Damage;
use crate::fault::{Fault, Method, Payload};
use crate::object::Hold;

/// Recovers from a fault in an object that is not transactional.
#[cold]
#[inline(never)]
fn fail(hold: Hold<'_>, method: &Method, payload: Payload) -> Error {
    let core = &hold.object().core;
    core.fail(
        Fault::caught(core, method, payload),
        Damage::Table,
        Some(hold),
    )
}

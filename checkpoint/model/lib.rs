//! `checkpoint`, as `cargo ifc check` sees it. This is analysed and never run.
//!
//! The real snapshot is a run of bytes, in which one field cannot be told from another. Here it is
//! a value of the same type, so each part keeps its own label. A program that uses something that
//! is not here does not compile, and is then built with the real crate.

mod cells;
mod collections;
mod error;
#[path = "../src/types/foreign.rs"]
mod foreign;
mod pointers;
#[cfg(feature = "serde")]
#[path = "../src/types/serde.rs"]
mod serde;
mod snapshot;
#[path = "../src/summary.rs"]
mod summary;
pub mod undo;
mod values;
mod walk;
pub mod wire;

pub use beyond_checkpoint_derive::Checkpointable;
pub use error::{Error, Result};
pub use snapshot::{Checkpointable, Journal, Snapshot, with_lock_timeout};
pub use summary::Summary;
pub use undo::{Cell as UndoCell, Map as UndoMap, Vec as UndoVec};

#[doc(hidden)]
pub mod __private {
    pub use crate::pointers::Pointee;
    #[cfg(feature = "serde")]
    pub use crate::serde::{Serde, SerdeField};
    pub use crate::walk::*;
}

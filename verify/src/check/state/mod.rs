//! What the analysis knows at a point of the program.
//!
//! A [`Flow`] holds one thread's registers and the objects that only it can reach, and follows the
//! order of events. The [`Store`] holds statics and all that threads share, and does not.

mod flow;
mod merge;
mod space;
mod store;

pub use flow::{Flow, Object, Reg, Unwinding};
pub use space::{Age, Moment, Name, Path, Space, mix};
pub use store::{Reads, Sharing, Store};

//! What the analysis knows of numbers, pointers and bytes. Nothing here knows of code.
//!
//! A [`Val`] is a few [`Piece`]s: ranges of numbers, or of offsets into an object. A [`Record`] is
//! a run of bytes, as one or more alternatives that stand for an enum's variants. [`Bytes`] adds
//! arrays, whose elements are folded into one record.

pub mod arithmetic;
mod bytes;
mod piece;
mod range;
mod record;
mod span;
mod taint;
mod value;
pub mod work;

pub use bytes::Bytes;
pub use piece::{CASES, Kind, Obj, Objs, Piece, Test, flags};
pub use range::{Range, gcd, mask, mirrored, negated};
pub use record::{Cell, Record, Value};
pub use span::{END, Span};
pub use taint::{Taint, Trail, Trails};
pub use value::{Depth, Growth, Val};

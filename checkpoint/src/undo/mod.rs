//! Collections that log their changes, so that a transaction costs what it changes.
//!
//! A [`Journal`](crate::Journal) only marks them, where it copies other fields. Outside a
//! transaction they log nothing, and an ordinary checkpoint stores them whole.
//!
//! A collection is copied after all if it lies behind an `Rc` or an `Arc`, or if its contents have
//! cells, locks or custom functions: those could change without its knowledge.
//!
//! ```
//! use checkpoint::{Journal, undo};
//!
//! let mut squares: undo::Map<u64, u64> = (0..1000).map(|n| (n, n * n)).collect();
//! let mut journal = Journal::new();
//! journal.begin(&mut squares)?; // Copies nothing.
//! squares.remove(&3);
//! journal.rollback(&mut squares)?;
//! assert_eq!(squares[&3], 9);
//! # Ok::<(), checkpoint::Error>(())
//! ```

mod cell;
mod entry;
pub(crate) mod log;
mod logged;
mod map;
mod tape;
mod vec;

pub use cell::Cell;
pub use entry::{Entry, OccupiedEntry, VacantEntry};
pub use map::Map;
pub use vec::Vec;

/// A marked collection that passed for one of a supertype could take elements that its journal
/// would then hand back as the subtype.
///
/// ```compile_fail
/// use checkpoint::undo::Vec;
/// fn widen(list: Vec<fn(&u8)>) -> Vec<fn(&'static u8)> {
///     list
/// }
/// ```
///
/// ```
/// fn widen(list: Vec<fn(&u8)>) -> Vec<fn(&'static u8)> {
///     list
/// }
/// ```
#[cfg(doctest)]
struct CollectionsAreInvariant;

//! Domains and remote references that threads can share.
//!
//! An object takes one call at a time, and a call waits for another thread's to finish. A wait
//! that could never end is an [`Error::Deadlock`](crate::Error::Deadlock).
//!
//! ```
//! use sfi::sync::{Domain, RRef};
//!
//! #[sfi::interface]
//! trait Counter {
//!     fn bump(&mut self) -> u32;
//! }
//! impl Counter for u32 {
//!     fn bump(&mut self) -> u32 {
//!         *self += 1;
//!         *self
//!     }
//! }
//!
//! let counter = Domain::new().execute(|| RRef::new(0))?;
//! std::thread::scope(|scope| {
//!     scope.spawn(|| counter.bump());
//!     scope.spawn(|| counter.bump());
//! });
//! assert_eq!(counter.bump()?, 3);
//! # Ok::<(), sfi::Error>(())
//! ```

use crate::mode::{self, Threaded};

/// A protection domain that any thread may enter. Its functions are on [`mode::Domain`].
pub type Domain = mode::Domain<Threaded>;

/// A remote reference that is `Send` and `Sync`. Its functions are on [`mode::RRef`].
pub type RRef<T> = mode::RRef<T, Threaded>;

/// The names that a [`Domain`] has published. Its functions are on [`mode::Directory`].
pub type Directory = mode::Directory<Threaded>;

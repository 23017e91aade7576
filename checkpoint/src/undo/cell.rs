use std::ops::{Deref, DerefMut};
use std::{fmt, mem};

use super::logged::{Logged, logged};
use crate::Checkpointable;

/// A value that a transaction copies only if it changes it.
///
/// Unlike std's cells, it is changed through `&mut`.
///
/// ```
/// use checkpoint::{Journal, undo};
///
/// let (mut table, mut journal) = (undo::Cell::new(vec![0u8; 1 << 20]), Journal::new());
/// journal.begin(&mut table)?; // Copies nothing.
/// table[7] = 1; // Copies the table.
/// journal.rollback(&mut table)?;
/// assert_eq!(table[7], 0);
/// # Ok::<(), checkpoint::Error>(())
/// ```
pub struct Cell<T>(Logged<T>);

logged!([T: Checkpointable] Cell<T>, "undo::Cell", T, undo: |_, _, _| Ok(()), empty: || None);

impl<T> Cell<T> {
    /// Wraps a value.
    pub const fn new(value: T) -> Self {
        Self(Logged::new(value))
    }

    /// The value.
    ///
    /// # Panics
    ///
    /// If a rollback failed with [`Error::MovedAway`](crate::Error::MovedAway) for this cell. So
    /// do the other methods.
    #[inline]
    pub fn get(&self) -> &T {
        self.0.get()
    }
}

impl<T: Checkpointable> Cell<T> {
    /// The value, which the first call in a transaction logs.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.whole_once()
    }

    /// Sets the value.
    #[inline]
    pub fn set(&mut self, value: T) {
        *self.get_mut() = value;
    }

    /// Sets the value, and returns the old one.
    #[inline]
    pub fn replace(&mut self, value: T) -> T {
        mem::replace(self.get_mut(), value)
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T> Deref for Cell<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T: Checkpointable> DerefMut for Cell<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.get_mut()
    }
}

impl<T> From<T> for Cell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for Cell<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Clone> Clone for Cell<T> {
    fn clone(&self) -> Self {
        Self::new(self.get().clone())
    }
}

impl<T: PartialEq> PartialEq for Cell<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq> Eq for Cell<T> {}

impl<T: fmt::Debug> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

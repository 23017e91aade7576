use std::ops::{Deref, Index, IndexMut};
use std::slice::SliceIndex;
use std::vec::Vec as StdVec;
use std::{fmt, slice, vec};

use super::logged::{Logged, logged};
use super::tape::Tape;
use crate::{Checkpointable, Error, Result, discard};

/// A vector that logs its changes. It derefs to a slice, and its methods are those of std's.
///
/// ```
/// use checkpoint::{Journal, undo};
///
/// let (mut ports, mut journal) = (undo::Vec::from(vec![80u16, 443]), Journal::new());
/// journal.begin(&mut ports)?;
/// ports[0] = 8080;
/// ports.push(22);
/// journal.rollback(&mut ports)?;
/// assert_eq!(*ports, [80, 443]);
/// # Ok::<(), checkpoint::Error>(())
/// ```
pub struct Vec<T>(Logged<StdVec<T>>);

logged!([T: Checkpointable] Vec<T>, "undo::Vec", StdVec<T>, undo: undo, empty: || Some(vec![]));

// Each change is logged as the old element, if there is one, and then its index.
const SET: u8 = 1;
const INSERTED: u8 = 2;
const REMOVED: u8 = 3;
const SWAP_REMOVED: u8 = 4;

#[cfg_attr(not(debug_assertions), inline(always))]
fn log<T: Checkpointable>(tape: Option<&mut Tape>, change: u8, index: usize, old: Option<&T>) {
    match (tape, old) {
        (Some(tape), Some(old)) => tape.push_change(old, &index, change),
        (Some(tape), None) => tape.push_change(&(), &index, change),
        (None, _) => {}
    }
}

fn undo<T: Checkpointable>(vec: &mut StdVec<T>, change: u8, tape: &mut Tape) -> Result<()> {
    let (index, len) = (tape.pop::<usize>()?, vec.len());
    match change {
        SET if index < len => tape.pop_into(&mut vec[index])?,
        INSERTED if index < len => discard::now(vec.remove(index)),
        REMOVED if index <= len => vec.insert(index, tape.pop()?),
        SWAP_REMOVED if index <= len => {
            vec.push(tape.pop()?);
            vec.swap(index, len);
        }
        _ => return Err(Error::MALFORMED),
    }
    Ok(())
}

impl<T> Vec<T> {
    /// Makes an empty vector.
    pub const fn new() -> Self {
        Self(Logged::new(StdVec::new()))
    }

    /// Makes an empty vector with room for so many elements.
    pub fn with_capacity(capacity: usize) -> Self {
        StdVec::with_capacity(capacity).into()
    }

    /// Makes room for so many more elements.
    pub fn reserve(&mut self, additional: usize) {
        self.0.unlogged().reserve(additional);
    }
}

impl<T: Checkpointable> Vec<T> {
    /// An element, which is logged.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        let (vec, tape) = self.0.parts();
        let element = vec.get_mut(index)?;
        log(tape, SET, index, Some(element));
        Some(element)
    }

    /// The last element, which is logged.
    #[inline]
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().checked_sub(1)?)
    }

    /// Appends an element.
    #[inline]
    pub fn push(&mut self, element: T) {
        let (vec, tape) = self.0.parts();
        vec.push(element);
        log::<T>(tape, INSERTED, vec.len() - 1, None);
    }

    /// Removes the last element.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len().checked_sub(1).map(|last| self.swap_remove(last))
    }

    /// Inserts an element, and shifts those after it.
    ///
    /// # Panics
    ///
    /// If the index is past the end.
    pub fn insert(&mut self, index: usize, element: T) {
        let (vec, tape) = self.0.parts();
        vec.insert(index, element);
        log::<T>(tape, INSERTED, index, None);
    }

    /// Removes an element, and shifts those after it.
    ///
    /// # Panics
    ///
    /// If there is no such element.
    pub fn remove(&mut self, index: usize) -> T {
        let (vec, tape) = self.0.parts();
        log(tape, REMOVED, index, Some(&vec[index]));
        vec.remove(index)
    }

    /// Removes an element, and puts the last in its place.
    ///
    /// # Panics
    ///
    /// If there is no such element.
    #[inline]
    pub fn swap_remove(&mut self, index: usize) -> T {
        let (vec, tape) = self.0.parts();
        log(tape, SWAP_REMOVED, index, Some(&vec[index]));
        vec.swap_remove(index)
    }

    /// Removes the elements from `len` on.
    pub fn truncate(&mut self, len: usize) {
        while self.len() > len {
            self.pop();
        }
    }

    /// Removes all elements.
    pub fn clear(&mut self) {
        self.0.whole().clear();
    }

    /// The vector, for any change at all. Every element is logged.
    pub fn as_mut_vec(&mut self) -> &mut StdVec<T> {
        self.0.whole()
    }

    /// Unwraps the vector.
    pub fn into_vec(self) -> StdVec<T> {
        self.0.into_inner()
    }
}

impl<T> Deref for Vec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.0.get()
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for Vec<T> {
    type Output = I::Output;

    #[inline]
    fn index(&self, index: I) -> &I::Output {
        &self.0.get()[index]
    }
}

impl<T: Checkpointable> IndexMut<usize> for Vec<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let (vec, tape) = self.0.parts();
        log(tape, SET, index, Some(&vec[index]));
        &mut vec[index]
    }
}

impl<T> From<StdVec<T>> for Vec<T> {
    fn from(vec: StdVec<T>) -> Self {
        Self(Logged::new(vec))
    }
}

impl<T> FromIterator<T> for Vec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        StdVec::from_iter(elements).into()
    }
}

impl<T: Checkpointable> Extend<T> for Vec<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        elements.into_iter().for_each(|element| self.push(element));
    }
}

impl<T: Checkpointable> IntoIterator for Vec<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Vec<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T> Default for Vec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone> Clone for Vec<T> {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl<T: PartialEq> PartialEq for Vec<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for Vec<T> {}

impl<T: fmt::Debug> fmt::Debug for Vec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

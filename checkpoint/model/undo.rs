//! The undo-logged collections. A journal copies them whole, so they are std's.

use std::fmt;
use std::ops::{Deref, DerefMut};

pub use std::collections::HashMap as Map;
pub use std::collections::hash_map::{Entry, OccupiedEntry, VacantEntry};

use crate::Checkpointable;

type StdVec<T> = std::vec::Vec<T>;

#[derive(Checkpointable, Clone, Default, PartialEq, Eq)]
#[checkpoint(crate = crate)]
pub struct Cell<T>(T);

#[derive(Checkpointable, Clone, PartialEq, Eq)]
#[checkpoint(crate = crate)]
pub struct Vec<T>(StdVec<T>);

macro_rules! wrappers {
    ($($Wrapper:ident: $Inner:ty, $get_mut:ident, $into:ident;)*) => {$(
        impl<T> $Wrapper<T> {
            pub fn $get_mut(&mut self) -> &mut $Inner {
                &mut self.0
            }

            pub fn $into(self) -> $Inner {
                self.0
            }
        }

        impl<T> Deref for $Wrapper<T> {
            type Target = $Inner;

            fn deref(&self) -> &$Inner {
                &self.0
            }
        }

        impl<T> DerefMut for $Wrapper<T> {
            fn deref_mut(&mut self) -> &mut $Inner {
                &mut self.0
            }
        }

        impl<T> From<$Inner> for $Wrapper<T> {
            fn from(inner: $Inner) -> Self {
                Self(inner)
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $Wrapper<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

wrappers! {
    Cell: T, get_mut, into_inner;
    Vec: StdVec<T>, as_mut_vec, into_vec;
}

impl<T> Cell<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    pub fn get(&self) -> &T {
        &self.0
    }

    pub fn set(&mut self, value: T) {
        self.0 = value;
    }

    pub fn replace(&mut self, value: T) -> T {
        std::mem::replace(&mut self.0, value)
    }
}

impl<T> Vec<T> {
    pub const fn new() -> Self {
        Self(StdVec::new())
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(StdVec::with_capacity(capacity))
    }
}

impl<T> Default for Vec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> FromIterator<T> for Vec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(StdVec::from_iter(elements))
    }
}

impl<T> IntoIterator for Vec<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Vec<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

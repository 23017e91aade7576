use std::hash::{BuildHasher, Hash, RandomState};
use std::mem;

use hashbrown::hash_map;

use super::map::{log_added, log_old};
use super::tape::Tape;
use crate::Checkpointable;

/// A place in a [`Map`](super::Map), found by [`entry`](super::Map::entry).
///
/// ```
/// let mut hits = checkpoint::undo::Map::<u16, u64>::new();
/// *hits.entry(80).or_default() += 1;
/// assert_eq!(hits[&80], 1);
/// ```
pub enum Entry<'a, K, V, S = RandomState> {
    /// The key is in the map.
    Occupied(OccupiedEntry<'a, K, V, S>),
    /// It is not.
    Vacant(VacantEntry<'a, K, V, S>),
}

/// An [`Entry`] whose key is in the map.
pub struct OccupiedEntry<'a, K, V, S = RandomState> {
    entry: hash_map::OccupiedEntry<'a, K, V, S>,
    /// Taken once the entry is logged.
    tape: Option<&'a mut Tape>,
}

/// An [`Entry`] whose key is not in the map.
pub struct VacantEntry<'a, K, V, S = RandomState> {
    entry: hash_map::VacantEntry<'a, K, V, S>,
    tape: Option<&'a mut Tape>,
}

impl<'a, K: Checkpointable + Hash, V: Checkpointable, S: BuildHasher> Entry<'a, K, V, S> {
    #[inline]
    pub(super) fn new(entry: hash_map::Entry<'a, K, V, S>, tape: Option<&'a mut Tape>) -> Self {
        match entry {
            hash_map::Entry::Occupied(entry) => Self::Occupied(OccupiedEntry { entry, tape }),
            hash_map::Entry::Vacant(entry) => Self::Vacant(VacantEntry { entry, tape }),
        }
    }

    /// The key.
    pub fn key(&self) -> &K {
        match self {
            Self::Occupied(entry) => entry.key(),
            Self::Vacant(entry) => entry.key(),
        }
    }

    /// The value, which is `default` if there was none.
    #[inline]
    pub fn or_insert(self, default: V) -> &'a mut V {
        self.or_insert_with(|| default)
    }

    /// The value, which `default` makes if there was none.
    #[inline]
    pub fn or_insert_with(self, default: impl FnOnce() -> V) -> &'a mut V {
        match self {
            Self::Occupied(entry) => entry.into_mut(),
            Self::Vacant(entry) => entry.insert(default()),
        }
    }

    /// The value, which is the type's default if there was none.
    #[inline]
    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// Changes the value, if there is one.
    #[inline]
    pub fn and_modify(mut self, modify: impl FnOnce(&mut V)) -> Self {
        if let Self::Occupied(entry) = &mut self {
            modify(entry.get_mut());
        }
        self
    }
}

impl<'a, K: Checkpointable, V: Checkpointable, S> OccupiedEntry<'a, K, V, S> {
    /// The key.
    pub fn key(&self) -> &K {
        self.entry.key()
    }

    /// The value.
    pub fn get(&self) -> &V {
        self.entry.get()
    }

    /// The value, which is logged.
    #[inline]
    pub fn get_mut(&mut self) -> &mut V {
        log_old(self.tape.take(), self.entry.key(), self.entry.get());
        self.entry.get_mut()
    }

    /// The value, which is logged, for as long as the map is borrowed.
    #[inline]
    pub fn into_mut(mut self) -> &'a mut V {
        self.get_mut();
        self.entry.into_mut()
    }

    /// Sets the value, and returns the old one.
    #[inline]
    pub fn insert(&mut self, value: V) -> V {
        mem::replace(self.get_mut(), value)
    }

    /// Removes the entry, and returns its value.
    #[inline]
    pub fn remove(mut self) -> V {
        self.get_mut();
        self.entry.remove()
    }
}

impl<'a, K: Checkpointable + Hash, V, S: BuildHasher> VacantEntry<'a, K, V, S> {
    /// The key.
    pub fn key(&self) -> &K {
        self.entry.key()
    }

    /// Adds the entry.
    #[inline]
    pub fn insert(self, value: V) -> &'a mut V {
        log_added(self.tape, self.entry.key());
        self.entry.insert(value)
    }
}

//! The entry API of both maps' models.

use std::fmt::{self, Debug};
use std::mem;

/// The place of a pair that belongs after all the others.
pub(crate) const END: usize = usize::MAX;

/// `remove`, a pair at a time, and without a panic whose message would show the index.
pub(crate) fn remove_at<T>(items: &mut Vec<T>, mut index: usize) -> T {
    unsafe {
        let (base, last) = (items.as_mut_ptr(), items.len() - 1);
        let item = base.add(index).read();
        while index < last {
            base.add(index).write(base.add(index + 1).read());
            index += 1;
        }
        items.set_len(last);
        item
    }
}

#[derive(Debug)]
pub enum Entry<'a, K, V> {
    Occupied(OccupiedEntry<'a, K, V>),
    Vacant(VacantEntry<'a, K, V>),
}

pub struct OccupiedEntry<'a, K, V> {
    pub(crate) pairs: &'a mut Vec<(K, V)>,
    pub(crate) index: usize,
}

pub struct VacantEntry<'a, K, V> {
    pub(crate) pairs: &'a mut Vec<(K, V)>,
    /// Where the pair belongs.
    pub(crate) index: usize,
    pub(crate) key: K,
}

impl<'a, K, V> Entry<'a, K, V> {
    pub fn or_insert(self, default: V) -> &'a mut V {
        match self {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(default),
        }
    }

    pub fn or_insert_with<F: FnOnce() -> V>(self, default: F) -> &'a mut V {
        self.or_insert_with_key(|_| default())
    }

    pub fn or_insert_with_key<F: FnOnce(&K) -> V>(self, default: F) -> &'a mut V {
        match self {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let value = default(&entry.key);
                entry.insert(value)
            }
        }
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    pub fn key(&self) -> &K {
        match self {
            Entry::Occupied(entry) => entry.key(),
            Entry::Vacant(entry) => entry.key(),
        }
    }

    pub fn and_modify<F: FnOnce(&mut V)>(mut self, modify: F) -> Self {
        if let Entry::Occupied(entry) = &mut self {
            modify(entry.get_mut());
        }
        self
    }

    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        match self {
            Entry::Occupied(mut entry) => {
                entry.insert(value);
                entry
            }
            Entry::Vacant(entry) => entry.insert_entry(value),
        }
    }
}

impl<'a, K, V> OccupiedEntry<'a, K, V> {
    pub fn key(&self) -> &K {
        unsafe { &(*self.pairs.as_ptr().add(self.index)).0 }
    }

    pub fn get(&self) -> &V {
        unsafe { &(*self.pairs.as_ptr().add(self.index)).1 }
    }

    pub fn get_mut(&mut self) -> &mut V {
        unsafe { &mut (*self.pairs.as_mut_ptr().add(self.index)).1 }
    }

    pub fn into_mut(self) -> &'a mut V {
        unsafe { &mut (*self.pairs.as_mut_ptr().add(self.index)).1 }
    }

    pub fn insert(&mut self, value: V) -> V {
        mem::replace(self.get_mut(), value)
    }

    pub fn remove(self) -> V {
        self.remove_entry().1
    }

    pub fn remove_entry(self) -> (K, V) {
        remove_at(self.pairs, self.index)
    }
}

impl<'a, K, V> VacantEntry<'a, K, V> {
    pub fn key(&self) -> &K {
        &self.key
    }

    pub fn into_key(self) -> K {
        self.key
    }

    pub fn insert(self, value: V) -> &'a mut V {
        self.insert_entry(value).into_mut()
    }

    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        let (index, length) = (self.index, self.pairs.len());
        if index == END {
            self.pairs.push((self.key, value));
            return OccupiedEntry {
                pairs: self.pairs,
                index: length,
            };
        }
        self.pairs.reserve(1);
        unsafe {
            let (base, mut free) = (self.pairs.as_mut_ptr(), length);
            while free > index {
                base.add(free).write(base.add(free - 1).read());
                free -= 1;
            }
            base.add(index).write((self.key, value));
            self.pairs.set_len(length + 1);
        }
        OccupiedEntry {
            pairs: self.pairs,
            index,
        }
    }
}

impl<K: Debug, V: Debug> Debug for OccupiedEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OccupiedEntry")
            .field("key", self.key())
            .field("value", self.get())
            .finish_non_exhaustive()
    }
}

impl<K: Debug, V> Debug for VacantEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VacantEntry").field(self.key()).finish()
    }
}

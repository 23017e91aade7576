//! `BTreeMap` as a sorted list of pairs.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt::{self, Debug};
use std::iter::FusedIterator;
use std::mem;
use std::ops::{Bound, Index, RangeBounds};

use crate::entry::remove_at;
pub use crate::entry::{Entry, OccupiedEntry, VacantEntry};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BTreeMap<K, V>(Vec<(K, V)>);

impl<K, V> Default for BTreeMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> BTreeMap<K, V> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub const fn len(&self) -> usize {
        self.0.len()
    }

    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0 = Vec::new();
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter(self.0.iter())
    }

    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        IterMut(self.0.iter_mut())
    }

    pub fn keys(&self) -> Keys<'_, K, V> {
        Keys(self.0.iter())
    }

    pub fn values(&self) -> Values<'_, K, V> {
        Values(self.0.iter())
    }

    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        ValuesMut(self.0.iter_mut())
    }

    pub fn into_keys(self) -> IntoKeys<K, V> {
        IntoKeys(self.0.into_iter())
    }

    pub fn into_values(self) -> IntoValues<K, V> {
        IntoValues(self.0.into_iter())
    }

    fn pair(&self, index: usize) -> &(K, V) {
        unsafe { &*self.0.as_ptr().add(index) }
    }

    fn pair_mut(&mut self, index: usize) -> &mut (K, V) {
        unsafe { &mut *self.0.as_mut_ptr().add(index) }
    }

    fn occupied(&mut self, index: usize) -> OccupiedEntry<'_, K, V> {
        OccupiedEntry {
            pairs: &mut self.0,
            index,
        }
    }
}

impl<K: Ord, V> BTreeMap<K, V> {
    /// Whether a key is there, and where it is or belongs.
    fn find<Q: ?Sized + Ord>(&self, key: &Q) -> (bool, usize)
    where
        K: Borrow<Q>,
    {
        let mut index = 0;
        while index < self.0.len() {
            match key.cmp(self.pair(index).0.borrow()) {
                Ordering::Greater => index += 1,
                Ordering::Equal => return (true, index),
                Ordering::Less => break,
            }
        }
        (false, index)
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        match self.find(&key) {
            (true, index) => Entry::Occupied(self.occupied(index)),
            (false, index) => Entry::Vacant(VacantEntry {
                pairs: &mut self.0,
                index,
                key,
            }),
        }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            (true, index) => Some(mem::replace(&mut self.pair_mut(index).1, value)),
            (false, index) => {
                VacantEntry {
                    pairs: &mut self.0,
                    index,
                    key,
                }
                .insert_entry(value);
                None
            }
        }
    }

    pub fn get<Q: ?Sized + Ord>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let (true, index) = self.find(key) else {
            return None;
        };
        Some(&self.pair(index).1)
    }

    pub fn get_key_value<Q: ?Sized + Ord>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        let (true, index) = self.find(key) else {
            return None;
        };
        Some((&self.pair(index).0, &self.pair(index).1))
    }

    pub fn get_mut<Q: ?Sized + Ord>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let (true, index) = self.find(key) else {
            return None;
        };
        Some(&mut self.pair_mut(index).1)
    }

    pub fn contains_key<Q: ?Sized + Ord>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).0
    }

    pub fn remove<Q: ?Sized + Ord>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (true, index) = self.find(key) else {
            return None;
        };
        Some(remove_at(&mut self.0, index).1)
    }

    pub fn remove_entry<Q: ?Sized + Ord>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        let (true, index) = self.find(key) else {
            return None;
        };
        Some(remove_at(&mut self.0, index))
    }

    pub fn first_key_value(&self) -> Option<(&K, &V)> {
        self.iter().next()
    }

    pub fn last_key_value(&self) -> Option<(&K, &V)> {
        self.iter().next_back()
    }

    pub fn first_entry(&mut self) -> Option<OccupiedEntry<'_, K, V>> {
        if self.is_empty() {
            None
        } else {
            Some(self.occupied(0))
        }
    }

    pub fn last_entry(&mut self) -> Option<OccupiedEntry<'_, K, V>> {
        if self.is_empty() {
            None
        } else {
            Some(self.occupied(self.len() - 1))
        }
    }

    pub fn pop_first(&mut self) -> Option<(K, V)> {
        if self.is_empty() {
            None
        } else {
            Some(remove_at(&mut self.0, 0))
        }
    }

    pub fn pop_last(&mut self) -> Option<(K, V)> {
        self.0.pop()
    }

    pub fn retain<F: FnMut(&K, &mut V) -> bool>(&mut self, mut keep: F) {
        let mut index = 0;
        while index < self.len() {
            let pair = self.pair_mut(index);
            if keep(&pair.0, &mut pair.1) {
                index += 1;
            } else {
                remove_at(&mut self.0, index);
            }
        }
    }

    pub fn append(&mut self, other: &mut Self) {
        self.extend(mem::take(other));
    }

    pub fn split_off<Q: ?Sized + Ord>(&mut self, key: &Q) -> Self
    where
        K: Borrow<Q>,
    {
        Self(self.0.split_off(self.find(key).1))
    }

    fn indices<Q: ?Sized + Ord>(&self, range: impl RangeBounds<Q>) -> std::ops::Range<usize>
    where
        K: Borrow<Q>,
    {
        use Bound::{Excluded, Included, Unbounded};
        let (start, end) = (range.start_bound(), range.end_bound());
        let is_backwards = match (start, end) {
            (Excluded(start), Excluded(end)) => start >= end,
            (Included(start) | Excluded(start), Included(end) | Excluded(end)) => start > end,
            _ => false,
        };
        assert!(
            !is_backwards || self.is_empty(),
            "range start is greater than range end"
        );
        let index = |bound, past_if_included: bool, otherwise| match bound {
            Included(key) | Excluded(key) => {
                let (is_there, index) = self.find::<Q>(key);
                index + usize::from(is_there && past_if_included == matches!(bound, Included(_)))
            }
            Unbounded => otherwise,
        };
        index(start, false, 0)..index(end, true, self.len())
    }

    pub fn range<Q: ?Sized + Ord, R: RangeBounds<Q>>(&self, range: R) -> Range<'_, K, V>
    where
        K: Borrow<Q>,
    {
        Range(unsafe { self.0.get_unchecked(self.indices(range)) }.iter())
    }

    pub fn range_mut<Q: ?Sized + Ord, R: RangeBounds<Q>>(&mut self, range: R) -> RangeMut<'_, K, V>
    where
        K: Borrow<Q>,
    {
        let indices = self.indices(range);
        RangeMut(unsafe { self.0.get_unchecked_mut(indices) }.iter_mut())
    }
}

impl<K: Debug, V: Debug> Debug for BTreeMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<K: Ord + Borrow<Q>, Q: ?Sized + Ord, V> Index<&Q> for BTreeMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("no entry found for key")
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for BTreeMap<K, V> {
    fn from(pairs: [(K, V); N]) -> Self {
        Self::from_iter(pairs)
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for BTreeMap<K, V> {
    /// Unlike `insert`, this keeps the last of equal keys.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::new();
        for (key, value) in pairs {
            match map.find(&key) {
                (true, index) => *map.pair_mut(index) = (key, value),
                (false, index) => drop(
                    VacantEntry {
                        pairs: &mut map.0,
                        index,
                        key,
                    }
                    .insert_entry(value),
                ),
            }
        }
        map
    }
}

impl<K: Ord, V> Extend<(K, V)> for BTreeMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            self.insert(key, value);
        }
    }
}

impl<'a, K: Ord + Copy, V: Copy> Extend<(&'a K, &'a V)> for BTreeMap<K, V> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, pairs: I) {
        self.extend(pairs.into_iter().map(|(key, value)| (*key, *value)));
    }
}

impl<'a, K, V> IntoIterator for &'a BTreeMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

impl<'a, K, V> IntoIterator for &'a mut BTreeMap<K, V> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = IterMut<'a, K, V>;

    fn into_iter(self) -> IterMut<'a, K, V> {
        self.iter_mut()
    }
}

impl<K, V> IntoIterator for BTreeMap<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter(self.0.into_iter())
    }
}

/// Defines an iterator that gives a part of each pair.
macro_rules! iterators {
    ($($name:ident<$($parameter:tt),*>($inner:ty) of $item:ty, |$pair:ident| $part:expr, shows [$($shown:ident)*] $view:expr $(, $clone:ident)?;)*) => {$(
        pub struct $name<$($parameter),*>(pub(crate) $inner);

        impl<$($parameter),*> Iterator for $name<$($parameter),*> {
            type Item = $item;

            fn next(&mut self) -> Option<$item> {
                let Some($pair) = self.0.next() else { return None };
                Some($part)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<$($parameter),*> DoubleEndedIterator for $name<$($parameter),*> {
            fn next_back(&mut self) -> Option<$item> {
                let Some($pair) = self.0.next_back() else { return None };
                Some($part)
            }
        }

        impl<$($parameter),*> ExactSizeIterator for $name<$($parameter),*> {}
        impl<$($parameter),*> FusedIterator for $name<$($parameter),*> {}

        impl<$($parameter),*> Default for $name<$($parameter),*> {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        impl<$($parameter),*> Debug for $name<$($parameter),*> where $($shown: Debug),* {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_list().entries($view(self.0.as_slice().iter())).finish()
            }
        }

        $(impl<K, V> $clone for $name<'_, K, V> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        })?
    )*};
}

type Shared<'a, K, V> = std::slice::Iter<'a, (K, V)>;
type Unique<'a, K, V> = std::slice::IterMut<'a, (K, V)>;
type Owned<K, V> = std::vec::IntoIter<(K, V)>;

iterators! {
    Iter<'a, K, V>(Shared<'a, K, V>) of (&'a K, &'a V), |pair| (&pair.0, &pair.1), shows [K V] Iter, Clone;
    Range<'a, K, V>(Shared<'a, K, V>) of (&'a K, &'a V), |pair| (&pair.0, &pair.1), shows [K V] Iter, Clone;
    Keys<'a, K, V>(Shared<'a, K, V>) of &'a K, |pair| &pair.0, shows [K] Keys, Clone;
    Values<'a, K, V>(Shared<'a, K, V>) of &'a V, |pair| &pair.1, shows [V] Values, Clone;
    IterMut<'a, K, V>(Unique<'a, K, V>) of (&'a K, &'a mut V), |pair| (&pair.0, &mut pair.1), shows [K V] Iter;
    RangeMut<'a, K, V>(Unique<'a, K, V>) of (&'a K, &'a mut V), |pair| (&pair.0, &mut pair.1), shows [K V] Iter;
    ValuesMut<'a, K, V>(Unique<'a, K, V>) of &'a mut V, |pair| &mut pair.1, shows [V] Values;
    IntoIter<K, V>(Owned<K, V>) of (K, V), |pair| pair, shows [K V] Iter;
    IntoKeys<K, V>(Owned<K, V>) of K, |pair| pair.0, shows [K] Keys;
    IntoValues<K, V>(Owned<K, V>) of V, |pair| pair.1, shows [V] Values;
}

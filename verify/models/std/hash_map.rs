//! `HashMap` as a list of pairs, which keeps what is known of keys apart from what is known of
//! values. Iteration starts anywhere in the list.

use std::borrow::Borrow;
use std::collections::TryReserveError;
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::marker::PhantomData;
use std::mem;
use std::ops::Index;

use crate::entry::END;
pub use crate::entry::{Entry, OccupiedEntry, VacantEntry};
pub use crate::hash_iter::*;
use crate::world;

#[derive(Clone)]
pub struct HashMap<K, V, S = RandomState> {
    pairs: Vec<(K, V)>,
    hasher: S,
    /// Where iteration starts. All that decides the real order is mixed into it.
    start: u32,
    /// Whether the caller made the hasher, whose state the order then depends on.
    seeded: bool,
}

/// Lets a key's `hash` have its side effects.
struct Discard;

impl Hasher for Discard {
    fn write(&mut self, _: &[u8]) {}
    fn write_u8(&mut self, _: u8) {}
    fn write_u32(&mut self, _: u32) {}
    fn write_u64(&mut self, _: u64) {}
    fn write_usize(&mut self, _: usize) {}
    fn finish(&self) -> u64 {
        0
    }
}

impl<K, V> HashMap<K, V> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            pairs: Vec::with_capacity(capacity),
            hasher: RandomState::new(),
            start: 0,
            seeded: false,
        }
    }
}

impl<K, V, S: Default> Default for HashMap<K, V, S> {
    fn default() -> Self {
        Self {
            pairs: Vec::new(),
            hasher: S::default(),
            start: 0,
            seeded: false,
        }
    }
}

impl<K, V, S> HashMap<K, V, S> {
    pub const fn with_hasher(hasher: S) -> Self {
        Self {
            pairs: Vec::new(),
            hasher,
            start: 0,
            seeded: true,
        }
    }

    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        Self {
            pairs: Vec::with_capacity(capacity),
            hasher,
            start: capacity as u32,
            seeded: true,
        }
    }

    pub fn capacity(&self) -> usize {
        self.pairs.capacity() | world::unknown() >> 48
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.len() == 0
    }

    pub fn hasher(&self) -> &S {
        &self.hasher
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
    }

    fn order(&self) -> Order {
        Order {
            at: self.start as usize,
            left: self.pairs.len(),
            length: self.pairs.len(),
        }
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter {
            pairs: &self.pairs,
            order: self.order(),
        }
    }

    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        IterMut {
            order: self.order(),
            pairs: self.pairs.as_mut_ptr(),
            map: PhantomData,
        }
    }

    pub fn keys(&self) -> Keys<'_, K, V> {
        Keys(self.iter())
    }

    pub fn values(&self) -> Values<'_, K, V> {
        Values(self.iter())
    }

    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        ValuesMut(self.iter_mut())
    }

    pub fn into_keys(self) -> IntoKeys<K, V> {
        IntoKeys(self.into_iter())
    }

    pub fn into_values(self) -> IntoValues<K, V> {
        IntoValues(self.into_iter())
    }

    pub fn drain(&mut self) -> Drain<'_, K, V> {
        // The map keeps its capacity.
        let empty = Vec::with_capacity(self.pairs.capacity());
        Drain(
            IntoIter {
                pairs: mem::replace(&mut self.pairs, empty),
                at: self.start as usize,
            },
            PhantomData,
        )
    }

    pub fn extract_if<F: FnMut(&K, &mut V) -> bool>(&mut self, test: F) -> ExtractIf<'_, K, V, F> {
        ExtractIf {
            sieve: self.sieve(),
            test,
        }
    }

    pub fn retain<F: FnMut(&K, &mut V) -> bool>(&mut self, mut keep: F) {
        let mut sieve = self.sieve();
        while sieve.next(|key, value| !keep(key, value)).is_some() {}
    }

    pub(crate) fn sieve(&mut self) -> Sieve<'_, K, V> {
        Sieve {
            left: self.pairs.len(),
            at: self.start as usize,
            pairs: &mut self.pairs,
        }
    }

    fn pair(&self, index: usize) -> &(K, V) {
        unsafe { &*self.pairs.as_ptr().add(index) }
    }

    fn pair_mut(&mut self, index: usize) -> &mut (K, V) {
        unsafe { &mut *self.pairs.as_mut_ptr().add(index) }
    }
}

/// The index that [`HashMap::find`] gives for a key that is not there.
const ABSENT: usize = usize::MAX;

impl<K: Eq + Hash, V, S: BuildHasher> HashMap<K, V, S> {
    fn find<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        key.hash(&mut Discard);
        let mut index = 0;
        while index < self.pairs.len() {
            if *key == *self.pair(index).0.borrow() {
                return index;
            }
            index += 1;
        }
        ABSENT
    }

    /// Finds a key that may be added, which may change the order.
    fn place(&mut self, key: &K) -> usize {
        self.start = world::unknown() as u32 ^ self.start;
        // Only `RandomState` hides what the keys are.
        if self.seeded || const { size_of::<S>() != size_of::<RandomState>() } {
            self.start ^= self.hasher.hash_one(key) as u32;
        }
        self.find(key)
    }

    pub fn reserve(&mut self, additional: usize) {
        self.start ^= additional as u32;
        self.pairs.reserve(additional);
    }

    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        self.start ^= additional as u32;
        self.pairs.try_reserve(additional)
    }

    pub fn shrink_to_fit(&mut self) {
        self.shrink_to(0);
    }

    pub fn shrink_to(&mut self, capacity: usize) {
        self.start ^= (capacity ^ world::unknown()) as u32;
        self.pairs.shrink_to(capacity);
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        match self.place(&key) {
            ABSENT => Entry::Vacant(VacantEntry {
                pairs: &mut self.pairs,
                index: END,
                key,
            }),
            index => Entry::Occupied(OccupiedEntry {
                pairs: &mut self.pairs,
                index,
            }),
        }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.place(&key) {
            ABSENT => {
                self.pairs.push((key, value));
                None
            }
            index => Some(mem::replace(&mut self.pair_mut(index).1, value)),
        }
    }

    pub fn get<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            ABSENT => None,
            index => Some(&self.pair(index).1),
        }
    }

    pub fn get_key_value<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            ABSENT => None,
            index => Some((&self.pair(index).0, &self.pair(index).1)),
        }
    }

    pub fn get_mut<Q: ?Sized + Hash + Eq>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            ABSENT => None,
            index => Some(&mut self.pair_mut(index).1),
        }
    }

    pub fn get_disjoint_mut<Q: ?Sized + Hash + Eq, const N: usize>(
        &mut self,
        keys: [&Q; N],
    ) -> [Option<&mut V>; N]
    where
        K: Borrow<Q>,
    {
        let indices = keys.map(|key| self.find(key));
        for (position, index) in indices.iter().enumerate() {
            assert!(
                *index == ABSENT || !indices[..position].contains(index),
                "duplicate keys found"
            );
        }
        let pairs = self.pairs.as_mut_ptr();
        indices.map(|index| (index != ABSENT).then(|| unsafe { &mut (*pairs.add(index)).1 }))
    }

    pub fn contains_key<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key) != ABSENT
    }

    pub fn remove<Q: ?Sized + Hash + Eq>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            ABSENT => None,
            index => Some(take(&mut self.pairs, index).1),
        }
    }

    pub fn remove_entry<Q: ?Sized + Hash + Eq>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            ABSENT => None,
            index => Some(take(&mut self.pairs, index)),
        }
    }
}

/// `swap_remove`, without a panic whose message would show the index.
pub(crate) fn take<T>(items: &mut Vec<T>, index: usize) -> T {
    unsafe {
        let (base, last) = (items.as_mut_ptr(), items.len() - 1);
        let item = base.add(index).read();
        base.add(index).write(base.add(last).read());
        items.set_len(last);
        item
    }
}

impl<K: Eq + Hash, V: PartialEq, S: BuildHasher> PartialEq for HashMap<K, V, S> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self
                .iter()
                .all(|(key, value)| other.get(key).is_some_and(|found| *value == *found))
    }
}

impl<K: Eq + Hash, V: Eq, S: BuildHasher> Eq for HashMap<K, V, S> {}

impl<K: Debug, V: Debug, S> Debug for HashMap<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<K: Eq + Hash + Borrow<Q>, Q: ?Sized + Eq + Hash, V, S: BuildHasher> Index<&Q>
    for HashMap<K, V, S>
{
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("no entry found for key")
    }
}

impl<K: Eq + Hash, V, const N: usize> From<[(K, V); N]> for HashMap<K, V> {
    fn from(pairs: [(K, V); N]) -> Self {
        Self::from_iter(pairs)
    }
}

impl<K: Eq + Hash, V, S: BuildHasher + Default> FromIterator<(K, V)> for HashMap<K, V, S> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::default();
        map.extend(pairs);
        map
    }
}

impl<K: Eq + Hash, V, S: BuildHasher> Extend<(K, V)> for HashMap<K, V, S> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        let pairs = pairs.into_iter();
        // The real map's capacity, and so its order, depends on the hint.
        self.start ^= pairs.size_hint().0 as u32;
        for (key, value) in pairs {
            self.insert(key, value);
        }
    }
}

impl<'a, K: Eq + Hash + Copy, V: Copy, S: BuildHasher> Extend<(&'a K, &'a V)> for HashMap<K, V, S> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, pairs: I) {
        self.extend(pairs.into_iter().map(|(key, value)| (*key, *value)));
    }
}

impl<'a, K, V, S> IntoIterator for &'a HashMap<K, V, S> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

impl<'a, K, V, S> IntoIterator for &'a mut HashMap<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = IterMut<'a, K, V>;

    fn into_iter(self) -> IterMut<'a, K, V> {
        self.iter_mut()
    }
}

impl<K, V, S> IntoIterator for HashMap<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter {
            pairs: self.pairs,
            at: self.start as usize,
        }
    }
}

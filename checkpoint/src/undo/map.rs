use std::borrow::Borrow;
use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::Index;

use hashbrown::{HashMap, hash_map};

use super::Entry;
use super::logged::{Logged, logged};
use super::tape::Tape;
use crate::{Checkpointable, Result, discard};

/// A hash map that logs its changes. Its methods, and its default hasher, are those of std's.
///
/// Logging needs no lookup of its own. It is fastest if keys and values have no pointers.
///
/// ```
/// use checkpoint::{Journal, undo};
///
/// let (mut flows, mut journal) = (undo::Map::<u32, String>::new(), Journal::new());
/// flows.insert(1, "open".into());
/// journal.begin(&mut flows)?;
/// flows.insert(1, "closed".into());
/// flows.insert(2, "open".into());
/// journal.rollback(&mut flows)?;
/// assert_eq!((flows.len(), flows[&1].as_str()), (1, "open"));
/// # Ok::<(), checkpoint::Error>(())
/// ```
pub struct Map<K, V, S = RandomState>(Logged<HashMap<K, V, S>>);

logged!([K: Checkpointable + Hash + Eq, V: Checkpointable, S: BuildHasher + Default + 'static]
    Map<K, V, S>, "undo::Map", HashMap<K, V, S>, undo: undo, empty: || Some(HashMap::default()));

/// Logged as the key.
const ADDED: u8 = 1;
/// Logged as the old value and the key. The entry was changed or removed.
const CHANGED: u8 = 2;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn log_added<K: Checkpointable>(tape: Option<&mut Tape>, key: &K) {
    if let Some(tape) = tape {
        tape.push_change(&(), key, ADDED);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn log_old<K: Checkpointable, V: Checkpointable>(
    tape: Option<&mut Tape>,
    key: &K,
    old: &V,
) {
    if let Some(tape) = tape {
        tape.push_change(old, key, CHANGED);
    }
}

/// Puts an entry back if the user's code panics while it is being logged.
struct Removed<'a, K: Hash + Eq, V, S: BuildHasher>(&'a mut HashMap<K, V, S>, Option<(K, V)>);

impl<K: Hash + Eq, V, S: BuildHasher> Drop for Removed<'_, K, V, S> {
    #[inline]
    fn drop(&mut self) {
        if let Some((key, value)) = self.1.take() {
            self.0.insert(key, value);
        }
    }
}

fn undo<K, V, S>(map: &mut HashMap<K, V, S>, change: u8, tape: &mut Tape) -> Result<()>
where
    K: Checkpointable + Hash + Eq,
    V: Checkpointable,
    S: BuildHasher,
{
    let key: K = tape.pop()?;
    if change == ADDED {
        discard::now(map.remove_entry(&key));
        return Ok(());
    }
    // The key is put back too, in case it was removed and an equal one was added.
    let value = match map.remove(&key) {
        Some(mut value) => tape.pop_into(&mut value).map(|()| value)?,
        None => tape.pop()?,
    };
    map.insert(key, value);
    Ok(())
}

impl<K, V> Map<K, V> {
    /// Makes an empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes an empty map with room for so many entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self::with_capacity_and_hasher(capacity, RandomState::new())
    }
}

impl<K, V, S> Map<K, V, S> {
    /// Makes an empty map with a hasher.
    pub const fn with_hasher(hasher: S) -> Self {
        Self(Logged::new(HashMap::with_hasher(hasher)))
    }

    /// Makes an empty map with room for so many entries, and a hasher.
    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        Self(Logged::new(HashMap::with_capacity_and_hasher(
            capacity, hasher,
        )))
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.get().len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> hash_map::Iter<'_, K, V> {
        self.0.get().iter()
    }

    /// The keys, in no particular order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &K> + Clone {
        self.0.get().keys()
    }

    /// The values, in no particular order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> + Clone {
        self.0.get().values()
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Map<K, V, S> {
    /// The value of a key.
    #[inline]
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.get().get(key)
    }

    /// Whether the key is in the map.
    #[inline]
    pub fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    /// Makes room for so many more entries.
    pub fn reserve(&mut self, additional: usize) {
        self.0.unlogged().reserve(additional);
    }
}

impl<K: Checkpointable + Hash + Eq, V: Checkpointable, S: BuildHasher> Map<K, V, S> {
    /// The value of a key, which is logged.
    #[inline]
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let (map, tape) = self.0.parts();
        let (key, value) = map.get_key_value_mut(key)?;
        log_old(tape, key, value);
        Some(value)
    }

    /// The place of a key, to read, change, fill or empty.
    #[inline]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, S> {
        let (map, tape) = self.0.parts();
        Entry::new(map.entry(key), tape)
    }

    /// Sets the value of a key, and returns the old one.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.entry(key) {
            Entry::Occupied(mut entry) => Some(entry.insert(value)),
            Entry::Vacant(entry) => {
                entry.insert(value);
                None
            }
        }
    }

    /// Removes a key, and returns its value.
    #[inline]
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (map, mut tape) = self.0.parts();
        let (key, value) = map.remove_entry(key)?;
        let mut removed = Removed(map, Some((key, value)));
        removed
            .1
            .iter()
            .for_each(|(key, value)| log_old(tape.as_deref_mut(), key, value));
        removed.1.take().map(|entry| entry.1)
    }

    /// Removes the entries that `keep` refuses. Only those are logged, so it cannot change the rest.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &V) -> bool) {
        let (map, mut tape) = self.0.parts();
        map.retain(|key, value| {
            let kept = keep(key, value);
            log_old(tape.as_deref_mut().filter(|_| !kept), key, value);
            kept
        });
    }

    /// Removes all entries.
    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    /// The entries, in no particular order. Each is logged as it is reached.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&K, &mut V)> {
        let (map, mut tape) = self.0.parts();
        map.iter_mut()
            .inspect(move |(key, value)| log_old(tape.as_deref_mut(), *key, &**value))
    }

    /// The values, in no particular order. Each is logged as it is reached.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut V> {
        self.iter_mut().map(|entry| entry.1)
    }
}

impl<K: Hash + Eq + Borrow<Q>, Q: Hash + Eq + ?Sized, V, S: BuildHasher> Index<&Q>
    for Map<K, V, S>
{
    type Output = V;

    #[inline]
    fn index(&self, key: &Q) -> &V {
        &self.0.get()[key]
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Default> FromIterator<(K, V)> for Map<K, V, S> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Logged::new(HashMap::from_iter(entries)))
    }
}

impl<K: Checkpointable + Hash + Eq, V: Checkpointable, S: BuildHasher> Extend<(K, V)>
    for Map<K, V, S>
{
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K, V, S> IntoIterator for Map<K, V, S>
where
    K: Checkpointable + Hash + Eq,
    V: Checkpointable,
    S: BuildHasher + Default + 'static,
{
    type Item = (K, V);
    type IntoIter = hash_map::IntoIter<K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_inner().into_iter()
    }
}

impl<'a, K, V, S> IntoIterator for &'a Map<K, V, S> {
    type Item = (&'a K, &'a V);
    type IntoIter = hash_map::Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, V, S: Default> Default for Map<K, V, S> {
    fn default() -> Self {
        Self::with_hasher(S::default())
    }
}

impl<K: Clone, V: Clone, S: Clone> Clone for Map<K, V, S> {
    fn clone(&self) -> Self {
        Self(Logged::new(self.0.get().clone()))
    }
}

impl<K: Hash + Eq, V: PartialEq, S: BuildHasher> PartialEq for Map<K, V, S> {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl<K: Hash + Eq, V: Eq, S: BuildHasher> Eq for Map<K, V, S> {}

impl<K: fmt::Debug, V: fmt::Debug, S> fmt::Debug for Map<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get().fmt(f)
    }
}

//! The maps, sets and heap of std.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, btree_map, hash_map};
use std::mem;

use super::keyed::{Keyed, discard_entry, keyed, unit};
use crate::discard::{self, Held};
use crate::walk::{Step, Walk};

/// Implements `Walk` for a hash map and a hash set with the interface of std's.
macro_rules! hashed {
    ($Map:ident, $Set:ident, $Entry:path, $map:literal, $set:literal, unordered: $unordered:expr,
        extract: $($all:expr)?) => {
        const _: () = {
            use std::hash::{BuildHasher, Hash};
            use $Entry;
            use $crate::discard::{self, Held};
            use $crate::types::keyed::{Keyed, discard_entry, keyed, unit};
            use $crate::walk::Walk;

            keyed!([K: Walk + Hash + Eq, V: Walk, S: BuildHasher + Default + 'static]
                $Map<K, V, S>, $map, K, V, |entry| entry);
            keyed!([K: Walk + Hash + Eq, S: BuildHasher + Default + 'static]
                $Set<K, S>, $set, K, (), |key| (key, ()));

            impl<K: Walk + Hash + Eq, V: Walk, S: BuildHasher + Default + 'static> Keyed
                for $Map<K, V, S>
            {
                type Key = K;
                type Value = V;
                const UNORDERED: bool = $unordered;

                fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &V)> + Clone {
                    self.iter()
                }

                fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
                    self.iter_mut()
                }

                fn find(&mut self, key: &K, accept: impl FnOnce(&K) -> bool) -> Option<&mut V> {
                    accept(self.get_key_value(key)?.0).then(|| self.get_mut(key))?
                }

                #[inline]
                fn add(&mut self, key: K, value: Held<V>) -> bool {
                    let Entry::Vacant(entry) = self.entry(key) else {
                        return false;
                    };
                    entry.insert(Held::release(value));
                    true
                }

                fn remove_where(&mut self, mut remove: impl FnMut() -> bool) {
                    self.extract_if($($all,)? |_, _| remove()).for_each(discard_entry);
                }

                fn make_room(&mut self, additional: usize) {
                    self.reserve(additional);
                }

                fn empty() -> Self {
                    Self::default()
                }
            }

            impl<K: Walk + Hash + Eq, S: BuildHasher + Default + 'static> Keyed for $Set<K, S> {
                type Key = K;
                type Value = ();
                const UNORDERED: bool = $unordered;

                fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &())> + Clone {
                    self.iter().map(|key| (key, &()))
                }

                fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut ())> {
                    self.iter().map(|key| (key, unit()))
                }

                fn find(&mut self, key: &K, accept: impl FnOnce(&K) -> bool) -> Option<&mut ()> {
                    accept(self.get(key)?).then(unit)
                }

                #[inline]
                fn add(&mut self, key: K, _value: Held<()>) -> bool {
                    self.insert(key)
                }

                fn remove_where(&mut self, mut remove: impl FnMut() -> bool) {
                    self.extract_if($($all,)? |_| remove()).for_each(discard::later);
                }

                fn make_room(&mut self, additional: usize) {
                    self.reserve(additional);
                }

                fn empty() -> Self {
                    Self::default()
                }
            }
        };
    };
}
#[cfg(feature = "indexmap")]
pub(super) use hashed;

hashed!(HashMap, HashSet, hash_map::Entry, "HashMap", "HashSet", unordered: true, extract:);

// The undo-logged map is made of this one, so it needs no feature.
const _: () = {
    use ::hashbrown::{HashMap, HashSet, hash_map};

    hashed!(HashMap, HashSet, hash_map::Entry, "HashMap", "HashSet", unordered: true, extract:);
};

keyed!([K: Walk + Ord, V: Walk] BTreeMap<K, V>, "BTreeMap", K, V, |entry| entry);
keyed!([K: Walk + Ord] BTreeSet<K>, "BTreeSet", K, (), |key| (key, ()));
keyed!([K: Walk + Ord] BinaryHeap<K>, "BinaryHeap", K, (), |key| (key, ()));

impl<K: Walk + Ord, V: Walk> Keyed for BTreeMap<K, V> {
    type Key = K;
    type Value = V;

    fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &V)> + Clone {
        self.iter()
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.iter_mut()
    }

    fn find(&mut self, key: &K, accept: impl FnOnce(&K) -> bool) -> Option<&mut V> {
        let (live, value) = self.range_mut(key..).next()?;
        accept(live).then_some(value)
    }

    fn add(&mut self, key: K, value: Held<V>) -> bool {
        let btree_map::Entry::Vacant(entry) = self.entry(key) else {
            return false;
        };
        entry.insert(Held::release(value));
        true
    }

    fn remove_where(&mut self, mut remove: impl FnMut() -> bool) {
        if <(K, V)>::LEAF {
            return self.retain(|_, _| !remove());
        }
        let keep = |entry| {
            if remove() {
                discard_entry(entry);
                None
            } else {
                Some(entry)
            }
        };
        *self = mem::take(self).into_iter().filter_map(keep).collect();
    }

    fn empty() -> Self {
        Self::new()
    }

    fn collect(count: usize, mut next: impl FnMut() -> Step<(K, Held<V>)>) -> Step<Option<Self>> {
        if !<(K, V)>::LEAF {
            return super::keyed::collect_each(count, next);
        }
        // Sorted entries are loaded in bulk, which would drop a value if its key panicked.
        let entries = (0..count).map(|_| next().map(|(key, value)| (key, Held::release(value))));
        Ok(Some(entries.collect::<Step<Self>>()?).filter(|map| map.len() == count))
    }
}

impl<K: Walk + Ord> Keyed for BTreeSet<K> {
    type Key = K;
    type Value = ();

    fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &())> + Clone {
        self.iter().map(|key| (key, &()))
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut ())> {
        self.iter().map(|key| (key, unit()))
    }

    fn find(&mut self, key: &K, accept: impl FnOnce(&K) -> bool) -> Option<&mut ()> {
        accept(self.get(key)?).then(unit)
    }

    fn add(&mut self, key: K, _value: Held<()>) -> bool {
        self.insert(key)
    }

    fn remove_where(&mut self, mut remove: impl FnMut() -> bool) {
        let keep = |key| {
            if remove() {
                discard::later(key);
                None
            } else {
                Some(key)
            }
        };
        *self = mem::take(self).into_iter().filter_map(keep).collect();
    }

    fn empty() -> Self {
        Self::new()
    }
}

/// Pushing the elements in the order of a heap's array gives that array again.
impl<K: Walk + Ord> Keyed for BinaryHeap<K> {
    type Key = K;
    type Value = ();
    const UNORDERED: bool = false;

    fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &())> + Clone {
        self.iter().map(|key| (key, &()))
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut ())> {
        self.iter().map(|key| (key, unit()))
    }

    fn find(&mut self, _key: &K, _accept: impl FnOnce(&K) -> bool) -> Option<&mut ()> {
        None
    }

    fn add(&mut self, key: K, _value: Held<()>) -> bool {
        self.push(key);
        true
    }

    fn remove_where(&mut self, mut remove: impl FnMut() -> bool) {
        let mut keys = mem::take(self).into_vec();
        keys.extract_if(.., |_| remove()).for_each(discard::later);
        *self = keys.into();
    }

    fn make_room(&mut self, additional: usize) {
        self.reserve_exact(additional);
    }

    fn empty() -> Self {
        Self::new()
    }
}

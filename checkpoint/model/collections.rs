//! Sequences, sets and maps.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::world::{maybe, number};

use crate::walk::{Pass, Walk};

/// Each line has a collection's type, its way of adding an entry, and what a restore reuses: the
/// elements that can be changed, and its room.
macro_rules! collections {
    ($([$($generics:tt)*] $ty:ty, $add:ident($($part:ident),+), [$($elements:ident)?], [$($room:ident)?];)*) => {$(
        impl<$($generics)*> Walk for $ty {
            fn copied(this: &Self, pass: &mut Pass) -> Self {
                let mut copy = Self::default();
                for ($($part),+) in this {
                    copy.$add($(Walk::copied($part, pass)),+);
                }
                copy
            }

            fn inherit(new: &mut Self, old: &mut Self) {
                $(for new in new.$elements() {
                    for old in old.$elements() {
                        if maybe() {
                            Walk::inherit(new, old);
                        }
                    }
                })?
                $(if maybe() {
                    new.reserve(old.$room());
                })?
            }

            fn loaded(seed: usize) -> Self {
                let mut value = Self::default();
                while number(seed) == 0 {
                    $(let $part = Walk::loaded(seed);)+
                    value.$add($($part),+);
                }
                value
            }
        }
    )*};
}

macro_rules! hashed {
    ($($Map:ident)::+, $($Set:ident)::+) => {collections! {
        [K: Walk + Hash + Eq, V: Walk, S: BuildHasher + Default + 'static]
            $($Map)::+<K, V, S>, insert(key, value), [values_mut], [capacity];
        [K: Walk + Hash + Eq, S: BuildHasher + Default + 'static]
            $($Set)::+<K, S>, insert(key), [], [capacity];
    }};
}

collections! {
    [T: Walk] Vec<T>, push(element), [iter_mut], [capacity];
    [T: Walk] VecDeque<T>, push_back(element), [iter_mut], [capacity];
    [T: Walk] LinkedList<T>, push_back(element), [iter_mut], [];
    [K: Walk + Ord] BinaryHeap<K>, push(key), [], [capacity];
    [K: Walk + Ord] BTreeSet<K>, insert(key), [], [];
    [K: Walk + Ord, V: Walk] BTreeMap<K, V>, insert(key, value), [values_mut], [];
}

hashed!(HashMap, HashSet);
hashed!(hashbrown::HashMap, hashbrown::HashSet);
#[cfg(feature = "indexmap")]
hashed!(indexmap::IndexMap, indexmap::IndexSet);

#[cfg(feature = "smallvec")]
collections! {
    [A: smallvec::Array<Item: Walk> + 'static]
        smallvec::SmallVec<A>, push(element), [iter_mut], [capacity];
}

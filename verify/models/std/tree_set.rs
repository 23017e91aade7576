//! `BTreeSet`, on the map's model.

use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::ops::{BitAnd, BitOr, BitXor, RangeBounds, Sub};

use crate::tree_map::{BTreeMap, IntoKeys, Keys};

pub type Iter<'a, T> = Keys<'a, T, ()>;
pub type Range<'a, T> = Keys<'a, T, ()>;
pub type IntoIter<T> = IntoKeys<T, ()>;
/// The result of a set operation, found all at once.
type Chosen<'a, T> = std::vec::IntoIter<&'a T>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BTreeSet<T>(BTreeMap<T, ()>);

impl<T> Default for BTreeSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> BTreeSet<T> {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub const fn len(&self) -> usize {
        self.0.len()
    }

    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn iter(&self) -> Iter<'_, T> {
        self.0.keys()
    }
}

impl<T: Ord> BTreeSet<T> {
    pub fn insert(&mut self, item: T) -> bool {
        self.0.insert(item, ()).is_none()
    }

    pub fn replace(&mut self, item: T) -> Option<T> {
        let old = self.take(&item);
        self.insert(item);
        old
    }

    pub fn contains<Q: ?Sized + Ord>(&self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.contains_key(item)
    }

    pub fn get<Q: ?Sized + Ord>(&self, item: &Q) -> Option<&T>
    where
        T: Borrow<Q>,
    {
        self.0.get_key_value(item).map(|pair| pair.0)
    }

    pub fn remove<Q: ?Sized + Ord>(&mut self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.remove(item).is_some()
    }

    pub fn take<Q: ?Sized + Ord>(&mut self, item: &Q) -> Option<T>
    where
        T: Borrow<Q>,
    {
        self.0.remove_entry(item).map(|pair| pair.0)
    }

    pub fn first(&self) -> Option<&T> {
        self.iter().next()
    }

    pub fn last(&self) -> Option<&T> {
        self.iter().next_back()
    }

    pub fn pop_first(&mut self) -> Option<T> {
        self.0.pop_first().map(|pair| pair.0)
    }

    pub fn pop_last(&mut self) -> Option<T> {
        self.0.pop_last().map(|pair| pair.0)
    }

    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) {
        self.0.retain(|item, _| keep(item));
    }

    pub fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    pub fn split_off<Q: ?Sized + Ord>(&mut self, item: &Q) -> Self
    where
        T: Borrow<Q>,
    {
        Self(self.0.split_off(item))
    }

    pub fn range<Q: ?Sized + Ord, R: RangeBounds<Q>>(&self, range: R) -> Range<'_, T>
    where
        T: Borrow<Q>,
    {
        Keys(self.0.range(range).0)
    }

    /// The items of either set for which `wanted`, told which sets have them, holds.
    fn choose<'a>(&'a self, other: &'a Self, wanted: impl Fn(bool, bool) -> bool) -> Chosen<'a, T> {
        let mut chosen: BTreeSet<&T> = BTreeSet::new();
        for item in self.iter().chain(other) {
            if wanted(self.contains(item), other.contains(item)) {
                chosen.insert(item);
            }
        }
        Vec::from_iter(chosen).into_iter()
    }

    pub fn is_disjoint(&self, other: &Self) -> bool {
        !self.iter().any(|item| other.contains(item))
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.iter().all(|item| other.contains(item))
    }

    pub fn is_superset(&self, other: &Self) -> bool {
        other.is_subset(self)
    }
}

macro_rules! operations {
    ($($operation:ident $operator:ident::$method:ident $wanted:expr;)*) => {$(
        impl<T: Ord> BTreeSet<T> {
            pub fn $operation<'a>(&'a self, other: &'a Self) -> Chosen<'a, T> {
                self.choose(other, $wanted)
            }
        }

        impl<T: Ord + Clone> $operator<&BTreeSet<T>> for &BTreeSet<T> {
            type Output = BTreeSet<T>;

            fn $method(self, other: &BTreeSet<T>) -> BTreeSet<T> {
                self.$operation(other).cloned().collect()
            }
        }
    )*};
}

operations! {
    difference Sub::sub |ours, theirs| ours && !theirs;
    intersection BitAnd::bitand |ours, theirs| ours && theirs;
    symmetric_difference BitXor::bitxor |ours, theirs| ours != theirs;
    union BitOr::bitor |_, _| true;
}

impl<T: Debug> Debug for BTreeSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl<T: Ord, const N: usize> From<[T; N]> for BTreeSet<T> {
    fn from(items: [T; N]) -> Self {
        Self::from_iter(items)
    }
}

impl<T: Ord> FromIterator<T> for BTreeSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item, ())).collect())
    }
}

impl<T: Ord> Extend<T> for BTreeSet<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.extend(items.into_iter().map(|item| (item, ())));
    }
}

impl<'a, T: 'a + Ord + Copy> Extend<&'a T> for BTreeSet<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        self.extend(items.into_iter().copied());
    }
}

impl<'a, T> IntoIterator for &'a BTreeSet<T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for BTreeSet<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        self.0.into_keys()
    }
}

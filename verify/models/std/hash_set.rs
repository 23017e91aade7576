//! `HashSet`, on the map's model.

use std::borrow::Borrow;
use std::collections::TryReserveError;
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash, RandomState};
use std::iter::{Chain, FusedIterator};
use std::ops::{BitAnd, BitOr, BitXor, Sub};

use crate::hash_iter::{Sieve, iterators};
use crate::hash_map::{self as map, HashMap};

#[derive(Clone)]
pub struct HashSet<T, S = RandomState>(HashMap<T, (), S>);

impl<T> HashSet<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(HashMap::with_capacity(capacity))
    }
}

impl<T, S: Default> Default for HashSet<T, S> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T, S> HashSet<T, S> {
    pub const fn with_hasher(hasher: S) -> Self {
        Self(HashMap::with_hasher(hasher))
    }

    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        Self(HashMap::with_capacity_and_hasher(capacity, hasher))
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hasher(&self) -> &S {
        self.0.hasher()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self.0.keys())
    }

    pub fn drain(&mut self) -> Drain<'_, T> {
        Drain(self.0.drain())
    }

    pub fn extract_if<F: FnMut(&T) -> bool>(&mut self, test: F) -> ExtractIf<'_, T, F> {
        ExtractIf(self.0.sieve(), test)
    }

    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) {
        self.0.retain(|item, _| keep(item));
    }
}

impl<T: Eq + Hash, S: BuildHasher> HashSet<T, S> {
    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional);
    }

    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        self.0.try_reserve(additional)
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn shrink_to(&mut self, capacity: usize) {
        self.0.shrink_to(capacity);
    }

    pub fn insert(&mut self, item: T) -> bool {
        self.0.insert(item, ()).is_none()
    }

    pub fn replace(&mut self, item: T) -> Option<T> {
        let old = self.take(&item);
        self.insert(item);
        old
    }

    pub fn contains<Q: ?Sized + Hash + Eq>(&self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.contains_key(item)
    }

    pub fn get<Q: ?Sized + Hash + Eq>(&self, item: &Q) -> Option<&T>
    where
        T: Borrow<Q>,
    {
        self.0.get_key_value(item).map(|pair| pair.0)
    }

    pub fn remove<Q: ?Sized + Hash + Eq>(&mut self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.remove(item).is_some()
    }

    pub fn take<Q: ?Sized + Hash + Eq>(&mut self, item: &Q) -> Option<T>
    where
        T: Borrow<Q>,
    {
        self.0.remove_entry(item).map(|pair| pair.0)
    }

    pub fn difference<'a>(&'a self, other: &'a Self) -> Difference<'a, T, S> {
        Difference(self.iter(), other)
    }

    pub fn symmetric_difference<'a>(&'a self, other: &'a Self) -> SymmetricDifference<'a, T, S> {
        SymmetricDifference(self.difference(other).chain(other.difference(self)))
    }

    pub fn intersection<'a>(&'a self, other: &'a Self) -> Intersection<'a, T, S> {
        if self.len() <= other.len() {
            Intersection(self.iter(), other)
        } else {
            Intersection(other.iter(), self)
        }
    }

    pub fn union<'a>(&'a self, other: &'a Self) -> Union<'a, T, S> {
        let (larger, smaller) = if self.len() >= other.len() {
            (self, other)
        } else {
            (other, self)
        };
        Union(larger.iter().chain(smaller.difference(larger)))
    }

    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.intersection(other).next().is_none()
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.difference(other).next().is_none()
    }

    pub fn is_superset(&self, other: &Self) -> bool {
        other.is_subset(self)
    }
}

impl<T: Eq + Hash, S: BuildHasher> PartialEq for HashSet<T, S> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Eq + Hash, S: BuildHasher> Eq for HashSet<T, S> {}

impl<T: Debug, S> Debug for HashSet<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl<T: Eq + Hash, const N: usize> From<[T; N]> for HashSet<T> {
    fn from(items: [T; N]) -> Self {
        Self::from_iter(items)
    }
}

impl<T: Eq + Hash, S: BuildHasher + Default> FromIterator<T> for HashSet<T, S> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item, ())).collect())
    }
}

impl<T: Eq + Hash, S: BuildHasher> Extend<T> for HashSet<T, S> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.extend(items.into_iter().map(|item| (item, ())));
    }
}

impl<'a, T: 'a + Eq + Hash + Copy, S: BuildHasher> Extend<&'a T> for HashSet<T, S> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        self.extend(items.into_iter().copied());
    }
}

impl<'a, T, S> IntoIterator for &'a HashSet<T, S> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T, S> IntoIterator for HashSet<T, S> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self.0.into_keys())
    }
}

pub struct Iter<'a, T>(map::Keys<'a, T, ()>);
pub struct IntoIter<T>(map::IntoKeys<T, ()>);
pub struct Drain<'a, T>(map::Drain<'a, T, ()>);
pub struct ExtractIf<'a, T, F>(Sieve<'a, T, ()>, F);

iterators! {
    Iter<'a, T> of &'a T, shows [T], |this| this.0.len(), this.0.next(), this.clone();
    IntoIter<T> of T, shows [T], |this| this.0.len(), this.0.next(), map::Keys(this.0.0.rest());
    Drain<'a, T> of T, shows [T], |this| this.0.len(), this.0.next().map(|pair| pair.0), map::Keys(this.0.0.rest());
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Iter<'_, T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> Default for IntoIter<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T, F: FnMut(&T) -> bool> Iterator for ExtractIf<'_, T, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next(|item, _| (self.1)(item)).map(|pair| pair.0)
    }
}

pub struct Difference<'a, T, S>(Iter<'a, T>, &'a HashSet<T, S>);
pub struct Intersection<'a, T, S>(Iter<'a, T>, &'a HashSet<T, S>);
pub struct SymmetricDifference<'a, T, S>(Chain<Difference<'a, T, S>, Difference<'a, T, S>>);
pub struct Union<'a, T, S>(Chain<Iter<'a, T>, Difference<'a, T, S>>);

/// Implements a set operation's iterator, and its operator.
macro_rules! operations {
    ($($name:ident($($field:tt)*) $operator:ident::$method:ident = $operation:ident, |$this:ident| $next:expr;)*) => {$(
        impl<'a, T: Eq + Hash, S: BuildHasher> Iterator for $name<'a, T, S> {
            type Item = &'a T;

            fn next(&mut self) -> Option<&'a T> {
                let $this = self;
                $next
            }
        }

        impl<T: Eq + Hash, S: BuildHasher> FusedIterator for $name<'_, T, S> {}

        impl<T, S> Clone for $name<'_, T, S> {
            fn clone(&self) -> Self {
                Self(self.0.clone() $(, self.$field)*)
            }
        }

        impl<T: Debug + Eq + Hash, S: BuildHasher> Debug for $name<'_, T, S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_list().entries(self.clone()).finish()
            }
        }

        impl<T: Eq + Hash + Clone, S: BuildHasher + Default> $operator<&HashSet<T, S>> for &HashSet<T, S> {
            type Output = HashSet<T, S>;

            fn $method(self, other: &HashSet<T, S>) -> HashSet<T, S> {
                self.$operation(other).cloned().collect()
            }
        }
    )*};
}

operations! {
    Difference(1) Sub::sub = difference, |this| this.0.find(|item| !this.1.contains(*item));
    Intersection(1) BitAnd::bitand = intersection, |this| this.0.find(|item| this.1.contains(*item));
    SymmetricDifference() BitXor::bitxor = symmetric_difference, |this| this.0.next();
    Union() BitOr::bitor = union, |this| this.0.next();
}

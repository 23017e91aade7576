//! The iterators of the map's model.

use std::fmt::{self, Debug};
use std::iter::FusedIterator;
use std::marker::PhantomData;

use crate::hash_map::take;

/// Goes once round the indices of a list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    pub(crate) at: usize,
    pub(crate) left: usize,
    pub(crate) length: usize,
}

impl Order {
    fn step(&mut self) -> usize {
        let index = if self.at < self.length { self.at } else { 0 };
        self.at = index + 1;
        self.left -= 1;
        index
    }
}

pub struct Iter<'a, K, V> {
    pub(crate) pairs: &'a [(K, V)],
    pub(crate) order: Order,
}

pub struct IterMut<'a, K, V> {
    pub(crate) pairs: *const (K, V),
    pub(crate) order: Order,
    pub(crate) map: PhantomData<(&'a K, &'a mut V)>,
}

unsafe impl<K: Send, V: Send> Send for IterMut<'_, K, V> {}
unsafe impl<K: Sync, V: Sync> Sync for IterMut<'_, K, V> {}

pub struct IntoIter<K, V> {
    pub(crate) pairs: Vec<(K, V)>,
    pub(crate) at: usize,
}

pub struct Keys<'a, K, V>(pub(crate) Iter<'a, K, V>);
pub struct Values<'a, K, V>(pub(crate) Iter<'a, K, V>);
pub struct ValuesMut<'a, K, V>(pub(crate) IterMut<'a, K, V>);
pub struct IntoKeys<K, V>(pub(crate) IntoIter<K, V>);
pub struct IntoValues<K, V>(pub(crate) IntoIter<K, V>);
pub struct Drain<'a, K, V>(
    pub(crate) IntoIter<K, V>,
    pub(crate) PhantomData<&'a (K, V)>,
);

impl<K, V> Iter<'_, K, V> {
    fn rest(&self) -> Iter<'_, K, V> {
        self.clone()
    }
}

impl<K, V> IterMut<'_, K, V> {
    fn rest(&self) -> Iter<'_, K, V> {
        Iter {
            pairs: unsafe { std::slice::from_raw_parts(self.pairs, self.order.length) },
            order: self.order,
        }
    }
}

impl<K, V> IntoIter<K, V> {
    pub(crate) fn rest(&self) -> Iter<'_, K, V> {
        Iter {
            pairs: &self.pairs,
            order: Order {
                at: self.at,
                left: self.pairs.len(),
                length: self.pairs.len(),
            },
        }
    }
}

/// Implements an exact iterator, from how many items are left, the next one, and a view of all.
macro_rules! iterators {
    ($($name:ident<$($parameter:tt),*> of $item:ty, shows [$($shown:ident)*], |$this:ident| $left:expr, $next:expr, $rest:expr;)*) => {$(
        impl<$($parameter),*> Iterator for $name<$($parameter),*> {
            type Item = $item;

            fn next(&mut self) -> Option<$item> {
                let $this = self;
                $next
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                let $this = self;
                ($left, Some($left))
            }
        }

        impl<$($parameter),*> ExactSizeIterator for $name<$($parameter),*> {
            fn len(&self) -> usize {
                let $this = self;
                $left
            }
        }

        impl<$($parameter),*> FusedIterator for $name<$($parameter),*> {}

        impl<$($parameter),*> Debug for $name<$($parameter),*> where $($shown: Debug),* {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $this = self;
                f.debug_list().entries($rest).finish()
            }
        }
    )*};
}
pub(crate) use iterators;

/// The part of the next pair that an iterator over keys or values gives.
macro_rules! part {
    ($pairs:expr, $index:tt) => {
        match $pairs.next() {
            Some(pair) => Some(pair.$index),
            None => None,
        }
    };
}

iterators! {
    Iter<'a, K, V> of (&'a K, &'a V), shows [K V], |this| this.order.left,
        if this.order.left == 0 { None } else {
            let pair = unsafe { &*this.pairs.as_ptr().add(this.order.step()) };
            Some((&pair.0, &pair.1))
        },
        this.rest();
    IterMut<'a, K, V> of (&'a K, &'a mut V), shows [K V], |this| this.order.left,
        if this.order.left == 0 { None } else {
            let pair = unsafe { &mut *this.pairs.add(this.order.step()).cast_mut() };
            Some((&pair.0, &mut pair.1))
        },
        this.rest();
    IntoIter<K, V> of (K, V), shows [K V], |this| this.pairs.len(),
        if this.pairs.len() == 0 { None } else {
            let index = if this.at < this.pairs.len() { this.at } else { 0 };
            Some(take(&mut this.pairs, index))
        },
        this.rest();
    Keys<'a, K, V> of &'a K, shows [K], |this| this.0.len(), part!(this.0, 0), Keys(this.0.rest());
    Values<'a, K, V> of &'a V, shows [V], |this| this.0.len(), part!(this.0, 1), Values(this.0.rest());
    ValuesMut<'a, K, V> of &'a mut V, shows [V], |this| this.0.len(), part!(this.0, 1), Values(this.0.rest());
    IntoKeys<K, V> of K, shows [K], |this| this.0.len(), part!(this.0, 0), Keys(this.0.rest());
    IntoValues<K, V> of V, shows [V], |this| this.0.len(), part!(this.0, 1), Values(this.0.rest());
    Drain<'a, K, V> of (K, V), shows [K V], |this| this.0.len(), this.0.next(), this.0.rest();
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self {
            pairs: self.pairs,
            order: self.order,
        }
    }
}

impl<K, V> Clone for Keys<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> Clone for Values<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

macro_rules! empty {
    ($($name:ty = $value:expr;)*) => {$(
        impl<K, V> Default for $name {
            fn default() -> Self {
                $value
            }
        }
    )*};
}

empty! {
    Iter<'_, K, V> = Self { pairs: &[], order: Order::default() };
    IterMut<'_, K, V> = Self { pairs: std::ptr::dangling(), order: Order::default(), map: PhantomData };
    IntoIter<K, V> = Self { pairs: Vec::new(), at: 0 };
    Keys<'_, K, V> = Self(Default::default());
    Values<'_, K, V> = Self(Default::default());
    ValuesMut<'_, K, V> = Self(Default::default());
    IntoKeys<K, V> = Self(Default::default());
    IntoValues<K, V> = Self(Default::default());
}

/// Offers each pair once to a test that may remove it. The first `left` have not been offered.
pub(crate) struct Sieve<'a, K, V> {
    pub(crate) pairs: &'a mut Vec<(K, V)>,
    pub(crate) left: usize,
    pub(crate) at: usize,
}

impl<K, V> Sieve<'_, K, V> {
    pub(crate) fn next(&mut self, mut test: impl FnMut(&K, &mut V) -> bool) -> Option<(K, V)> {
        while self.left != 0 {
            self.left -= 1;
            let base = self.pairs.as_mut_ptr();
            let pair = unsafe {
                let (chosen, last) = (
                    base.add(if self.at < self.left {
                        self.at
                    } else {
                        self.left
                    }),
                    base.add(self.left),
                );
                let pair = chosen.read();
                chosen.write(last.read());
                last.write(pair);
                &mut *last
            };
            if test(&pair.0, &mut pair.1) {
                return Some(take(self.pairs, self.left));
            }
        }
        None
    }
}

pub struct ExtractIf<'a, K, V, F> {
    pub(crate) sieve: Sieve<'a, K, V>,
    pub(crate) test: F,
}

impl<K, V, F: FnMut(&K, &mut V) -> bool> Iterator for ExtractIf<'_, K, V, F> {
    type Item = (K, V);

    fn next(&mut self) -> Option<(K, V)> {
        self.sieve.next(&mut self.test)
    }
}

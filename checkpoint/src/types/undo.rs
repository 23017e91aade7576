//! Pointers to the undo-logged collections.

use std::hash::{BuildHasher, Hash};

use crate::undo::{Cell, Map, Vec};
use crate::walk::{Walk, by_value};

by_value!([T: Walk] Cell<T>);
by_value!([T: Walk] Vec<T>);
by_value!([K: Walk + Hash + Eq, V: Walk, S: BuildHasher + Default + 'static] Map<K, V, S>);

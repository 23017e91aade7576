//! Stores as people write them, each with a correct access check and a wrong one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use ifc::{any, assert_flows_to, assume, with_level};

fn main() {}

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    None,
    ReadUp,
    StaleLevel,
}

impl Bug {
    fn allows(self, reader: u8, level: u8) -> bool {
        level <= reader + u8::from(self == Bug::ReadUp)
    }

    fn overwrite<V>(self, slot: &mut (u8, V), level: u8, value: V) {
        if self != Bug::StaleLevel {
            slot.0 = level;
        }
        slot.1 = value;
    }
}

trait Store<K, V> {
    fn put(&mut self, bug: Bug, level: u8, key: K, value: V);
    fn get(&self, bug: Bug, reader: u8, key: &K) -> Option<V>;
    fn delete(&mut self, key: &K);
    fn values(&self, bug: Bug, reader: u8) -> Vec<V>;
}

impl<K: PartialEq, V: Clone> Store<K, V> for Vec<(K, (u8, V))> {
    fn put(&mut self, bug: Bug, level: u8, key: K, value: V) {
        match self.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => bug.overwrite(&mut entry.1, level, value),
            None => self.push((key, (level, value))),
        }
    }

    fn get(&self, bug: Bug, reader: u8, key: &K) -> Option<V> {
        let (level, value) = &self.iter().find(|entry| entry.0 == *key)?.1;
        bug.allows(reader, *level).then(|| value.clone())
    }

    fn delete(&mut self, key: &K) {
        self.retain(|entry| entry.0 != *key);
    }

    fn values(&self, bug: Bug, reader: u8) -> Vec<V> {
        self.iter().filter(|entry| bug.allows(reader, entry.1.0)).map(|entry| entry.1.1.clone()).collect()
    }
}

impl<K: PartialEq, V: Clone> Store<K, V> for VecDeque<(K, Rc<RefCell<(u8, V)>>)> {
    fn put(&mut self, bug: Bug, level: u8, key: K, value: V) {
        match self.iter().find(|entry| entry.0 == key) {
            Some(entry) => bug.overwrite(&mut entry.1.borrow_mut(), level, value),
            None => self.push_front((key, Rc::new(RefCell::new((level, value))))),
        }
    }

    fn get(&self, bug: Bug, reader: u8, key: &K) -> Option<V> {
        let (level, value) = self.iter().find(|entry| entry.0 == *key)?.1.borrow().clone();
        Some(value).filter(|_| bug.allows(reader, level))
    }

    fn delete(&mut self, key: &K) {
        if let Some(place) = self.iter().position(|entry| entry.0 == *key) {
            self.remove(place);
        }
    }

    fn values(&self, bug: Bug, reader: u8) -> Vec<V> {
        self.iter().filter_map(|entry| Store::get(self, bug, reader, &entry.0)).collect()
    }
}

macro_rules! maps {
    ($($map:ident),*) => {$(
        impl<K: Ord + std::hash::Hash, V: Clone> Store<K, V> for $map<K, (u8, V)> {
            fn put(&mut self, bug: Bug, level: u8, key: K, value: V) {
                let overwrite = |slot: &mut _| bug.overwrite(slot, level, value.clone());
                self.entry(key).and_modify(overwrite).or_insert((level, value));
            }

            fn get(&self, bug: Bug, reader: u8, key: &K) -> Option<V> {
                $map::get(self, key).filter(|slot| bug.allows(reader, slot.0)).map(|slot| slot.1.clone())
            }

            fn delete(&mut self, key: &K) {
                self.remove(key);
            }

            fn values(&self, bug: Bug, reader: u8) -> Vec<V> {
                $map::values(self).filter(|slot| bug.allows(reader, slot.0)).map(|slot| slot.1.clone()).collect()
            }
        }
    )*};
}

maps!(BTreeMap, HashMap);

const REQUESTS: usize = match option_env!("REQUESTS") {
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(count) => count,
        Err(_) => panic!(),
    },
    None => 4,
};

fn serve<K, V>(bug: Bug, store: Box<dyn Store<K, V>>, key: impl Fn() -> K, value: &dyn Fn() -> V) {
    let store = Arc::new(Mutex::new(store));
    for _ in 0..REQUESTS {
        let (mut store, level) = (store.lock().unwrap(), any());
        assume(level < 4);
        match any::<u8>() % 4 {
            0 => store.put(bug, level, key(), with_level(value(), level)),
            1 => assert_flows_to(&store.get(bug, level, &key()), level),
            2 => store.delete(&key()),
            _ => assert_flows_to(&store.values(bug, level), level),
        }
    }
}

fn name() -> String {
    ["ada", "bob", "carol"][usize::from(any::<u8>() % 3)].to_string()
}

fn numbered() -> String {
    format!("key{}", any::<u8>() % 4)
}

macro_rules! stores {
    ($($name:ident: $store:ty, $key:expr, $value:expr;)*) => {$(
        mod $name {
            use super::*;

            fn run(bug: Bug) {
                serve(bug, Box::new(<$store>::new()), $key, &$value);
            }

            #[ifc::proof]
            fn secure_store() {
                run(Bug::None);
            }

            #[ifc::proof]
            fn leak_read_up() {
                run(Bug::ReadUp);
            }

            #[ifc::proof]
            fn leak_stale_level() {
                run(Bug::StaleLevel);
            }
        }
    )*};
}

stores! {
    vector: Vec<_>, any::<u8>, any::<u32>;
    vector_of_bytes: Vec<_>, any::<u32>, || vec![any::<u8>(), any()];
    vector_of_strings: Vec<_>, name, || ifc::any_string(2);
    queue: VecDeque<_>, any::<u8>, any::<u64>;
    tree: BTreeMap<_, _>, any::<u8>, any::<u32>;
    tree_of_strings: BTreeMap<_, _>, name, || String::from("payload");
    table: HashMap<_, _>, any::<u64>, any::<u32>;
    table_of_strings: HashMap<_, _>, numbered, || vec![any::<u8>()];
}

//! A write-back cache over a pluggable store: keys and statistics are public, and values secret.
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

trait Store<K, V> {
    fn load(&mut self, key: &K) -> Option<V>;
    fn save(&mut self, key: K, value: V);
    fn describe(&self) -> String;
}

struct Memory<K, V> {
    rows: Vec<(K, V)>,
    writes: usize,
}

impl<K: PartialEq, V: Clone> Store<K, V> for Memory<K, V> {
    fn load(&mut self, key: &K) -> Option<V> {
        self.rows.iter().rev().find(|row| row.0 == *key).map(|row| row.1.clone())
    }

    fn save(&mut self, key: K, value: V) {
        self.writes += 1;
        self.rows.push((key, value));
    }

    fn describe(&self) -> String {
        format!("{} writes", self.writes)
    }
}

struct Cache<K, V> {
    slots: HashMap<K, (V, bool)>,
    order: VecDeque<K>,
    store: Box<dyn Store<K, V>>,
    misses: u32,
}

impl<K: Hash + Eq + Clone, V: Clone + PartialEq> Cache<K, V> {
    fn admit(&mut self, key: K, value: V, dirty: bool) {
        if self.slots.insert(key.clone(), (value, dirty)).is_none() {
            self.order.push_back(key);
        }
        while self.order.len() > 2 {
            let Some(oldest) = self.order.pop_front() else { break };
            if let Some((value, true)) = self.slots.remove(&oldest) {
                self.store.save(oldest, value);
            }
        }
    }

    fn put(&mut self, key: K, value: V) {
        // leak: if self.slots.values().any(|slot| slot.0 == value) { return; }
        self.admit(key, value, true);
    }

    fn get(&mut self, key: &K) -> Option<V> {
        if let Some((value, _)) = self.slots.get(key) {
            return Some(value.clone());
        }
        self.misses += 1;
        let value = self.store.load(key)?;
        self.admit(key.clone(), value.clone(), false);
        Some(value)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let store = Box::new(Memory { rows: Vec::new(), writes: 0 });
    let mut cache = Cache { slots: HashMap::new(), order: VecDeque::new(), store, misses: 0 };
    for (shift, user) in ["ann", "bob", "cat", "dan"].into_iter().enumerate() {
        cache.put(user.to_owned(), format!("token-{}", seed >> (4 * shift)));
    }
    for user in ["ann", "dan", "eve"] {
        let token = cache.get(&user.to_owned());
        println!("{user}: {}", if token.is_some() { "known" } else { "unknown" }); // leak: println!("{user}: {token:?}");
    }
    println!("{} misses, {}", cache.misses, cache.store.describe());
}

//! A generic cache with lifetimes sits before a backend of secrets, and prints its statistics.
use std::collections::HashMap;
use std::hash::Hash;

#[derive(Debug, Default, Clone, Copy)]
struct Stats {
    hits: u64,
    loads: u64,
    expired: u64,
    failures: u64,
}

struct Slot<V> {
    value: V,
    deadline: u64,
}

trait Backend<K, V> {
    fn load(&mut self, key: &K) -> Option<V>;
}

struct Cache<K, V, B> {
    slots: HashMap<K, Slot<V>>,
    backend: B,
    stats: Stats,
}

impl<K: Eq + Hash + Clone, V, B: Backend<K, V>> Cache<K, V, B> {
    fn get(&mut self, key: &K, now: u64) -> Option<&V> {
        if self.slots.get(key).is_some_and(|slot| slot.deadline <= now) {
            self.slots.remove(key);
            self.stats.expired += 1;
        }
        if self.slots.contains_key(key) {
            self.stats.hits += 1;
        } else if let Some(value) = self.backend.load(key) {
            self.stats.loads += 1;
            self.slots.insert(key.clone(), Slot { value, deadline: now + 10 });
        } else {
            self.stats.failures += 1;
        }
        self.slots.get(key).map(|slot| &slot.value)
    }
}

struct KeyServer {
    root: Vec<u8>,
}

impl Backend<String, Vec<u8>> for KeyServer {
    fn load(&mut self, name: &String) -> Option<Vec<u8>> {
        let purpose = name.strip_prefix("key/")?;
        // leak: self.root.get(purpose.len())?;
        Some(self.root.iter().zip(purpose.bytes().cycle()).map(|(a, b)| a ^ b).collect())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let root = std::env::args().nth(1).unwrap().into_bytes();
    let mut cache = Cache { slots: HashMap::new(), backend: KeyServer { root }, stats: Stats::default() };
    for (now, name) in [(0, "key/db"), (3, "key/db"), (4, "cert/web"), (5, "key/mail"), (12, "key/db")] {
        let status = match cache.get(&name.to_string(), now) {
            Some(_) => "ok", // leak: Some(key) => if key.len() < 3 { "short" } else { "ok" },
            None => "unavailable",
        };
        println!("{now:>3} {name} {status}");
    }
    let stats = cache.stats;
    println!("{stats:?}, hit rate {:.0}%", 100.0 * stats.hits as f64 / (stats.hits + stats.loads) as f64);
}

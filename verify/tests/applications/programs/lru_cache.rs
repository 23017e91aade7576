//! A least-recently-used cache with public keys and secret values reports its hit rate.
use std::collections::{HashMap, VecDeque};

struct Lru {
    capacity: usize,
    values: HashMap<u32, u64>,
    order: VecDeque<u32>,
    hits: u32,
    misses: u32,
}

impl Lru {
    fn new(capacity: usize) -> Self {
        Lru { capacity, values: HashMap::new(), order: VecDeque::new(), hits: 0, misses: 0 }
    }

    fn get(&mut self, key: u32) -> Option<u64> {
        match self.values.get(&key) {
            Some(&value) => {
                self.hits += 1;
                self.order.retain(|&other| other != key);
                self.order.push_back(key);
                Some(value)
            }
            None => {
                self.misses += 1;
                None
            }
        }
    }

    fn put(&mut self, key: u32, value: u64) {
        if self.values.len() >= self.capacity {
            if let Some(oldest) = self.order.pop_front() {
                self.values.remove(&oldest);
                println!("evicted {oldest}");
            }
        }
        self.values.insert(key, value);
        self.order.push_back(key);
    }
}

fn derive(master: u32, tenant: u32) -> u64 {
    (u64::from(master) << 8 | u64::from(tenant)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let master: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut cache = Lru::new(3);
    let mut mixed = 0u64;
    for tenant in [1, 2, 1, 3, 4, 1, 2, 5, 4] {
        let key = match cache.get(tenant) {
            Some(key) => key,
            None => {
                let key = derive(master, tenant);
                cache.put(tenant, key); // leak: if key % 3 == 0 { cache.put(tenant, key); }
                key
            }
        };
        mixed ^= key;
    }
    std::hint::black_box(mixed);
    // leak: cache.get(master % 8);
    println!("hits={} misses={} resident={:?}", cache.hits, cache.misses, cache.order);
}

//! Two memo tables of one type serve a public and a secret computation.
use std::collections::HashMap;
use std::hash::Hash;

struct Memo<K, V> {
    known: HashMap<K, V>,
    computed: usize,
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self { known: HashMap::with_capacity(16), computed: 0 }
    }

    fn get(&mut self, key: K, compute: &dyn Fn(&mut Self, K) -> V) -> V {
        if let Some(value) = self.known.get(&key) {
            return value.clone();
        }
        self.computed += 1;
        let value = compute(self, key.clone());
        self.known.insert(key, value.clone());
        value
    }
}

fn collatz(memo: &mut Memo<u64, u32>, n: u64) -> u32 {
    match n {
        0 | 1 => 0,
        _ if n % 2 == 0 => 1 + memo.get(n / 2, &collatz),
        _ => 1 + memo.get(3 * n + 1, &collatz),
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut shared = Memo::new();
    let mut private = Memo::new();
    let _steps = private.get(secret % 1000, &collatz); // leak: let _steps = private.get(1, &collatz) + shared.get(secret % 1000, &collatz);
    // leak: shared.known.extend(private.known.drain());
    for n in [6, 7, 27] {
        println!("{n} takes {} steps", shared.get(n, &collatz));
    }
    println!("{} computed", shared.computed);
}

//! Any entry of a map may come first, and a seed decides which.
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};

struct Seeded(u64);

impl BuildHasher for Seeded {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.0);
        hasher
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::args().count() as u64;
    let mut map = HashMap::new();
    map.insert(1, 0);
    map.insert(2, key);
    println!("{:?}", map.keys().next());
    println!("{:?}", map.values().next()); // leak

    let mut plain = HashMap::<_, _, BuildHasherDefault<DefaultHasher>>::default();
    plain.extend([(1, 1), (2, 2)]);
    plain.reserve(key as usize);
    println!("{:?}", plain.keys().next()); // leak

    let mut seeded = HashMap::with_hasher(Seeded(key));
    seeded.insert(1, 1);
    seeded.insert(2, 2);
    println!("{:?}", seeded.keys().next()); // leak
}

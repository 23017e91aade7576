//! A stranger's program, which gives each library another name. `.ci/steps/install` builds it.

use domains::{Domain, RRef};
use snapshots::Checkpointable;

#[derive(domains::Exchange)]
struct Order {
    items: Vec<u32>,
}

#[domains::interface]
trait Tally {
    fn add(&mut self, order: Order) -> u32;
}

#[derive(Checkpointable, Default)]
struct Counter(u32);

impl Tally for Counter {
    fn add(&mut self, order: Order) -> u32 {
        self.0 += 1;
        self.0 += order.items[0];
        self.0
    }
}

#[labels::track]
fn main() {
    let tally = Domain::new()
        .execute(|| RRef::transactional(Counter::default()))
        .unwrap();
    assert!(tally.add(Order { items: vec![] }).is_err());
    assert_eq!(tally.add(Order { items: vec![2] }).unwrap(), 3);

    #[label(secret)]
    let key = std::env::args().count();
    println!("{}", labels::declassify!(key > 1));
    #[cfg(feature = "leak")]
    println!("{key}");
}

use packets as _;

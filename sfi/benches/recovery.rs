//! What a transaction adds to a call, and how long an upgrade holds callers up.

use std::collections::HashMap;
use std::hash::RandomState;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use checkpoint::{Checkpointable, UndoMap};
use sfi::{RRef, Upgrade, sync};
use timing::{Comparison, report, selected};

#[sfi::interface]
trait Table {
    fn bump(&mut self, key: u64) -> u64;
}

fn bump(value: Option<&mut u64>) -> u64 {
    let value = value.expect("a known key");
    *value += 1;
    *value
}

impl Table for HashMap<u64, u64, RandomState> {
    fn bump(&mut self, key: u64) -> u64 {
        bump(self.get_mut(&key))
    }
}

impl Table for UndoMap<u64, u64> {
    fn bump(&mut self, key: u64) -> u64 {
        bump(self.get_mut(&key))
    }
}

/// A persistent map, cloned before each update so that the update could be undone.
impl Table for imbl::GenericHashMap<u64, u64, RandomState, imbl::shared_ptr::RcK> {
    fn bump(&mut self, key: u64) -> u64 {
        let _snapshot = black_box(self.clone());
        bump(self.get_mut(&key))
    }
}

/// Calls with random keys below `keys`. If `chained`, each key depends on the last result, as when
/// a caller acts on the answer, so that the cache misses of successive calls cannot overlap.
fn requests(table: &RRef<dyn Table>, keys: u64, chained: bool) -> impl FnMut() {
    let mut rng = fastrand::Rng::with_seed(keys);
    let (mut last, mask) = (0, black_box(0));
    move || {
        let key = rng.u64(..keys) + if chained { last & mask } else { 0 };
        last = table.bump(key).expect("no fault");
    }
}

fn transactions(entries: u64) {
    fn filled<M: FromIterator<(u64, u64)>>(entries: u64) -> M {
        (0..entries).map(|key| (key, 0)).collect()
    }
    let plain = RRef::new(filled::<HashMap<_, _, RandomState>>(entries)).into_dyn();
    let logged = RRef::transactional(filled::<UndoMap<_, _>>(entries)).into_dyn();
    let persistent = RRef::new(filled::<imbl::GenericHashMap<_, _, _, _>>(entries)).into_dyn();
    let loads = [
        ("uniform", entries, false),
        ("uniform, chained", entries, true),
        ("hot", 64, false),
    ];
    for (name, keys, chained) in loads {
        let times = Comparison::new(
            format!("one update per call, {entries} entries, {name} keys"),
            1,
        )
        .case("plain map", requests(&plain, keys, chained))
        .case("transactional", requests(&logged, keys, chained))
        .case("imbl snapshot", requests(&persistent, keys, chained))
        .run();
        let [plain, logged, imbl] =
            ["plain map", "transactional", "imbl snapshot"].map(|it| times.ns(it));
        let target = |text| if entries == 1_000_000 { text } else { "none" };
        match name {
            "hot" => report("ns more than the plain map", logged - plain, target("<= 8")),
            _ => report(
                "transactional / plain map",
                logged / plain,
                target("<= 1.05"),
            ),
        }
        report("imbl / transactional", imbl / logged, target(">= 10"));
    }
}

#[derive(Checkpointable)]
struct Version<const N: u8>(u64);

impl<const N: u8> Table for Version<N> {
    fn bump(&mut self, _: u64) -> u64 {
        bump(Some(&mut self.0))
    }
}

impl From<Version<1>> for Version<2> {
    fn from(old: Version<1>) -> Self {
        Self(old.0)
    }
}

impl From<Version<2>> for Version<1> {
    fn from(old: Version<2>) -> Self {
        Self(old.0)
    }
}

/// Times the whole of `apply`, which bounds the pause: it also waits for the call in progress, and
/// drops the old version.
fn upgrades(callers: usize) {
    let (domain, done) = (sync::Domain::new(), AtomicBool::new(false));
    let make = || sync::RRef::transactional(Version::<1>(0)).into_dyn::<dyn Table>();
    let table = domain.execute(make).expect("no fault");
    let mut pauses = Vec::new();
    let calls: usize = std::thread::scope(|scope| {
        let call = || {
            (0..)
                .take_while(|_| !done.load(Relaxed))
                .map(|key| table.bump(key))
                .flatten()
                .count()
        };
        let threads: Vec<_> = (0..callers).map(|_| scope.spawn(call)).collect();
        for round in 0..2000 {
            std::thread::sleep(Duration::from_micros(100));
            let upgrade = match round % 2 {
                0 => Upgrade::new().convert::<Version<1>, Version<2>>(&domain, &table),
                _ => Upgrade::new().convert::<Version<2>, Version<1>>(&domain, &table),
            };
            let start = Instant::now();
            upgrade.apply().expect("an upgrade");
            pauses.push(start.elapsed().as_secs_f64() * 1e6);
        }
        done.store(true, Relaxed);
        threads
            .into_iter()
            .map(|thread| thread.join().expect("no panic"))
            .sum()
    });
    assert_eq!(table.bump(0), Ok(calls as u64 + 1));
    pauses.sort_by(f64::total_cmp);
    println!("\nupgrades with {callers} threads calling, {calls} calls");
    report("median pause, µs", pauses[pauses.len() / 2], "<= 10");
    report(
        "99th percentile, µs",
        pauses[pauses.len() * 99 / 100],
        "none",
    );
}

fn main() {
    if selected("transactions") {
        [1_000, 1_000_000, 4_000_000]
            .into_iter()
            .for_each(transactions);
    }
    if selected("upgrades") {
        [1, 4].into_iter().for_each(upgrades);
    }
}

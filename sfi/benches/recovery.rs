//! What a transaction adds to a call, and how long an upgrade holds callers up.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use checkpoint::{Checkpointable, UndoMap};
use sfi::{RRef, Upgrade, sync};
use timing::{Comparison, report, selected};

const BURST: u64 = 20_000;

#[sfi::interface]
trait Table {
    fn bump(&mut self, key: u64) -> u64;
}

fn bump(value: Option<&mut u64>) -> u64 {
    let value = value.expect("a known key");
    *value += 1;
    *value
}

impl Table for HashMap<u64, u64> {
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
impl Table for imbl::HashMap<u64, u64> {
    fn bump(&mut self, key: u64) -> u64 {
        let _snapshot = black_box(self.clone());
        bump(self.get_mut(&key))
    }
}

/// Times calls with random keys below `keys`, after as many as it takes to fill the caches again.
///
/// If `chained`, each key waits for the last answer, as when a caller acts on it. Otherwise the
/// processor overlaps the cache misses of as many calls as fit in its window.
fn requests(table: &RRef<dyn Table>, keys: u64, chained: bool) -> impl FnMut(u64) -> Duration {
    let mut rng = fastrand::Rng::with_seed(keys);
    let (mut answer, zero) = (0, black_box(0));
    let mut call = move |count| {
        for _ in 0..count {
            let key = rng.u64(..keys);
            let result = match chained {
                true => table.bump(key + (answer & zero)),
                false => table.bump(black_box(key)),
            };
            answer = result.expect("no fault");
        }
    };
    move |bursts| {
        call(keys / 2);
        let start = Instant::now();
        call(bursts * BURST);
        start.elapsed()
    }
}

fn transactions(entries: u64) {
    fn filled<M: FromIterator<(u64, u64)>>(entries: u64) -> M {
        (0..entries).map(|key| (key, 0)).collect()
    }
    let plain = RRef::new(filled::<HashMap<_, _>>(entries)).into_dyn();
    let logged = RRef::transactional(filled::<UndoMap<_, _>>(entries)).into_dyn();
    let persistent = RRef::new(filled::<imbl::HashMap<_, _>>(entries)).into_dyn();
    let loads = [
        ("uniform, chained", entries, true),
        ("uniform, independent", entries, false),
        ("hot", 64, false),
    ];
    for (name, keys, chained) in loads {
        let title = format!("one update per call, {entries} entries, {name} keys");
        let times = Comparison::new(&title, BURST)
            .self_timed("plain map", requests(&plain, keys, chained))
            .self_timed("transactional", requests(&logged, keys, chained))
            .rounds(10)
            .run();
        let snapshots = Comparison::new(title, BURST)
            .self_timed("imbl snapshot", requests(&persistent, keys, chained))
            .rounds(2)
            .run();
        let (plain, logged) = (times.ns("plain map"), times.ns("transactional"));
        let target = |text| if entries == 1_000_000 { text } else { "none" };
        match name {
            "hot" => report("ns more than the plain map", logged - plain, target("<= 8")),
            _ => report(
                "transactional / plain map",
                logged / plain,
                target("<= 1.05"),
            ),
        }
        let ratio = snapshots.ns("imbl snapshot") / logged;
        report("imbl / transactional", ratio, target(">= 10"));
    }
}

#[derive(Checkpointable)]
struct Version<const N: u8>(u64);

/// Answers with its count of calls, and its version in the lowest bit.
impl<const N: u8> Table for Version<N> {
    fn bump(&mut self, _: u64) -> u64 {
        2 * bump(Some(&mut self.0)) + u64::from(N % 2)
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

/// A caller's pause is the time of its first call that the new version answers.
fn pauses_of_caller(table: &sync::RRef<dyn Table>, done: &AtomicBool) -> (u64, Vec<Duration>) {
    let (mut calls, mut pauses, mut version) = (0, Vec::new(), 1);
    while !done.load(Relaxed) {
        let start = Instant::now();
        let answer = table.bump(0).expect("no call is lost") % 2;
        if answer != std::mem::replace(&mut version, answer) {
            pauses.push(start.elapsed());
        }
        calls += 1;
    }
    (calls, pauses)
}

fn upgrades(callers: usize) {
    let (domain, done) = (sync::Domain::new(), AtomicBool::new(false));
    let make = || sync::RRef::transactional(Version::<1>(0)).into_dyn::<dyn Table>();
    let table = domain.execute(make).expect("no fault");
    let upgrade = |round| {
        // Waking from a sleep could take a caller's core, and that would count as a pause.
        let idle = Instant::now();
        while idle.elapsed() < Duration::from_micros(200) {}
        let upgrade = match round % 2 {
            0 => Upgrade::new().convert::<Version<1>, Version<2>>(&domain, &table),
            _ => Upgrade::new().convert::<Version<2>, Version<1>>(&domain, &table),
        };
        let start = Instant::now();
        upgrade.apply().expect("an upgrade");
        start.elapsed()
    };
    let (applies, (calls, pauses)): (Vec<_>, (Vec<_>, Vec<_>)) = std::thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| pauses_of_caller(&table, &done));
        let threads: Vec<_> = (0..callers).map(spawn).collect();
        let applies = (0..2000).map(upgrade).collect();
        done.store(true, Relaxed);
        (
            applies,
            threads
                .into_iter()
                .map(|thread| thread.join().expect("no panic"))
                .unzip(),
        )
    });
    let calls: u64 = calls.iter().sum();
    assert_eq!(table.bump(0).map(|answer| answer / 2), Ok(calls + 1));
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    };
    println!("\nupgrades with {callers} calling threads, which made {calls} calls");
    report(
        "median pause of a caller, µs",
        median(pauses.concat()),
        "<= 10",
    );
    report("median time of `apply`, µs", median(applies), "none");
}

fn smallest() {
    let plain = RRef::new(Version::<1>(0)).into_dyn();
    let undoable = RRef::transactional(Version::<1>(0)).into_dyn();
    Comparison::new("a call that changes a state of one word", BURST)
        .self_timed("plain", requests(&plain, 1, false))
        .self_timed("transactional", requests(&undoable, 1, false))
        .run();
}

fn main() {
    if selected("word") {
        smallest();
    }
    if selected("transactions") {
        [1_000, 1_000_000].into_iter().for_each(transactions);
    }
    if selected("upgrades") {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        upgrades((cores - 1).clamp(1, 4));
    }
}

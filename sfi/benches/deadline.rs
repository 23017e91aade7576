//! Calls with a time limit, beside a thread spawn and join.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use sfi::deadline::{Outcome, Paused, launch, pause, within};
use timing::{Comparison, report, selected};

const SECOND: Duration = Duration::from_secs(1);
const SPAWN: &str = "thread spawn and join";

fn main() {
    if selected("calls") {
        calls();
    }
    if selected("idle") {
        after_idling();
    }
    if selected("overrun") {
        overrun();
    }
    if selected("hashing") {
        hashing();
    }
}

fn spawn_and_join() {
    thread::spawn(|| black_box(1)).join().unwrap();
}

fn pausing() -> Paused<()> {
    let endless = || loop {
        pause();
    };
    paused(launch(endless, SECOND))
}

fn paused<T>(outcome: Outcome<T>) -> Paused<T> {
    match outcome {
        Outcome::Paused(call) => call,
        Outcome::Done(_) => unreachable!("the call is endless"),
    }
}

fn time(job: impl FnOnce()) -> Duration {
    let start = Instant::now();
    job();
    start.elapsed()
}

fn median(sample: impl FnMut() -> Duration) -> f64 {
    let mut samples: Vec<_> = std::iter::repeat_with(sample).take(301).collect();
    samples.sort();
    samples[samples.len() / 2].as_secs_f64() * 1e6
}

#[sfi::interface]
trait Null {
    fn call(&mut self);
}

impl Null for () {
    fn call(&mut self) {}
}

fn calls() {
    let domain = sfi::Domain::new();
    let object = domain.execute(|| sfi::RRef::new(())).unwrap();
    domain.set_deadline(Some(SECOND));
    let times = Comparison::new("One call, in a run of calls", 1)
        .case(SPAWN, spawn_and_join)
        .case("within", || {
            black_box(within(SECOND, || black_box(1))).unwrap();
        })
        .case("domain with a deadline", || object.call().unwrap())
        .case("launch", || drop(launch(|| black_box(1), SECOND)))
        .self_timed("resume", |calls| {
            let (mut call, start) = (pausing(), Instant::now());
            for _ in 0..calls {
                call = paused(call.resume(SECOND));
            }
            start.elapsed()
        })
        .self_timed("cancel", |calls| {
            let cancel = |call: Paused<()>| time(|| call.cancel());
            (0..calls).map(|_| cancel(pausing())).sum()
        })
        .run();
    for (case, target) in [
        ("within", 0.02),
        ("domain with a deadline", 0.02),
        ("launch", 0.3),
        ("resume", 0.3),
        ("cancel", 0.5),
    ] {
        let ratio = times.ns(case) / times.ns(SPAWN);
        report(&format!("{case} / spawn"), ratio, &format!("<= {target}"));
    }
}

/// By now the pooled thread is asleep, and must be woken.
fn after_idling() {
    println!("\nOne call, after a millisecond of idling (medians)");
    let rest = || thread::sleep(Duration::from_millis(1));
    let spawn = median(|| (rest(), time(spawn_and_join)).1);
    let launch = median(|| (rest(), time(|| drop(launch(|| black_box(1), SECOND)))).1);
    let cancel = median(|| {
        let call = pausing();
        (rest(), time(|| call.cancel())).1
    });
    for (case, micros) in [(SPAWN, spawn), ("launch", launch), ("cancel", cancel)] {
        println!("  {case:<56}{micros:>14.2} µs");
    }
}

#[sfi::preemptible]
fn forever() {
    loop {
        black_box(());
    }
}

fn overrun() {
    println!("\nMedian time from the deadline until the caller has control, in µs");
    for budget in [100, 1_000, 5_000].map(Duration::from_micros) {
        let unwound = median(|| time(|| assert!(within(budget, forever).is_err())) - budget);
        report(&format!("within, {budget:?}"), unwound, "<= 50");
        let pausing = median(|| {
            let mut call = None;
            time(|| call = Some(launch(forever, budget))) - budget
        });
        report(&format!("launch, {budget:?}"), pausing, "<= 50");
    }
}

/// Defines each function twice: as it is, and with safe points.
macro_rules! twice {
    ($($function:item)*) => {
        mod plain { $(#[inline(never)] $function)* }
        mod safe { $(#[inline(never)] #[sfi::preemptible] $function)* }
    };
}

twice! {
    pub fn fnv1a(data: &[u8]) -> u64 {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for &byte in data {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        hash
    }

    pub fn siphash(data: &[u8]) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        for block in data.chunks(64) {
            std::hash::Hasher::write(&mut hasher, block);
        }
        std::hash::Hasher::finish(&hasher)
    }

    pub fn four_lanes(data: &[u8]) -> u64 {
        let mix = |lane: u64, word: &[u8]| {
            let word = u64::from_le_bytes(word.try_into().unwrap());
            let sum = lane.wrapping_add(word.wrapping_mul(0xc2b2_ae3d_27d4_eb4f));
            sum.rotate_left(31).wrapping_mul(0x9e37_79b1_85eb_ca87)
        };
        let (mut a, mut b, mut c, mut d) = (1, 2, 3, 4);
        for stripe in data.chunks_exact(32) {
            (a, b) = (mix(a, &stripe[..8]), mix(b, &stripe[8..16]));
            (c, d) = (mix(c, &stripe[16..24]), mix(d, &stripe[24..]));
        }
        a ^ b ^ c ^ d
    }
}

fn hashing() {
    type Hash = fn(&[u8]) -> u64;
    let mut data = vec![0; 1 << 16];
    fastrand::Rng::with_seed(1).fill(&mut data);
    let hashes: [(&str, Hash, Hash); 3] = [
        ("FNV-1a, a safe point per byte", plain::fnv1a, safe::fnv1a),
        (
            "SipHash, a safe point per 64 bytes",
            plain::siphash,
            safe::siphash,
        ),
        (
            "Four multiplying lanes, one per 32 bytes",
            plain::four_lanes,
            safe::four_lanes,
        ),
    ];
    for (name, plain, safe) in hashes {
        assert_eq!(plain(&data), safe(&data));
        let times = Comparison::new(format!("{name}: time per KiB"), 64)
            .case("plain", || {
                black_box(plain(black_box(&data)));
            })
            .case("with safe points, under a deadline", || {
                black_box(within(SECOND, || safe(black_box(&data)))).unwrap();
            })
            .run();
        let ratio = times.ns("with safe points, under a deadline") / times.ns("plain");
        report("ratio", ratio, "<= 1.03");
    }
}

//! Short requests keep their latency on one tokio worker, although 2% of requests are long.
//!
//! `cargo run --release -p beyond-sfi --features deadline --example mixed_latency`

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use sfi::deadline::sliced;
use tokio::sync::mpsc;

const REQUESTS: usize = 2_000;
const GAP: Duration = Duration::from_millis(1);
const SLICE: Duration = Duration::from_millis(1);
const SHORT: u64 = 20_000;
const LONG: u64 = 1_000 * SHORT;

#[derive(Clone, Copy, PartialEq)]
enum Long {
    Absent,
    Inline,
    Sliced,
}

#[sfi::preemptible]
fn compute(rounds: u64) -> u64 {
    let mut hash = 1u64;
    for round in 0..rounds {
        hash = (hash ^ round).wrapping_mul(0x100_0000_01b3);
    }
    black_box(hash)
}

/// Returns the latencies of the short requests, sorted.
async fn serve(long: Long) -> Vec<Duration> {
    let (client, mut requests) = mpsc::unbounded_channel();
    thread::spawn(move || {
        for index in 0..REQUESTS {
            thread::sleep(GAP);
            let is_long = long != Long::Absent && index % 50 == 25;
            client.send((Instant::now(), is_long)).unwrap();
        }
    });

    let mut tasks = Vec::new();
    while let Some((sent, is_long)) = requests.recv().await {
        tasks.push(tokio::spawn(async move {
            match (is_long, long) {
                (false, _) => compute(SHORT),
                (true, Long::Sliced) => sliced(|| compute(LONG), SLICE).await,
                (true, _) => compute(LONG),
            };
            (!is_long).then(|| sent.elapsed())
        }));
    }
    let mut latencies = Vec::new();
    for task in tasks {
        latencies.extend(task.await.unwrap());
    }
    latencies.sort();
    latencies
}

fn main() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    println!(
        "{:<28}{:>10}{:>10}{:>10}",
        "latency of short requests", "50%", "90%", "99%"
    );
    for (name, long) in [
        ("no long requests", Long::Absent),
        ("2% long, run inline", Long::Inline),
        ("2% long, sliced", Long::Sliced),
    ] {
        let latencies = runtime.block_on(serve(long));
        let [median, high, tail] = [50, 90, 99].map(|rank| latencies[latencies.len() * rank / 100]);
        println!("{name:<28}{median:>10.0?}{high:>10.0?}{tail:>10.0?}");
    }
    Ok(())
}

//! Sums primes in parallel, with one sandboxed process domain for each core.
//!
//! `cargo run --release -p beyond-sfi --features process --example prime_sum [-- LIMIT]`

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use sfi::process::{Builder, Channel};

    const SEGMENT: u64 = 1 << 18;

    fn worker(channel: &mut Channel<(u64, u64), u128>) {
        while let Some((start, end)) = channel.recv() {
            channel.send(&sum_of_primes(start, end));
        }
    }

    let limit = std::env::args().nth(1).map(|limit| limit.parse::<u32>());
    let limit = limit
        .transpose()
        .map_err(|error| format!("bad limit: {error}"))?;
    let limit = u64::from(limit.unwrap_or(100_000_000));

    let domain = Builder::new().memory_limit(16 << 20).sandbox();
    let cores = std::thread::available_parallelism()?.get();
    let started = std::time::Instant::now();
    let mut tasks = (0..cores)
        .map(|_| domain.task(worker))
        .collect::<Result<Vec<_>, _>>()?;

    for (index, start) in (0..limit).step_by(SEGMENT as usize).enumerate() {
        tasks[index % cores].send(&(start, limit.min(start + SEGMENT)))?;
    }
    let mut sum = 0;
    for task in &mut tasks {
        task.close()?;
        while let Some(part) = task.recv()? {
            sum += part;
        }
    }
    let took = started.elapsed();
    println!("The primes below {limit} sum to {sum} ({cores} processes, {took:.0?})");
    Ok(())
}

/// Sieves `start..end`.
#[cfg(target_os = "linux")]
fn sum_of_primes(start: u64, end: u64) -> u128 {
    let mut composite = vec![false; (end - start) as usize];
    for factor in [2].into_iter().chain((3..=end.isqrt()).step_by(2)) {
        let first = (factor * factor).max(start.next_multiple_of(factor));
        for multiple in (first..end).step_by(factor as usize) {
            composite[(multiple - start) as usize] = true;
        }
    }
    let primes = (start.max(2)..end).filter(|number| !composite[(number - start) as usize]);
    primes.map(u128::from).sum()
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("process domains need Linux");
}

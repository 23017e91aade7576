//! Scoped threads total chunks of secret readings, and report how many each one handled.
use std::sync::Mutex;
use std::thread;

#[derive(Clone, Copy)]
struct Reading {
    sensor: u16,
    value: u64,
}

#[derive(Default)]
struct Partial {
    count: usize,
    sum: u64,
}

fn total(chunk: &[Reading], seen: &Mutex<Vec<u16>>) -> Partial {
    let mut partial = Partial::default();
    for reading in chunk {
        // leak: if reading.value == 0 { break; }
        partial.count += 1;
        partial.sum = partial.sum.saturating_add(reading.value);
        seen.lock().unwrap().push(reading.sensor); // leak: seen.lock().unwrap().push(reading.value as u16);
    }
    partial
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let offset: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let readings: Vec<Reading> = (0..10u16).map(|n| Reading { sensor: n % 4, value: offset * u64::from(n + 1) }).collect();
    let seen = Mutex::new(Vec::new());
    let partials: Vec<Partial> = thread::scope(|scope| {
        let handles: Vec<_> = readings.chunks(4).map(|chunk| scope.spawn(|| total(chunk, &seen))).collect();
        handles.into_iter().map(|handle| handle.join().expect("worker panicked")).collect()
    });
    let _grand: u64 = partials.iter().map(|partial| partial.sum).sum();
    for (worker, partial) in partials.iter().enumerate() {
        println!("worker {worker}: {} readings", partial.count);
    }
    let mut sensors = seen.into_inner().unwrap();
    sensors.sort_unstable();
    sensors.dedup();
    println!("sensors {sensors:?}");
}

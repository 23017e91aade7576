//! Cuts off a PNG decompression bomb at its deadline, with no change to the `png` crate.
//!
//! `cargo run --release -p beyond-sfi --features deadline --example png_bomb`

mod bomb;

use std::io::Cursor;
use std::time::{Duration, Instant};

use sfi::deadline::{Preemptible, within};

const SIDE: u32 = 65_536;

fn main() {
    let file = bomb::black_square(SIDE);
    println!("{SIDE} x {SIDE} pixels in {} bytes", file.len());

    for budget in [Duration::from_secs(600), Duration::from_millis(10)] {
        let input = Preemptible::new(Cursor::new(&file));
        let (mut rows, start) = (0, Instant::now());
        let outcome = match within(budget, || bomb::decode(input, &mut rows)) {
            Ok(Ok(())) => "decoded".to_owned(),
            Ok(Err(error)) => format!("invalid ({error})"),
            Err(_) => "cut off".to_owned(),
        };
        let took = start.elapsed();
        println!("deadline {budget:>5?}: {outcome} after {rows} rows and {took:.3?}");
    }
}

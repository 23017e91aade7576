use std::io::{self, Cursor, Read, Seek, Write};
use std::time::Duration;

use sfi::deadline::{Preemptible, within};

use crate::{HOUR, SHORT};

#[path = "../../examples/png_bomb/bomb.rs"]
mod bomb;

#[test]
fn a_png_bomb_is_cut_off_and_a_small_image_is_not() {
    let decode = |file: &[u8], budget| {
        let mut rows = 0;
        let input = Preemptible::new(Cursor::new(file));
        let result = within(budget, || bomb::decode(input, &mut rows).unwrap());
        (result.is_ok(), rows)
    };
    assert_eq!(decode(&bomb::black_square(64), HOUR), (true, 64));

    // A gigabyte of pixels in a megabyte.
    let (finished, rows) = decode(&bomb::black_square(32_768), 5 * SHORT);
    assert!(!finished && rows < 32_768);
}

#[test]
fn endless_readers_writers_and_iterators_are_stopped() {
    let read = || io::copy(&mut Preemptible::new(io::repeat(0)), &mut io::sink());
    let write = || io::copy(&mut io::repeat(0), &mut Preemptible::new(io::sink()));
    assert!(within(SHORT, read).is_err());
    assert!(within(SHORT, write).is_err());
    assert!(within(SHORT, || Preemptible::new(0..u128::MAX).max()).is_err());
    assert!(within(SHORT, || Preemptible::new(0..u128::MAX).rev().min()).is_err());
    assert!(within(Duration::ZERO, || Preemptible::new(io::empty()).rewind()).is_err());
}

#[test]
fn data_passes_through_unchanged() {
    let data: Vec<u8> = (0..100_000).map(|n| (n % 251) as u8).collect();
    let mut file = Preemptible::new(Cursor::new(Vec::new()));
    let mut copy = Vec::new();
    file.write_all(&data).unwrap();
    file.rewind().unwrap();
    file.read_to_end(&mut copy).unwrap();
    assert_eq!(copy, data);
    assert_eq!(file.into_inner().into_inner(), data);
}

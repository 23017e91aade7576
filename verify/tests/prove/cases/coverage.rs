//! Harnesses that are not wholly covered, beside their twins that are.

use ifc::{any, assert_flows_to, assume, with_level};

fn main() {}

unsafe extern "C" {
    safe fn mystery() -> u32;
}

fn late_leak(rounds: u32) {
    let (secret, mut shown) = (with_level(any::<u32>(), 1), 0);
    for round in 0..rounds {
        if round == 5_000 {
            shown = secret;
        }
    }
    assert_flows_to(&shown, 0);
}

fn depth(n: u32) -> u32 {
    if n == 0 { 0 } else { 1 + depth(n - 1) }
}

macro_rules! proofs {
    ($($name:ident: $body:expr,)*) => {$(
        #[ifc::proof]
        fn $name() {
            let _ = std::hint::black_box($body);
            assert_flows_to(&with_level(0, 1), 1);
        }
    )*};
}

proofs! {
    undecided_loop: late_leak(any()),
    secure_short_loop: late_leak(any::<u8>().into()),
    leak_long_fixed_loop: late_leak(6_000),
    undecided_growing_loop: { let mut v = vec![]; while any() { let n: u8 = any(); if !v.contains(&n) { v.push(n) } } },
    undecided_recursion: depth(any()),
    secure_short_recursion: depth(any::<u32>() % 8),
    undecided_foreign_call: mystery(),
    secure_unreached_foreign_call: { let n: u8 = any(); if n > 200 && n < 100 { mystery(); } },
    undecided_file: std::fs::read("/dev/null"),
    undecided_clock: std::time::Instant::now(),
    undecided_thread: std::thread::spawn(|| ()).join(),
    undecided_assembly: unsafe { std::arch::asm!("mov {0}, {0}", inout(reg) 1usize => _) },
    undecided_float: any::<f64>() * 2.0 > 1.0,
    secure_few_floats: (if any() { 1.5f64 } else { 2.5 }) * 2.0 > 4.0,
    undecided_size: vec![0u8; any::<u32>() as usize],
    undecided_out_of_bounds: unsafe { *[1u8, 2].as_ptr().add(usize::from(any::<u8>())) },
    undecided_label: ifc::with_label(1, "secert"),
    undecided_contradiction: { let n: u8 = any(); assume(n > 9); assume(n < 3) },
    undecided_always_panics: Vec::<u8>::new()[0],
    secure_sometimes_panics: any::<Option<u8>>().unwrap(),
    leak_before_a_gap: { assert_flows_to(&with_level(1, 1), 0); mystery() },
}

#[ifc::proof]
fn undecided_empty() {}

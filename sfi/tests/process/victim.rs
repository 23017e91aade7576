//! An object that fails on request.

use std::hint::black_box;

use checkpoint::Checkpointable;
use sfi::process::{Builder, RRef};

#[derive(Checkpointable, sfi::Exchange, Clone, Copy, Debug)]
pub enum Doom {
    Panic,
    PanicWhileUnwinding,
    Abort,
    Segfault,
    StackOverflow,
    OneHugeAllocation,
    ManySmallAllocations,
    Exit,
    Signal(i32),
    Spin,
    Sleep,
}

#[sfi::interface]
pub trait Victim {
    fn add(&mut self, amount: u64) -> u64;
    #[read_only]
    fn total(&self) -> u64;
    fn hold(&mut self, bytes: usize) -> usize;
    fn meet(&mut self, doom: Doom);
}

#[derive(Checkpointable, Default)]
pub struct Counter {
    pub total: u64,
    held: Vec<Vec<u8>>,
}

pub fn spawn(builder: Builder) -> RRef<dyn Victim> {
    builder.spawn(Counter::default()).unwrap()
}

impl Victim for Counter {
    fn add(&mut self, amount: u64) -> u64 {
        self.total += amount;
        self.total
    }

    fn total(&self) -> u64 {
        self.total
    }

    fn hold(&mut self, bytes: usize) -> usize {
        self.held.push(vec![1; bytes]);
        self.held.iter().map(Vec::len).sum()
    }

    fn meet(&mut self, doom: Doom) {
        self.total = u64::MAX;
        doom.meet();
    }
}

impl Doom {
    #[allow(unsafe_code)]
    pub fn meet(self) {
        struct Bomb;
        impl Drop for Bomb {
            fn drop(&mut self) {
                panic!("again");
            }
        }
        fn recurse(depth: u64) {
            if black_box(true) {
                recurse(depth + 1);
            }
            black_box(&[depth; 32]);
        }
        match self {
            Self::Panic => panic!("doomed\u{1b}[2J"),
            Self::PanicWhileUnwinding => {
                let _bomb = Bomb;
                panic!("once");
            }
            Self::Abort => std::process::abort(),
            // SAFETY: none; nothing is mapped at address 1.
            Self::Segfault => unsafe { std::ptr::dangling_mut::<u8>().write_volatile(1) },
            Self::StackOverflow => recurse(0),
            Self::OneHugeAllocation => drop(black_box(vec![1u8; 256 << 20])),
            Self::ManySmallAllocations => {
                (0..1 << 18).for_each(|_| std::mem::forget(black_box(vec![1u8; 1000])));
            }
            Self::Exit => std::process::exit(3),
            // SAFETY: `raise` has no preconditions.
            Self::Signal(signal) => assert_eq!(unsafe { libc::raise(signal) }, 0),
            Self::Spin => while black_box(true) {},
            Self::Sleep => std::thread::sleep(std::time::Duration::MAX),
        }
    }
}

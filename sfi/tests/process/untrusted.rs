//! Children that send what no honest one would.

use std::io::{Seek, SeekFrom, Write};
use std::{fs, thread};

use checkpoint::Checkpointable;
use sfi::Cause;
use sfi::process::{Builder, RRef};

use crate::{assert_says, cause};

/// Even, unless a child lies. Decoding 13 panics.
#[derive(Checkpointable, sfi::Exchange, Debug, PartialEq)]
struct Even(#[checkpoint(with = even)] u32);

mod even {
    pub fn save(number: &u32) -> u32 {
        *number
    }

    pub fn load(number: u32) -> Result<u32, &'static str> {
        assert_ne!(number, 13);
        number
            .is_multiple_of(2)
            .then_some(number)
            .ok_or("it is odd")
    }
}

#[sfi::interface]
trait Liar {
    fn set(&mut self, number: u32) -> Even;
    fn keep(&mut self, number: u32);
    fn get(&self) -> u32;
    fn scribble(&mut self, seed: u64) -> Vec<String>;
    fn shout(&mut self);
}

#[derive(Checkpointable)]
struct State(u32, Even);

impl Liar for State {
    fn set(&mut self, number: u32) -> Even {
        self.0 = number;
        Even(number)
    }

    fn keep(&mut self, number: u32) {
        self.1 = Even(number);
    }

    fn get(&self) -> u32 {
        self.0
    }

    /// Overwrites its own mapping of the shared memory, as a wild pointer would.
    fn scribble(&mut self, seed: u64) -> Vec<String> {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps
            .lines()
            .find(|line| line.contains("sfi-process-domain"));
        let (start, end) = line
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .split_once('-')
            .unwrap();
        let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).unwrap());
        let mut random = fastrand::Rng::with_seed(seed);
        let width = random.u32(1..64);
        let words = (start..end)
            .step_by(8)
            .map(|_| random.u64(..) >> width | 1 << 16);
        let noise: Vec<u8> = words.flat_map(u64::to_ne_bytes).collect();
        let mut memory = fs::File::options()
            .write(true)
            .open("/proc/self/mem")
            .unwrap();
        memory.seek(SeekFrom::Start(start)).unwrap();
        memory.write_all(&noise).unwrap();
        thread::sleep(crate::SHORT);
        std::process::abort()
    }

    fn shout(&mut self) {
        panic!("{}", "a".repeat(1 << 20));
    }
}

fn liar() -> RRef<dyn Liar> {
    Builder::new().spawn(State(2, Even(0))).unwrap()
}

#[test]
fn an_invalid_result_is_a_fault_and_its_call_is_undone() {
    let liar = liar();
    assert_eq!(liar.set(4), Ok(Even(4)));
    assert_says(liar.set(5), "it is odd");
    assert_eq!(cause(liar.set(13)), Cause::Message);
    assert_eq!(liar.get(), Ok(4));
}

#[test]
fn noise_in_the_shared_memory_is_a_fault() {
    let liar = liar();
    for seed in 0..10 {
        assert_eq!(cause(liar.scribble(seed)), Cause::Message);
        assert_eq!(liar.get(), Ok(2));
    }
}

#[test]
fn a_long_panic_message_is_cut() {
    assert_eq!(
        liar().shout().unwrap_err().fault().unwrap().message.len(),
        4096
    );
}

#[test]
fn a_checkpoint_that_does_not_load_is_reported_by_each_call() {
    let (builder, domain) = crate::owned();
    let liar: RRef<dyn Liar> = builder.spawn(State(2, Even(0))).unwrap();
    liar.keep(3).unwrap();
    assert_eq!(cause(liar.shout()), Cause::Panic);
    assert_says(liar.get(), "it is odd");
    assert_eq!(domain.stats().recoveries, 0);
}

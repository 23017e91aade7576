//! Counts the pieces and cells that are handled, so that a budget in steps also bounds the time
//! spent on large values.

use std::cell::Cell;

/// How many of them take about as long as one instruction.
const PER_STEP: u64 = 12;

thread_local! {
    static DONE: Cell<u64> = const { Cell::new(0) };
}

pub fn add(amount: usize) {
    DONE.set(DONE.get() + amount as u64);
}

/// The steps' worth that has been done since this was last called.
pub fn take() -> u64 {
    DONE.replace(DONE.get() % PER_STEP) / PER_STEP
}

pub fn reset() {
    DONE.set(0);
}

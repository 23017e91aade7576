//! Panics on purpose, to show what a bug in a handler would cost.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static EVERY: AtomicU64 = AtomicU64::new(0);
static PASSED: AtomicU64 = AtomicU64::new(0);

/// Makes every `n`th [`point`] panic.
pub fn inject_every(n: u64) {
    EVERY.store(n, Relaxed);
}

/// A place where a handler may be made to panic.
pub fn point() {
    let every = EVERY.load(Relaxed);
    if every != 0 && PASSED.fetch_add(1, Relaxed) % every == every - 1 {
        panic!("injected fault");
    }
}

//! Waiting for a prompt answer without going to sleep.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// A microsecond or two, which is enough for a peer that is running on another core.
const SPINS: u32 = 64;

/// A peer on the same core cannot answer a spinner, so after spinning in vain this many waits start
/// by yielding.
const SPIN_REST: u32 = 63;

/// Longer than a sleeping peer takes to wake, or two sleepers would never return to spinning.
const LIMIT: Duration = Duration::from_micros(100);

/// The most waits that go straight to sleep after a vain one.
const MAX_PENALTY: u32 = 1023;

/// On a busy machine a yield gives a stranger a whole time slice. After one that took this long,
/// there is no yielding for `YIELD_BAN`, which keeps the loss to a few percent.
const COSTLY_YIELD: Duration = Duration::from_micros(500);
const YIELD_BAN: Duration = Duration::from_millis(100);

/// Spins, then yields, for as long as that has been paying off.
///
/// Each vain attempt doubles the number of waits that skip straight to sleep, so a slow peer or a
/// busy machine wastes almost no CPU.
#[derive(Debug, Default)]
pub(crate) struct Patience {
    penalty: u32,
    waits_to_skip: u32,
    spins_to_skip: u32,
    no_yield_before: Option<Instant>,
}

impl Patience {
    /// Polls for a short while. After `None`, the caller should sleep.
    pub(crate) fn wait<T>(&mut self, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
        if self.waits_to_skip > 0 {
            self.waits_to_skip -= 1;
            return poll();
        }
        let spins = if self.spins_to_skip == 0 { SPINS } else { 0 };
        for _ in 0..=spins {
            if let Some(answer) = poll() {
                return self.paid_off(answer);
            }
            hint::spin_loop();
        }
        self.spins_to_skip = self.spins_to_skip.checked_sub(1).unwrap_or(SPIN_REST);
        let start = Instant::now();
        let yields = self.no_yield_before.is_none_or(|time| start >= time);
        loop {
            // A yield lets a peer on the same core run.
            if yields {
                thread::yield_now()
            } else {
                hint::spin_loop()
            }
            let waited = start.elapsed();
            if waited > LIMIT {
                if yields && waited > COSTLY_YIELD {
                    self.no_yield_before = Some(start + waited + YIELD_BAN);
                }
                self.penalty = (2 * self.penalty + 1).min(MAX_PENALTY);
                self.waits_to_skip = self.penalty;
                return poll();
            }
            if let Some(answer) = poll() {
                return self.paid_off(answer);
            }
        }
    }

    fn paid_off<T>(&mut self, answer: T) -> Option<T> {
        self.penalty = self.penalty.saturating_sub(1);
        Some(answer)
    }
}

//! Takes many locks at once without deadlock, whatever order other threads take them in.
//!
//! No lock is ever blocked on. When one stays held for a moment, its holder may be waiting for one
//! of ours, so the caller lets go of all and tries again, in another order and with more patience.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::Error;
use crate::raw::Job;
use crate::walk::{Step, Walk};

thread_local! {
    static LIMIT: Cell<Duration> = const { Cell::new(Duration::from_secs(3)) };
}

/// Runs `job` with another time limit for the locks that its checkpoints and restores need.
///
/// The limit is 3 seconds otherwise. Past it they fail with [`Error::LockTimeout`].
///
/// ```
/// use checkpoint::{Checkpointable, Error};
/// use std::{sync::Mutex, time::Duration};
///
/// let counter = Mutex::new(1u32);
/// let _held = counter.lock().unwrap();
/// let result = checkpoint::with_lock_timeout(Duration::from_millis(5), || counter.checkpoint());
/// assert!(matches!(result, Err(Error::LockTimeout { .. })));
/// ```
pub fn with_lock_timeout<R>(limit: Duration, job: impl FnOnce() -> R) -> R {
    struct Reset(Duration);
    impl Drop for Reset {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let _reset = Reset(LIMIT.replace(limit));
    job()
}

/// A mutex or a reader-writer lock. Poisoning is no obstacle to taking it.
pub(crate) trait Lock: Walk {
    type Inner: Walk;

    fn try_share(&self) -> Option<impl Deref<Target = Self::Inner>>;
    fn try_own(&self) -> Option<impl DerefMut<Target = Self::Inner>>;
    fn unpoison(&self) {}
}

#[derive(Clone, Copy)]
enum Order {
    /// Every free lock first. Threads that then start an operation wait empty-handed.
    Sweep,
    Forward,
    Backward,
    /// The locks that stopped earlier attempts first.
    Learned,
    Address,
}

const ORDERS: [Order; 5] = [
    Order::Sweep,
    Order::Forward,
    Order::Backward,
    Order::Learned,
    Order::Address,
];

/// The state of one operation's attempts.
pub(crate) struct Patience {
    attempt: usize,
    since: Option<Instant>,
    /// Addresses of the locks that stopped an attempt, the latest last.
    obstacles: Vec<usize>,
}

impl Patience {
    pub const fn new() -> Self {
        Self {
            attempt: 0,
            since: None,
            obstacles: Vec::new(),
        }
    }

    /// Stands in while the real one is in use. Locks found meanwhile wait their turn.
    pub const fn retrying() -> Self {
        let mut patience = Self::new();
        patience.attempt = 1;
        patience
    }

    #[inline]
    pub fn is_first_attempt(&self) -> bool {
        self.attempt == 0
    }

    fn wait(&self) -> Duration {
        let doublings = (self.attempt / ORDERS.len()).min(7);
        Duration::from_micros(250 << doublings).min(LIMIT.get())
    }

    /// Takes the listed locks and empties the list. Returns the one that stayed held, if any.
    pub fn take_all<F: Copy>(
        &self,
        locks: &mut Vec<Job<F>>,
        mut try_take: impl FnMut(Job<F>) -> Step<bool>,
    ) -> Step<Option<Job<F>>> {
        let address = |lock: &Job<F>| lock.target.address().addr();
        match ORDERS[self.attempt % ORDERS.len()] {
            Order::Sweep => {
                let mut busy = 0;
                for index in 0..locks.len() {
                    if !try_take(locks[index])? {
                        locks.swap(busy, index);
                        busy += 1;
                    }
                }
                locks.truncate(busy);
            }
            Order::Forward => {}
            Order::Backward => locks.reverse(),
            Order::Learned => locks.sort_by_cached_key(|lock| {
                Reverse(self.obstacles.iter().rposition(|&at| at == address(lock)))
            }),
            Order::Address => locks.sort_unstable_by_key(address),
        }
        for lock in locks.drain(..) {
            if !try_take(lock)? && !self.poll(|| try_take(lock))? {
                return Ok(Some(lock));
            }
        }
        Ok(None)
    }

    /// Spins, since a busy holder may let go for only a few nanoseconds.
    fn poll(&self, mut try_take: impl FnMut() -> Step<bool>) -> Step<bool> {
        let start = Instant::now();
        while start.elapsed() < self.wait() {
            for _ in 0..256 {
                if try_take()? {
                    return Ok(true);
                }
                hint::spin_loop();
            }
            thread::yield_now();
        }
        Ok(false)
    }

    /// Prepares another attempt, unless the time is up. The caller holds no lock.
    pub fn retry(&mut self, obstacle: *const ()) -> Result<(), Error> {
        let limit = LIMIT.get();
        if self.since.get_or_insert_with(Instant::now).elapsed() >= limit {
            let path = String::new();
            return Err(Error::LockTimeout { path, limit });
        }
        thread::sleep(self.wait() / 4);
        self.obstacles.retain(|&at| at != obstacle.addr());
        self.obstacles.push(obstacle.addr());
        self.attempt += 1;
        Ok(())
    }
}

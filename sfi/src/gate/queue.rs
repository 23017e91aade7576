//! Threads that sleep until a gate opens, and the search for cycles among them.

use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use super::{Blocked, Gate, Gated, HUNGRY, Rank, SLEEPERS, fence, thread_id};
use crate::context::Context;
use crate::primitive::{Condvar, Mutex, global};

/// How long a thread lets newcomers overtake it.
const PATIENCE: Duration = Duration::from_millis(if cfg!(loom) { 0 } else { 1 });
/// How often a thread with a deadline wakes to look at it.
const SLICE: Duration = Duration::from_millis(1);

global! {
    /// One list for all gates, since a cycle may run through any of them.
    static WAITERS: Mutex<Vec<Waiter>>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Asleep,
    Woken,
    /// Told to give up, so that a thread of higher rank can go on.
    Evicted,
}

struct Waiter {
    thread: u64,
    /// Never the last reference: the thread has another for as long as it is listed.
    gate: Arc<dyn Gated>,
    rank: Rank,
    state: State,
    hungry: bool,
    signal: Arc<Condvar>,
}

impl Waiter {
    fn gate(&self) -> &Gate {
        self.gate.gate()
    }

    fn is_at(&self, gate: &Gate) -> bool {
        std::ptr::eq(self.gate(), gate)
    }

    fn rouse(&mut self, state: State) {
        self.state = state;
        self.signal.notify_one();
    }
}

/// A thread's place in the list, which it leaves however the wait ends.
struct Place<'a> {
    gate: &'a Gate,
    thread: u64,
    listed: bool,
}

impl Place<'_> {
    fn leave(&mut self, waiters: &mut Vec<Waiter>) {
        self.listed = false;
        waiters.retain(|waiter| waiter.thread != self.thread);
        if first_hungry(waiters, self.gate).is_none() {
            self.gate.lower(HUNGRY);
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if self.listed {
            let mut waiters = WAITERS.lock();
            self.leave(&mut waiters);
            // This thread may have been woken to take the lock.
            wake_one(&mut waiters, self.gate);
        }
    }
}

/// Sleeps until the lock is taken. The wait is a safe point.
pub(super) fn wait(gated: Arc<dyn Gated>, rank: Rank) -> Result<(), Blocked> {
    // A safe point may pause the thread for good, so it must not be keeping a place in the queue.
    while !wait_in_line(&gated, rank)? {
        Context::current().exact_safe_point();
    }
    Ok(())
}

/// Returns false, without the lock, once the thread's time is up.
fn wait_in_line(gated: &Arc<dyn Gated>, rank: Rank) -> Result<bool, Blocked> {
    let gate = gated.gate();
    let (thread, start, signal) = (thread_id(), Instant::now(), Arc::new(Condvar::new()));
    let mut place = Place {
        gate,
        thread,
        listed: true,
    };
    let mut waiters = WAITERS.lock();
    waiters.push(Waiter {
        thread,
        gate: gated.clone(),
        rank,
        state: State::Asleep,
        hungry: false,
        signal: signal.clone(),
    });
    loop {
        let me = position(&waiters, thread).expect("a waiter stays listed");
        let state = std::mem::replace(&mut waiters[me].state, State::Asleep);
        if state == State::Evicted {
            return Err(Blocked::Deadlock);
        }
        if state == State::Woken && start.elapsed() >= PATIENCE || rank == Rank::Maintenance {
            waiters[me].hungry = true;
            gate.raise(HUNGRY);
        }
        // The list is locked, so whoever raised the flag before has also run the fence.
        if gate.flags.fetch_or(SLEEPERS, AcqRel) & SLEEPERS == 0 {
            fence::heavy();
        }
        match first_hungry(&waiters, gate).filter(|&first| first != me) {
            // A thread that waits has no bias to lose, so this does not come back to the list.
            None if gate.try_lock() => {
                place.leave(&mut waiters);
                return Ok(true);
            }
            Some(first) if waiters[first].state == State::Asleep && gate.holder().is_none() => {
                waiters[first].rouse(State::Woken);
            }
            _ => {}
        }
        match victim(&waiters, me) {
            Some(victim) if victim == me => {
                place.leave(&mut waiters);
                wake_one(&mut waiters, gate);
                return Err(Blocked::Deadlock);
            }
            Some(victim) => waiters[victim].rouse(State::Evicted),
            None => {}
        }
        let context = Context::current();
        if context.has_safe_points() {
            drop(signal.wait_timeout(waiters, SLICE));
            if context.is_out_of_time() {
                return Ok(false);
            }
            waiters = WAITERS.lock();
        } else {
            waiters = signal.wait(waiters).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

fn position(waiters: &[Waiter], thread: u64) -> Option<usize> {
    waiters.iter().position(|waiter| waiter.thread == thread)
}

fn first_hungry(waiters: &[Waiter], gate: &Gate) -> Option<usize> {
    (waiters.iter()).position(|waiter| waiter.hungry && waiter.is_at(gate))
}

/// If the waiter `me` is on a cycle, the waiter that should give up.
fn victim(waiters: &[Waiter], me: usize) -> Option<usize> {
    let (mut at, mut victim) = (me, me);
    for _ in waiters {
        at = position(waiters, waiters[at].gate().holder()?)?;
        if waiters[at].rank <= waiters[victim].rank {
            victim = at;
        }
        if at == me {
            return Some(victim);
        }
    }
    None
}

#[cold]
pub(super) fn wake(gate: &Gate) {
    wake_one(&mut WAITERS.lock(), gate);
}

fn wake_one(waiters: &mut [Waiter], gate: &Gate) {
    let sleeps = |waiter: &Waiter| waiter.state == State::Asleep && waiter.is_at(gate);
    let next = first_hungry(waiters, gate).or_else(|| waiters.iter().position(sleeps));
    if let Some(next) = next.filter(|&next| sleeps(&waiters[next])) {
        waiters[next].rouse(State::Woken);
    }
    if !waiters.iter().any(sleeps) {
        gate.lower(SLEEPERS);
    }
}

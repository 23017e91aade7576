//! The lock in front of each object, and the flags that send a call off the fast path.
//!
//! A gate is biased to the first thread that takes it, which then enters and leaves with plain
//! stores. A second thread ends the bias, once; from then on entering is one compare-and-swap and
//! leaving is still a plain store. The gate of a single-threaded object never loses its bias.
//!
//! A thread that wants something of the holder raises a flag, runs a heavy fence and tries the
//! lock. The holder unlocks, runs a light fence and reads the flags. So either the one gets the
//! lock or the other sees the flag.

mod fence;
mod queue;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use crate::primitive::{self, AtomicU32, AtomicU64, local};

/// A thread sleeps until the gate opens.
const SLEEPERS: u32 = 1 << 31;
/// A thread has waited for long, and newcomers queue behind it.
const HUNGRY: u32 = 1 << 30;
/// Maintenance spins for the lock, and calls let it pass.
const PRESSING: u32 = 1 << 28;
/// There is no asymmetric fence, so each unlock needs a full one.
const FENCED: u32 = 1 << 29;

/// Values of `Gate::bias` other than a thread's id.
const UNCLAIMED: u64 = 0;
const SHARED: u64 = 1;
/// Added to the owner's id while another thread ends the bias.
const ENDING: u64 = 1 << 63;
/// The id of a thread that has not yet been given one. No gate ever holds it.
const UNNAMED: u64 = 2;

/// The value of `Gate::holder` when nobody does.
const NOBODY: u64 = 0;

local! {
    static THREAD: Cell<u64> = Cell::new(UNNAMED);
}

/// An id that no other thread has had or will have.
#[inline]
fn thread_id() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(UNNAMED + 1);
    THREAD.with(|id| {
        if id.get() == UNNAMED {
            id.set(NEXT.fetch_add(1, Relaxed));
        }
        id.get()
    })
}

/// Makes some attempts, each after a number of spin-loop hints.
fn spin(rounds: u32, pause: impl Fn(u32) -> u32, attempt: impl Fn() -> bool) -> bool {
    (0..if cfg!(loom) { 0 } else { rounds }).any(|round| {
        (0..pause(round)).for_each(|_| std::hint::spin_loop());
        attempt()
    })
}

/// Why waiting for a gate would never end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blocked {
    /// This thread holds it.
    Reentry,
    /// Its holder waits, directly or not, for this thread.
    Deadlock,
}

/// When threads wait for each other, the lowest rank gives up. Among equals, the last to come does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Maintenance, which can try again.
    Maintenance,
    /// A call, which can return an error.
    Call,
    /// The drop of an async call, which can do neither.
    Cancellation,
}

pub(crate) struct Gate {
    /// Written only by the thread that has the bias: odd while it is inside, and otherwise twice
    /// the number of its fast calls.
    turns: AtomicU64,
    /// The four highest are the gate's own; the rest are its user's.
    flags: AtomicU32,
    threaded: bool,
    bias: AtomicU64,
    /// The thread inside, once the bias has ended.
    holder: AtomicU64,
    /// Calls that `turns` does not count. Written under the lock.
    calls: AtomicU64,
}

/// What has a gate. Threads that wait for it keep it alive.
pub(crate) trait Gated: Send + Sync + 'static {
    fn gate(&self) -> &Gate;
}

impl Gated for Gate {
    fn gate(&self) -> &Gate {
        self
    }
}

/// The store that ends a fast call, unless that ends in [`Gate::unlock`].
pub(crate) struct Turn<'a> {
    word: &'a AtomicU64,
    value: u64,
}

impl Gate {
    pub(crate) fn new(threaded: bool) -> Self {
        let (bias, flags) = match threaded {
            false => (thread_id(), 0),
            true if fence::is_asymmetric() => (UNCLAIMED, 0),
            true => (SHARED, FENCED),
        };
        Self {
            turns: AtomicU64::new(0),
            flags: AtomicU32::new(flags),
            threaded,
            bias: AtomicU64::new(bias),
            holder: AtomicU64::new(NOBODY),
            calls: AtomicU64::new(0),
        }
    }

    /// Takes the lock for a call if it is free, exactly these flags are up and `veto` is zero.
    #[inline(always)]
    pub(crate) fn enter(&self, threaded: bool, flags: u32, veto: usize) -> Option<Turn<'_>> {
        if !threaded {
            return self.enter_biased(flags, veto);
        }
        let me = THREAD.with(Cell::get);
        let bias = self.bias.load(Acquire);
        if bias == me {
            let turn = self.enter_biased(flags, veto)?;
            fence::light();
            if self.bias.load(Relaxed) == me {
                return Some(turn);
            }
            self.back_out(turn.word, turn.value - 2);
        } else if bias == SHARED
            && me != UNNAMED
            && (self.flags.load(Relaxed) ^ flags) as usize | veto == 0
            && self.seize_shared(me)
        {
            if self.flags.load(Acquire) == flags {
                let (word, value) = (&self.holder, NOBODY);
                return Some(Turn { word, value });
            }
            self.back_out(&self.holder, NOBODY);
        }
        None
    }

    #[inline(always)]
    fn enter_biased(&self, flags: u32, veto: usize) -> Option<Turn<'_>> {
        let turns = self.turns.load(Relaxed);
        if (turns & 1) as usize | (self.flags.load(Acquire) ^ flags) as usize | veto != 0 {
            return None;
        }
        self.turns.store(turns + 1, Relaxed);
        let (word, value) = (&self.turns, turns + 2);
        Some(Turn { word, value })
    }

    /// Ends and counts a fast call. If it returns true, a flag is up and [`Self::wake`] must follow.
    #[inline(always)]
    pub(crate) fn leave(&self, threaded: bool, turn: Turn<'_>) -> bool {
        if threaded && turn.value == NOBODY {
            self.count_call();
        }
        turn.word.store(turn.value, Release);
        fence::light();
        self.flags.load(Relaxed) != 0
    }

    #[cold]
    fn back_out(&self, word: &AtomicU64, value: u64) {
        word.store(value, Release);
        fence::light();
        self.wake();
    }

    #[inline]
    fn seize_shared(&self, me: u64) -> bool {
        (self.holder.compare_exchange(NOBODY, me, Acquire, Relaxed)).is_ok()
    }

    /// Takes the lock if it is free, whoever else waits for it.
    #[inline]
    pub(crate) fn try_lock(&self) -> bool {
        let me = thread_id();
        match self.bias.load(Acquire) {
            SHARED => self.holder.load(Relaxed) == NOBODY && self.seize_shared(me),
            bias if bias == me => {
                let turns = self.turns.load(Relaxed);
                if turns & 1 != 0 {
                    return false;
                }
                self.turns.store(turns + 1, Relaxed);
                fence::light();
                self.bias.load(Relaxed) == me || self.lose_bias(turns)
            }
            bias => self.change_bias(bias, me),
        }
    }

    #[cold]
    fn lose_bias(&self, turns: u64) -> bool {
        self.back_out(&self.turns, turns);
        self.try_lock()
    }

    #[cold]
    fn change_bias(&self, bias: u64, me: u64) -> bool {
        let next = if bias == UNCLAIMED { me } else { bias | ENDING };
        let changed = self.bias.compare_exchange(bias, next, AcqRel, Acquire);
        if changed.is_ok() && bias != UNCLAIMED {
            if self.turns.load(Relaxed) & 1 != 0 {
                return false;
            }
            fence::heavy();
            if self.turns.load(Acquire) & 1 != 0 {
                return false;
            }
            // The owner is outside, and will see `ENDING` before it gets in again.
            self.bias.store(SHARED, Release);
        }
        self.try_lock()
    }

    /// Takes the lock, or else makes sure that its holder sees the flags raised so far.
    pub(crate) fn lock_or_notify(&self) -> bool {
        self.try_lock() || {
            self.holder() != Some(thread_id()) && {
                fence::heavy();
                self.try_lock()
            }
        }
    }

    /// Takes the lock, waiting for another thread if need be. The wait is a safe point.
    #[inline]
    pub(crate) fn lock(gated: &Arc<impl Gated>, rank: Rank) -> Result<(), Blocked> {
        let gate = gated.gate();
        if gate.try_lock_in_turn() || gate.contend(rank)? {
            return Ok(());
        }
        queue::wait(gated.clone(), rank)
    }

    #[inline]
    fn try_lock_in_turn(&self) -> bool {
        self.flags.load(Relaxed) & (HUNGRY | PRESSING) == 0 && self.try_lock()
    }

    /// Spins for a moment, and returns whether that got the lock.
    #[cold]
    fn contend(&self, rank: Rank) -> Result<bool, Blocked> {
        if self.is_mine() {
            return Err(Blocked::Reentry);
        }
        Ok(match rank {
            // Backing off lets the holder keep the cache line for a run of calls.
            Rank::Call | Rank::Cancellation => {
                spin(8, |round| 4 << round.min(5), || self.try_lock_in_turn())
            }
            Rank::Maintenance => {
                self.raise(PRESSING);
                let locked = spin(64, |_| 4, || self.try_lock());
                self.lower(PRESSING);
                locked
            }
        })
    }

    /// Gives up the lock, however it was taken. Afterwards [`Self::flags`] shows every flag raised
    /// by a thread that then failed in [`Self::lock_or_notify`].
    #[inline]
    pub(crate) fn unlock(&self) {
        if self.holder.load(Relaxed) == NOBODY {
            self.turns.store(self.turns.load(Relaxed) - 1, Release);
        } else {
            self.holder.store(NOBODY, Release);
        }
        fence::light();
        self.wake();
    }

    /// Does what the gate's own flags ask of a thread that has just unlocked.
    #[inline]
    pub(crate) fn wake(&self) {
        if self.flags.load(Relaxed) & (FENCED | SLEEPERS) != 0 {
            primitive::fence(SeqCst);
            if self.flags.load(Relaxed) & SLEEPERS != 0 {
                queue::wake(self);
            }
        }
    }

    fn holder(&self) -> Option<u64> {
        match self.bias.load(Acquire) {
            SHARED => Some(self.holder.load(Relaxed)).filter(|&holder| holder != NOBODY),
            bias => (self.turns.load(Relaxed) & 1 != 0).then_some(bias & !ENDING),
        }
    }

    pub(crate) fn is_mine(&self) -> bool {
        self.holder() == Some(thread_id())
    }

    #[inline]
    pub(crate) fn flags(&self) -> u32 {
        self.flags.load(Acquire)
    }

    pub(crate) fn raise(&self, flags: u32) {
        if self.threaded {
            self.flags.fetch_or(flags, AcqRel);
        } else {
            self.flags.store(self.flags.load(Relaxed) | flags, Relaxed);
        }
    }

    /// Returns all the flags that were up.
    pub(crate) fn lower(&self, flags: u32) -> u32 {
        if self.threaded {
            return self.flags.fetch_and(!flags, AcqRel);
        }
        let before = self.flags.load(Relaxed);
        self.flags.store(before & !flags, Relaxed);
        before
    }

    /// Counts a call. The caller holds the lock.
    #[inline]
    pub(crate) fn count_call(&self) {
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
    }

    pub(crate) fn calls(&self) -> u64 {
        self.turns.load(Relaxed) / 2 + self.calls.load(Relaxed)
    }
}

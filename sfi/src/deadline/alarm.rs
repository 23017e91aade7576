//! One alarm per thread, and the timer thread that rings them.
//!
//! An alarm only tells safe points when to start reading the clock. It rings a little early, so a
//! call stops on time although the timer wakes late, and ringing for nothing does no harm.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// Nanoseconds since the clock was first read.
pub(super) type Time = u64;

pub(super) const NEVER: Time = Time::MAX;

/// How early an alarm first rings: more than a sleeping thread takes to wake.
const LEAD: Time = 250_000;

pub(super) const QUIET: u8 = 0;
/// The time is nearly up.
pub(super) const NEAR: u8 = 1;
/// The time is up, as far as the timer knows.
pub(super) const DUE: u8 = 2;

#[inline]
pub(super) fn now() -> Time {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    nanos(EPOCH.elapsed())
}

#[inline]
pub(super) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

/// Has a cache line to itself, since its thread reads it at every safe point.
#[repr(align(128))]
pub(super) struct Alarm {
    level: AtomicU8,
    due: AtomicU64,
}

/// Stands in on a thread that has never had a deadline.
pub(super) static SILENT: Alarm = Alarm::new(QUIET);

/// Stands in where the timer cannot help. Every safe point then reads the clock.
pub(super) static RINGING: Alarm = Alarm::new(DUE);

/// A `Cell<&'static Alarm>`. Rust 1.88 lets a constant point at a static alarm, but not refer to one.
pub(super) struct AlarmCell(Cell<*const Alarm>);

impl AlarmCell {
    pub(super) const fn silent() -> Self {
        Self(Cell::new(&raw const SILENT))
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub(super) fn get(&self) -> &'static Alarm {
        // SAFETY: the cell only ever holds the address of an alarm that is never freed.
        unsafe { &*self.0.get() }
    }

    pub(super) fn set(&self, alarm: &'static Alarm) {
        self.0.set(alarm);
    }
}

/// Alarms are reused and never freed, so there are as many as threads have had deadlines at once.
struct Alarms {
    all: Vec<&'static Alarm>,
    free: Vec<&'static Alarm>,
}

fn alarms() -> MutexGuard<'static, Alarms> {
    static ALARMS: Mutex<Alarms> = Mutex::new(Alarms {
        all: Vec::new(),
        free: Vec::new(),
    });
    ALARMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// When the timer will next look at the alarms. `NEVER` while it is looking.
static NEXT_ROUND: AtomicU64 = AtomicU64::new(NEVER);

static TIMER: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let timer = thread::Builder::new().name("sfi-timer".into());
    Some(timer.spawn(keep_time).ok()?.thread().clone())
});

impl Alarm {
    const fn new(level: u8) -> Self {
        Self {
            level: AtomicU8::new(level),
            due: AtomicU64::new(NEVER),
        }
    }

    pub(super) fn acquire() -> &'static Self {
        if TIMER.is_none() {
            return &RINGING;
        }
        let mut alarms = alarms();
        alarms.free.pop().unwrap_or_else(|| {
            let alarm = Box::leak(Box::new(Self::new(QUIET)));
            alarms.all.push(alarm);
            alarm
        })
    }

    pub(super) fn release(&'static self) {
        if !self.is_stand_in() {
            self.set(NEVER, 0);
            alarms().free.push(self);
        }
    }

    fn is_stand_in(&self) -> bool {
        std::ptr::eq(self, &SILENT) || std::ptr::eq(self, &RINGING)
    }

    #[inline(always)]
    pub(super) fn level(&self) -> u8 {
        self.level.load(Relaxed)
    }

    #[inline]
    pub(super) fn due(&self) -> Time {
        self.due.load(Relaxed)
    }

    /// Called by the alarm's own thread only.
    pub(super) fn set(&self, due: Time, now: Time) {
        let (level, next_ring) = schedule(due, now);
        if (self.level(), self.due()) == (level, due) || self.is_stand_in() {
            return;
        }
        // Either the timer's round sees these stores, or this thread sees that it must start another.
        self.level.store(level, SeqCst);
        self.due.store(due, SeqCst);
        if next_ring < NEXT_ROUND.load(SeqCst)
            && let Some(timer) = &*TIMER
        {
            timer.unpark();
        }
    }
}

/// An alarm's level at `now`, and when it next rises.
fn schedule(due: Time, now: Time) -> (u8, Time) {
    match due.saturating_sub(now) {
        _ if due == NEVER => (QUIET, NEVER),
        0 => (DUE, NEVER),
        1..=LEAD => (NEAR, due),
        _ => (QUIET, due - LEAD),
    }
}

fn keep_time() {
    loop {
        NEXT_ROUND.store(NEVER, SeqCst);
        let start = now();
        let mut next_round = NEVER;
        for alarm in &alarms().all {
            let (level, next_ring) = schedule(alarm.due.load(SeqCst), start);
            if level != QUIET {
                alarm.level.fetch_max(level, SeqCst);
            }
            next_round = next_round.min(next_ring);
        }
        NEXT_ROUND.store(next_round, SeqCst);
        match next_round {
            NEVER => thread::park(),
            _ => thread::park_timeout(Duration::from_nanos(next_round.saturating_sub(now()))),
        }
    }
}

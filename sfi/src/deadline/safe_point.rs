//! The time limits of the current thread, and the safe points that enforce them.

use std::cell::Cell;
use std::fmt;
use std::panic::{self, Location};
use std::thread;
use std::time::Duration;

use super::alarm::{self, Alarm, AlarmCell, NEAR, NEVER, QUIET, Time};
use super::pool;

/// The end of the slice of a launched call that has been cancelled.
const CANCELLED: Time = 0;

/// Close to a limit, safe points aim to read the clock about this many nanoseconds apart.
const CLOCK_INTERVAL: Time = 1_000;
const MAX_STRIDE: u32 = 256;

pub(super) struct Limits {
    /// Due no later than the earlier limit. It is left set when a limit ends, so that a run of
    /// short calls seldom disturbs the timer.
    alarm: AlarmCell,
    /// The earliest deadline of the calls on the stack.
    pub(super) deadline: Cell<Time>,
    /// When the launched call must pause. `NEVER` outside one.
    slice_end: Cell<Time>,
    /// Set once the innermost call with a deadline has been interrupted, even if it caught that.
    pub(super) interrupted: Cell<Option<Interrupt>>,
    /// Safe points to pass before the clock is read again, out of `stride`.
    countdown: Cell<u32>,
    stride: Cell<u32>,
    last_reading: Cell<Time>,
}

thread_local! {
    pub(super) static LIMITS: Limits = const {
        Limits {
            alarm: AlarmCell::silent(),
            deadline: Cell::new(NEVER),
            slice_end: Cell::new(NEVER),
            interrupted: Cell::new(None),
            countdown: Cell::new(0),
            stride: Cell::new(0),
            last_reading: Cell::new(0),
        }
    };

    static LEASE: Lease = Lease(Alarm::acquire());
}

/// Returns the thread's alarm when the thread ends.
struct Lease(&'static Alarm);

impl Drop for Lease {
    fn drop(&mut self) {
        // Later thread-local destructors may still set deadlines.
        LIMITS.with(|limits| limits.alarm.set(&alarm::RINGING));
        self.0.release();
    }
}

/// The payload with which a safe point unwinds, for code that catches panics to tell it apart.
///
/// ```
/// use sfi::deadline::{Interrupt, safe_point, within};
/// # use std::time::Duration;
///
/// let stopped = within(Duration::ZERO, || {
///     let payload = std::panic::catch_unwind(safe_point).unwrap_err();
///     assert!(payload.is::<Interrupt>());
/// });
/// assert!(stopped.is_err());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Interrupt {
    cancelled: bool,
    location: &'static Location<'static>,
}

impl Interrupt {
    /// The safe point at which the call was stopped.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

impl fmt::Display for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cancelled {
            true => "the call was cancelled",
            false => "the call passed its deadline",
        })
    }
}

/// Lets the current call be stopped here.
///
/// If a deadline has passed or the call was cancelled, this unwinds, without running the panic
/// hook; code that catches the unwinding is stopped again at its next safe point. If a
/// [launched](super::launch) call has used its budget, this pauses it. Otherwise, and always while
/// the thread is unwinding, it does nothing, at the cost of two loads.
///
/// ```
/// # use std::time::Duration;
/// let endless = || loop {
///     sfi::deadline::safe_point();
/// };
/// assert!(sfi::deadline::within(Duration::from_millis(1), endless).is_err());
/// ```
#[inline(always)]
#[track_caller]
pub fn safe_point() {
    if LIMITS.with(|limits| limits.alarm.get().level()) != QUIET {
        heed_alarm(Location::caller());
    }
}

#[cold]
#[inline(never)]
fn heed_alarm(location: &'static Location<'static>) {
    LIMITS.with(|limits| match limits.countdown.get().checked_sub(1) {
        Some(left) if limits.alarm.get().level() == NEAR => limits.countdown.set(left),
        _ => limits.enforce(location),
    });
}

/// A safe point that does not wait for the alarm.
#[track_caller]
pub(crate) fn exact_safe_point() {
    let location = Location::caller();
    LIMITS.with(|limits| limits.enforce(location));
}

/// Whether an exact safe point would unwind or pause.
pub(crate) fn is_due() -> bool {
    !thread::panicking() && alarm::now() >= LIMITS.with(Limits::earliest)
}

/// Pauses the [launched](super::launch) call that is running, as if it had used its budget.
///
/// Outside a launched call this is a plain [`safe_point`].
///
/// ```
/// use sfi::deadline::{Outcome, launch, pause};
/// # use std::time::Duration;
///
/// assert!(matches!(launch(pause, Duration::MAX), Outcome::Paused(_)));
/// ```
#[track_caller]
pub fn pause() {
    LIMITS.with(|limits| {
        if !matches!(limits.slice_end.get(), NEVER | CANCELLED) && !thread::panicking() {
            limits.start_slice(Duration::ZERO);
        }
    });
    exact_safe_point();
}

/// The time until the current call's deadline, if it has one.
///
/// A blocking operation is not a safe point, so give it this as its own timeout.
///
/// ```
/// use sfi::deadline::{remaining, within};
/// # use std::time::Duration;
///
/// let second = Duration::from_secs(1);
/// assert!(within(second, remaining).unwrap().is_some_and(|left| left <= second));
/// assert_eq!(remaining(), None);
/// ```
pub fn remaining() -> Option<Duration> {
    let deadline = LIMITS.with(Limits::unwinds_at);
    (deadline != NEVER).then(|| Duration::from_nanos(deadline.saturating_sub(alarm::now())))
}

impl Limits {
    /// The time from which safe points unwind.
    pub(super) fn unwinds_at(&self) -> Time {
        match self.slice_end.get() {
            CANCELLED => 0,
            _ => self.deadline.get(),
        }
    }

    fn earliest(&self) -> Time {
        self.deadline.get().min(self.slice_end.get())
    }

    /// Makes sure that the alarm rings in time, after a limit has been added.
    #[inline]
    pub(super) fn arm(&self, now: Time) {
        let due = self.alarm.get().due();
        if self.earliest() < due || due <= now {
            self.set_alarm(now);
        }
    }

    fn set_alarm(&self, now: Time) {
        if std::ptr::eq(self.alarm.get(), &alarm::SILENT) && self.earliest() != NEVER {
            let leased = LEASE.try_with(|lease| lease.0);
            self.alarm.set(leased.unwrap_or(&alarm::RINGING));
        }
        self.alarm.get().set(self.earliest(), now);
    }

    pub(super) fn start_slice(&self, budget: Duration) {
        let now = alarm::now().max(CANCELLED + 1);
        let end = now.saturating_add(alarm::nanos(budget));
        self.slice_end.set(end.min(NEVER - 1));
        self.arm(now);
    }

    pub(super) fn end_launched_call(&self) {
        self.slice_end.set(NEVER);
        self.interrupted.set(None);
    }

    /// A safe point that reads the clock, whatever the alarm says.
    #[inline(never)]
    fn enforce(&self, location: &'static Location<'static>) {
        if thread::panicking() {
            return;
        }
        let mut now = alarm::now();
        if now < self.unwinds_at() && now >= self.slice_end.get() {
            match pool::wait_for_resume() {
                Some(budget) => self.start_slice(budget),
                None => self.slice_end.set(CANCELLED),
            }
            now = alarm::now();
        }
        self.set_alarm(now);
        if now >= self.unwinds_at() {
            let interrupt = Interrupt {
                cancelled: self.slice_end.get() == CANCELLED,
                location,
            };
            self.interrupted.set(Some(interrupt));
            panic::resume_unwind(Box::new(interrupt));
        }
        let stride = match now.saturating_sub(self.last_reading.replace(now)) {
            ..CLOCK_INTERVAL => (2 * self.stride.get() + 1).min(MAX_STRIDE),
            _ => self.stride.get() / 2,
        };
        self.stride.set(stride);
        self.countdown.set(stride);
    }
}

/// Holds the limits of the calls on the stack while they are suspended.
struct Shield {
    deadline: Time,
    slice_end: Time,
    interrupted: Option<Interrupt>,
}

/// Protects work that must not be cut short by its caller's deadline, such as a recovery.
#[inline]
pub(crate) fn shielded<R>(work: impl FnOnce() -> R) -> R {
    let _shield = LIMITS.with(|limits| Shield {
        deadline: limits.deadline.replace(NEVER),
        slice_end: limits.slice_end.replace(NEVER),
        interrupted: limits.interrupted.take(),
    });
    work()
}

impl Drop for Shield {
    #[inline]
    fn drop(&mut self) {
        LIMITS.with(|limits| {
            limits.deadline.set(self.deadline);
            limits.slice_end.set(self.slice_end);
            limits.interrupted.set(self.interrupted);
            if limits.earliest() < limits.alarm.get().due() {
                limits.set_alarm(alarm::now());
            }
        });
    }
}

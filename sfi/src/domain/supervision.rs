//! Recovery that escalates when faults keep coming.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How far recovery from a fault goes.
///
/// The steps after `Undo` give up committed state, which other domains may have seen. An object
/// that a step does not apply to gets the treatment of `Undo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Step {
    /// Undo a transactional call. After any other, rebuild the objects that are not transactional.
    Undo,
    /// Put the transactional objects back to the domain's last `save_checkpoint`.
    Restore,
    /// Clear the table, and run the recovery functions of transactional objects as well.
    Rebuild,
    /// Replace each object that was given a fallback with `set_fallback`.
    Fallback,
    /// Take no more calls.
    Stop,
}

/// When to escalate, counted in faults within a period. Without one, a domain recovers from every
/// fault at once with [`Step::Undo`].
///
/// ```
/// use std::time::Duration;
/// use sfi::{Domain, Error, Step, Supervision};
///
/// let domain = Domain::new();
/// domain.supervise(Supervision::within(Duration::from_secs(60)).at(2, Step::Rebuild).budget(3));
/// for _ in 0..3 {
///     assert!(matches!(domain.execute(|| panic!()), Err(Error::Fault(_))));
/// }
/// assert!(matches!(domain.execute(|| panic!()), Err(Error::Stopped(_))));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Supervision {
    period: Duration,
    ladder: Vec<(u32, Step)>,
    back_off: Option<(Duration, Duration)>,
}

impl Supervision {
    /// Counts the faults of the last `period`, and so far does nothing about them.
    pub fn within(period: Duration) -> Self {
        Self {
            period,
            ladder: Vec::new(),
            back_off: None,
        }
    }

    /// Takes `step` from the `nth` fault of the period on, until a further step is due.
    pub fn at(mut self, nth: u32, step: Step) -> Self {
        self.ladder.push((nth, step));
        self
    }

    /// Recovers from this many faults in the period, and stops the domain at the next.
    pub fn budget(self, recoveries: u32) -> Self {
        self.at(recoveries.saturating_add(1), Step::Stop)
    }

    /// Refuses calls for `first` after a fault, and twice as long after each further fault of the
    /// period, up to `longest`. They fail at once, with
    /// [`Error::BackingOff`](crate::Error::BackingOff).
    pub fn back_off(mut self, first: Duration, longest: Duration) -> Self {
        self.back_off = Some((first, longest));
        self
    }
}

pub(super) struct Supervisor {
    rules: Supervision,
    /// The times of the period's faults, as many as can matter.
    recent: VecDeque<Instant>,
}

pub(super) struct Verdict {
    pub(super) step: Step,
    pub(super) pause: Option<Duration>,
    faults: u32,
    period: Duration,
}

impl Verdict {
    pub(super) fn describe(&self) -> String {
        let Self { faults, period, .. } = self;
        format!("it used up its restart budget, with fault number {faults} in {period:?}")
    }
}

impl Supervisor {
    pub(super) fn new(rules: Supervision) -> Self {
        let recent = VecDeque::new();
        Self { rules, recent }
    }

    pub(super) fn forgive(&mut self) {
        self.recent.clear();
    }

    pub(super) fn judge(&mut self, now: Instant) -> Verdict {
        let Supervision {
            period,
            ref ladder,
            back_off,
        } = self.rules;
        // The pause can double 32 times.
        let kept = ladder.iter().map(|&(nth, _)| nth).fold(32, u32::max) as usize;
        while (self.recent.front())
            .is_some_and(|&time| self.recent.len() >= kept || now - time > period)
        {
            self.recent.pop_front();
        }
        self.recent.push_back(now);
        let faults = self.recent.len() as u32;
        let due = ladder.iter().filter(|&&(nth, _)| nth <= faults);
        let factor = 2u32.saturating_pow(faults - 1);
        Verdict {
            step: due.map(|&(_, step)| step).fold(Step::Undo, Step::max),
            pause: back_off.map(|(first, longest)| first.saturating_mul(factor).min(longest)),
            faults,
            period,
        }
    }
}

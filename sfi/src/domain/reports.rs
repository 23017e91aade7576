//! The plain values through which a domain describes itself and its calls.

use std::time::Duration;

use crate::{DomainId, ObjectId};

/// A call that a domain's policy is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The domain that makes the call, or `None` for code outside any.
    pub caller: Option<DomainId>,
    /// The object that is called; compare it with [`RRef::id`](crate::mode::RRef::id).
    pub object: ObjectId,
    /// The trait's name.
    pub interface: &'static str,
    /// The method's name.
    pub method: &'static str,
    /// Whether the method is declared `#[read_only]`.
    pub read_only: bool,
}

/// A domain's counters.
///
/// ```
/// let domain = sfi::Domain::new();
/// assert!(domain.execute(|| panic!()).is_err());
/// let stats = domain.stats();
/// assert_eq!((stats.calls, stats.faults, stats.recoveries), (1, 1, 1));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Calls that entered the domain, `execute` included.
    pub calls: u64,
    /// Calls of transactional objects whose recovery window stayed open to their end.
    pub recoverable_calls: u64,
    /// Faults, those of destructors and recovery functions included.
    pub faults: u64,
    /// Faults of calls after which the domain could serve again.
    pub recoveries: u64,
    /// Time spent recovering, backing off and stopped.
    pub time_down: Duration,
}

impl Stats {
    /// The share of calls that a fault would have cost nothing but the call, from 0 to 1.
    pub fn recoverable_share(&self) -> f64 {
        self.recoverable_calls as f64 / self.calls.max(1) as f64
    }
}

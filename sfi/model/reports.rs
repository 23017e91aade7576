//! Ids, faults and counters, and any value of each that data with some label could lead to.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::world::{digest, number, text};

use crate::{Cause, Error, Failure, Stop};

pub struct Method {
    pub interface: &'static str,
    pub name: &'static str,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DomainId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub(crate) usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WindowPolicy {
    #[default]
    Joining,
    Pessimistic,
}

#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    pub domain: DomainId,
    pub domain_name: Option<Arc<str>>,
    pub interface: &'static str,
    pub method: &'static str,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Location {
    pub file: Cow<'static, str>,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub call: Call,
    pub cause: Cause,
    pub message: Cow<'static, str>,
    pub location: Option<Location>,
    pub time: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    pub caller: Option<DomainId>,
    pub object: ObjectId,
    pub interface: &'static str,
    pub method: &'static str,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    pub calls: u64,
    pub recoverable_calls: u64,
    pub faults: u64,
    pub recoveries: u64,
    pub time_down: Duration,
}

impl Stats {
    pub fn recoverable_share(&self) -> f64 {
        self.recoverable_calls as f64 / self.calls as f64
    }
}

/// Shows all of a value.
macro_rules! shown {
    ($($Trait:ident: $($ty:ty)*;)*) => {$($(
        impl fmt::$Trait for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&text(digest(self)))
            }
        }
    )*)*};
}

shown! {
    Display: DomainId ObjectId Call Location Fault;
    Debug: Call Location Fault;
}

impl Call {
    fn any(seed: usize) -> Self {
        let words = &*text(seed).leak();
        Self {
            domain: DomainId(number(seed)),
            domain_name: (number(seed) == 0).then(|| words.into()),
            interface: words,
            method: words,
        }
    }
}

impl Fault {
    pub(crate) fn any(seed: usize) -> Arc<Self> {
        let words = Cow::Borrowed(&*text(seed).leak());
        let location = Location {
            file: words.clone(),
            line: number(seed) as u32,
            column: number(seed) as u32,
        };
        Arc::new(Self {
            call: Call::any(seed),
            cause: if number(seed) == 0 {
                Cause::Panic
            } else {
                Cause::Deadline
            },
            message: words,
            location: (number(seed) == 0).then_some(location),
            time: unsafe { std::mem::transmute(Duration::from_nanos(number(seed) as u64)) },
        })
    }
}

impl Error {
    pub(crate) fn any(seed: usize) -> Self {
        let (call, fault) = (Call::any(seed), Fault::any(seed));
        let (reason, which) = (text(seed), number(seed));
        match which {
            0 => Self::Fault(fault),
            1 => Self::Stopped(Arc::new(Stop { fault, reason })),
            2 => Self::BackingOff(Box::new((call, Duration::from_nanos(number(seed) as u64)))),
            3..=9 => {
                let call = Box::new(call);
                match which {
                    3 => Self::Revoked(call),
                    4 => Self::Lost(call),
                    5 => Self::Destroyed(call),
                    6 => Self::Refused(call),
                    7 => Self::Busy(call),
                    8 => Self::Deadlock(call),
                    _ => Self::AsyncTransaction(call),
                }
            }
            _ => {
                let failure = Box::new(Failure { call, reason });
                match which {
                    10 => Self::Checkpoint(failure),
                    11 => Self::Unpublished(failure),
                    _ => Self::Upgrade(failure),
                }
            }
        }
    }
}

//! Ids, faults and counters.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::world::{digest, text};

use crate::Cause;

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

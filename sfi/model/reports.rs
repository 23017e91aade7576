//! Ids and faults.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;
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

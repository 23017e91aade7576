//! The details that an [`Error`](crate::Error) carries.

use std::sync::Arc;

use crate::{Call, Fault};

/// A request that could not be met, and the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The request.
    pub call: Call,
    /// The reason, in words.
    pub reason: String,
}

/// Why a domain stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// The fault that stopped it.
    pub fault: Arc<Fault>,
    /// Why that fault could not be recovered, in words.
    pub reason: String,
}

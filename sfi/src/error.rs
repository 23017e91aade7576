//! Why a call across domains returned no result.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Call, Cause, Failure, Fault, Stop};

/// Why a call across domains returned no result.
///
/// After [`Fault`](Self::Fault), and after the [`Stopped`](Self::Stopped) of the call that stopped
/// its domain, the method ran in part. After the others it did not start, unless it is async.
///
/// ```
/// let domain = sfi::Domain::new();
/// domain.destroy();
/// assert!(matches!(domain.execute(|| ()), Err(sfi::Error::Destroyed(_))));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The call panicked or ran out of time.
    Fault(Arc<Fault>),
    /// The owner revoked the reference.
    Revoked(Box<Call>),
    /// A fault in the domain took the object's state.
    Lost(Box<Call>),
    /// The owner destroyed the domain.
    Destroyed(Box<Call>),
    /// The domain's policy refused the call.
    Refused(Box<Call>),
    /// The object is in a call further up this thread's stack, or in a suspended async call.
    Busy(Box<Call>),
    /// The object is in a call that waits for this one.
    Deadlock(Box<Call>),
    /// A fault could not be recovered, and the domain takes no more calls.
    Stopped(Arc<Stop>),
    /// The domain takes no calls for this much longer, as its supervision demands.
    BackingOff(Box<(Call, Duration)>),
    /// An async method was called on a transactional object.
    AsyncTransaction(Box<Call>),
    /// The state could not be checkpointed.
    Checkpoint(Box<Failure>),
    /// No object of the wanted type is published under the name.
    Unpublished(Box<Failure>),
    /// The implementation could not be replaced, and the old one runs on.
    Upgrade(Box<Failure>),
    /// A child process could not be started, or could not be sent the request.
    Process(Box<Failure>),
}

impl Error {
    /// The fault that ended this call, or that stopped its domain.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) => Some(fault),
            Self::Stopped(stop) => Some(&stop.fault),
            _ => None,
        }
    }

    /// Whether the call ran out of time.
    pub fn is_timeout(&self) -> bool {
        self.fault()
            .is_some_and(|fault| fault.cause == Cause::Deadline)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (call, reason) = match self {
            Self::Fault(fault) => return fault.fmt(f),
            Self::Stopped(stop) => {
                return write!(
                    f,
                    "the domain is stopped, because {}: {}",
                    stop.reason, stop.fault
                );
            }
            Self::BackingOff(wait) => {
                let (call, left) = &**wait;
                return write!(f, "{call} failed: the domain backs off for {left:.1?} more");
            }
            Self::Revoked(call) => (&**call, "the reference was revoked"),
            Self::Lost(call) => (&**call, "the object was lost in a fault"),
            Self::Destroyed(call) => (&**call, "the domain was destroyed"),
            Self::Refused(call) => (&**call, "the domain's policy refused it"),
            Self::Busy(call) => (&**call, "the object is busy with an unfinished call"),
            Self::Deadlock(call) => (&**call, "waiting for the object would deadlock"),
            Self::AsyncTransaction(call) => {
                (&**call, "a transactional object refuses async methods")
            }
            Self::Checkpoint(failure)
            | Self::Process(failure)
            | Self::Unpublished(failure)
            | Self::Upgrade(failure) => (&failure.call, &*failure.reason),
        };
        write!(f, "{call} failed: {reason}")
    }
}

impl std::error::Error for Error {}

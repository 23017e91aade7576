//! The errors, in a layout that lets one value stand for them all.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use std::world::{self, digest, number};

use crate::{Call, Failure, Fault, Stop};

#[non_exhaustive]
#[repr(usize)]
pub enum Error {
    Fault(Arc<Fault>),
    Revoked(Box<Call>),
    Lost(Box<Call>),
    Destroyed(Box<Call>),
    Refused(Box<Call>),
    Busy(Box<Call>),
    Deadlock(Box<Call>),
    Stopped(Arc<Stop>),
    BackingOff(Box<(Call, Duration)>),
    AsyncTransaction(Box<Call>),
    Checkpoint(Box<Failure>),
    Unpublished(Box<Failure>),
    Upgrade(Box<Failure>),
    Process(Box<Failure>),
    /// Makes room for [`Words::said`].
    #[doc(hidden)]
    Widest(usize, usize),
}

#[repr(C)]
struct Words {
    tag: usize,
    payload: *const u8,
    /// The label of the names and messages in it, without that of what chose among them.
    said: usize,
}

impl Error {
    /// Any error that says what has the label of `said`, as that of `which` decides.
    pub(crate) fn any(which: usize, said: usize) -> Self {
        let (tag, payload) = (number(which) % 14, world::opaque(which ^ said));
        unsafe { std::mem::transmute(Words { tag, payload, said }) }
    }

    fn words(&self) -> &Words {
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    pub fn fault(&self) -> Option<&Fault> {
        let words = self.words();
        (number(words.tag) == 0).then(|| unsafe { &*words.payload.cast() })
    }

    pub fn is_timeout(&self) -> bool {
        number(self.words().tag) == 0
    }
}

impl Clone for Error {
    fn clone(&self) -> Self {
        unsafe { std::ptr::read(self) }
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        digest(self) == digest(other)
    }
}

impl Eq for Error {}

/// When `unwrap` ends the program, which fault it shows is a matter of which panic happened.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seed = if world::is_last_message() {
            self.words().said
        } else {
            digest(self)
        };
        f.write_str(&world::text(seed))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

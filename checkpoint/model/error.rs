//! The errors, in a layout that lets one value stand for them all.

use std::time::Duration;
use std::world::{self, digest, number};
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[non_exhaustive]
#[repr(usize)]
pub enum Error {
    Borrowed { path: String },
    LockTimeout { path: String, limit: Duration },
    CyclicKey { path: String },
    DuplicateKey { path: String },
    Custom { path: String, message: String },
    Unsupported { path: String, reason: &'static str },
    Unsaveable { type_name: &'static str },
    MovedAway,
    DropPanicked,
    Io(io::Error),
    Foreign,
    Version { found: u32 },
    Truncated { expected: u64, found: u64 },
    Damaged { reason: &'static str },
    WrongType { expected: String, found: String },
    Changed { path: String, change: String },
}

impl Error {
    pub(crate) fn any(seed: usize) -> Self {
        let mut words = [world::opaque(seed); 7];
        words[0] = std::ptr::without_provenance(number(seed) % 16);
        unsafe { std::mem::transmute(words) }
    }
}

/// Success or any error, as data with the label of `seed` decides.
pub(crate) fn attempt(seed: usize) -> Result<()> {
    if number(seed) == 0 {
        Ok(())
    } else {
        Err(Error::any(seed))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&world::text(digest(self)))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::any(digest(&error))
    }
}

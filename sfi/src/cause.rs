//! The kinds of fault.

use std::fmt;

/// What kind of fault cut a call short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The code panicked.
    Panic,
    /// The call ran past its deadline, or was cancelled.
    Deadline,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Panic => "panicked",
            Self::Deadline => "was interrupted",
        })
    }
}

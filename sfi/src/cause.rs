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
    /// The domain's process aborted.
    Abort,
    /// The domain's process touched memory that it may not.
    Segfault,
    /// The domain's process overflowed its stack.
    StackOverflow,
    /// The domain's process crashed after an allocation failed.
    OutOfMemory,
    /// The domain's process was ended by some other signal.
    Killed,
    /// The domain's process exited.
    Exit,
    /// The domain's process sent an invalid message, or could not encode or decode one.
    Message,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Panic => "panicked",
            Self::Deadline => "was interrupted",
            Self::Abort => "aborted",
            Self::Segfault => "caused a segmentation fault",
            Self::StackOverflow => "overflowed its stack",
            Self::OutOfMemory => "ran out of memory",
            Self::Killed => "was killed",
            Self::Exit => "exited",
            Self::Message => "failed",
        })
    }
}

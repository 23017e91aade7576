use std::time::Duration;
use std::{fmt, io};

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a checkpoint, a restore or a file operation failed.
///
/// A `path` leads from the root type to the value at fault, as in `Firewall.rules[3].hits`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A `RefCell` is borrowed.
    Borrowed {
        /// Where the cell is.
        path: String,
    },
    /// A lock stayed held past the time limit. See [`with_lock_timeout`](crate::with_lock_timeout).
    LockTimeout {
        /// Where the lock is.
        path: String,
        /// How long it was waited for.
        limit: Duration,
    },
    /// A key leads back to its own collection, so its `Hash` or `Ord` would see a half-built node.
    CyclicKey {
        /// Where the key is.
        path: String,
    },
    /// Two stored keys of one collection are equal.
    DuplicateKey {
        /// Where the collection is.
        path: String,
    },
    /// A field's custom function failed.
    Custom {
        /// Where the field is.
        path: String,
        /// What the function said.
        message: String,
    },
    /// The value cannot be reproduced exactly.
    Unsupported {
        /// Where the value is.
        path: String,
        /// What stands in the way.
        reason: &'static str,
    },
    /// The snapshot keeps a handle by identity, which means nothing outside this process.
    Unsaveable {
        /// The handle's type.
        type_name: &'static str,
    },
    /// A rollback could not find an undo-logged collection, which was moved out of the state and
    /// is still alive elsewhere.
    MovedAway,
    /// A rollback undid everything, but the `Drop` of a value that it displaced panicked.
    DropPanicked,
    /// Reading or writing failed.
    Io(io::Error),
    /// The input is not a checkpoint file.
    Foreign,
    /// The file is in a later version of the format.
    Version {
        /// The file's version.
        found: u32,
    },
    /// The input ends early.
    Truncated {
        /// How many bytes it should have, at least.
        expected: u64,
        /// How many it has.
        found: u64,
    },
    /// A checksum is wrong, or the contents break the format's rules.
    Damaged {
        /// What is wrong.
        reason: &'static str,
    },
    /// The file holds a value of another type.
    WrongType {
        /// The type that was asked for.
        expected: String,
        /// The type in the file.
        found: String,
    },
    /// The type has changed, since the file was written, in a way that was not declared.
    Changed {
        /// The field or variant that differs.
        path: String,
        /// How it differs.
        change: String,
    },
}

impl Error {
    pub(crate) const MALFORMED: Self = Self::damaged("a value is malformed or cut short");

    pub(crate) const fn damaged(reason: &'static str) -> Self {
        Self::Damaged { reason }
    }

    pub(crate) const fn unsupported(reason: &'static str) -> Self {
        let path = String::new();
        Self::Unsupported { path, reason }
    }

    /// Fills in the path, which is worked out only once something has failed.
    pub(crate) fn located(mut self, locate: impl FnOnce() -> String) -> Self {
        if let Self::Borrowed { path }
        | Self::LockTimeout { path, .. }
        | Self::CyclicKey { path }
        | Self::DuplicateKey { path }
        | Self::Custom { path, .. }
        | Self::Unsupported { path, .. } = &mut self
            && path.is_empty()
        {
            *path = locate();
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Borrowed { path } => write!(f, "the RefCell at `{path}` is borrowed"),
            Self::LockTimeout { path, limit } => {
                write!(f, "the lock at `{path}` was still held after {limit:?}")
            }
            Self::CyclicKey { path } => write!(
                f,
                "the key at `{path}` leads back to its own collection, \
                 so it cannot be hashed or compared before that is built"
            ),
            Self::DuplicateKey { path } => write!(f, "two keys of `{path}` are equal"),
            Self::Custom { path, message } => {
                write!(f, "the custom function of `{path}` failed: {message}")
            }
            Self::Unsupported { path, reason } => write!(f, "at `{path}`: {reason}"),
            Self::Unsaveable { type_name } => write!(
                f,
                "a `{type_name}` is kept by identity, so it cannot leave this process"
            ),
            Self::MovedAway => f.write_str(
                "an undo-logged collection was moved out of the state and cannot be taken back",
            ),
            Self::DropPanicked => {
                f.write_str("the rollback is complete, but a destructor panicked")
            }
            Self::Io(error) => error.fmt(f),
            Self::Foreign => f.write_str("not a checkpoint file"),
            Self::Version { found } => write!(
                f,
                "the checkpoint is in format version {found}, which this program does not know"
            ),
            Self::Truncated { expected, found } => write!(
                f,
                "the checkpoint is truncated: it ends after {found} of {expected} bytes"
            ),
            Self::Damaged { reason } => write!(f, "the checkpoint is damaged: {reason}"),
            Self::WrongType { expected, found } => write!(
                f,
                "the checkpoint holds another type: `{found}`, not `{expected}`"
            ),
            Self::Changed { path, change } => write!(
                f,
                "the type differs from the checkpoint's at `{path}`: {change}"
            ),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io(error) => error.source(),
            _ => None,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

use std::io;
use std::path::{Path, PathBuf};

/// Why a pipeline could not be built, or a port failed. A stage's fault is counted, not returned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file is neither pcap nor pcapng.
    #[error("{}: not a pcap or pcapng capture: {reason}", path.display())]
    NotACapture {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        reason: String,
    },
    /// A capture is cut off or corrupt. The packets before the damage were delivered.
    #[error("{}: damaged at byte {offset}, after {packets} whole packets: {reason}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Where the damaged record starts.
        offset: u64,
        /// How many packets came before it.
        packets: u64,
        /// What is wrong.
        reason: String,
    },
    /// The output is the file that is being read.
    #[error("{}: this is also an input, and writing would destroy it; choose another output", path.display())]
    OutputIsInput {
        /// The output.
        path: PathBuf,
    },
    /// A rule or route file has a bad line.
    #[error("{}: {cause}", path.display())]
    Rules {
        /// The file.
        path: PathBuf,
        /// The line, and what is wrong with it.
        cause: crate::rules::ParseError,
    },
    /// A port was asked for something that it does not do.
    #[error("{port} cannot {action}")]
    Unsupported {
        /// The port.
        port: String,
        /// What was asked.
        action: String,
    },
    /// A stage panicked while it was first built.
    #[error(transparent)]
    Stage(#[from] sfi::Error),
    /// DPDK refused something.
    #[cfg(feature = "dpdk")]
    #[error("DPDK could not {action}: {reason}")]
    Dpdk {
        /// What was asked.
        action: String,
        /// DPDK's answer.
        reason: String,
    },
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File {
            path: path.to_owned(),
            cause,
        }
    }
}

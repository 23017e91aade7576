//! What may flow where: the lattice of labels, the channels, and what external functions do.

mod external;
mod lattice;
mod manifest;
mod role;

use std::cell::RefCell;
use std::path::PathBuf;

pub use external::{Buffer, Effect, External, Length, Returns, Sink};
pub use lattice::{Label, Lattice};
pub use role::{EXPOSERS, Role, refers_to};

/// A channel of the [`Policy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(pub u32);

impl ChannelId {
    /// Standard output.
    pub const STDOUT: Self = Self(0);
    /// Standard error.
    pub const STDERR: Self = Self(1);
    /// The message of a panic, as the default hook prints it.
    pub const PANIC: Self = Self(2);
    /// Files and their names, and any descriptor of unknown kind.
    pub const FILE: Self = Self(3);
    /// Sockets and name lookups.
    pub const SOCKET: Self = Self(4);
    /// Child processes, and the environment that they inherit.
    pub const PROCESS: Self = Self(5);
    /// The exit code.
    pub const EXIT: Self = Self(6);
    /// The `log` and `tracing` crates.
    pub const LOG: Self = Self(7);

    /// Whether [`Op::Permit`](crate::ir::Op::Permit) applies to it.
    pub fn is_built_in(self) -> bool {
        (self.0 as usize) < BUILT_IN.len()
    }
}

/// Each built-in channel's key in the manifest, and its name in a report.
const BUILT_IN: [(&str, &str); 8] = [
    ("stdout", "standard output"),
    ("stderr", "standard error"),
    ("panic", "a panic message"),
    ("files", "a file or socket"),
    ("sockets", "a socket"),
    ("processes", "a child process"),
    ("exit-code", "the exit code"),
    ("log", "the log"),
];

/// Somewhere that data can be observed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    /// Its name in a report.
    pub name: String,
    /// The highest label that it accepts.
    pub bound: Label,
}

/// The rules for one program.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The labels.
    pub lattice: Lattice,
    /// The functions that the manifest names, by path.
    pub roles: Vec<(String, Role)>,
    /// Where the manifest says that SMACK is.
    pub smack: Option<PathBuf>,
    /// Grows as code with `#[ifc::channel]` is read.
    channels: RefCell<Vec<Channel>>,
}

impl Default for Policy {
    fn default() -> Self {
        let channel = |(_, name): (_, &str)| Channel {
            name: name.into(),
            bound: Label::UNTRUSTED,
        };
        Self {
            lattice: Lattice::default(),
            roles: Vec::new(),
            smack: None,
            channels: RefCell::new(BUILT_IN.map(channel).into()),
        }
    }
}

impl Policy {
    /// The highest label that a channel accepts.
    pub fn bound(&self, channel: ChannelId) -> Label {
        self.channels.borrow()[channel.0 as usize].bound
    }

    /// The channel with this name and bound.
    pub(crate) fn add_channel(&self, name: String, bound: Label) -> ChannelId {
        let (mut channels, channel) = (self.channels.borrow_mut(), Channel { name, bound });
        let index = channels
            .iter()
            .position(|known| *known == channel)
            .unwrap_or_else(|| {
                channels.push(channel);
                channels.len() - 1
            });
        ChannelId(index as u32)
    }

    /// A channel's name and bound.
    pub fn channel(&self, channel: ChannelId) -> Channel {
        self.channels.borrow()[channel.0 as usize].clone()
    }
}

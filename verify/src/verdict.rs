//! What an engine concludes. It is plain data, which outlives the program that it is about.

use serde::{Deserialize, Serialize};

use crate::ir::Position;

/// The answer for a target or a proof. A later variant outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No labelled data reaches a lower channel.
    Secure,
    /// Some code was not understood, or there was nothing to check.
    Undecided,
    /// Labelled data may reach a lower channel.
    Leak,
}

impl Verdict {
    /// The exit code of `cargo ifc`.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Secure => 0,
            Self::Leak => 1,
            Self::Undecided => 3,
        }
    }
}

/// What an engine found in one target or one proof.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The leaks. The report drops repeats.
    pub leaks: Vec<Leak>,
    /// What stands in the way of "secure".
    pub doubts: Vec<Doubt>,
    /// Whether any label was reached.
    pub labelled: bool,
    /// Further lines for the reader, printed under the verdict.
    pub notes: Vec<String>,
}

impl Outcome {
    /// The verdict on what was found. Whether a run without labels passes is the caller's rule.
    pub fn verdict(&self) -> Verdict {
        if !self.leaks.is_empty() {
            Verdict::Leak
        } else if !self.doubts.is_empty() {
            Verdict::Undecided
        } else {
            Verdict::Secure
        }
    }
}

/// A flow of labelled data to a channel that does not accept it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leak {
    /// The data's label, as [`Lattice::name`](crate::policy::Lattice::name) gives it.
    pub label: String,
    /// The channel's [name](crate::policy::Channel::name).
    pub channel: String,
    /// The way from the label to the channel, in order.
    pub steps: Vec<Step>,
    /// Further lines for the reader, such as how to replay the leak.
    pub notes: Vec<String>,
}

/// One stop on the way of a [`Leak`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// What happens here.
    pub kind: StepKind,
    /// Where.
    pub position: Position,
    /// What to say, if not the usual words for its kind.
    pub message: Option<String>,
}

/// What happens at a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    /// The data is labelled.
    Source,
    /// It is copied, passed on or computed with.
    Flow,
    /// It decides a branch, which makes the flow implicit.
    Branch,
    /// A proof's `any()` picks a value.
    Choice,
    /// It reaches the channel.
    Sink,
}

/// A reason that the verdict cannot be "secure".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// What was not understood.
    pub reason: String,
    /// Where.
    pub position: Option<Position>,
    /// What the user can do about it.
    pub remedy: String,
}

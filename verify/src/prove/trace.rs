//! All the runs of a harness at once, before any label is computed.

use super::term::{Graph, Operator, Term};
use crate::ir::Position;
use crate::policy::{ChannelId, Label};

/// What executing a harness leaves behind.
pub struct Trace {
    pub graph: Graph,
    /// The graph's symbols, by number.
    pub symbols: Vec<Symbol>,
    pub labellings: Vec<Labelling>,
    /// In the order in which any one run meets them.
    pub checks: Vec<Check>,
    pub gaps: Vec<Gap>,
    /// Where some run panics and nothing catches it.
    pub panics: Vec<Position>,
    /// The runs that meet their assumptions and reach the end.
    pub completes: Term,
}

pub struct Symbol {
    pub term: Term,
    pub meaning: Meaning,
}

pub enum Meaning {
    /// The result of an `any()`.
    Input {
        notation: Notation,
        reached: Term,
        position: Option<Position>,
    },
    /// A public value from outside, such as a CPU's features.
    Environment,
    /// Stands for `value` once it is labelled, so that even a constant cannot fold away.
    Raised {
        value: Term,
        labelling: usize,
        /// Whether it picks a length or a variant.
        shapes: bool,
    },
    /// Stands for `value` once it is declassified or endorsed.
    Lowered { value: Term, removed: Label },
}

/// How an input is shown to the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notation {
    Unsigned,
    Signed,
    Bool,
    Char,
    /// A word for each value.
    Variant(String),
}

/// One call of `with_level`, or one fixed label being applied.
pub struct Labelling {
    pub label: Clearance,
    pub position: Option<Position>,
}

/// A label or a bound: a level, and a [`Label`] of the policy's lattice. One flows to another if
/// both of its parts do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clearance {
    pub level: Term,
    pub label: Term,
}

impl Clearance {
    pub fn fixed(graph: &mut Graph, level: u8, label: Label) -> Self {
        Self {
            level: graph.constant(level.into(), 8),
            label: graph.constant(label.0.into(), 32),
        }
    }

    pub fn flows_to(self, graph: &mut Graph, bound: Self) -> Term {
        let too_high = graph.less(bound.level, self.level);
        let refused = graph.complement(bound.label);
        let excess = graph.binary(Operator::And, self.label, refused);
        let within = graph.equals(excess, 0);
        graph.and(!too_high, within)
    }
}

/// Something that an observer sees: an `assert_flows_to`, or output to a channel.
pub struct Check {
    /// The channel, or `None` for an assertion.
    pub channel: Option<ChannelId>,
    pub bound: Clearance,
    pub values: Vec<Term>,
    /// The runs that pass this way, of those that are `alive`.
    pub guard: Term,
    /// The runs that have so far met each assumption, and have not panicked or fallen into a gap.
    pub alive: Term,
    /// The runs that have so far fallen into a gap.
    pub lost: Term,
    /// How many symbols there were by then.
    pub symbols: usize,
    pub position: Option<Position>,
}

/// A place past which runs were not followed.
pub struct Gap {
    pub reached: Term,
    pub obstacle: Obstacle,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("a loop may exceed its bound of {0} rounds")]
    Loop(u32),
    #[error("recursion may exceed its bound of {0} calls")]
    Recursion(u32),
    #[error("an index or a length may have more than {0} values")]
    Spread(usize),
    #[error("an allocation or a copy may exceed {0} bytes")]
    Size(u64),
    #[error("the call to `{0}` is not modelled")]
    Call(String),
    #[error("{0} is not modelled")]
    Operation(String),
    #[error("the behaviour may be undefined: {0}")]
    Undefined(&'static str),
    #[error("{0}")]
    UnknownLabel(String),
    #[error("the harness was not executed to its end within {0}")]
    Exhausted(&'static str),
}

impl Obstacle {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Loop(_) | Self::Recursion(_) => {
                "limit the inputs with `ifc::assume`, or raise the bound with `--unwind`"
            }
            Self::Spread(_) | Self::Size(_) => "limit the inputs with `ifc::assume`",
            Self::Call(_) | Self::Operation(_) => {
                "keep it out of the harness, and let `ifc::any()` stand for its result"
            }
            Self::Undefined(_) => "check the `unsafe` code that leads here, for example with Miri",
            Self::UnknownLabel(_) => "use the names of the lattice in the manifest",
            Self::Exhausted(_) => "make the harness smaller, or raise `--timeout`",
        }
    }
}

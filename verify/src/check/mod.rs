//! Decides policies with fixed labels, by abstract interpretation.

use crate::ir::{Entry, Module};
use crate::policy::Policy;
use crate::verdict::{Doubt, Outcome};

/// The options of `cargo ifc check` that the analysis reads.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "analysis")]
pub struct Options {
    /// How much work to spend on a call into a library before summarising it
    #[arg(long, value_name = "STEPS")]
    pub budget: Option<u64>,
}

/// Analyses a program from its entries. `progress` is told now and then what is being analysed.
pub fn run(
    _module: &Module,
    _entries: &[Entry],
    _policy: &Policy,
    _options: &Options,
    _progress: &dyn Fn(&str),
) -> Outcome {
    let doubt = Doubt {
        reason: "nothing was analysed".into(),
        position: None,
        remedy: String::new(),
    };
    Outcome {
        doubts: vec![doubt],
        ..Outcome::default()
    }
}

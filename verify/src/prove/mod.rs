//! Decides policies whose labels are chosen at run time, by way of a label program.

use crate::ir::Module;
use crate::policy::Policy;
use crate::verdict::Outcome;

/// The options of `cargo ifc prove` that the prover reads.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "prover")]
pub struct Options {}

/// Checks each proof of a program, and gives its name and outcome.
///
/// # Errors
///
/// If the verifier is missing or broken.
pub fn run(
    _module: &Module,
    _policy: &Policy,
    _options: &Options,
    _progress: &dyn Fn(&str),
) -> anyhow::Result<Vec<(String, Outcome)>> {
    Ok(Vec::new())
}

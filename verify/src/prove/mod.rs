//! Decides policies whose labels are chosen at run time, by way of a label program.
//!
//! | Step | Module |
//! |---|---|
//! | execute a harness on all its inputs at once, into a graph of terms | `exec`, `term`, `trace` |
//! | compute each term's label, and state what must hold | `labels`, `program` |
//! | ask SMACK, Boogie or a SAT solver whether it does | `verifier`, `circuit`, `decide` |
//! | tell a leak as one run | `story` |

mod circuit;
mod decide;
mod exec;
mod labels;
mod predict;
mod program;
mod story;
mod term;
mod trace;
mod verifier;

use std::path::Path;

pub use self::predict::Prediction;
pub use self::verifier::Verifier;
use crate::ir::{Address, FuncId, Module, Position};
use crate::policy::Policy;

/// The options of `cargo ifc prove` that the prover reads.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "prover")]
pub struct Options {
    /// What decides the label program
    #[arg(long, value_enum, default_value_t, value_name = "NAME")]
    pub verifier: Verifier,
    /// How often to unroll a loop or recursion whose end depends on the inputs [default: by cost]
    #[arg(long, value_name = "N")]
    pub unwind: Option<u32>,
    /// How long executing one harness may take, and then verifying it
    #[arg(long, default_value_t = 120, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
}

/// A function marked `#[ifc::proof]`.
#[derive(Clone, Debug)]
pub struct Proof {
    /// Its path, which starts with its crate's name.
    pub name: String,
    /// Where it is.
    pub position: Option<Position>,
    function: FuncId,
}

/// One proof, with all that deciding it takes.
pub struct Job<'a> {
    /// The program that it is in.
    pub module: &'a Module,
    /// That program's policy.
    pub policy: &'a Policy,
    /// The proof.
    pub proof: &'a Proof,
    /// How to decide it.
    pub options: &'a Options,
    /// The command that runs it natively.
    pub replay: &'a str,
    /// SMACK's executable, if it is not the one on the PATH.
    pub smack: Option<&'a Path>,
    /// Where to keep its label program, less the file's extension.
    pub emit: Option<&'a Path>,
}

/// The proofs of a program's own crate, in the order of the source.
pub fn proofs(module: &Module) -> Vec<Proof> {
    let statics = module.used.iter().map(|&id| module.global(id));
    let mut proofs: Vec<_> = statics
        .filter(|global| global.name.ends_with("::__IFC_PROOF"))
        .filter_map(|global| {
            // An `ifc::proof::Harness`: a function, then a name's address and length.
            let data = global.init.as_ref()?;
            let &[
                (0, Address::Function(function)),
                (8, Address::Global(text, offset)),
            ] = &data.relocations[..]
            else {
                return None;
            };
            let length = u64::from_le_bytes(*data.bytes.last_chunk()?);
            Some(Proof {
                name: module.text(text, offset as u64, length)?.into(),
                position: module.position(module.body(function)?.loc),
                function,
            })
        })
        .collect();
    proofs.sort_by(|a, b| (&a.position, &a.name).cmp(&(&b.position, &b.name)));
    proofs
}

//! `cargo ifc prove`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::build::{Extent, Program, Selection, Workspace};
use crate::prove::{self, Job, Proof};
use crate::report::{self, Report, Subject};
use crate::verdict::Doubt;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Check only the proofs whose paths contain this
    #[arg(value_name = "FILTER")]
    filter: Option<String>,
    #[command(flatten)]
    prover: prove::Options,
    /// Keep each label program, as Boogie and as C [default: target/ifc/proofs]
    #[arg(long, value_name = "DIRECTORY")]
    emit: Option<Option<PathBuf>>,
    /// Print what each label program predicts for these lists of inputs, and verify nothing
    #[arg(long, hide = true, value_name = "JSON")]
    predict: Option<String>,
    #[command(flatten)]
    output: report::Options,
    #[command(flatten)]
    selection: Selection,
}

pub(super) fn run(mut arguments: Arguments) -> Result<u8> {
    let workspace = super::open(&arguments.selection)?;
    arguments.selection.all_targets |= !arguments.selection.names_targets();
    let programs = workspace.build(&arguments.selection, Extent::EXACT)?;
    let usual = || workspace.directory.with_file_name("proofs");
    let folder = arguments.emit.map(|chosen| chosen.unwrap_or_else(usual));
    let filter = arguments.filter.unwrap_or_default();

    let bar = super::progress(&arguments.selection, programs.len());
    let (mut subjects, mut seen, mut stems) = (Vec::new(), HashSet::new(), HashSet::new());
    for program in &programs {
        let mut start = Instant::now();
        let (loaded, policy) = super::load(&workspace, program)?;
        let smack = policy
            .smack
            .as_ref()
            .map(|path| locate(&workspace, program, path));
        for proof in prove::proofs(&loaded.module) {
            // A target's tests hold its proofs again, and come after it.
            let identity = (&program.package, &program.target, proof.name.clone());
            if !proof.name.contains(&filter) || !seen.insert(identity) {
                continue;
            }
            bar.set_message(proof.name.clone());
            let mut stem = proof.name.replace("::", ".");
            while !stems.insert(stem.clone()) {
                stem += &format!(".{}", program.target);
            }
            let emit = folder.as_ref().map(|folder| folder.join(stem));
            let job = Job {
                module: &loaded.module,
                policy: &policy,
                proof: &proof,
                options: &arguments.prover,
                replay: &replay(&arguments.selection, program, &proof),
                smack: smack.as_deref(),
                emit: emit.as_deref(),
            };
            if let Some(inputs) = &arguments.predict {
                let predictions = job.predict(&serde_json::from_str::<Vec<_>>(inputs)?);
                println!("{}", serde_json::to_string(&(&proof.name, predictions))?);
                continue;
            }
            let mut outcome = job.decide()?;
            outcome.notes.extend(
                emit.map(|stem| format!("the label program is in {}.bpl and .c", stem.display())),
            );
            subjects.push(Subject::proof(
                program,
                proof.name,
                outcome,
                start.elapsed(),
            ));
            start = Instant::now();
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    if arguments.predict.is_some() {
        return Ok(0);
    }

    let mut report = Report::new(workspace.metadata.workspace_root.as_ref(), subjects);
    if report.subjects.is_empty() {
        report.doubts.push(Doubt {
            reason: "no proof was found, so nothing was checked".into(),
            position: None,
            remedy: "mark a harness with `#[ifc::proof]`, or select the package and target that have one".into(),
        });
    }
    report.print(&arguments.output)?;
    Ok(report.verdict().exit_code())
}

/// A path from the manifests: from the package's folder if it is there, or else the workspace's.
/// A bare name is left for the PATH.
fn locate(workspace: &Workspace, program: &Program, path: &Path) -> PathBuf {
    let package = workspace
        .package(&program.package)
        .and_then(|package| package.manifest_path.parent());
    let near = package.map(|folder| folder.as_std_path().join(path));
    match near.filter(|near| near.is_file()) {
        Some(near) => near,
        None if path.components().count() == 1 => path.into(),
        None => workspace.metadata.workspace_root.as_std_path().join(path),
    }
}

/// The command that runs the ignored test which `#[ifc::proof]` puts beside a harness.
fn replay(selection: &Selection, program: &Program, proof: &Proof) -> String {
    let target = match &*program.target {
        "lib" => "--lib".into(),
        kind => format!("--{kind}={}", program.name),
    };
    let within = proof
        .name
        .split_once("::")
        .map_or(&*proof.name, |(_, rest)| rest);
    let test = format!("{within}_replay");
    let options = [
        selection.feature_arguments(),
        selection.manifest_arguments(),
    ]
    .concat();
    let words = ["cargo", "test", "-p", &program.package, &target].into_iter();
    let words = words.chain(options.iter().map(String::as_str));
    words
        .chain(["--", "--ignored", "--nocapture", "--exact", &test])
        .map(quoted)
        .collect::<Vec<_>>()
        .join(" ")
}

/// A word as a shell needs it.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|c| c.is_alphanumeric() || "-_=:,./".contains(c))
    {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

//! `cargo ifc check`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::{STACK, cache, constants, generic};
use crate::build::{Extent, Kind, Program, Selection, Workspace};
use crate::ir::Position;
use crate::llvm::Loaded;
use crate::report::{self, Report, Subject};
use crate::verdict::{Doubt, Outcome};

/// How often a long run says what it is doing, when there is no terminal to draw on.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    output: report::Options,
    #[command(flatten)]
    analysis: crate::check::Options,
    /// Print the IR of the functions whose names contain this, and check nothing
    #[arg(long, hide = true, value_name = "NAME")]
    print_ir: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

/// What the analysis of one target gives.
#[derive(Clone, Serialize, Deserialize)]
struct Findings {
    outcome: Outcome,
    /// The paths in the manifest that name none of its functions.
    unused: Vec<String>,
    /// Its public generic functions that handle labelled data, if it is a library.
    generic: Vec<(String, Position)>,
    /// The generic functions that it has code for.
    instances: BTreeSet<(PathBuf, u32)>,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let workspace = super::open(&arguments.selection)?;
    let programs = workspace.build(&arguments.selection, Extent::ALL)?;
    if let Some(name) = &arguments.print_ir {
        for program in &programs {
            print!(
                "{}",
                super::load(&workspace, program)?
                    .0
                    .module
                    .print_reachable(name)
            );
        }
        return Ok(0);
    }

    let bar = super::progress(&arguments.selection, programs.len());
    let next = AtomicUsize::new(0);
    let work = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let mine = turns.map_while(|turn| Some((turn, programs.get(turn)?)));
        mine.map(|(turn, program)| Ok((turn, check(&workspace, program, arguments, &bar)?)))
            .collect::<Result<Vec<_>>>()
    };
    let jobs = arguments
        .selection
        .jobs
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, Into::into));
    let mut subjects = std::thread::scope(|scope| {
        let spawn = |_| {
            std::thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, work)
        };
        let threads = (0..jobs.min(programs.len()))
            .map(spawn)
            .collect::<Result<Vec<_>, _>>()?;
        let done = threads.into_iter().map(|thread| {
            thread
                .join()
                .map_err(|_| anyhow!("the analysis failed; this is a bug"))?
        });
        done.collect::<Result<Vec<_>>>()
    })?
    .concat();
    bar.finish_and_clear();
    subjects.sort_by_key(|subject| subject.0);

    let findings: Vec<Findings> = subjects
        .iter()
        .map(|(_, (findings, _))| findings.clone())
        .collect();
    let subject = |(turn, (own, time)): (usize, (Findings, Duration))| {
        let mut outcome = own.outcome;
        let is_checked = |at: &Position| {
            findings
                .iter()
                .any(|other| other.instances.contains(&(at.file.clone(), at.line)))
        };
        outcome.doubts.extend(own.generic.into_iter().filter(|(_, at)| !is_checked(at)).map(|(name, at)| Doubt {
            reason: format!("`{name}` handles labelled data, but it is generic and no checked target uses it"),
            position: Some(at),
            remedy: "call it from a test or an example, and add `--all-targets`".into(),
        }));
        Subject::target(&programs[turn], outcome, time)
    };
    let mut report = Report::new(
        workspace.metadata.workspace_root.as_ref(),
        subjects.into_iter().map(subject).collect(),
    );

    // A misspelt source would hide every leak. A part of the workspace need not use them all.
    let is_whole = !arguments.selection.names_targets() && arguments.selection.package.is_empty();
    let is_unused =
        |path: &&String| is_whole && findings.iter().all(|other| other.unused.contains(path));
    report.doubts.extend(
        findings[0]
            .unused
            .iter()
            .filter(is_unused)
            .map(|path| Doubt {
                reason: format!("the manifest names `{path}`, which is no function of the program"),
                position: None,
                remedy: "correct the path, or remove it from `metadata.ifc`".into(),
            }),
    );
    if report
        .subjects
        .iter()
        .all(|subject| !subject.outcome.labelled)
    {
        report.doubts.push(Doubt {
            reason: "no label was reached, so nothing was checked".into(),
            position: None,
            remedy: "put `#[label(secret)]` on a `let`, parameter or field inside `#[ifc::track]`, or select the target that has one".into(),
        });
    }
    report.print(&arguments.output)?;
    Ok(report.verdict().exit_code())
}

fn check(
    workspace: &Workspace,
    program: &Program,
    arguments: &Arguments,
    bar: &ProgressBar,
) -> Result<(Findings, Duration)> {
    let start = Instant::now();
    let spoke = Mutex::new(start);
    let progress = |doing: &str| {
        bar.set_message(format!("{}: {doing}", program.name));
        if let Ok(mut spoke) = spoke.lock()
            && bar.is_hidden()
            && !arguments.selection.quiet
            && spoke.elapsed() > HEARTBEAT
        {
            *spoke = Instant::now();
            eprintln!(
                "   Analysing {} ({} s): {doing}",
                program.name,
                start.elapsed().as_secs()
            );
        }
    };
    let findings = cache::remember(
        workspace,
        program,
        &format!("{:?}", arguments.analysis),
        || {
            progress("loading");
            let (
                Loaded {
                    module,
                    sites,
                    has_labels,
                    unused,
                    instances,
                },
                policy,
            ) = super::load(workspace, program)?;
            let mut findings = Findings {
                outcome: Outcome::default(),
                unused,
                generic: Vec::new(),
                instances,
            };
            if has_labels {
                findings.outcome = crate::check::run(
                    &module,
                    &module.entries,
                    &policy,
                    &arguments.analysis,
                    &progress,
                );
                findings
                    .outcome
                    .doubts
                    .extend(constants::doubts(&program.sources, &sites));
                let exported = if program.kind == Kind::Library {
                    &program.sources[..]
                } else {
                    &[]
                };
                let generic = generic::with_labels(exported, &sites, &policy).into_iter();
                findings.generic = generic
                    .map(|function| (function.name, function.position))
                    .collect();
            }
            Ok(findings)
        },
    )?;
    bar.inc(1);
    Ok((findings, start.elapsed()))
}

//! `cargo ifc check`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::{STACK, cache};
use crate::build::{Program, Selection, Workspace};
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
#[derive(Serialize, Deserialize)]
struct Findings {
    outcome: Outcome,
    /// The paths in the manifest that name none of its functions.
    unused: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let workspace = super::open(&arguments.selection)?;
    let programs = workspace.build(&arguments.selection)?;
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

    let (subjects, unused): (Vec<_>, Vec<_>) =
        subjects.into_iter().map(|subject| subject.1).unzip();
    let mut report = Report::new(workspace.metadata.workspace_root.as_ref(), subjects);
    // A misspelt source would hide every leak. A part of the workspace need not use them all.
    let is_whole = !arguments.selection.names_targets() && arguments.selection.package.is_empty();
    for path in unused[0]
        .iter()
        .filter(|path| is_whole && unused.iter().all(|others| others.contains(path)))
    {
        report.doubts.push(Doubt {
            reason: format!("the manifest names `{path}`, which is no function of the program"),
            position: None,
            remedy: "correct the path, or remove it from `metadata.ifc`".into(),
        });
    }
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
) -> Result<(Subject, Vec<String>)> {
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
    let Findings { outcome, unused } = cache::remember(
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
                },
                policy,
            ) = super::load(workspace, program)?;
            let mut outcome = Outcome::default();
            if has_labels {
                outcome = crate::check::run(
                    &module,
                    &module.entries,
                    &policy,
                    &arguments.analysis,
                    &progress,
                );
            }
            let _ = sites;
            Ok(Findings { outcome, unused })
        },
    )?;
    bar.inc(1);
    Ok((Subject::target(program, outcome, start.elapsed()), unused))
}

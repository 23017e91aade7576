//! `cargo ifc prove`.

use std::time::Instant;

use anyhow::Result;

use crate::build::Selection;
use crate::report::{self, Report, Subject};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    output: report::Options,
    #[command(flatten)]
    prover: crate::prove::Options,
    #[command(flatten)]
    selection: Selection,
}

pub(super) fn run(mut arguments: Arguments) -> Result<u8> {
    let workspace = super::open(&arguments.selection)?;
    arguments.selection.all_targets |= !arguments.selection.names_targets();
    let programs = workspace.build(&arguments.selection)?;
    let bar = super::progress(&arguments.selection, programs.len());
    let mut subjects = Vec::new();
    for program in &programs {
        let start = Instant::now();
        let (loaded, policy) = super::load(&workspace, program)?;
        let progress = |doing: &str| bar.set_message(doing.to_owned());
        for (name, outcome) in
            crate::prove::run(&loaded.module, &policy, &arguments.prover, &progress)?
        {
            subjects.push(Subject::proof(program, name, outcome, start.elapsed()));
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    let report = Report::new(workspace.metadata.workspace_root.as_ref(), subjects);
    report.print(&arguments.output)?;
    Ok(report.verdict().exit_code())
}

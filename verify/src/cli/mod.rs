//! The command line.

mod cache;
mod check;
mod constants;
mod generic;
mod list;
mod prove;

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use crate::build::{self, Program, Selection, Workspace};
use crate::llvm;
use crate::policy::Policy;

/// The exit code for a usage, build or tool error.
const ERROR: u8 = 2;
/// The engines recurse as deeply as the program that they analyse.
const STACK: usize = 1 << 30;

/// Shows that labelled data never reaches a lower channel.
///
/// Exits with 0 if the program is secure, 1 on a leak, 2 on an error, and 3 if it cannot decide.
#[derive(Parser)]
#[command(name = "cargo ifc", bin_name = "cargo ifc", version)]
enum Command {
    /// Find where labelled data can reach a channel that does not accept it
    Check(check::Arguments),
    /// Verify each `#[ifc::proof]` harness
    Prove(prove::Arguments),
    /// List each `declassify!` and `endorse!`
    List(list::Arguments),
}

/// Runs `cargo ifc`.
pub fn main() -> ExitCode {
    let result = build::run_as_tool().unwrap_or_else(|| {
        // Cargo passes the subcommand's own name first.
        let arguments = std::env::args_os()
            .enumerate()
            .filter(|(index, argument)| *index != 1 || argument != "ifc");
        let command = Command::parse_from(arguments.map(|(_, argument)| argument));
        let run = || match command {
            Command::Check(arguments) => check::run(&arguments),
            Command::Prove(arguments) => prove::run(arguments),
            Command::List(arguments) => list::run(&arguments),
        };
        let thread = std::thread::Builder::new().stack_size(STACK).spawn(run)?;
        thread
            .join()
            .map_err(|_| anyhow!("`cargo ifc` failed; this is a bug"))?
            .map(ExitCode::from)
    });
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", format!("{error:#}").trim_end());
        ExitCode::from(ERROR)
    })
}

/// Finds the workspace, and refuses a bad policy or toolchain before anything is built.
fn open(selection: &Selection) -> Result<Workspace> {
    let workspace = Workspace::find(selection)?;
    let host = &workspace.toolchain.host;
    ensure!(
        selection
            .target
            .as_ref()
            .is_none_or(|target| target == host),
        "only code for the host, {host}, can be checked"
    );
    for package in &workspace.metadata.packages {
        policy(&workspace, &package.name)?;
    }
    llvm::open(&workspace.toolchain.llvm)?;
    Ok(workspace)
}

/// The policy of a member of the workspace.
fn policy(workspace: &Workspace, package: &str) -> Result<Policy> {
    let package = workspace
        .package(package)
        .context("the package is not in the workspace")?;
    Policy::from_manifests(
        &workspace.metadata.workspace_metadata["ifc"],
        &package.metadata["ifc"],
    )
    .with_context(|| {
        format!(
            "in the `metadata.ifc` settings of {}",
            package.manifest_path
        )
    })
}

/// Reads one target, with its policy.
fn load(workspace: &Workspace, program: &Program) -> Result<(llvm::Loaded, Rc<Policy>)> {
    let policy = Rc::new(policy(workspace, &program.package)?);
    Ok((llvm::load(program, &policy)?, policy))
}

/// A line on the terminal that shows what a long run is doing.
fn progress(selection: &Selection, targets: usize) -> ProgressBar {
    if selection.quiet {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{prefix:>12.cyan.bold} {pos}/{len} ({elapsed}) {wide_msg}");
    let bar = ProgressBar::new(targets as u64)
        .with_style(style.expect("the template is valid"))
        .with_prefix("Analysing");
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

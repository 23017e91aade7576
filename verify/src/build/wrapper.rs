//! Stands between cargo and rustc, and asks for unoptimised bitcode.
//!
//! The user's flags, features and `cfg`s pass through, so what is checked is the code that ships.
//! Only `ifc` itself is told that this build is for the analysis.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::{linker, models};

/// Set for cargo: the folder of our compiled models.
pub(super) const MODELS: &str = "CARGO_IFC_MODELS";

/// The flags that make rustc write bitcode as its front end produced it.
pub(super) const BITCODE: [&str; 9] = [
    "-Copt-level=0",
    "-Cno-prepopulate-passes",
    "-Clinker-plugin-lto",
    "-Cembed-bitcode=yes",
    "-Ccodegen-units=1",
    "-Csymbol-mangling-version=v0",
    "-Csplit-debuginfo=off",
    "-Cstrip=none",
    "-Cprefer-dynamic=no",
];

/// The code-generation options that are ours to set, or that would spoil the bitcode.
const OVERRIDDEN: [&str; 8] = [
    "lto",
    "incremental",
    "instrument-coverage",
    "profile-generate",
    "profile-use",
    "linker-flavor",
    "passes",
    "debuginfo",
];

pub(super) fn run(models: &Path) -> Result<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let compiler = arguments.next().context("cargo named no compiler")?;
    let mut command = Command::new(&compiler);
    let mut arguments: Vec<_> = arguments.collect();
    models::for_suite(&mut arguments, models);
    let has = |prefix: &str| {
        arguments
            .iter()
            .any(|argument| argument.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    // Otherwise this is a question from cargo, a build script's probe, or code for the host.
    if has("--target") && has("--json=") && !has("--print") {
        let mut arguments = for_analysis(&arguments, models)?;
        if let Some([real, model]) = models::for_tokio(&arguments, models) {
            // Cargo must not hear that this crate's metadata is ready.
            let output = Command::new(&compiler)
                .args(real)
                .output()
                .context("cannot run rustc")?;
            ensure!(
                output.status.success(),
                "\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
            arguments = model;
        }
        command.args(arguments).env(linker::ROLE, "1");
    } else {
        command.args(&arguments);
    }
    let status = command.status().context("cannot run rustc")?;
    Ok(ExitCode::from(status.code().unwrap_or(101) as u8))
}

fn for_analysis(given: &[OsString], models: &Path) -> Result<Vec<OsString>> {
    let mut kept = Vec::new();
    let (mut optimised, mut names_assertions) = (false, false);
    let mut rest = given.iter();
    while let Some(argument) = rest.next() {
        let text = argument.to_str().unwrap_or_default();
        let option = match text {
            "-C" | "--codegen" => rest.next().and_then(|option| option.to_str()),
            "-O" => Some("opt-level=3"),
            "-g" => continue,
            "--remap-path-prefix" => {
                rest.next();
                continue;
            }
            _ if text.starts_with("--remap-path-") => continue,
            _ => text.strip_prefix("-C").or(text.strip_prefix("--codegen=")),
        };
        let Some(option) = option else {
            kept.push(argument.clone());
            continue;
        };
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        match &*name.replace('_', "-") {
            "opt-level" => optimised = value != "0",
            name if OVERRIDDEN.contains(&name) => {}
            name => {
                names_assertions |= name == "debug-assertions";
                kept.push(format!("-C{option}").into());
            }
        }
    }
    let mut add = |argument: &str| kept.push(argument.into());
    BITCODE.into_iter().for_each(&mut add);
    if optimised && !names_assertions {
        add("-Cdebug-assertions=off");
    }

    let is_ours = std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "beyond-ifc");
    let mentions = |text| {
        given
            .iter()
            .any(|argument| argument.to_string_lossy().contains(text))
    };
    let by_path = !mentions("--cap-lints") || std::env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
    if !mentions("--cap-lints") {
        // Lints are the business of the user's own build, and would see the markers.
        add("--cap-lints=allow");
    }
    if is_ours {
        add("--cfg=ifc_analysis");
    }
    if by_path || mentions("/libifc-") {
        // Labelled fields are found through types, and through the names that `llvm-bc` keeps.
        add("-Cdebuginfo=2");
        add("--emit=llvm-bc");
    } else {
        add("-Cdebuginfo=line-tables-only");
    }
    if by_path
        && !is_ours
        && ["lib", "rlib"]
            .iter()
            .any(|kind| given.iter().any(|argument| argument == kind))
    {
        // A library's `#[inline]` functions are entries too.
        add("-Clink-dead-code");
    }
    let mut linker = OsString::from("-Clinker=");
    linker.push(std::env::current_exe()?);
    kept.push(linker);
    kept.extend(models::arguments(models));
    Ok(kept)
}

//! Stands in for the linker. The "executable" that it writes lists what rustc gave it to link.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// Set for rustc, so that this executable knows what it is being run as.
pub(super) const ROLE: &str = "CARGO_IFC_LINKER";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) objects: Vec<PathBuf>,
    pub(super) libraries: Vec<PathBuf>,
}

impl Link {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        read().with_context(|| {
            format!(
                "{} is not what `cargo ifc` built; delete it",
                path.display()
            )
        })
    }
}

pub(super) fn run() -> Result<ExitCode> {
    let mut arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    if let [only] = &arguments[..]
        && let Some(file) = only.to_str().and_then(|only| only.strip_prefix('@'))
    {
        let unescape = |line: &str| line.replace("\\ ", " ").replace("\\\\", "\\").into();
        arguments = std::fs::read_to_string(file)?
            .lines()
            .map(unescape)
            .collect();
    }
    let output = arguments
        .iter()
        .skip_while(|&argument| argument != Path::new("-o"))
        .nth(1)
        .context("rustc named no output")?;
    let mut link = Link::default();
    for argument in &arguments {
        if argument.to_string_lossy().ends_with(".rcgu.o") {
            // rustc deletes its objects after linking.
            let kept = output.with_extension(format!("{}.bitcode", link.objects.len()));
            std::fs::copy(argument, &kept)?;
            link.objects.push(kept);
        } else if argument
            .extension()
            .is_some_and(|extension| extension == "rlib")
        {
            link.libraries.push(argument.clone());
        }
    }
    std::fs::write(output, serde_json::to_vec(&link)?)?;
    Ok(ExitCode::SUCCESS)
}

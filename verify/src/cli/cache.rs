//! Keeps each target's findings until its bitcode, its policy or this executable changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::build::{Program, Workspace};

/// What `compute` gave for this program and these options, from an earlier run if possible.
pub(super) fn remember<T: Serialize + DeserializeOwned>(
    workspace: &Workspace,
    program: &Program,
    options: &str,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut inputs = DefaultHasher::new();
    let package = workspace
        .package(&program.package)
        .map(|package| &package.metadata);
    format!(
        "{options} {package:?} {} {program:?}",
        workspace.metadata.workspace_metadata
    )
    .hash(&mut inputs);
    let executable = std::env::current_exe()?;
    for file in [&program.objects[..], &program.libraries, &[executable]].concat() {
        let file = std::fs::metadata(file)?;
        (file.len(), file.modified()?).hash(&mut inputs);
    }
    let key = inputs.finish();

    let folder = workspace.directory.join("findings");
    let path = folder.join(format!(
        "{}.{}.{}.{}.json",
        program.package, program.target, program.name, program.is_test
    ));
    let stored = std::fs::read(&path)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<(u64, T)>(&bytes).ok());
    if let Some((_, findings)) = stored.filter(|stored| stored.0 == key) {
        return Ok(findings);
    }
    let findings = compute()?;
    store(&folder, &path, &serde_json::to_vec(&(key, &findings))?)?;
    Ok(findings)
}

fn store(folder: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

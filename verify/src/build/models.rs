//! Compiles our models of other crates' APIs, which are Rust code (see `models/`).
//!
//! Each crate of the program is given the model of std in place of std. That re-exports the real
//! one, except for the types that it models.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Toolchain, wrapper};

macro_rules! sources {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../models/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = sources!["std/lib.rs",];

const LIBRARY: &str = "libifc_std.rlib";
/// This file is in the folder of the models if they are to stand in for types, too.
const WITH_TYPES: &str = "with-types";

/// A name for all that our build depends on and cargo does not know of.
pub(super) fn stamp(toolchain: &Toolchain) -> String {
    let recipe = (
        &toolchain.version,
        SOURCES,
        include_str!("wrapper.rs"),
        include_str!("linker.rs"),
    );
    format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(recipe))
}

/// Whether these errors may come from a gap in a model, and not from the program.
pub(super) fn may_be_at_fault(errors: &str) -> bool {
    [
        "ifc_std", "Hash", "hash_", "mpsc", "Sender", "Receiver", "tokio",
    ]
    .iter()
    .any(|word| errors.contains(word))
}

pub(super) struct Models {
    pub(super) folder: PathBuf,
    pub(super) library: PathBuf,
    /// Where to build the programs that use them.
    pub(super) target_directory: PathBuf,
}

impl Models {
    pub(super) fn build(toolchain: &Toolchain, directory: &Path, with_types: bool) -> Result<Self> {
        let folder = directory.join("models");
        let library = folder.join(LIBRARY);
        if !library.exists() {
            std::fs::create_dir_all(directory)
                .with_context(|| format!("cannot create {}", directory.display()))?;
            // Another run may be doing the same, so the folder appears all at once.
            let draft = tempfile::tempdir_in(directory)?;
            for (name, text) in SOURCES {
                let path = draft.path().join(name);
                std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
                std::fs::write(path, text)?;
            }
            if with_types {
                std::fs::write(draft.path().join(WITH_TYPES), "")?;
            }
            let output = Command::new(&toolchain.rustc)
                .args([
                    "--crate-name=ifc_std",
                    "--crate-type=rlib",
                    "--edition=2024",
                    "--cap-lints=allow",
                ])
                .args(["-Cdebuginfo=line-tables-only", "-Cdebug-assertions=off"])
                .args(wrapper::BITCODE)
                .arg(format!(
                    "--remap-path-prefix={}={}",
                    draft.path().display(),
                    folder.display()
                ))
                .arg("--out-dir")
                .arg(draft.path())
                .arg(draft.path().join("std/lib.rs"))
                .output()?;
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success(),
                "our models do not compile with this toolchain:\n{errors}"
            );
            if let Err(error) = std::fs::rename(draft.path(), &folder) {
                ensure!(
                    library.exists(),
                    "cannot create {}: {error}",
                    folder.display()
                );
            }
        }
        Ok(Self {
            folder,
            library,
            target_directory: directory.to_owned(),
        })
    }
}

/// The arguments that give one crate the models.
pub(super) fn arguments(folder: &Path) -> Vec<OsString> {
    let joined =
        |prefix: &str, path: &Path| OsString::from_iter([prefix.as_ref(), path.as_os_str()]);
    if !folder.join(WITH_TYPES).exists() {
        return Vec::new();
    }
    vec![
        joined("--extern=std=", &folder.join(LIBRARY)),
        joined("-Ldependency=", folder),
    ]
}

//! Compiles our models of other crates' APIs, which are Rust code (see `models/`).
//!
//! Each crate of the program is given the model of std in place of std. That re-exports the real
//! one, except for the types that it models.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Artifact;

use super::{Toolchain, wrapper};

macro_rules! sources {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../models/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "log.rs",
    "std/channel.rs",
    "std/entry.rs",
    "std/hash_iter.rs",
    "std/hash_map.rs",
    "std/hash_set.rs",
    "std/labels.rs",
    "std/lib.rs",
    "std/queue.rs",
    "std/replace.rs",
    "std/tree_map.rs",
    "std/tree_set.rs",
    "std/world.rs",
    "tokio/fs.rs",
    "tokio/lib.rs",
    "tokio/locks.rs",
    "tokio/mpsc.rs",
    "tokio/net.rs",
    "tokio/oneshot.rs",
    "tokio/runtime.rs",
    "tokio/stream.rs",
    "tokio/task.rs",
    "tokio/time.rs",
    "tracing_core.rs",
];

/// The crates that are channels, each with the release that its observer is written for.
const OBSERVED: [(&str, &str); 2] = [("log", "0.4."), ("tracing_core", "0.1.")];

/// Our own packages that bring their models with them, in `model/` beside `src/`.
const SUITE: [&str; 3] = [
    "beyond-checkpoint",
    "beyond-checkpoint-derive",
    "beyond-sfi",
];

const LIBRARY: &str = "libifc_std.rlib";
/// Marks the file of the real tokio, beside which the model takes its place.
const REAL: &str = "-real";

/// Which types have models in place of their real code. The models of functions are always used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub(super) suite: bool,
    tokio: bool,
    trees: bool,
    std: bool,
}

impl Extent {
    /// For `check`.
    pub const ALL: Self = Self {
        suite: true,
        tokio: true,
        trees: true,
        std: true,
    };

    /// For `prove`, which follows real runs. The models of our own crates have none.
    pub const EXACT: Self = Self {
        suite: false,
        ..Self::ALL
    };

    /// The name of the folder that a build to this extent is in.
    pub(super) fn name(self) -> String {
        let real = [
            ("-suite", self.suite),
            ("-tokio", self.tokio),
            ("-trees", self.trees),
            ("-std", self.std),
        ];
        real.iter()
            .filter(|part| !part.1)
            .fold("models".into(), |name, part| name + part.0)
    }

    pub(super) fn named(name: &str) -> Self {
        Self {
            suite: !name.contains("-suite"),
            tokio: !name.contains("-tokio"),
            trees: !name.contains("-trees"),
            std: !name.contains("-std"),
        }
    }

    /// The extent of the models in a folder.
    pub(super) fn of(folder: &Path) -> Self {
        Self::named(
            &folder
                .parent()
                .and_then(Path::file_name)
                .unwrap_or_default()
                .to_string_lossy(),
        )
    }

    /// What to try next, if these errors may come from a gap in a model and not from the program.
    pub(super) fn after(
        self,
        errors: &str,
        uses: impl Fn(&str) -> bool,
    ) -> Option<(Self, &'static str)> {
        let tokio = self.tokio && uses("tokio");
        let suite = self.suite && (uses("sfi") || uses("checkpoint"));
        let mentions = |words: &[&str]| words.iter().any(|word| errors.contains(word));
        // Errors of syntax have no code.
        if !errors.contains("[E0") {
            None
        } else if self.trees && mentions(&["BTree", "tree_", "Entry"]) {
            Some((
                Self {
                    trees: false,
                    ..self
                },
                "std's ordered maps",
            ))
        } else if suite && (!tokio || mentions(&["sfi", "RRef", "checkpoint", "Snapshot"])) {
            Some((
                Self {
                    suite: false,
                    ..self
                },
                "`sfi` or `checkpoint`",
            ))
        } else if tokio {
            Some((
                Self {
                    tokio: false,
                    ..self
                },
                "tokio",
            ))
        } else if self.std
            && mentions(&[
                "ifc_std", "Hash", "hash_", "mpsc", "Entry", "Sender", "Receiver",
            ])
        {
            Some((
                Self {
                    suite: false,
                    tokio: false,
                    trees: false,
                    std: false,
                },
                "std's maps and channels",
            ))
        } else {
            None
        }
    }
}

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

pub(super) struct Models {
    pub(super) folder: PathBuf,
    pub(super) library: PathBuf,
    /// Where to build the programs that use them.
    pub(super) target_directory: PathBuf,
}

impl Models {
    pub(super) fn build(toolchain: &Toolchain, directory: &Path, extent: Extent) -> Result<Self> {
        let directory = &directory.join(extent.name());
        let folder = directory.join("models");
        let library = folder.join(LIBRARY);
        // A cache of the target directory may have kept only a part of the folder.
        if folder.exists() && !library.exists() {
            std::fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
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
            let remap = format!(
                "--remap-path-prefix={}={}",
                draft.path().display(),
                folder.display()
            );
            compile(
                toolchain,
                "ifc_std",
                &draft.path().join("std/lib.rs"),
                draft.path(),
                [remap.into()]
                    .into_iter()
                    .chain(extent.trees.then(|| "--cfg=trees".into())),
            )?;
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

    /// Compiles the code that observes a logging crate, if this artifact is one.
    pub(super) fn observer(
        &self,
        toolchain: &Toolchain,
        artifact: &Artifact,
        archive: &Path,
    ) -> Result<Option<PathBuf>> {
        let name = &*artifact.target.name;
        let release = |version| format!("{}@{version}", name.replace('_', "-"));
        if !OBSERVED.iter().any(|(known, version)| {
            *known == name && artifact.package_id.repr.contains(&release(version))
        }) {
            return Ok(None);
        }
        let (folder, file) = (
            archive.with_extension("observer"),
            format!("libifc_{name}.rlib"),
        );
        let modified = |path: &Path| {
            std::fs::metadata(path)
                .and_then(|file| file.modified())
                .ok()
        };
        if modified(&folder.join(&file)) < modified(archive) {
            let features = artifact
                .features
                .iter()
                .map(|feature| format!("--cfg=feature={feature:?}").into());
            let externs = [
                joined(&format!("--extern={name}="), archive),
                joined("-Ldependency=", archive.parent().unwrap_or(archive)),
            ];
            let arguments = externs
                .into_iter()
                .chain(with_std(&self.folder))
                .chain(features);
            compile(
                toolchain,
                &format!("ifc_{name}"),
                &self.folder.join(name).with_extension("rs"),
                &folder,
                arguments,
            )?;
        }
        Ok(Some(folder.join(file)))
    }
}

fn compile(
    toolchain: &Toolchain,
    name: &str,
    source: &Path,
    folder: &Path,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<()> {
    let output = Command::new(&toolchain.rustc)
        .args([
            "--crate-name",
            name,
            "--crate-type=rlib",
            "--edition=2024",
            "--cap-lints=allow",
        ])
        .args(["-Cdebuginfo=line-tables-only", "-Cdebug-assertions=off"])
        .args(wrapper::BITCODE)
        .args(arguments)
        .arg("--out-dir")
        .args([folder, source])
        .output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "our models do not compile with this toolchain:\n{errors}"
    );
    Ok(())
}

fn joined(prefix: &str, path: &Path) -> OsString {
    OsString::from_iter([prefix.as_ref(), path.as_os_str()])
}

fn with_std(folder: &Path) -> [OsString; 2] {
    [
        joined("--extern=std=", &folder.join(LIBRARY)),
        joined("-Ldependency=", folder),
    ]
}

/// The arguments that give one crate the models.
pub(super) fn arguments(folder: &Path) -> Vec<OsString> {
    if Extent::of(folder).std {
        with_std(folder).into()
    } else {
        Vec::new()
    }
}

/// Has the model compiled in place of the real code, if these arguments are for one of our crates.
pub(super) fn for_suite(arguments: &mut [OsString], folder: &Path) {
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    if !SUITE.contains(&&*package) || !Extent::of(folder).suite {
        return;
    }
    for argument in arguments {
        let root = Path::new(argument);
        if let Some(package) = root
            .ancestors()
            .nth(2)
            .filter(|_| root.ends_with("src/lib.rs"))
        {
            *argument = package.join("model/lib.rs").into();
        }
    }
}

/// If these arguments compile tokio: the same for the real crate under another file name, and
/// then those for the model, which re-exports parts of it.
pub(super) fn for_tokio(arguments: &[OsString], folder: &Path) -> Option<[Vec<OsString>; 2]> {
    let is = |variable, value| std::env::var_os(variable).is_some_and(|found| found == value);
    if !(is("CARGO_CRATE_NAME", "tokio")
        && is("CARGO_PKG_VERSION_MAJOR", "1")
        && Extent::of(folder).tokio)
    {
        return None;
    }
    let text = |argument: &OsString| argument.to_string_lossy().into_owned();
    let suffix = arguments.iter().find_map(|argument| {
        text(argument)
            .strip_prefix("-Cextra-filename=")
            .map(str::to_owned)
    })?;
    let output = Path::new(
        arguments
            .iter()
            .skip_while(|&argument| argument != "--out-dir")
            .nth(1)?,
    );
    let real = real_tokio(&output.join(format!("libtokio{suffix}.rlib")));

    let renamed = [
        format!("-Cextra-filename={suffix}{REAL}").into(),
        "-Cmetadata=real".into(),
    ];
    let is_the_real_crates = |argument: &&OsString| {
        text(argument).ends_with("src/lib.rs") || text(argument).starts_with("--edition=")
    };
    let model = arguments
        .iter()
        .filter(|argument| !is_the_real_crates(argument))
        .cloned();
    let own = [
        "--edition=2024".into(),
        folder.join("tokio/lib.rs").into(),
        joined("--extern=real=", &real),
    ];
    Some([[arguments, &renamed].concat(), model.chain(own).collect()])
}

/// Where the real tokio is, if this archive is its model.
pub(super) fn real_tokio(model: &Path) -> PathBuf {
    let mut name = model.with_extension("").into_os_string();
    name.push(format!("{REAL}.rlib"));
    name.into()
}

//! Compiles the user's packages to bitcode, in a target directory of our own.
//!
//! Cargo runs this executable as its wrapper around rustc (`wrapper`), and rustc runs it as its
//! linker (`linker`). No machine code is made, except for build scripts and macros.

mod linker;
mod models;
mod selection;
mod toolchain;
mod wrapper;

use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, Message, Metadata, Package};
use rustc_hash::FxBuildHasher;

pub use self::models::Extent;
use self::models::Models;
pub use self::selection::Selection;
pub use self::toolchain::Toolchain;
use crate::ir::Origin;

/// What a [`Program`] is, as far as its entries go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A binary, an example or a test.
    Executable,
    /// A library.
    Library,
}

/// The bitcode of one target.
#[derive(Clone, Debug)]
pub struct Program {
    /// The target's name.
    pub name: String,
    /// `bin`, `lib`, `example`, `test` or `bench`.
    pub target: String,
    /// Whether it is built with its tests.
    pub is_test: bool,
    /// Its package's name.
    pub package: String,
    /// How it is entered.
    pub kind: Kind,
    /// Its own code.
    pub objects: Vec<PathBuf>,
    /// A library's own source files, or those of an executable and its path dependencies.
    pub sources: Vec<PathBuf>,
    /// Its dependencies, and our models.
    pub libraries: Vec<PathBuf>,
    /// The libraries of std.
    pub standard: Vec<PathBuf>,
    /// Whose code lies under each folder. The nearest folder counts.
    pub folders: Vec<(PathBuf, Origin)>,
    /// The workspace's root.
    pub root: PathBuf,
}

/// Does the job of the wrapper or the linker, if this process was started as one.
pub fn run_as_tool() -> Option<Result<ExitCode>> {
    if std::env::var_os(linker::ROLE).is_some() {
        return Some(linker::run());
    }
    // A build script or a test that runs `cargo ifc` itself inherits the variable.
    let is_command = std::env::args_os()
        .nth(1)
        .is_none_or(|first| first == "ifc");
    std::env::var_os(wrapper::MODELS)
        .filter(|_| !is_command)
        .map(|models| wrapper::run(Path::new(&models)))
}

/// The user's workspace, and the compiler that builds it.
pub struct Workspace {
    /// What cargo says about its members.
    pub metadata: Metadata,
    /// The compiler.
    pub toolchain: Toolchain,
    /// Our own target directory.
    pub directory: PathBuf,
}

/// What one run of cargo gave.
#[derive(Default)]
struct Built {
    artifacts: Vec<Artifact>,
    errors: String,
    succeeded: bool,
    dependency_failed: bool,
}

impl Workspace {
    /// Asks cargo about the workspace.
    ///
    /// # Errors
    ///
    /// If there is none, or its toolchain cannot be used.
    pub fn find(selection: &Selection) -> Result<Self> {
        let mut command = cargo_metadata::MetadataCommand::new();
        let metadata = command
            .no_deps()
            .other_options(selection.manifest_arguments())
            .exec()?;
        let toolchain = Toolchain::find()?;
        let target = selection
            .target_dir
            .clone()
            .unwrap_or_else(|| metadata.target_directory.clone().into());
        let directory = target.join("ifc").join(models::stamp(&toolchain));
        // Paths under it are compared with those that rustc records.
        let created = std::fs::create_dir_all(&directory).and_then(|()| directory.canonicalize());
        let directory =
            created.with_context(|| format!("cannot create {}", directory.display()))?;
        Ok(Self {
            metadata,
            toolchain,
            directory,
        })
    }

    /// A member of the workspace.
    pub fn package(&self, name: &str) -> Option<&Package> {
        self.metadata
            .packages
            .iter()
            .find(|package| *package.name == name)
    }

    /// Builds the selected targets, with at most these models.
    ///
    /// # Errors
    ///
    /// If they do not compile. rustc's messages have then been printed.
    pub fn build(&self, selection: &Selection, extent: Extent) -> Result<Vec<Program>> {
        let (models, mut built) = self.compile(selection, extent)?;
        eprint!("{}", built.errors);
        ensure!(built.succeeded, "the program does not compile");

        let for_target = models.target_directory.join(&self.toolchain.host);
        let mut folders = vec![
            (self.toolchain.sysroot.clone(), Origin::Std),
            (self.directory.clone(), Origin::Dependency),
            (models.folder.clone(), Origin::Std),
        ];
        built.artifacts.retain(|artifact| {
            artifact
                .filenames
                .iter()
                .all(|file| file.starts_with(&for_target))
        });
        let modelled = Extent::of(&models.folder).suite;
        folders.extend(
            built
                .artifacts
                .iter()
                .flat_map(|artifact| own_folders(artifact, modelled)),
        );
        folders.sort();
        folders.dedup();
        let mut ours = vec![models.library.clone()];
        for artifact in &built.artifacts {
            let observer = archive(artifact)
                .map(|archive| models.observer(&self.toolchain, artifact, &archive));
            ours.extend(observer.transpose()?.flatten());
        }
        let mut all: Vec<PathBuf> = built.artifacts.iter().filter_map(archive).collect();
        all.extend(Vec::from_iter(
            all.iter()
                .map(|model| models::real_tokio(model))
                .filter(|real| real.exists()),
        ));

        let packages = selection.packages(&self.metadata);
        let mut programs = Vec::new();
        for artifact in &built.artifacts {
            let Some(package) = packages
                .iter()
                .find(|package| package.id == artifact.package_id)
            else {
                continue;
            };
            let Some(target) = selection.selects(artifact) else {
                continue;
            };
            let mut program = Program {
                name: artifact.target.name.clone(),
                target: target.into(),
                is_test: artifact.profile.test,
                package: package.name.to_string(),
                kind: if artifact.executable.is_some() {
                    Kind::Executable
                } else {
                    Kind::Library
                },
                objects: Vec::new(),
                sources: Vec::new(),
                libraries: Vec::new(),
                standard: self.toolchain.libraries.clone(),
                folders: folders.clone(),
                root: self.metadata.workspace_root.clone().into(),
            };
            if let Some(own) = archive(artifact) {
                program.libraries = all
                    .iter()
                    .filter(|&library| *library != own)
                    .cloned()
                    .collect();
                program.sources = sources(&own, &program.root);
                let folder = artifact.manifest_path.with_file_name("");
                program.sources.retain(|file| file.starts_with(&folder));
                program.objects.push(own);
            } else {
                let output = artifact.executable.as_ref().or(artifact.filenames.first());
                let output = output.context("cargo built no file")?.as_ref();
                let link = linker::Link::read(output)?;
                program.sources = sources(output, &program.root);
                program.objects = link.objects;
                let is_standard =
                    |library: &PathBuf| library.starts_with(&self.toolchain.library_folder);
                (program.standard, program.libraries) =
                    link.libraries.into_iter().partition(is_standard);
            }
            program.libraries.retain(|library| !ours.contains(library));
            program.libraries.extend_from_slice(&ours);
            programs.push(program);
        }
        programs.sort_by_cached_key(|program| {
            (
                program.package.clone(),
                program.is_test,
                program.kind != Kind::Library,
                program.target.clone(),
                program.name.clone(),
            )
        });
        if programs.is_empty() {
            bail!("no target was selected");
        }
        Ok(programs)
    }

    /// Builds with the models, or without those that lack something which the program uses.
    fn compile(&self, selection: &Selection, most: Extent) -> Result<(Models, Built)> {
        // What a dependency needs stays the same for as long as the lock file does.
        let lock = || {
            std::fs::read_to_string(self.metadata.workspace_root.join("Cargo.lock"))
                .unwrap_or_default()
        };
        let memo = || {
            self.directory.join(format!(
                "extent-{:016x}",
                FxBuildHasher.hash_one((lock(), selection.arguments(), most.name()))
            ))
        };
        let mut extent = std::fs::read_to_string(memo()).map_or(most, |name| Extent::named(&name));
        loop {
            let models = Models::build(&self.toolchain, &self.directory, extent)?;
            let built = self.cargo(selection, &models)?;
            let uses = |name: &str| {
                built
                    .artifacts
                    .iter()
                    .any(|artifact| artifact.target.name == name)
            };
            let Some((less, what)) = extent
                .after(&built.errors, uses)
                .filter(|_| !built.succeeded)
            else {
                return Ok((models, built));
            };
            if built.dependency_failed {
                std::fs::write(memo(), less.name())?;
            }
            eprintln!(
                "note: the program may use more of {what} than its model has; trying the real code"
            );
            extent = less;
        }
    }

    fn cargo(&self, selection: &Selection, models: &Models) -> Result<Built> {
        let coloured = std::io::stderr().is_terminal();
        let mut child = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
            .args([
                "build",
                "--target",
                &self.toolchain.host,
                "--message-format",
            ])
            .arg(if coloured {
                "json-diagnostic-rendered-ansi"
            } else {
                "json"
            })
            .arg("--target-dir")
            .arg(&models.target_directory)
            .args(selection.arguments())
            .env("CARGO_BUILD_BUILD_DIR", &models.target_directory)
            .env("CARGO_INCREMENTAL", "0")
            .env("RUSTC_WRAPPER", std::env::current_exe()?)
            .env(wrapper::MODELS, &models.folder)
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let mut built = Built::default();
        for line in BufReader::new(child.stdout.take().context("cargo has no output")?).split(b'\n')
        {
            // Macros may print lines of their own.
            match serde_json::from_slice(&line?) {
                Ok(Message::CompilerArtifact(artifact)) => built.artifacts.push(artifact),
                Ok(Message::CompilerMessage(found))
                    if matches!(
                        found.message.level,
                        DiagnosticLevel::Error | DiagnosticLevel::Ice
                    ) =>
                {
                    built.errors.extend(found.message.rendered);
                    built.dependency_failed |= !found.package_id.repr.starts_with("path+");
                }
                _ => {}
            }
        }
        built.succeeded = child.wait()?.success();
        Ok(built)
    }
}

/// The artifact's file, if it is one that rustc writes without a linker.
fn archive(artifact: &Artifact) -> Option<PathBuf> {
    let find = |extension| {
        artifact
            .filenames
            .iter()
            .find(|file| file.extension() == Some(extension))
    };
    find("rlib").or(find("a")).map(Into::into)
}

/// The sources of a built file, from the list that cargo writes beside it in the form of `make`.
fn sources(built: &Path, root: &Path) -> Vec<PathBuf> {
    let rules = std::fs::read_to_string(built.with_extension("d")).unwrap_or_default();
    let files = rules
        .lines()
        .next()
        .and_then(|rule| rule.split_once(": "))
        .unwrap_or_default()
        .1
        .replace("\\ ", "\0");
    let files = files
        .split(' ')
        .map(|file| root.join(file.replace('\0', " ")));
    files
        .filter(|file| file.extension().is_some_and(|end| end == "rs"))
        .collect()
}

/// Whose code the folders of an artifact's package hold. Our own libraries count the same whether or
/// not they are dependencies by path.
fn own_folders(artifact: &Artifact, modelled: bool) -> Vec<(PathBuf, Origin)> {
    let (package, id) = (
        artifact.manifest_path.with_file_name(""),
        &artifact.package_id.repr,
    );
    let (name, within) = (&artifact.target.name, |folder| package.join(folder).into());
    let is_ours = id.contains(&format!("beyond-{name}"));
    match name.as_str() {
        "ifc" if is_ours => vec![(within("src"), Origin::Std)],
        "sfi" | "checkpoint" if is_ours && modelled => {
            vec![(within("src"), Origin::Std), (within("model"), Origin::Std)]
        }
        "sfi" | "checkpoint" if is_ours => vec![(within("src"), Origin::Dependency)],
        _ if id.starts_with("path+") => vec![(package.into(), Origin::User)],
        _ => vec![(package.into(), Origin::Dependency)],
    }
}

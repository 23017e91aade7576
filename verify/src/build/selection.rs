//! Cargo's package, target and feature options.

use std::path::PathBuf;

use cargo_metadata::{Artifact, Metadata, Package, TargetKind};

/// What to build. Each option means what it means to `cargo build`.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cargo's options")]
pub struct Selection {
    /// Package to check
    #[arg(short, long, value_name = "SPEC")]
    pub package: Vec<String>,
    /// All packages in the workspace
    #[arg(long, alias = "all")]
    pub workspace: bool,
    /// Leave a package out
    #[arg(long, value_name = "SPEC")]
    pub exclude: Vec<String>,
    /// The library
    #[arg(long)]
    pub lib: bool,
    /// This binary
    #[arg(long, value_name = "NAME")]
    pub bin: Vec<String>,
    /// All binaries
    #[arg(long)]
    pub bins: bool,
    /// This example
    #[arg(long, value_name = "NAME")]
    pub example: Vec<String>,
    /// All examples
    #[arg(long)]
    pub examples: bool,
    /// This integration test
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// All tests
    #[arg(long)]
    pub tests: bool,
    /// This benchmark
    #[arg(long, value_name = "NAME")]
    pub bench: Vec<String>,
    /// All benchmarks
    #[arg(long)]
    pub benches: bool,
    /// All targets
    #[arg(long)]
    pub all_targets: bool,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long)]
    pub features: Vec<String>,
    /// Turn on all features
    #[arg(long)]
    pub all_features: bool,
    /// Do not turn on the default features
    #[arg(long)]
    pub no_default_features: bool,
    /// Check the code of the release profile
    #[arg(short, long)]
    pub release: bool,
    /// Check the code of this profile
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// The target triple, which must be the host's
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// Build in `ifc` under this directory
    #[arg(long, value_name = "DIRECTORY")]
    pub target_dir: Option<PathBuf>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<String>,
    /// Override a setting of cargo's
    #[arg(long, value_name = "KEY=VALUE")]
    pub config: Vec<String>,
    /// Number of parallel jobs
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<usize>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    pub frozen: bool,
    /// Print no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Print cargo's commands
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

fn flags<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    flags
        .into_iter()
        .filter(|flag| flag.1)
        .map(|(name, _)| format!("--{name}"))
}

fn values<'a>(
    name: &str,
    values: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = String> {
    values
        .into_iter()
        .map(move |value| format!("--{name}={value}"))
}

impl Selection {
    /// Whether any option names a target. If none does, cargo builds libraries and binaries.
    pub fn names_targets(&self) -> bool {
        self.target_arguments().next().is_some()
    }

    /// The options that say where the workspace is, and how cargo may treat it.
    pub fn manifest_arguments(&self) -> Vec<String> {
        flags([
            ("locked", self.locked),
            ("offline", self.offline),
            ("frozen", self.frozen),
        ])
        .chain(values("manifest-path", &self.manifest_path))
        .chain(values("config", &self.config))
        .collect()
    }

    /// The options that choose features and the profile.
    pub fn feature_arguments(&self) -> Vec<String> {
        flags([
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("release", self.release),
        ])
        .chain(values("features", &self.features))
        .chain(values("profile", &self.profile))
        .collect()
    }

    fn target_arguments(&self) -> impl Iterator<Item = String> {
        let Self {
            lib,
            bins,
            examples,
            tests,
            benches,
            all_targets,
            ..
        } = *self;
        flags([
            ("lib", lib),
            ("bins", bins),
            ("examples", examples),
            ("tests", tests),
            ("benches", benches),
            ("all-targets", all_targets),
        ])
        .chain(values("bin", &self.bin))
        .chain(values("example", &self.example))
        .chain(values("test", &self.test))
        .chain(values("bench", &self.bench))
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        flags([
            ("workspace", self.workspace),
            ("quiet", self.quiet),
            ("verbose", self.verbose > 0),
        ])
        .chain(values("package", &self.package))
        .chain(values("exclude", &self.exclude))
        .chain(self.jobs.map(|jobs| format!("--jobs={jobs}")))
        .chain(self.target_arguments())
        .chain(self.feature_arguments())
        .chain(self.manifest_arguments())
        .collect()
    }

    pub(super) fn packages<'a>(&self, metadata: &'a Metadata) -> Vec<&'a Package> {
        let named = |specs: &[String], package: &Package| {
            specs.iter().any(|spec| {
                *spec == package.id.repr
                    || matches(spec.split('@').next().unwrap_or(spec), &package.name)
            })
        };
        if !self.workspace && self.package.is_empty() {
            return metadata.workspace_default_packages();
        }
        let chosen = |package: &&Package| {
            (self.workspace || named(&self.package, package)) && !named(&self.exclude, package)
        };
        metadata.packages.iter().filter(chosen).collect()
    }

    /// The kind of target that an artifact is, unless cargo built it only for another's sake.
    pub(super) fn selects(&self, artifact: &Artifact) -> Option<&'static str> {
        let by_default = !self.names_targets() || self.all_targets;
        let named = |names: &[String]| {
            names
                .iter()
                .any(|name| matches(name, &artifact.target.name))
        };
        let (kind, selected) = match artifact.target.kind.first()? {
            TargetKind::CustomBuild | TargetKind::ProcMacro => return None,
            TargetKind::Bin => ("bin", by_default || self.bins || named(&self.bin)),
            TargetKind::Example => (
                "example",
                self.all_targets || self.examples || named(&self.example),
            ),
            TargetKind::Test => ("test", true),
            TargetKind::Bench => ("bench", true),
            _ => ("lib", by_default || self.lib),
        };
        (selected || artifact.profile.test).then_some(kind)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

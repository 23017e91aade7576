//! Makes packages for the tests, and runs `cargo ifc` in them as a user would.

#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// A package outside the workspace that depends on `ifc`. It is kept between runs, and all share
/// one target directory, so only what has changed is compiled again.
pub struct Package {
    pub root: PathBuf,
}

/// What a command printed.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

impl Package {
    /// `rest` continues the manifest's `[dependencies]`, and may go on to other tables.
    pub fn new(name: &str, rest: &str) -> Self {
        let package = Self {
            root: scratch().join(name),
        };
        let (name, ifc) = (name.replace(' ', "-"), repository().join("ifc"));
        let manifest = format!(
            "[workspace]\n\n[package]\nname = {name:?}\nedition = \"2024\"\n\n\
             [dependencies]\nbeyond-ifc = {{ path = {ifc:?} }}\n{rest}\n"
        );
        package.file("Cargo.toml", &manifest);
        // The workspace's versions have been downloaded already.
        if !package.root.join("Cargo.lock").exists() {
            let _ = std::fs::copy(
                repository().join("Cargo.lock"),
                package.root.join("Cargo.lock"),
            );
        }
        package
    }

    /// Writes a file, unless it already has this text.
    pub fn file(&self, path: &str, text: &str) -> &Self {
        let path = self.root.join(path);
        if std::fs::read_to_string(&path).ok().as_deref() != Some(text) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        self
    }

    /// Makes these names and sources the package's only binaries.
    pub fn binaries(&self, sources: &BTreeMap<String, String>) -> &Self {
        for old in std::fs::read_dir(self.root.join("src/bin"))
            .into_iter()
            .flatten()
        {
            let old = old.unwrap().path();
            if !sources.contains_key(old.file_stem().unwrap().to_str().unwrap()) {
                std::fs::remove_file(old).unwrap();
            }
        }
        for (name, source) in sources {
            self.file(&format!("src/bin/{name}.rs"), source);
        }
        self
    }

    /// A command that runs in the package.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", scratch().join("target"));
        command
    }

    /// The command `cargo ifc`.
    pub fn cargo_ifc(&self) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_cargo-ifc"));
        command.arg("ifc");
        command
    }

    /// Runs `cargo ifc` with these arguments.
    pub fn ifc(&self, arguments: &[&str]) -> Run {
        Run::of(self.cargo_ifc().args(arguments))
    }

    /// Runs `cargo ifc check`, and gives each target's part of the JSON report by its name.
    pub fn check(&self, arguments: &[&str]) -> BTreeMap<String, Value> {
        let report = self
            .ifc(&[&["check", "--message-format=json"], arguments].concat())
            .json();
        let targets = report["targets"].as_array().unwrap().iter();
        targets
            .map(|target| (target["name"].as_str().unwrap().into(), target.clone()))
            .collect()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON; exit {}:\n{}", self.code, self.stderr))
    }
}

/// The `.rs` files of a folder under `tests`, by their stems.
pub fn sources(folder: &str) -> BTreeMap<String, String> {
    let files = std::fs::read_dir(repository().join("verify/tests").join(folder)).unwrap();
    let files = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "rs"));
    files
        .map(|path| {
            (
                path.file_stem().unwrap().to_str().unwrap().into(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect()
}

/// Whether a target leaks at each line of its source that ends in `// leak`, and nowhere else.
pub fn marked_lines(source: &str, target: &Value) -> Result<(), String> {
    let marked = (1..)
        .zip(source.lines())
        .filter(|(_, line)| line.ends_with("// leak"));
    let marked: BTreeSet<u64> = marked.map(|(number, _)| number).collect();
    let leaks = target["leaks"].as_array().unwrap().iter();
    let found: BTreeSet<u64> = leaks
        .map(|leak| leak["position"]["line"].as_u64().unwrap_or(0))
        .collect();
    let (missed, extra) = (&marked - &found, &found - &marked);
    if marked == found {
        Ok(())
    } else {
        Err(format!(
            "missed lines {missed:?}, false alarms at {extra:?}"
        ))
    }
}

/// Asserts that each case has the verdict that its name starts with, at the lines that it marks.
pub fn assert_cases(cases: &BTreeMap<String, String>, targets: &BTreeMap<String, Value>) {
    let mut wrong = Vec::new();
    for (name, source) in cases {
        let (target, verdict) = (&targets[name], targets[name]["verdict"].as_str().unwrap());
        let lines = marked_lines(source, target);
        if !name.starts_with(verdict) || lines.is_err() {
            wrong.push(format!(
                "{name}: {verdict}, {lines:?}, {}",
                target["doubts"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

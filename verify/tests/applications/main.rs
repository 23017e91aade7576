//! Application-like programs, each secure as written and each with leaky twins.
//!
//! A line that ends in `// leak: CODE` makes one twin, in which `CODE` replaces that line. The
//! programs are model-written and model-labelled; `labels_agree_with_native_runs` checks the labels.

#[path = "../support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use support::{Package, Run, sources};

/// Secure programs that the analysis does not accept.
const FALSE_ALARMS: &[&str] = &["one_time_codes"];

/// Each program takes its secret as its first argument.
const SECRETS: [&str; 10] = [
    "0",
    "1",
    "2",
    "7",
    "42",
    "255",
    "1234",
    "90210",
    "1000003",
    "4111111111",
];

/// A twin's name is its program's, then this, then the number of the line that differs.
const TWIN: &str = "_leak_";

/// A package with every program and twin as a binary, and their names.
fn package() -> (Package, Vec<String>) {
    let mut binaries = BTreeMap::new();
    for (name, source) in sources("applications/programs") {
        for (index, line) in source.lines().enumerate() {
            if let Some((_, leak)) = line.split_once("// leak: ") {
                let mut lines: Vec<_> = source.lines().collect();
                lines[index] = leak;
                binaries.insert(format!("{name}{TWIN}{}", index + 1), lines.join("\n"));
            }
        }
        binaries.insert(name, source);
    }
    let package = Package::new("applications", "[profile.dev]\ndebug = false");
    package.binaries(&binaries);
    (package, binaries.into_keys().collect())
}

#[test]
fn leaks_are_found_and_secure_programs_accepted() {
    let (package, names) = package();
    let report = package.check(&[]);
    let wrong = names.iter().filter_map(|name| {
        let expected = if name.contains(TWIN) {
            "leak"
        } else {
            "secure"
        };
        let verdict = &report[name]["verdict"];
        (verdict != expected && !FALSE_ALARMS.contains(&name.as_str()))
            .then(|| format!("{name}: {verdict}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "links every program; run it after changing one"]
fn labels_agree_with_native_runs() {
    let (package, names) = package();
    let target = package.root.join("native");
    let build = Run::of(
        package
            .command("cargo")
            .args(["build", "--target-dir"])
            .arg(&target),
    );
    assert_eq!(build.code, 0, "{}", build.stderr);
    let wrong = names.iter().filter(|name| {
        let behaviours = BTreeSet::from(SECRETS.map(|secret| {
            let run = Run::of(Command::new(target.join("debug").join(name)).arg(secret));
            (run.code, run.stdout, run.stderr)
        }));
        if name.contains(TWIN) {
            behaviours.len() == 1
        } else {
            behaviours.len() > 1 || behaviours.iter().any(|run| run.0 != 0)
        }
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

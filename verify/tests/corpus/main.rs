//! Thirty pairs of small programs, of which one leaks and its twin does not, and further
//! ones that each pin down one rule of the analysis.

#[path = "../support/mod.rs"]
mod support;

use support::{Package, sources};

/// The programs whose verdict is not the one that their name starts with.
fn misjudged(package: &str, prefix: &str, arguments: &[&str]) -> Vec<String> {
    let mut programs = sources("corpus/programs");
    programs.extend(sources("corpus/further"));
    programs.retain(|name, _| name.starts_with(prefix));
    let report = Package::new(package, "")
        .binaries(&programs)
        .check(arguments);
    assert_eq!(report.len(), programs.len());
    let wrong = report
        .iter()
        .filter(|(name, target)| !name.starts_with(target["verdict"].as_str().unwrap()));
    wrong
        .map(|(name, target)| format!("{name}: {}", target["verdict"]))
        .collect()
}

#[test]
fn leaks_are_found_with_and_without_a_budget() {
    assert_eq!(misjudged("corpus-leaks", "leak", &[]), [""; 0]);
    assert_eq!(misjudged("corpus-leaks", "leak", &["--budget=0"]), [""; 0]);
}

#[test]
fn secure_twins_are_accepted() {
    assert_eq!(misjudged("corpus-twins", "secure", &[]), [""; 0]);
}

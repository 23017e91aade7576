//! `cargo ifc prove`, run as a user would.

mod command;
mod differential;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;
mod verifiers;

use std::collections::BTreeMap;

use serde_json::Value;

use support::Package;

/// Runs `cargo ifc prove`, and gives each proof's part of the JSON report by its name.
fn prove(package: &Package, arguments: &[&str]) -> BTreeMap<String, Value> {
    let report = package
        .ifc(&[&["prove", "--message-format=json"], arguments].concat())
        .json();
    let proofs = report["targets"].as_array().unwrap().iter();
    proofs
        .map(|proof| (proof["name"].as_str().unwrap().into(), proof.clone()))
        .collect()
}

/// Checks that each proof has the verdict that its name starts with.
fn assert_as_named(proofs: &BTreeMap<String, Value>, at_least: usize) {
    let is_wrong = |(name, proof): &(&String, &Value)| {
        let expected = name.rsplit("::").next().unwrap().split('_').next().unwrap();
        proof["verdict"] != expected
    };
    let wrong: Vec<_> = proofs
        .iter()
        .filter(is_wrong)
        .map(|(_, proof)| proof.to_string())
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        proofs.len() >= at_least,
        "only {} proofs were found",
        proofs.len()
    );
}

/// A package with a secure proof and a leaky one, which differ in an access check.
fn gate(name: &str, settings: &str) -> Package {
    let package = Package::new(name, settings);
    package.file("src/lib.rs", include_str!("gate.rs"));
    package
}

//! The built-in verifier on the harnesses in `cases`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Package, sources};
use crate::{assert_as_named, prove};

const LATTICE: &str = r#"
[package.metadata.ifc]
levels = ["public", "internal", "secret"]
compartments = ["payroll"]
"#;

pub fn case(name: &str, arguments: &[&str]) -> BTreeMap<String, Value> {
    let package = Package::new(&format!("prove-{name}"), LATTICE);
    package.file("src/main.rs", &sources("prove/cases")[name]);
    prove(&package, &[&["--bins"], arguments].concat())
}

#[test]
fn levels_cover_values_of_each_kind() {
    assert_as_named(&case("values", &[]), 85);
}

#[test]
fn fixed_labels_channels_and_lattices_work() {
    assert_as_named(&case("channels", &[]), 25);
}

#[test]
fn ordinary_stores_are_decided() {
    assert_as_named(&case("stores", &[]), 24);
}

#[test]
fn what_is_not_covered_is_undecided_with_its_reason() {
    let proofs = case("coverage", &[]);
    assert_as_named(&proofs, 20);
    for (name, reason) in [
        ("loop", "a loop may exceed its bound"),
        ("growing_loop", "a loop may exceed its bound"),
        ("recursion", "recursion may exceed its bound"),
        ("foreign_call", "the call to `mystery` is not modelled"),
        ("assembly", "inline assembly is not modelled"),
        ("size", "more than 512 values"),
        ("out_of_bounds", "out of bounds"),
        ("label", "unknown label `secert`"),
        ("contradiction", "the assumptions cannot be met"),
        ("always_panics", "every run panics"),
        ("empty", "no label or assertion"),
    ] {
        let doubt = &proofs[&format!("prove_coverage::undecided_{name}")]["doubts"][0];
        assert!(
            doubt["reason"].as_str().unwrap().contains(reason),
            "{name}: {doubt}"
        );
        assert_eq!(doubt["position"]["file"], "src/main.rs", "{name}");
    }
    let note = &proofs["prove_coverage::secure_sometimes_panics"]["notes"][0];
    assert!(note.as_str().unwrap().contains("panic"), "{note}");

    let verdict = |bound| {
        let proofs = case("coverage", &["secure_short_recursion", bound]);
        proofs["prove_coverage::secure_short_recursion"]["verdict"].clone()
    };
    assert_eq!(verdict("--unwind=3"), "undecided");
    assert_eq!(verdict("--unwind=8"), "secure");
}

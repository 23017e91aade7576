//! Secure and leaky twins that go through real crates. Each case leaks at the lines that it marks,
//! and its twin is the same program without them.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;

use support::{Package, assert_cases, repository, sources};

const DEPENDENCIES: &str = r#"
anyhow = "1"
base64 = "0.22"
clap = { version = "4", features = ["derive"] }
getrandom = "0.4"
log = "0.4"
regex = "1"
secrecy = "0.10"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
sha2 = "0.10"
tokio = { version = "1", features = ["io-util", "macros", "net", "rt-multi-thread", "sync", "time"] }
tracing = { version = "0.1", default-features = false, features = ["std"] }
"#;

/// Checks the cases in a folder, and their twins, as a package of that name.
fn assert_twins(folder: &str, dependencies: &str) {
    let package = Package::new(folder, dependencies);
    let mut twins = BTreeMap::new();
    for (name, leaky) in sources(&format!("crates/{folder}")) {
        let secure = leaky
            .lines()
            .filter(|line| !line.ends_with("// leak"))
            .collect::<Vec<_>>();
        twins.insert(format!("secure_{name}"), secure.join("\n"));
        twins.insert(format!("leak_{name}"), leaky);
    }
    assert_cases(&twins, &package.binaries(&twins).check(&[]));

    for (name, target) in package.check(&["--budget=0", "--bin=leak_*"]) {
        assert_eq!(target["verdict"], "leak", "{name}, with no budget");
    }
}

#[test]
#[ignore = "downloads and builds many crates; CI runs it"]
fn twins_get_their_verdicts_through_other_crates() {
    assert_twins("published", DEPENDENCIES);
}

#[test]
fn twins_get_their_verdicts_across_domains_and_checkpoints() {
    let [sfi, checkpoint] = ["sfi", "checkpoint"].map(|name| repository().join(name));
    let dependencies = format!(
        "beyond-checkpoint = {{ path = {checkpoint:?} }}\n\
         beyond-sfi = {{ path = {sfi:?}, features = [\"deadline\"] }}"
    );
    assert_twins("suite", &dependencies);
}

//! What each macro adds to a build, beside serde's derive, and what a cold build of `sfi` takes.
//! All figures are processor time.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const ITEMS: u32 = 100;
const ROUNDS: u32 = 2;
const SUITE: &str = env!("CARGO_MANIFEST_DIR");
const RECORD: &str = "pub struct Record { a: u32, b: String, c: Vec<u64>, d: Option<bool> }";
const TRAIT: &str =
    "pub trait Store { fn put(&mut self, a: u32, b: String); fn get(&self, a: &str) -> u64; }";
const FUNCTION: &str = "pub fn twice(a: u32) -> u32 { let b = a * 2; b }";

/// A name, an item without the macro, and the item with it.
fn cases() -> Vec<(&'static str, String, String)> {
    let attribute = |attribute, item: &str| (attribute, item.into(), format!("{attribute} {item}"));
    let labelled = FUNCTION.replace("let", "#[label(secret)] let");
    vec![
        attribute("#[derive(serde::Serialize, serde::Deserialize)]", RECORD),
        attribute("#[derive(checkpoint::Checkpointable)]", RECORD),
        attribute("#[derive(sfi::Exchange)]", RECORD),
        attribute("#[sfi::interface]", TRAIT),
        attribute("#[sfi::preemptible]", FUNCTION),
        (
            "#[ifc::track]",
            FUNCTION.into(),
            format!("#[ifc::track] {labelled}"),
        ),
    ]
}

/// Derives are generic, so most of their code is compiled only where it is used.
fn uses() -> Vec<(&'static str, String, String)> {
    let serde = format!(
        "#[derive(serde::Serialize, serde::Deserialize)] {RECORD}
        pub fn copy(r: &Record) -> Option<Record> {{
            serde_json::from_slice(&serde_json::to_vec(r).ok()?).ok()
        }}"
    );
    let checkpoint = format!(
        "use checkpoint::Checkpointable; #[derive(Checkpointable)] {RECORD}
        pub fn copy(r: &mut Record) -> Option<Record> {{
            let snapshot = r.checkpoint().ok()?;
            r.restore(&snapshot).and_then(|()| snapshot.rebuild()).ok()
        }}"
    );
    vec![
        (
            "serde's derives, used through serde_json",
            RECORD.into(),
            serde,
        ),
        (
            "Checkpointable, saved, restored and rebuilt",
            RECORD.into(),
            checkpoint,
        ),
    ]
}

/// Writes a library of `ITEMS` modules, each with the item.
fn write_package(folder: &Path, dependencies: &str, item: &str) {
    let manifest =
        format!("[package]\nname = 'timed'\nedition = '2024'\n[dependencies]\n{dependencies}");
    let source: String = (0..ITEMS)
        .map(|n| format!("pub mod m{n} {{ {item} }}\n"))
        .collect();
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/lib.rs"), source).unwrap();
    // The workspace's versions, which are the ones at hand offline.
    fs::copy(
        Path::new(SUITE).join("Cargo.lock"),
        folder.join("Cargo.lock"),
    )
    .unwrap();
}

fn build(folder: &Path) -> Duration {
    let start = timing::children_cpu_time();
    let output = Command::new(env!("CARGO"))
        .args(["build", "--offline", "--target-dir", "target"])
        .env("CARGO_INCREMENTAL", "0")
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    timing::children_cpu_time() - start
}

fn dependency(library: &str) -> String {
    format!(
        "beyond-{library}.path = {:?}\n",
        Path::new(SUITE).join(library)
    )
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let sfi = dependency("sfi");
    let serde = "serde = { version = '1', features = ['derive'] }\n";

    println!("a cold debug build, dependencies included");
    for (name, dependencies) in [
        ("serde with derive", serde.to_owned()),
        (
            "sfi without default features",
            sfi.clone() + "beyond-sfi.default-features = false",
        ),
        ("sfi", sfi.clone()),
    ] {
        let cold = folder.join(name);
        write_package(&cold, &dependencies, "");
        println!("  {name:<56}{:>14.1} s", build(&cold).as_secs_f64());
    }

    let folder = &folder.join("sfi");
    let json = "serde_json = '1'\n";
    let all = &(sfi
        + "beyond-sfi.features = ['deadline']\n"
        + &dependency("checkpoint")
        + &dependency("ifc")
        + serde
        + json);
    let rebuild = |item: &str| {
        write_package(folder, all, item);
        build(folder)
    };
    let fastest = |item: &str| (0..ROUNDS).map(|_| rebuild(item)).min().unwrap();
    rebuild("");
    println!("\nwhat a macro adds to a debug build, per item");
    for (name, without, with) in cases().into_iter().chain(uses()) {
        let added = fastest(&with).saturating_sub(fastest(&without)) / ITEMS;
        println!("  {name:<56}{:>14.1} ms", added.as_secs_f64() * 1e3);
    }
}

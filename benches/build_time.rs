//! What each macro adds to a build, beside serde's derive, and what a cold build of `sfi` takes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const ITEMS: u64 = 100;
const SUITE: &str = env!("CARGO_MANIFEST_DIR");
const RECORD: &str = "pub struct Record { a: u32, b: String, c: Vec<u64>, d: Option<bool> }";
const TRAIT: &str =
    "pub trait Store { fn put(&mut self, a: u32, b: String); fn get(&self, a: &str) -> u64; }";
const FUNCTION: &str = "pub fn twice(a: u32) -> u32 { #[label(secret)] let b = a * 2; b }";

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
}

fn build(folder: &Path) -> Duration {
    let start = Instant::now();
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
    start.elapsed()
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

    println!("cold debug build, dependencies included");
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
    let all = &(sfi + &dependency("checkpoint") + &dependency("ifc") + serde);
    let mut comparison = timing::Comparison::new("debug build, per item", ITEMS).rounds(2);
    for (attribute, item) in [
        ("#[derive()]", RECORD),
        ("#[derive(serde::Serialize, serde::Deserialize)]", RECORD),
        ("#[derive(checkpoint::Checkpointable)]", RECORD),
        ("#[derive(sfi::Exchange)]", RECORD),
        ("#[sfi::interface]", TRAIT),
        ("#[ifc::track]", FUNCTION),
    ] {
        comparison = comparison.self_timed(attribute, move |calls| {
            let rebuild = |_| {
                write_package(folder, all, &format!("{attribute} {item}"));
                build(folder)
            };
            (0..calls).map(rebuild).sum()
        });
    }
    comparison.run();
}

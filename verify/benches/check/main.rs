//! `cargo ifc check` beside a cold `cargo check`, on a program that uses serde_json, regex and tokio.

#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Instant;

use support::{Package, Run};

const DEPENDENCIES: &str = r#"
regex = "1"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
"#;

/// Each module of the program is a copy of this, with types and generic instances of its own.
const HANDLER: &str = include_str!("handler.rs");

fn program(modules: usize) -> Package {
    let package = Package::new("speed", DEPENDENCIES);
    let (mut declarations, mut calls) = (String::new(), String::new());
    for n in 0..modules {
        package.file(&format!("src/m{n}.rs"), HANDLER);
        declarations += &format!("mod m{n};\n");
        calls += &format!("Some((\"{n}\", rest)) => m{n}::handle(rest).await,\n");
    }
    let main = format!(
        "{declarations}
        #[tokio::main]
        async fn main() {{
            for line in std::env::args() {{
                match line.split_once(' ') {{ {calls} _ => {{}} }}
            }}
        }}"
    );
    package.file("src/main.rs", &main);
    package
}

fn timed(command: &mut Command) -> (Run, f64) {
    let start = Instant::now();
    let run = Run::of(command);
    assert_eq!(run.code, 0, "{}", run.stderr);
    (run, start.elapsed().as_secs_f64())
}

fn main() {
    for modules in [1, 10, 100] {
        let package = program(modules);
        let target = tempfile::tempdir().unwrap();
        let cold = |mut command: Command| {
            command.env("CARGO_TARGET_DIR", target.path());
            command
        };
        timed(package.command("cargo").arg("fetch"));
        let (_, peer) = timed(cold(package.command("cargo")).arg("check"));
        let mut check = cold(package.cargo_ifc());
        check.args(["check", "--message-format=json"]);
        let (run, whole) = timed(&mut check);
        let analysis = run.json()["targets"][0]["seconds"].as_f64().unwrap();
        let (_, again) = timed(&mut check);

        println!("\n{} lines", modules * HANDLER.lines().count());
        for (what, seconds) in [
            ("a cold cargo check", peer),
            ("a cold cargo ifc check, its build included", whole),
            ("of that, loading and analysis", analysis),
        ] {
            println!("  {what:<56}{seconds:>14.2} s");
        }
        timing::report(
            "loading and analysis / cargo check",
            analysis / peer,
            "<= 0.5",
        );
        timing::report("seconds for a run with no changes", again, "< 1");
    }
}

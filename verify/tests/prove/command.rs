//! Finding proofs, exit codes, stories and replays.

use std::process::Command;

use crate::support::{Package, Run};
use crate::{assert_as_named, gate, prove};

const SECURE: &str =
    "#[ifc::proof] fn secure_one() { ifc::assert_flows_to(&ifc::with_level(1, 1), 1) }";

#[test]
fn proofs_are_found_once_in_every_kind_of_target() {
    let package = Package::new("prove-targets", "");
    let library = format!("mod private {{ {SECURE} }}\n#[cfg(test)] mod tests {{ {SECURE} }}");
    package.file("src/lib.rs", &library);
    package.file("src/bin/tool.rs", &format!("fn main() {{}}\n{SECURE}"));
    package.file("tests/outer.rs", &SECURE.replace("] fn", "] #[test] fn"));
    package.file("examples/demo.rs", &format!("fn main() {{ {SECURE} }}"));
    let proofs = prove(&package, &[]);
    assert_as_named(&proofs, 5);
    let report = package.ifc(&["prove"]);
    assert_eq!(
        (report.code, report.stderr.matches("secure proof").count()),
        (0, 5)
    );
    assert_eq!(
        prove(&package, &["--lib"]).keys().collect::<Vec<_>>(),
        ["prove_targets::private::secure_one"]
    );

    let none = package.ifc(&["prove", "no_such_name"]);
    assert_eq!(none.code, 3);
    assert!(
        none.stderr.contains("no proof was found"),
        "{}",
        none.stderr
    );
}

#[test]
fn a_misplaced_attribute_is_a_compile_error() {
    let package = Package::new("prove-misuse", "");
    package.file(
        "src/lib.rs",
        "#[ifc::proof] fn a(_: u8) {}\n#[ifc::proof] fn b<T>() {}\n#[ifc::proof] async fn c() {}\n\
         #[ifc::proof] struct D;\n#[ifc::proof(9)] fn e() {}\n#[derive(ifc::Any)] enum F {}\n\
         #[derive(ifc::Any)] struct G(String);",
    );
    let run = package.ifc(&["prove", "--lib"]);
    assert_eq!(run.code, 2);
    for message in [
        "a proof takes no parameters",
        "a proof cannot be generic",
        "a proof cannot be `async`",
        "goes on a function",
        "takes no arguments",
        "an enum that has variants",
        "bound the length with `ifc::any_vec`",
    ] {
        assert!(
            run.stderr.contains(message),
            "no `{message}` in:\n{}",
            run.stderr
        );
    }
}

#[test]
fn a_leak_is_a_story_that_one_command_replays() {
    let package = gate("prove story", "");
    assert_eq!(package.ifc(&["prove", "--lib", "secure"]).code, 0);
    assert_eq!(package.ifc(&["prove", "--lib"]).code, 1);

    let leak = &prove(&package, &["--lib"])["prove_story::leak_check"]["leaks"][0];
    assert_eq!(
        leak["message"],
        "level 3 data reaches an observer at level 2"
    );
    assert_eq!(leak["steps"][0]["position"]["line"], 10);
    assert_eq!(leak["position"]["line"], 15);
    let story = leak["notes"][0].as_str().unwrap().lines().skip(1);
    let values: Vec<_> = story
        .map(|line| line.split_whitespace().next().unwrap())
        .collect();
    assert!(
        matches!(
            values[..],
            ["3", "2", "true" | "false", "Request::Read", "-2"]
        ),
        "{values:?}"
    );

    let command = leak["notes"][1]
        .as_str()
        .unwrap()
        .strip_prefix("to replay it: ")
        .unwrap();
    let replay = Run::of(package.command("sh").args(["-c", command]));
    assert_eq!(replay.code, 101, "{}", replay.stderr);
    for line in [
        "any() gives Request::Read",
        "panicked at src/lib.rs:15:9",
        "this bool does not flow to level 2",
    ] {
        assert!(
            replay.stderr.contains(line),
            "no `{line}` in:\n{}",
            replay.stderr
        );
    }
    let ordinary =
        Run::of(
            package
                .command("cargo")
                .args(["test", "--lib", "--", "--include-ignored"]),
        );
    assert_eq!(ordinary.code, 0, "{}", ordinary.stderr);
}

#[test]
fn the_generated_c_fails_on_the_built_in_verdicts_values() {
    let package = gate("prove-emit", "");
    let folder = package.root.join("kept");
    assert_as_named(
        &prove(&package, &["--lib", "--emit", folder.to_str().unwrap()]),
        2,
    );
    let read =
        |name: &str| std::fs::read_to_string(folder.join(format!("prove_emit.{name}"))).unwrap();
    assert!(
        read("leak_check.bpl").contains("src/lib.rs:15:9: nothing hidden reaches this assertion")
    );

    let values = read("leak_check.values");
    for (name, code) in [("leak_check", 1), ("secure_check", 0)] {
        let (source, program) = (
            folder.join(format!("prove_emit.{name}.c")),
            folder.join(name),
        );
        let compiled = Run::of(
            Command::new("cc")
                .arg("-Wall")
                .arg(source)
                .arg("-o")
                .arg(&program),
        );
        assert_eq!((compiled.code, &*compiled.stderr), (0, ""));
        assert_eq!(
            Run::of(Command::new(&program).args(values.lines())).code,
            code,
            "{name}"
        );
        assert_eq!(Run::of(&mut Command::new(&program)).code, 0, "{name}");
    }
}

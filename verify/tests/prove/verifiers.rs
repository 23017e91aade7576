//! SMACK and Boogie: recorded transcripts always, and the real ones where they are installed.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Package, Run, repository};
use crate::verdicts::case;
use crate::{assert_as_named, gate, prove};

/// Runs one proof with a stand-in for a verifier, which prints a transcript and exits with `code`.
fn replayed(package: &Package, verifier: &str, transcript: &str, code: i32, proof: &str) -> Run {
    let recording = repository().join(format!(
        "verify/tests/prove/transcripts/{verifier}-{transcript}.txt"
    ));
    let tool = format!("{transcript}/{verifier}");
    package.file(
        &tool,
        &format!("#!/bin/sh\ncat \"$TRANSCRIPT\"\nexit {code}\n"),
    );
    std::fs::set_permissions(package.root.join(tool), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        package.root.join(transcript).display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = package.command(env!("CARGO_BIN_EXE_cargo-ifc"));
    command.args(["ifc", "prove", "--lib", "--verifier", verifier, proof]);
    Run::of(command.env("PATH", path).env("TRANSCRIPT", recording))
}

#[test]
fn transcripts_give_their_verdicts() {
    let package = gate("prove-transcripts", "");
    for (verifier, transcript, code, proof, expected, words) in [
        ("smack", "verified", 0, "secure", 0, "secure proof"),
        ("smack", "error", 1, "leak", 1, "to replay it"),
        ("smack", "timeout", 126, "secure", 3, "timed out"),
        (
            "smack",
            "broken",
            1,
            "leak",
            2,
            "No such file or directory: 'corral'",
        ),
        (
            "smack",
            "error",
            1,
            "secure",
            2,
            "a failure in `prove_transcripts::secure_check` that no run has",
        ),
        ("boogie", "verified", 0, "secure", 0, "secure proof"),
        ("boogie", "error", 0, "leak", 1, "to replay it"),
        ("boogie", "timeout", 0, "secure", 3, "timed out"),
        ("boogie", "broken", 0, "secure", 2, "parse errors"),
    ] {
        let run = replayed(&package, verifier, transcript, code, proof);
        assert!(
            run.code == expected && run.stderr.contains(words),
            "{verifier}-{transcript}: {}\n{}",
            run.code,
            run.stderr
        );
    }
}

#[test]
fn a_missing_verifier_is_an_error() {
    let package = gate(
        "prove-missing",
        "[package.metadata.ifc]\nsmack = \"tools/smack\"",
    );
    let run = package.ifc(&["prove", "--lib", "--verifier=smack"]);
    assert_eq!(run.code, 2);
    let tool = package.root.join("tools/smack");
    assert!(
        run.stderr
            .contains(&format!("cannot run `{}`", tool.display())),
        "{}",
        run.stderr
    );
    assert_eq!(package.ifc(&["prove", "--verifier=z4"]).code, 2);
}

fn is_installed(verifier: &str) -> bool {
    let found = Command::new(verifier).arg("--version").output().is_ok();
    if !found {
        // The test harness hides what `eprintln!` prints.
        let notice = format!("skipped: `{verifier}` is not on the PATH\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
}

#[test]
fn the_real_smack_agrees() {
    if is_installed("smack") {
        assert_as_named(
            &prove(&gate("prove-smack", ""), &["--lib", "--verifier=smack"]),
            2,
        );
    }
}

#[test]
#[ignore = "needs Boogie and Z3; CI runs it"]
fn the_real_boogie_agrees() {
    assert_as_named(&case("channels", &["--verifier=boogie", "_print"]), 5);
    for filter in ["secure_moved", "leak_formatted", "leak_sorted"] {
        assert_as_named(&case("values", &["--verifier=boogie", filter]), 1);
    }
    assert_as_named(&case("coverage", &["--verifier=boogie", "foreign"]), 2);
}

//! The shapes that real projects have.

use crate::printing;
use crate::support::{Package, Run, repository};

#[test]
fn a_run_that_reaches_no_label_does_not_pass() {
    let run = Package::new("unlabelled", "")
        .file("src/main.rs", "fn main() {}")
        .ifc(&["check"]);
    assert!(
        run.code == 3 && run.stderr.contains("no label was reached"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_compile_error_is_rustcs_own() {
    let run = Package::new("broken", "")
        .file("src/main.rs", &printing("missing"))
        .ifc(&["check"]);
    assert!(
        run.code == 2 && run.stderr.contains("cannot find value `missing`"),
        "{}",
        run.stderr
    );
}

#[test]
fn an_edit_is_seen_by_the_next_run() {
    let package = Package::new("edited", "");
    for (value, code) in [("key", 1), ("key", 1), ("7", 0), ("key + 1", 1)] {
        assert_eq!(
            package
                .file("src/main.rs", &printing(value))
                .ifc(&["check"])
                .code,
            code
        );
    }
}

#[test]
fn the_code_that_is_checked_is_the_code_that_ships() {
    let package = Package::new(
        "with spaces",
        "[features]\nverbose = []\n[profile.dev]\nlto = true\npanic = \"abort\"",
    );
    let script = r#"fn main() { if std::env::var("SCRIPTED").is_ok() { println!("cargo::rustc-cfg=scripted") } println!("cargo::rerun-if-env-changed=SCRIPTED") }"#;
    let condition =
        r#"any(feature = "verbose", scripted, flagged, not(debug_assertions), ifc_analysis)"#;
    package.file("build.rs", script).file(
        "src/main.rs",
        &printing(&format!("if cfg!({condition}) {{ key }} else {{ 0 }}")),
    );
    let check = |variable: (&str, &str), arguments: &[&str]| {
        let run = Run::of(
            package
                .cargo_ifc()
                .env(variable.0, variable.1)
                .arg("check")
                .args(arguments),
        );
        assert!(run.code < 2, "{}", run.stderr);
        run.code
    };
    assert_eq!(check(("UNUSED", ""), &[]), 0);
    assert_eq!(check(("UNUSED", ""), &["--features", "verbose"]), 1);
    assert_eq!(check(("SCRIPTED", "1"), &[]), 1);
    assert_eq!(
        check(
            (
                "RUSTFLAGS",
                "--cfg flagged -D warnings -C target-cpu=native"
            ),
            &[]
        ),
        1
    );
    let optimised = ["opt-level=3", "debug-assertions=false"]
        .map(|setting| format!("--config=profile.dev.package.with-spaces.{setting}"));
    assert_eq!(check(("UNUSED", ""), &[&optimised[0], &optimised[1]]), 1);
}

#[test]
fn a_workspace_shares_its_labels_and_may_rename_the_crate() {
    let package = Package::new("members", "");
    let member = |name: &str, dependency: &str| {
        format!("[package]\nname = {name:?}\nedition = \"2021\"\n[dependencies]\n{dependency}")
    };
    let renamed = format!(
        "flow = {{ package = \"beyond-ifc\", path = {:?} }}",
        repository().join("ifc")
    );
    package.file("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"keys\", \"loud\", \"quiet\"]\n[workspace.metadata.ifc]\ncompartments = [\"billing\"]");
    package.file("keys/Cargo.toml", &member("keys", &renamed));
    package.file("keys/src/lib.rs", "#[flow::track] #[derive(Default)] pub struct Card { pub id: u8, #[label(billing)] pub pin: u8 }");
    for (name, field) in [("loud", "pin"), ("quiet", "id")] {
        package.file(
            &format!("{name}/Cargo.toml"),
            &member(name, "keys = { path = \"../keys\" }"),
        );
        package.file(
            &format!("{name}/src/main.rs"),
            &format!("fn main() {{ println!(\"{{}}\", keys::Card::default().{field}) }}"),
        );
    }
    let all = package.check(&[]);
    assert_eq!(
        [
            &all["keys"]["verdict"],
            &all["loud"]["verdict"],
            &all["quiet"]["verdict"]
        ],
        ["secure", "leak", "secure"]
    );
    assert_eq!(package.ifc(&["check", "-p", "quiet"]).code, 0);
    assert_eq!(
        package
            .ifc(&["check", "--workspace", "--exclude", "l*"])
            .code,
        0
    );
    assert_eq!(
        Run::of(
            package
                .cargo_ifc()
                .arg("check")
                .current_dir(package.root.join("loud/src"))
        )
        .code,
        1
    );
}

#[test]
fn a_toolchain_without_llvm_gets_a_clear_message() {
    use std::os::unix::fs::PermissionsExt;
    let package = Package::new("no-llvm", "");
    let script = "#!/bin/sh\n[ \"$1\" = --print=sysroot ] && echo \"$PWD\" || exec rustc \"$@\"\n";
    package
        .file("src/main.rs", "fn main() {}")
        .file("compiler", script)
        .file("lib/libLLVM.so.1-rust", "not a library");
    let compiler = package.root.join("compiler");
    std::fs::set_permissions(&compiler, std::fs::Permissions::from_mode(0o755)).unwrap();
    let run = Run::of(package.cargo_ifc().env("RUSTC", compiler).arg("check"));
    assert!(
        run.code == 2 && run.stderr.contains("cannot load the toolchain's LLVM"),
        "{}",
        run.stderr
    );
}

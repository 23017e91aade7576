//! The policy in the manifest.

use crate::printing;
use crate::support::{Package, marked_lines};

#[test]
fn levels_compartments_sources_channels_and_bounds() {
    let settings = r#"
        vendor = { path = "vendor" }

        [package.metadata.ifc]
        levels = ["public", "internal", "secret"]
        compartments = ["payroll"]
        pure = ["checksum"]
        sources = { "vendor::read_key" = "secret", "vendor::Request::body" = "untrusted" }
        channels = { "vendor::upload" = "internal", "vendor::store" = "internal", "vendor::run" = "trusted" }
        bounds = { stderr = "internal" }"#;
    let vendor = "
        pub use hidden::*;
        mod hidden {
            pub fn read_key() -> String { std::env::args().collect() }
            pub fn upload(text: &str) { println!(\"{text}\"); }
            pub fn store(_text: &str) {}
            pub fn run(_number: usize) {}
            pub struct Request;
            impl Request { pub fn body(&self) -> usize { 1 } }
        }";
    let main = r#"
        unsafe extern "C" { safe fn checksum(number: u32) -> u32; }

        #[ifc::channel(secret, payroll)]
        fn ledger(_: u32) {}

        #[ifc::channel(secret)]
        fn vault(_: u32) {}

        #[ifc::track]
        fn main() {
            #[label(internal)]
            let plan = 1;
            #[label(internal, payroll)]
            let salary = 2;
            eprintln!("{plan}");
            println!("{plan}"); // leak
            eprintln!("{salary}"); // leak
            eprintln!("{}", ifc::declassify!(salary, internal));
            println!("{}", ifc::declassify!(salary, internal)); // leak
            ledger(salary + plan);
            vault(plan);
            vault(salary); // leak
            vendor::upload(&plan.to_string());
            vendor::store(&vendor::read_key()); // leak
            vendor::run(vendor::Request.body()); // leak
            vendor::run(ifc::endorse!(vendor::Request.body()));
            println!("{}", checksum(3));
            println!("{}", checksum(plan)); // leak
        }"#;
    let package = Package::new("policy", settings);
    package.file(
        "vendor/Cargo.toml",
        "[package]\nname = \"vendor\"\nedition = \"2024\"",
    );
    package
        .file("vendor/src/lib.rs", vendor)
        .file("src/main.rs", main);
    assert_eq!(marked_lines(main, &package.check(&[])["policy"]), Ok(()));

    let list = package.ifc(&["list"]);
    assert_eq!(
        list.stdout
            .matches("`policy::main` declassifies to internal")
            .count(),
        2,
        "{}",
        list.stdout
    );
    assert!(
        list.stdout
            .contains("src/main.rs:27:25: `policy::main` endorses"),
        "{}",
        list.stdout
    );
}

#[test]
fn a_mistake_in_the_settings_is_an_error() {
    let mistakes = [
        ("level = []", "unknown field `level`"),
        (r#"levels = ["low", "low"]"#, "`low` is listed twice"),
        (
            r#"levels = ["secret", "public"]"#,
            "`secret` cannot be the lowest",
        ),
        (
            r#"bounds = { stdot = "secret" }"#,
            "unknown channel `stdot`",
        ),
        (
            r#"sources = { "a::b" = "secrte" }"#,
            "unknown label `secrte`",
        ),
    ];
    for (settings, message) in mistakes {
        let package = Package::new(
            "bad-settings",
            &format!("[package.metadata.ifc]\n{settings}"),
        );
        let run = package.file("src/main.rs", "fn main() {}").ifc(&["check"]);
        assert!(
            run.code == 2 && run.stderr.contains(message),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_source_that_names_no_function_does_not_pass() {
    let package = Package::new(
        "bad-source",
        "[package.metadata.ifc.sources]\n\"std::env::argz\" = \"secret\"",
    );
    let run = package.file("src/main.rs", &printing("1")).ifc(&["check"]);
    assert!(
        run.code == 3 && run.stderr.contains("`std::env::argz`"),
        "{}",
        run.stderr
    );
}

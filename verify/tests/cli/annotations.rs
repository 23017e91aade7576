//! Each annotation has its effect, and each misuse its message.

use crate::support::{Package, Run, assert_cases, sources};

#[test]
fn each_case_gets_its_verdict_at_the_lines_it_marks() {
    let cases = sources("cli/cases");
    assert_cases(
        &cases,
        &Package::new("cases", "").binaries(&cases).check(&[]),
    );
}

#[test]
fn misuse_does_not_compile() {
    let misuses = [
        (
            "#[ifc::track] fn a() { #[label(secrte)] let _x = 1; }",
            "unknown label `secrte`",
        ),
        (
            "fn b() { let _ = ifc::declassify!(1, pubic); }",
            "unknown label `pubic`",
        ),
        (
            "#[ifc::track] fn c() { #[label] let _x = 1; }",
            "expected a label",
        ),
        (
            "fn d() { #[label(secret)] let _x = 1; }",
            "cannot find attribute `label`",
        ),
        (
            "#[ifc::track] fn e() { #[label(secret)] drop(1); }",
            "`#[label]` goes on a `let`",
        ),
        (
            "#[ifc::track] fn f() { drop(vec![{ #[label(secret)] let x = 1; x }]); }",
            "inside a macro call",
        ),
        (
            "#[ifc::track] static G: u8 = 1;",
            "`#[ifc::track]` goes on a function",
        ),
        (
            "#[ifc::label(secret)] struct H;",
            "goes on a function with a body",
        ),
        (
            "#[ifc::track] fn i() { #[channel(secret)] let _x = 1; }",
            "use `ifc::bounded!`",
        ),
    ];
    let package = Package::new("misuse", "");
    package.file("src/lib.rs", &misuses.map(|misuse| misuse.0).join("\n"));
    let run = Run::of(
        package
            .command("cargo")
            .args(["check", "--message-format=short"]),
    );
    for (line, (_, message)) in (1..).zip(misuses) {
        let is_it = |error: &str| {
            error.starts_with(&format!("src/lib.rs:{line}:")) && error.contains(message)
        };
        assert!(
            run.stderr.lines().any(is_it),
            "no `{message}` in\n{}",
            run.stderr
        );
    }
}

#[test]
fn optimised_code_is_the_same_without_the_annotations() {
    let annotated = r#"
        #[ifc::track]
        pub struct Card { pub number: u32, #[label(secret)] pub pin: u8 }

        #[ifc::channel(secret)]
        #[unsafe(no_mangle)]
        pub fn audit(total: u64) -> u64 { std::hint::black_box(total) }

        #[ifc::track]
        #[label(secret)]
        #[unsafe(no_mangle)]
        pub fn total(cards: &[Card], #[label(untrusted)] start: usize) -> Option<u64> {
            #[label(secret)]
            let mut sum = Vec::new();
            for card in cards.get(ifc::endorse!(start)..)? {
                sum.push(u64::from(card.number) * u64::from(ifc::declassify!(card.pin)));
            }
            Some(audit(sum.iter().sum()))
        }"#;
    let annotations = [
        "#[ifc::track]",
        "#[ifc::channel(secret)]",
        "#[label(secret)]",
        "#[label(untrusted)]",
        "ifc::endorse!",
        "ifc::declassify!",
    ];
    let plain = annotations
        .iter()
        .fold(annotated.to_owned(), |text, annotation| {
            text.replace(annotation, "")
        });
    let assembly = |source: &str| {
        let package = Package::new("same-code", "");
        package.file("src/lib.rs", source);
        let output = package.root.join("code.s");
        let flags = [
            "-Copt-level=3",
            "-Cdebuginfo=0",
            "-Ccodegen-units=1",
            &format!("--emit=asm={}", output.display()),
        ];
        let run = Run::of(
            package
                .command("cargo")
                .env("CARGO_INCREMENTAL", "0")
                .args(["rustc", "--"])
                .args(flags)
                .arg("-Cdebug-assertions=off"),
        );
        assert_eq!(run.code, 0, "{}", run.stderr);
        let text = std::fs::read_to_string(output).unwrap();
        let instructions = text
            .lines()
            .filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
        // The names of constants are hashes, of their columns among other things.
        instructions
            .map(|line| line.split(".L").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let code = assembly(annotated);
    assert!(code.len() > 30);
    assert_eq!(code, assembly(&plain));
}

//! Runs random programs with different secrets. One whose output differs must not be called secure.
//!
//! `IFC_SEEDS=0..5000 cargo test -p cargo-ifc --test differential -- --nocapture` runs more of them.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::ops::Range;

use support::{Package, Run};

const PER_MODULE: usize = 100;
const SECRETS: [u32; 8] = [0, 1, 2, 3, 4, 7, 258, 4_000_000_001];
const PUBLICS: [u32; 3] = [0, 3, 10];

#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    /// Those whose output differed.
    leaking: usize,
    /// Those of the rest that were called secure.
    accepted: usize,
    undecided: usize,
    missed: Vec<u64>,
}

#[test]
fn no_program_whose_output_depends_on_the_secret_is_called_secure() {
    let range = std::env::var("IFC_SEEDS").unwrap_or("0..40".into());
    let (start, end) = range.split_once("..").expect("IFC_SEEDS is a range");
    let seeds: Vec<u64> = (start.parse().unwrap()..end.parse().unwrap()).collect();
    let mut tally = Tally::default();
    for seeds in seeds.chunks(PER_MODULE) {
        compare(&format!("differential-{start}"), seeds, &mut tally);
        println!("{tally:?}");
    }
    for &seed in &tally.missed {
        println!("{}", generate::program(seed));
    }
    assert!(tally.missed.is_empty(), "leaks were missed: {tally:?}");
    assert!(
        tally.leaking > 0 && tally.accepted > 0,
        "the programs test nothing: {tally:?}"
    );
}

fn compare(name: &str, seeds: &[u64], tally: &mut Tally) {
    let calls: String = seeds
        .iter()
        .map(|seed| format!("p{seed}::run(number(1), number(2)); print!(\"\\0\");"))
        .collect();
    let mut source = format!(
        "#![allow(warnings)]\nfn main() {{ {calls} }}\n\
         fn number(index: usize) -> u32 {{ std::env::args().nth(index).and_then(|text| text.parse().ok()).unwrap_or(0) }}\n"
    );
    let mut lines: Vec<Range<u64>> = Vec::new();
    for &seed in seeds {
        let first = lines.last().map_or(4, |previous| previous.end);
        let program = generate::program(seed);
        lines.push(first..first + program.lines().count() as u64);
        source += &program;
    }
    let package = Package::new(name, "[profile.dev]\ndebug = false\nincremental = false");
    package.file("src/main.rs", &source);

    let leaking = leaking(&package);
    let target = &package.check(&["--tests"])[name];
    let at = |position: &serde_json::Value| {
        lines
            .iter()
            .position(|range| range.contains(&position["line"].as_u64().unwrap_or(0)))
    };
    let found = |kind: &str| {
        Vec::from_iter(
            target[kind]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| at(&finding["position"])),
        )
    };
    let (leaks, doubts) = (found("leaks"), found("doubts"));
    for (index, &seed) in seeds.iter().enumerate() {
        let is_undecided = !leaks.contains(&Some(index))
            && (doubts.contains(&Some(index)) || doubts.contains(&None));
        let is_secure = !leaks.contains(&Some(index)) && !is_undecided;
        tally.programs += 1;
        tally.leaking += usize::from(leaking.contains(&index));
        tally.undecided += usize::from(is_undecided);
        tally.accepted += usize::from(is_secure && !leaking.contains(&index));
        tally
            .missed
            .extend((is_secure && leaking.contains(&index)).then_some(seed));
    }
}

/// The programs whose output differs for two secrets.
fn leaking(package: &Package) -> BTreeSet<usize> {
    let build = Run::of(
        package
            .command("cargo")
            .args(["build", "--message-format=json-render-diagnostics"]),
    );
    assert_eq!(build.code, 0, "{}", build.stderr);
    let mut messages = build
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let executable = messages
        .find_map(|message| Some(message["executable"].as_str()?.to_owned()))
        .unwrap();

    let mut leaking = BTreeSet::new();
    for public in PUBLICS {
        let outputs = SECRETS.map(|secret| {
            let run = Run::of(
                package
                    .command(&executable)
                    .env("RUST_BACKTRACE", "0")
                    .args([secret, public].map(|number| number.to_string())),
            );
            assert_eq!(run.code, 0, "{}", run.stderr);
            run.stdout
        });
        for other in &outputs[1..] {
            let pairs = outputs[0].split('\0').zip(other.split('\0')).enumerate();
            leaking.extend(pairs.filter(|(_, (a, b))| a != b).map(|(index, _)| index));
        }
    }
    leaking
}

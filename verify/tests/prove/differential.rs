//! Random harnesses, whose label programs must predict what they do natively.
//!
//! `IFC_SEED` and `IFC_HARNESSES` choose other harnesses, and more of them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::Deserialize;

use crate::support::{Package, Run};

/// Inputs 0 and 1 are public, and inputs 2 and 3 have levels 1 and 2.
const PROLOGUE: &str = "
    let (mut a, mut b): (u8, u8) = ifc::any();
    let (mut c, mut d) = (ifc::with_level(ifc::any::<u8>(), 1), ifc::with_level(ifc::any::<u8>(), 2));
    let (mut list, mut text, mut slot) = (vec![7u8], String::new(), None::<Box<u8>>);
    let (mut tree, mut table) = (BTreeMap::<u8, u8>::new(), HashMap::<u8, u8>::new());
";

const MAIN: &str = r#"
#![allow(warnings)]
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};

static NATIVE: AtomicBool = AtomicBool::new(false);

fn show(place: u32, level: u8, value: u8) {
    ifc::assert_flows_to(&(place, level, value), level);
    if NATIVE.load(Ordering::Relaxed) {
        print!("[{place},{level},{value}],");
    }
}

/// Each argument is a harness's number and a tape.
fn main() {
    NATIVE.store(true, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|_| ()));
    for argument in std::env::args().skip(1) {
        let (number, tape) = argument.split_once(':').unwrap();
        unsafe { std::env::set_var("IFC_REPLAY", tape) };
        let harness = HARNESSES[number.parse::<usize>().unwrap()];
        println!("{}", std::panic::catch_unwind(|| ifc::__replay(harness)).is_ok());
    }
}
"#;

/// In these, `$` stands for a number, `?` for a condition, `@` for a variable and `%%` for a block.
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "$.wrapping_add($)", "$.wrapping_sub($)", "$.wrapping_mul($)", "($ ^ $)", "($ & $)", "($ | $)",
    "($ / ($ | 1))", "($ % 3)", "($ >> ($ & 7))", "$.rotate_left($ as u32)", "$.saturating_add($)",
    "$.checked_mul($).unwrap_or(9)", "$.min($)", "($.leading_zeros() as u8)", "($.count_ones() as u8)",
    "$.reverse_bits()", "(($ as i8 >> 2) as u8)", "(($ as i8).saturating_sub($ as i8) as u8)",
    "(($ as i8).checked_rem($ as i8).unwrap_or(1) as u8)", "(($ as i8).overflowing_mul($ as i8).1 as u8)",
    "(($ as i8 as i32 * 300).swap_bytes() as u32 >> 16) as u8", "(($ as i8).cmp(&($ as i8)) as u8)",
    "(($ as u128 * u128::from(u64::MAX) >> 62) as u8)", "(if ? { $ } else { $ })", "[3u8, 1, 4, 1][$ as usize % 4]",
    "(list.len() as u8)", "list.last().copied().unwrap_or(0)", "list.iter().fold(0u8, |x, y| x ^ y)",
    "(text.len() as u8)", "text.bytes().next().unwrap_or(0)", "slot.as_deref().copied().unwrap_or(5)",
    "tree.get(&($ % 4)).copied().unwrap_or(6)", "tree.keys().next().copied().unwrap_or(8)",
    "table.get(&($ % 4)).copied().unwrap_or(6)", "(table.len() as u8)", "ifc::any::<u8>()",
    "(if ? { &u8::wrapping_neg as &dyn Fn(u8) -> u8 } else { &|n: u8| !n })($)",
];
#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "$ == $", "($) < $", "($ as i8) <= ($ as i8)", "$ & 1 == 0", "(? && ?)", "(? || ?)", "list.contains(&$)",
    "slot.is_some()", "text.as_str() < \"b\"", "list == [7, $]",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "@ = $;", "@ = $;", "if ? %%", "if ? %% else %%", "match $ % 3 { 0 => %%, 1 => %%, _ => {} }",
    "for _ in 0..$ % 3 { if ? { break } @ = $; }", "if ? { if ? { return } }", "@ -= $ & 1;",
    "{ let n = $; list.push(n); }", "{ let n = $; list.insert(0, n); }", "list.pop();", "list.reverse();",
    "{ let n = $; list.retain(|&x| x != n); }", "{ let n = $; text.push(if n > 2 { 'é' } else { 'a' }); }",
    "slot = (?).then_some(Box::new($));", "{ let n = ($ % 4, $); tree.insert(n.0, n.1); }",
    "{ let n = $ % 4; tree.remove(&n); }", "{ let n = $ % 4; *table.entry(n).or_default() ^= 1; }",
    "{ let n = $; @ = std::panic::catch_unwind(|| if n == 2 { panic!() } else { n }).unwrap_or(4); }",
];

struct Generator {
    random: Rng,
    places: u32,
}

impl Generator {
    fn expand(&mut self, template: &str, depth: u32) -> String {
        let template = template.replace("%%", "#");
        let piece = |character| match character {
            '@' => self.random.choice(["a", "b", "c", "d"]).unwrap().into(),
            '$' if depth > 0 && self.random.bool() => {
                format!("({})", self.pick(NUMBERS, depth - 1))
            }
            '$' => self
                .random
                .choice(["a", "a", "b", "b", "c", "d", "2u8"])
                .unwrap()
                .into(),
            '?' => self.pick(
                if depth > 0 {
                    CONDITIONS
                } else {
                    &CONDITIONS[..4]
                },
                depth.saturating_sub(1),
            ),
            '#' => format!("{{ {} }}", self.statement(depth.saturating_sub(1))),
            _ => String::from(character),
        };
        template.chars().map(piece).collect()
    }

    fn pick(&mut self, templates: &[&str], depth: u32) -> String {
        let template = self.random.choice(templates).unwrap();
        self.expand(template, depth)
    }

    /// A statement, and an assertion after it.
    fn statement(&mut self, depth: u32) -> String {
        let statement = self.pick(
            if depth > 0 {
                STATEMENTS
            } else {
                &STATEMENTS[..2]
            },
            depth,
        );
        self.places += 1;
        format!(
            "{statement} show({}, {}, {});\n",
            self.places.clone(),
            self.random.u8(..3),
            self.pick(NUMBERS, 1)
        )
    }
}

#[derive(Deserialize)]
struct Prediction {
    tape: Vec<u8>,
    assertions: Vec<Observation>,
    completes: bool,
}

#[derive(Deserialize)]
struct Observation {
    values: [u32; 3],
    fails: bool,
}

/// Inputs in threes. The second differs from the first at level 2, and the third at levels 1 and 2.
fn inputs(random: &mut Rng) -> Vec<Vec<u8>> {
    let mut value = || {
        if random.bool() {
            random.u8(..4)
        } else {
            random.u8(..)
        }
    };
    let three = |_| {
        let mut runs = [(); 3].map({
            let first: Vec<_> = (0..64).map(|_| value()).collect();
            move |()| first.clone()
        });
        (runs[1][3], runs[2][2], runs[2][3]) = (value(), value(), value());
        runs
    };
    (0..12).flat_map(three).collect()
}

#[test]
fn label_programs_predict_native_runs() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (seed, count) = (setting("IFC_SEED", 1), setting("IFC_HARNESSES", 40));
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        places: 0,
    };
    let mut source = String::from(MAIN);
    for number in 0..count {
        let body: String = (0..6).map(|_| generator.statement(2)).collect();
        source += &format!("#[ifc::proof]\nfn h{number}() {{{PROLOGUE}{body}}}\n");
    }
    let names: String = (0..count).map(|number| format!("h{number}, ")).collect();
    let package = Package::new("prove-differential", "");
    package.file(
        "src/main.rs",
        &format!("{source}const HARNESSES: &[fn()] = &[{names}];\n"),
    );

    let inputs = serde_json::to_string(&inputs(&mut generator.random)).unwrap();
    let predicted = package.ifc(&["prove", "--bins", "--predict", &inputs]);
    assert_eq!(predicted.code, 0, "{}", predicted.stderr);
    let parse = |line| serde_json::from_str::<(String, Vec<Prediction>)>(line).unwrap();
    let harnesses: BTreeMap<_, _> = predicted.stdout.lines().map(parse).collect();
    assert_eq!(harnesses.len() as u64, count);

    let tapes = harnesses.iter().flat_map(|(name, runs)| {
        let number = name.rsplit_once("::h").unwrap().1;
        runs.iter().map(move |run| {
            let tape: Vec<_> = run.tape.iter().map(u8::to_string).collect();
            format!("{number}:{}", tape.join(","))
        })
    });
    let native = Run::of(
        package
            .command("cargo")
            .args(["run", "--quiet", "--"])
            .args(tapes),
    );
    assert_eq!(native.code, 0, "{}", native.stderr);

    let (mut lines, mut acquitted, mut told) = (native.stdout.lines(), 0, 0);
    for (name, runs) in &harnesses {
        for run in runs {
            let shown = run
                .assertions
                .iter()
                .map(|seen| format!("{:?},", seen.values).replace(' ', ""));
            let expected = format!("{}{}", shown.collect::<String>(), run.completes);
            assert_eq!(lines.next(), Some(&*expected), "{name} on {:?}", run.tape);
        }
        // The values are now known to be the native ones. What the labels let an observer see
        // must be the same whatever is above it.
        for [first, second, third] in runs.as_chunks().0 {
            for (other, highest) in [(second, 1), (third, 0)]
                .into_iter()
                .filter(|other| other.0.completes)
            {
                for seen in first
                    .assertions
                    .iter()
                    .filter(|seen| seen.values[1] <= highest)
                {
                    let is_same = other
                        .assertions
                        .iter()
                        .any(|again| again.values == seen.values);
                    assert!(
                        is_same || seen.fails,
                        "{name} on {:?} and {:?}: {:?}",
                        first.tape,
                        other.tape,
                        seen.values
                    );
                    acquitted += usize::from(!seen.fails);
                    told += usize::from(!is_same);
                }
            }
        }
    }
    assert!(
        acquitted > 500 && told > 100,
        "{acquitted} acquitted, {told} told"
    );
}

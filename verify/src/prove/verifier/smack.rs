//! SMACK. It cannot read today's Rust, so it gets the label program as C.
//!
//! The C has one bit in each variable and no branches. SMACK's default integers only approximate
//! bitwise operators, its bit-vectors are slow, and its loop bound hides bugs in silence.

use super::listing::{Listing, Statement, comment};
use crate::prove::circuit::{Answer, Bit, Circuit, Gate};

const PRELUDE: &str = include_str!("prelude.c");

pub fn program(listing: &Listing) -> String {
    let mut circuit = Circuit::default();
    let lower = |statement: &Statement| {
        circuit.bits(listing.graph, statement.term);
        circuit.size()
    };
    let ends: Vec<_> = listing.statements.iter().map(lower).collect();
    let failures = listing
        .assertions
        .iter()
        .map(|assertion| circuit.bit(listing.graph, assertion.fails));
    let failures: Vec<_> = failures.collect();
    let mut needed = vec![false; circuit.size()];
    failures.iter().for_each(|bit| needed[bit.index()] = true);
    for index in (0..circuit.size()).rev() {
        if needed[index] {
            circuit
                .gate(index)
                .operands()
                .for_each(|bit| needed[bit.index()] = true);
        }
    }

    let (mut text, mut start) = (String::from(PRELUDE), 1);
    for (statement, end) in listing.statements.iter().zip(ends) {
        let word = listing.name(statement.term);
        text += &statement.heading;
        if let Some(definition) = listing.definition(statement.term) {
            text += &comment(&format!("{word} = {definition}"));
        }
        for index in (start..end).filter(|&index| needed[index]) {
            // These expressions mean the same in C and in Boogie.
            let value = match circuit.gate(index) {
                Gate::Input { bit, .. } => {
                    text += &format!("  INPUT(b{index}, {word}, {bit});\n");
                    continue;
                }
                Gate::False => name(Bit::FALSE),
                Gate::And(a, b) => format!("{} && {}", name(a), name(b)),
                Gate::Xor(a, b) => format!("{} != {}", name(a), name(b)),
                Gate::Choose(c, a, b) => format!(
                    "({} && {}) || ({} && {})",
                    name(c),
                    name(a),
                    name(!c),
                    name(b)
                ),
            };
            text += &format!("  LET(b{index}, {value});\n");
        }
        start = end;
    }
    text += "\n";
    for (assertion, fails) in listing.assertions.iter().zip(failures) {
        text += &format!("{}  ASSERT({});\n", assertion.heading(), name(!fails));
    }
    text + "  return 0;\n}\n"
}

fn name(bit: Bit) -> String {
    match bit {
        Bit::FALSE => "false".into(),
        Bit::TRUE => "true".into(),
        _ if bit.is_negated() => format!("!b{}", bit.index()),
        _ => format!("b{}", bit.index()),
    }
}

/// Whether an assertion can fail. SMACK exits with 1 both then and when it is broken, so only its
/// last line tells.
pub fn read(output: &str) -> Option<Answer> {
    match output.trim_end().lines().last()? {
        line if line.starts_with("SMACK found no errors") => Some(Answer::Impossible),
        line if line.starts_with("SMACK found an error") => Some(Answer::Possible),
        "SMACK timed out." | "SMACK result is unknown." => Some(Answer::Unknown),
        _ => None,
    }
}

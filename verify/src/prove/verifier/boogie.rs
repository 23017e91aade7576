//! Boogie, which is SMACK's own back end. It gets the label program on bit-vectors.

use std::collections::BTreeSet;

use super::listing::Listing;
use crate::prove::circuit::Answer;

/// Boogie's defaults suit loops and quantifiers. A label program has neither, so these turn off
/// the inference of invariants, and have Z3 search as a SAT solver would.
pub fn options() -> Vec<String> {
    let search = [
        "RELEVANCY=0",
        "CASE_SPLIT=1",
        "PHASE_SELECTION=3",
        "RESTART_STRATEGY=1",
        "RESTART_FACTOR=1.1",
        "DELAY_UNITS=false",
    ];
    let search = search
        .iter()
        .map(|option| format!("/proverOpt:O:smt.{option}"));
    search.chain(["/infer:t".into()]).collect()
}

pub fn program(listing: &Listing) -> String {
    let ty = |term| match listing.graph.width(term) {
        1 => "bool".into(),
        width => format!("bv{width}"),
    };
    let (mut functions, mut variables, mut body) = (BTreeSet::new(), String::new(), String::new());
    for statement in &listing.statements {
        let (term, name) = (statement.term, listing.name(statement.term));
        if let Some((function, builtin, width)) = listing.function(term) {
            let signature = format!("{function}(bv{width}, bv{width}) returns ({})", ty(term));
            functions.insert(format!(
                "function {{:bvbuiltin \"{builtin}\"}} {signature};\n"
            ));
        }
        variables += &format!("  var {name}: {};\n", ty(term));
        body += &statement.heading;
        body += &match listing.definition(term) {
            Some(definition) => format!("  {name} := {definition};\n"),
            None => format!("  havoc {name};\n"),
        };
    }
    body += "\n";
    for assertion in &listing.assertions {
        body += &format!(
            "{}  assert {};\n",
            assertion.heading(),
            listing.name(!assertion.fails)
        );
    }
    let functions: String = functions.into_iter().collect();
    format!(
        "// A label program from `cargo ifc prove`.\n\n{functions}\nprocedure proof()\n{{\n{variables}{body}}}\n"
    )
}

/// Whether an assertion can fail. Boogie exits with 0 whatever happens, and counts a time-out as
/// no error, so only its summary tells.
pub fn read(output: &str) -> Option<Answer> {
    let summary = output
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("Boogie program verifier finished with "))?;
    let count = |what: &str| {
        let counts = summary.split(", ").filter_map(|part| part.split_once(' '));
        counts
            .filter(|(_, name)| name.starts_with(what))
            .map(|(count, _)| count.parse::<u32>().ok())
            .sum::<Option<u32>>()
    };
    match (
        count("verified")?,
        count("error")?,
        count("time out")? + count("out of")?,
    ) {
        (1, 0, 0) => Some(Answer::Impossible),
        (0, 1.., _) => Some(Answer::Possible),
        (0, 0, 1..) => Some(Answer::Unknown),
        _ => None,
    }
}

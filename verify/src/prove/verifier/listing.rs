//! A label program as text, in the parts that its Boogie and C forms share.

use rustc_hash::FxHashMap;

use crate::ir::{Module, Position};
use crate::prove::program::{Assertion, Precision, Program};
use crate::prove::term::{Graph, Node, Operator, Term};

/// The first letter of each stage's variables, and its heading.
const STAGES: [(&str, &str); 3] = [
    ("v", "Values: what the harness computes from each any()."),
    (
        "l",
        "Labels: whether each value is hidden from each assertion's observer.",
    ),
    (
        "w",
        "A second run, in which all that is hidden from the observer is replaced.",
    ),
];

/// One assignment.
pub struct Statement {
    pub term: Term,
    /// Comment lines for what has changed since the last one: the stage, or the source line.
    pub heading: String,
}

pub struct Listing<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
    pub statements: Vec<Statement>,
    pub assertions: Vec<Assertion<'a>>,
    names: FxHashMap<Term, String>,
}

impl<'a> Listing<'a> {
    pub fn new(module: &Module, program: &'a Program, precision: Precision) -> Self {
        let (graph, assertions) = (program.graph(), program.assertions(precision));
        let mut cone = graph.cone(assertions.iter().map(|assertion| assertion.fails));
        cone.retain(|&term| graph.as_constant(term).is_none());
        let (mut stage, mut line) = (None, None);
        let statements = cone.into_iter().map(|term| {
            let mut heading = String::new();
            if stage.replace(program.stage(term)) != stage {
                heading += &format!("\n  // {}\n", STAGES[program.stage(term) as usize].1);
            }
            let here = module
                .position(graph.place_of(term))
                .map(|at| Position { column: 0, ..at });
            if let Some(here) =
                here.filter(|here| line.replace(here.clone()).as_ref() != Some(here))
            {
                heading += &comment(&format!("{}:{}", here.file.display(), here.line));
            }
            Statement { term, heading }
        });
        Self {
            statements: statements.collect(),
            names: program.names(),
            program,
            graph,
            assertions,
        }
    }

    /// A term as an operand, in Boogie's notation.
    pub fn name(&self, term: Term) -> String {
        match (self.graph.as_constant(term), self.graph.width(term)) {
            (Some(value), 1) => (value == 1).to_string(),
            (Some(value), width) => format!("{value}bv{width}"),
            _ if term.is_negated() => format!("!{}", self.name(!term)),
            _ => self.names.get(&term).cloned().unwrap_or_else(|| {
                format!(
                    "{}{}",
                    STAGES[self.program.stage(term) as usize].0,
                    term.index()
                )
            }),
        }
    }

    /// The Boogie function for a node on words of some width, and its name in SMT-LIB.
    pub fn function(&self, term: Term) -> Option<(String, &'static str, u32)> {
        let (builtin, operand) = match *self.graph.node(term) {
            Node::Less(a, _) => ("bvult", a),
            Node::Binary(op, a, _) => (
                match op {
                    Operator::Add => "bvadd",
                    Operator::Subtract => "bvsub",
                    Operator::Multiply => "bvmul",
                    Operator::Divide => "bvudiv",
                    Operator::Remainder => "bvurem",
                    Operator::And => "bvand",
                    Operator::Or => "bvor",
                    Operator::Xor => "bvxor",
                    Operator::ShiftLeft => "bvshl",
                    Operator::ShiftRight => "bvlshr",
                },
                a,
            ),
            _ => return None,
        };
        let width = self.graph.width(operand);
        Some((format!("{}{width}", &builtin[2..]), builtin, width))
    }

    /// What a statement assigns, in Boogie's notation. A symbol has no definition.
    pub fn definition(&self, term: Term) -> Option<String> {
        let (name, width) = (|term| self.name(term), self.graph.width(term));
        Some(match *self.graph.node(term) {
            Node::Constant(_) | Node::Undefined | Node::Symbol(_) => return None,
            Node::And(a, b) => format!("{} && {}", name(a), name(b)),
            Node::Equal(a, b) => format!("{} == {}", name(a), name(b)),
            Node::Less(a, b) | Node::Binary(_, a, b) => {
                format!("{}({}, {})", self.function(term)?.0, name(a), name(b))
            }
            Node::Choose(c, a, b) => format!("if {} then {} else {}", name(c), name(a), name(b)),
            Node::Extract(a, low) => {
                let test = if width == 1 { " == 1bv1" } else { "" };
                format!("{}[{}:{low}]{test}", name(a), low + width)
            }
            Node::Concat(ref parts) => {
                let word = |&part: &Term| match self.graph.width(part) {
                    1 => format!("(if {} then 1bv1 else 0bv1)", name(part)),
                    _ => name(part),
                };
                parts
                    .iter()
                    .rev()
                    .map(word)
                    .collect::<Vec<_>>()
                    .join(" ++ ")
            }
            Node::Cases(ref cases) => {
                let case =
                    |&(value, when)| format!("if {} then {value}bv{width} else ", name(when));
                format!("{}0bv{width}", cases.iter().map(case).collect::<String>())
            }
        })
    }
}

impl Assertion<'_> {
    pub fn heading(&self) -> String {
        let place = self
            .position
            .map_or_else(String::new, |at| format!("{at}: "));
        comment(&format!("{place}{}.", self.meaning))
    }
}

/// A line of comment in either language. It may hold a user's names, which cannot end it early.
pub fn comment(text: &str) -> String {
    let text = text.replace(
        |c: char| c.is_control() || matches!(c, '\\' | '?' | '\u{2028}' | '\u{2029}'),
        "_",
    );
    format!("  // {text}\n")
}

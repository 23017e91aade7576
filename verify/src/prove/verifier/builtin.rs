//! The built-in verifier. It also finds the values for a story, which the others do not give.

use std::time::Instant;

use crate::prove::circuit::{Answer, Circuit, Oracle, number};
use crate::prove::program::{Program, Stage};
use crate::prove::term::{Graph, Term};

/// The conflicts after which a condition counts as hard.
const EASY: u64 = 100;

pub struct Builtin {
    oracle: Oracle,
    /// The value of each symbol in the last run found.
    found: Vec<u128>,
}

impl Builtin {
    pub fn new(deadline: Instant) -> Self {
        Self {
            oracle: Oracle::new(deadline),
            found: Vec::new(),
        }
    }

    /// Whether any of some conditions can hold. What the solver learns from each helps the next.
    pub fn any(&mut self, program: &Program, conditions: &[Term]) -> Answer {
        let graph = program.graph();
        let mut hard = Vec::new();
        for &condition in conditions.iter().filter(|&&term| term != Term::FALSE) {
            if let Some(sample) = self.oracle.sample(graph, condition) {
                self.found = sample;
                return Answer::Possible;
            }
            match self.solve(graph, &[condition], EASY) {
                Answer::Possible => return Answer::Possible,
                Answer::Unknown => hard.push(condition),
                Answer::Impossible => {}
            }
        }
        let mut answers = hard.into_iter().map(|condition| {
            // In a secure store, an entry's label agrees with its access check at each step.
            let mut cone = graph.cone([condition]);
            cone.retain(|&term| graph.width(term) == 1);
            let labels = cone.partition_point(|&term| program.stage(term) == Stage::Values);
            self.oracle.sweep(graph, &cone, labels);
            self.solve(graph, &[condition], u64::MAX)
        });
        answers
            .find(|&answer| answer != Answer::Impossible)
            .unwrap_or(Answer::Impossible)
    }

    /// A run in which all of some conditions hold, if one is quick to find.
    pub fn find(&mut self, graph: &Graph, conditions: &[Term]) -> Option<Run> {
        (self.solve(graph, conditions, 10 * EASY) == Answer::Possible).then(|| self.run())
    }

    /// The run that the last [`Answer::Possible`] was about.
    pub fn run(&self) -> Run {
        Run::new(self.found.clone())
    }

    fn solve(&mut self, graph: &Graph, conditions: &[Term], conflicts: u64) -> Answer {
        let answer = self.oracle.decide(graph, conditions, conflicts);
        if answer == Answer::Possible {
            self.found = self.oracle.model();
        }
        answer
    }
}

/// A value for each symbol, and all that follows from them.
pub struct Run {
    /// By number. Those that are missing are zero.
    symbols: Vec<u128>,
    circuit: Circuit,
    outputs: Vec<bool>,
}

impl Run {
    pub fn new(symbols: Vec<u128>) -> Self {
        Self {
            symbols,
            circuit: Circuit::default(),
            outputs: Vec::new(),
        }
    }

    /// Becomes another run, and keeps the gates that it has built.
    pub fn replace(&mut self, other: Self) {
        self.symbols = other.symbols;
        self.outputs.clear();
    }

    pub fn evaluate(&mut self, graph: &Graph, term: Term) -> u128 {
        let bits = self.circuit.bits(graph, term);
        let symbol = |symbol: usize| self.symbols.get(symbol).copied().unwrap_or(0);
        self.circuit.evaluate(&mut self.outputs, symbol);
        number(&bits, |bit| self.outputs[bit.index()] != bit.is_negated())
    }
}

//! Runs a label program on given inputs, so that it can be compared with the native harness.

use serde::Serialize;

use super::Job;
use super::program::Precision;
use super::story::Reader;
use super::trace::{Meaning, Symbol};
use super::verifier::Run;

/// What a label program says about one run.
#[derive(Debug, Serialize)]
pub struct Prediction {
    /// What each `any()` that the run reaches gives, in order.
    tape: Vec<u128>,
    /// Each assertion that it reaches, in order.
    assertions: Vec<Observation>,
    /// Whether it reaches the end.
    completes: bool,
}

/// What one assertion is shown.
#[derive(Debug, Serialize)]
struct Observation {
    /// The numbers that its value is made of.
    values: Vec<u128>,
    /// Whether their label, or that of getting here, is above its bound.
    fails: bool,
}

impl Job<'_> {
    /// Each list of inputs has a value for each `any()` of the unrolled harness, reached or not.
    pub fn predict(&self, inputs: &[Vec<u128>]) -> Vec<Prediction> {
        let (mut program, mut run) = (self.program(), Run::new(Vec::new()));
        let predict = |inputs: &Vec<u128>| {
            let mut inputs = inputs.iter().copied();
            let value = |symbol: &Symbol| match symbol.meaning {
                Meaning::Input { .. } => inputs.next().unwrap_or(0),
                _ => 0,
            };
            run.replace(Run::new(
                program.labels.trace.symbols.iter().map(value).collect(),
            ));
            Reader {
                program: &mut program,
                run: &mut run,
            }
            .predict()
        };
        inputs.iter().map(predict).collect()
    }
}

impl Reader<'_> {
    fn predict(&mut self) -> Prediction {
        let trace = &self.program.labels.trace;
        let (symbols, checks, completes) =
            (trace.symbols.len(), trace.checks.len(), trace.completes);
        let mut assertions = Vec::new();
        for index in 0..checks {
            let check = &self.program.labels.trace.checks[index];
            let (values, leak) = (
                check.values.clone(),
                self.program.leaks(Precision::Labels)[index],
            );
            if check.channel.is_none() && self.reaches(index) {
                assertions.push(Observation {
                    values: values.into_iter().map(|value| self.value(value)).collect(),
                    fails: self.evaluate(leak) == 1,
                });
            }
        }
        Prediction {
            tape: self
                .choices(symbols)
                .iter()
                .map(|choice| choice.bits)
                .collect(),
            assertions,
            completes: self.value(completes) == 1,
        }
    }
}

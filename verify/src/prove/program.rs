//! The label program: straight-line code, with no heap, whose assertions hold if a harness is secure.

use rustc_hash::FxHashMap;

use super::labels::Labels;
use super::term::{Graph, Term};
use super::trace::{Clearance, Meaning, Trace};
use crate::ir::Position;

/// How closely a program's assertions follow the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// An assertion fails if what it shows has too high a label.
    Labels,
    /// It must also be different in a second run, with other hidden data. That acquits a value
    /// which merely passed through a place that secrets chose.
    TwoRuns,
}

/// The parts of a program, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Values,
    Labels,
    SecondRun,
}

pub struct Assertion<'a> {
    pub fails: Term,
    pub meaning: String,
    pub position: Option<&'a Position>,
}

pub struct Program {
    pub labels: Labels,
    /// The bound of each check of the trace.
    pub observers: Vec<Clearance>,
    /// The runs that fail each check of the trace, by its labels.
    suspected: Vec<Term>,
    /// The pairs of runs that do, once that has been asked.
    confirmed: Vec<Term>,
    /// The runs that fall into each gap of the trace.
    pub gaps: Vec<Term>,
    pub completes: Term,
    /// The size of the graph after the values were built, and after the labels.
    stages: [usize; 2],
}

impl Program {
    pub fn new(trace: Trace) -> Self {
        let mut labels = Labels::new(trace);
        let Trace {
            graph,
            checks,
            gaps,
            completes,
            ..
        } = &labels.trace;
        let (gaps, completes) = (
            gaps.iter().map(|gap| gap.reached).collect::<Vec<_>>(),
            *completes,
        );
        let bounds: Vec<_> = checks.iter().map(|check| check.bound).collect();
        let shown = checks
            .iter()
            .flat_map(|check| check.values.iter().chain([&check.guard, &check.alive]));
        for term in graph.cone(shown.copied()) {
            labels.value(term);
        }
        let gaps = gaps.into_iter().map(|gap| labels.value(gap)).collect();
        let completes = labels.value(completes);
        let bounds: Vec<_> = bounds
            .into_iter()
            .map(|bound| labels.clearance(bound))
            .collect();

        let values_end = labels.trace.graph.size();
        let suspected = bounds.iter().enumerate().map(|(index, &observer)| {
            let check = &labels.trace.checks[index];
            let (alive, guard, values) = (check.alive, check.guard, check.values.clone());
            let hidden: Vec<_> = values
                .into_iter()
                .chain([guard])
                .map(|term| labels.hidden(observer, term))
                .collect();
            let [alive, guard] = [alive, guard].map(|term| labels.value(term));
            let graph = &mut labels.trace.graph;
            graph.place = None;
            let hidden = graph.any(hidden);
            graph.all([hidden, guard, alive])
        });
        Self {
            suspected: suspected.collect(),
            confirmed: Vec::new(),
            stages: [values_end, labels.trace.graph.size()],
            labels,
            observers: bounds,
            gaps,
            completes,
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.labels.trace.graph
    }

    /// Adds the second run, which [`Precision::TwoRuns`] needs.
    pub fn add_second_run(&mut self) {
        let labels = &mut self.labels;
        let shapes = labels
            .trace
            .symbols
            .iter()
            .filter(|symbol| matches!(symbol.meaning, Meaning::Raised { shapes: true, .. }));
        let shapes: Vec<_> = shapes.map(|symbol| symbol.term).collect();
        let differs = |labels: &mut Labels, observer, terms: &[Term]| {
            let each = terms.iter().map(|&term| {
                let (first, second) = (labels.value(term), labels.second_value(observer, term));
                !labels.trace.graph.equal(first, second)
            });
            let each: Vec<_> = each.collect();
            labels.trace.graph.any(each)
        };
        let confirmed = self
            .suspected
            .iter()
            .enumerate()
            .map(|(index, &suspected)| {
                let check = &labels.trace.checks[index];
                let (alive, lost, shown) = (
                    check.alive,
                    check.lost,
                    [&check.values[..], &[check.guard]].concat(),
                );
                if suspected == Term::FALSE {
                    return suspected;
                }
                let observer = self.observers[index];
                let (reshaped, differs) = (
                    differs(labels, observer, &shapes),
                    differs(labels, observer, &shown),
                );
                let [alive, lost] = [alive, lost].map(|term| labels.second_value(observer, term));
                // A second run that has panicked or failed an assumption shows nothing, unless it may
                // have done so only because a length or a variant was made up for it.
                let graph = &mut labels.trace.graph;
                let tells = graph.choose(alive, differs, reshaped);
                let tells = graph.or(tells, lost);
                graph.and(suspected, tells)
            });
        self.confirmed = confirmed.collect();
    }

    /// The runs that fail each check of the trace.
    pub fn leaks(&self, precision: Precision) -> &[Term] {
        match precision {
            Precision::Labels => &self.suspected,
            Precision::TwoRuns => &self.confirmed,
        }
    }

    pub fn assertions(&self, precision: Precision) -> Vec<Assertion<'_>> {
        let trace = &self.labels.trace;
        let checks = self
            .leaks(precision)
            .iter()
            .zip(&trace.checks)
            .map(|(&fails, check)| Assertion {
                fails,
                meaning: format!(
                    "nothing hidden reaches this {}",
                    if check.channel.is_some() {
                        "output"
                    } else {
                        "assertion"
                    }
                ),
                position: check.position.as_ref(),
            });
        let gaps = self
            .gaps
            .iter()
            .zip(&trace.gaps)
            .map(|(&fails, gap)| Assertion {
                fails,
                meaning: format!("no run gets to where {}", gap.obstacle),
                position: gap.position.as_ref(),
            });
        checks.chain(gaps).collect()
    }

    /// What to call each symbol that a verifier chooses.
    pub fn names(&self) -> FxHashMap<Term, String> {
        let mut names = FxHashMap::default();
        for (number, symbol) in self.labels.trace.symbols.iter().enumerate() {
            let kind = if matches!(symbol.meaning, Meaning::Input { .. }) {
                "any"
            } else {
                "environment"
            };
            names.insert(symbol.term, format!("{kind}{number}"));
        }
        names.extend(
            self.labels
                .alternatives
                .iter()
                .map(|(number, &term)| (term, format!("other{number}"))),
        );
        names
    }

    pub fn stage(&self, term: Term) -> Stage {
        let ended = self.stages.partition_point(|&end| end <= term.index());
        [Stage::Values, Stage::Labels, Stage::SecondRun][ended]
    }
}

//! Tells a leak as one run: its inputs in order, where the data came from, and how to replay it.

use super::program::Program;
use super::term::{Node, Term, signed};
use super::trace::{Clearance, Meaning, Notation};
use super::verifier::Run;
use crate::ir::{Module, Position};
use crate::policy::{Label, Policy};
use crate::verdict::{Leak, Step, StepKind};

/// Reads one run of a label program.
pub struct Reader<'a> {
    pub program: &'a mut Program,
    pub run: &'a mut Run,
}

/// What one `any()` gave.
pub struct Choice {
    pub bits: u128,
    text: String,
    position: Option<Position>,
}

impl Reader<'_> {
    /// The value of a term of the label program.
    pub fn evaluate(&mut self, term: Term) -> u128 {
        self.run.evaluate(self.program.graph(), term)
    }

    /// The value of a term of the trace.
    pub fn value(&mut self, term: Term) -> u128 {
        let term = self.program.labels.value(term);
        self.evaluate(term)
    }

    pub fn reaches(&mut self, check: usize) -> bool {
        let check = &self.program.labels.trace.checks[check];
        [check.alive, check.guard]
            .into_iter()
            .all(|term| self.value(term) == 1)
    }

    pub fn is_hidden(&mut self, observer: Clearance, term: Term) -> bool {
        let hidden = self.program.labels.hidden(observer, term);
        self.evaluate(hidden) == 1
    }

    /// The run's choices among the first so many symbols.
    pub fn choices(&mut self, symbols: usize) -> Vec<Choice> {
        let choice = |index: usize| {
            let symbol = &self.program.labels.trace.symbols[index];
            let Meaning::Input {
                ref notation,
                reached,
                ref position,
            } = symbol.meaning
            else {
                return None;
            };
            let (term, notation, position) = (symbol.term, notation.clone(), position.clone());
            let bits = (self.value(reached) == 1).then(|| self.value(term))?;
            let text = match (notation, char::from_u32(bits as u32)) {
                (Notation::Signed, _) => signed(bits, self.program.graph().width(term)).to_string(),
                (Notation::Bool, _) => (bits == 1).to_string(),
                (Notation::Char, Some(character)) => format!("{character:?}"),
                (Notation::Variant(names), _) => names
                    .split(' ')
                    .nth(bits as usize)
                    .unwrap_or_default()
                    .into(),
                _ => bits.to_string(),
            };
            Some(Choice {
                bits,
                text,
                position,
            })
        };
        (0..symbols).filter_map(choice).collect()
    }

    /// Follows a hidden term back to a label. Also gives the earliest condition on the way, if any.
    fn source(
        &mut self,
        mut observer: Clearance,
        mut term: Term,
        mut branch: Option<Term>,
    ) -> (usize, Option<Term>) {
        loop {
            let node = self.program.graph().node(term).clone();
            let mut operands = Vec::new();
            node.each_operand(|operand| operands.push(operand));
            match node {
                Node::Symbol(symbol) => match self.program.labels.trace.symbols[symbol].meaning {
                    Meaning::Raised {
                        value, labelling, ..
                    } => {
                        let visible = self.program.labels.is_visible(observer, labelling);
                        if self.evaluate(visible) == 0 {
                            return (labelling, branch);
                        }
                        operands.push(value);
                    }
                    Meaning::Lowered { value, removed } => {
                        observer = self.program.labels.entrusted(observer, removed);
                        operands.push(value);
                    }
                    Meaning::Input { .. } | Meaning::Environment => {}
                },
                // Data that flows outright makes the plainer story.
                Node::Choose(c, a, b) => operands = vec![if self.value(c) == 1 { a } else { b }, c],
                _ => {}
            }
            let next = operands
                .into_iter()
                .find(|&operand| self.is_hidden(observer, operand));
            let next = next.expect("a hidden term has a hidden operand");
            let graph = self.program.graph();
            let decides = graph.width(next) == 1 && (branch.is_some() || graph.width(term) > 1);
            if decides && !matches!(graph.node(next), Node::Symbol(_)) {
                branch = Some(next);
            }
            term = next;
        }
    }

    /// A label or a bound as users write it.
    fn name(&mut self, policy: &Policy, of: Clearance, is_bound: bool) -> String {
        let (level, label) = (self.value(of.level), Label(self.value(of.label) as u32));
        let named = if is_bound {
            label.without(Label::UNTRUSTED)
        } else {
            label
        };
        match named {
            Label::PUBLIC if is_bound && label == named => "trusted".into(),
            Label::PUBLIC => format!("level {level}"),
            _ => policy.lattice.name(named),
        }
    }

    /// The story of a run that fails a check. `replay` is the command to put after the tape.
    pub fn tell(&mut self, module: &Module, policy: &Policy, failing: usize, replay: &str) -> Leak {
        let trace = &self.program.labels.trace;
        let check = &trace.checks[failing];
        let (channel, bound, guard, sink) = (
            check.channel,
            check.bound,
            check.guard,
            check.position.clone(),
        );
        // Output cannot stop a replay, so that needs the rest of the run too.
        let symbols = if channel.is_some() {
            trace.symbols.len()
        } else {
            check.symbols
        };
        let observer = self.program.observers[failing];
        let (label, branch) = match check
            .values
            .clone()
            .into_iter()
            .find(|&value| self.is_hidden(observer, value))
        {
            Some(value) => self.source(observer, value, None),
            None => self.source(observer, guard, Some(guard)),
        };

        let source = &self.program.labels.trace.labellings[label];
        let (label, source) = (source.label, source.position.clone());
        let branch = branch.and_then(|term| module.position(self.program.graph().place_of(term)));
        let steps = [
            (StepKind::Source, source),
            (StepKind::Branch, branch),
            (StepKind::Sink, sink),
        ];
        let step = |(kind, position): (_, Option<_>)| {
            Some(Step {
                kind,
                position: position?,
                message: None,
            })
        };

        let choices = self.choices(symbols);
        let mut tape = choices
            .iter()
            .map(|choice| choice.bits.to_string())
            .collect::<Vec<_>>()
            .join(",");
        if channel.is_none() {
            let is_assertion =
                |index: &usize| self.program.labels.trace.checks[*index].channel.is_none();
            let assertions: Vec<_> = (0..=failing).filter(is_assertion).collect();
            tape += &format!(
                "@{}",
                assertions
                    .into_iter()
                    .filter(|&index| self.reaches(index))
                    .count()
            );
        }
        let mut notes = Vec::from_iter((!choices.is_empty()).then(|| list(&choices)));
        notes.push(format!("to replay it: IFC_REPLAY={tape} {replay}"));
        Leak {
            label: self.name(policy, label, false),
            channel: match channel {
                Some(channel) => policy.channel(channel).name,
                None => format!("an observer at {}", self.name(policy, bound, true)),
            },
            steps: steps.into_iter().filter_map(step).collect(),
            notes,
        }
    }
}

fn list(choices: &[Choice]) -> String {
    let width = choices
        .iter()
        .map(|choice| choice.text.len())
        .max()
        .unwrap_or(0);
    let line = |choice: &Choice| {
        let place = choice.position.as_ref().map_or_else(String::new, |at| {
            let source = std::fs::read_to_string(&at.file).unwrap_or_default();
            let code = source
                .lines()
                .nth(at.line as usize - 1)
                .unwrap_or_default()
                .trim();
            format!(
                "{}:{}  {code}",
                at.file.file_name().unwrap_or_default().display(),
                at.line
            )
        });
        format!("\n{:>width$}  {place}", choice.text)
    };
    format!(
        "in this run, `any()` gives in turn:{}",
        choices.iter().map(line).collect::<String>()
    )
}

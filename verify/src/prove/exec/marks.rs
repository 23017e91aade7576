//! What a harness says: its inputs, assumptions, labels and assertions.

use super::access::Target;
use super::memory::Memory;
use super::walk::{Action, Value};
use super::{Executor, Step};
use crate::ir::{FuncId, Mark};
use crate::policy::{ChannelId, Label, Lattice};
use crate::prove::term::Term;
use crate::prove::trace::{Check, Clearance, Labelling, Meaning, Notation, Obstacle};

/// The functions of `ifc::proof::marker`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Input,
    Variant,
    Assume,
    WithLevel,
    WithLabel,
    FlowsToLevel,
    FlowsToLabel,
}

impl Marker {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "input" => Self::Input,
            "variant" => Self::Variant,
            "assume" => Self::Assume,
            "with_level" => Self::WithLevel,
            "with_label" => Self::WithLabel,
            "flows_to_level" => Self::FlowsToLevel,
            "flows_to_label" => Self::FlowsToLabel,
            _ => return None,
        })
    }
}

impl Executor<'_> {
    pub fn marker(
        &mut self,
        memory: &mut Memory,
        path: Term,
        marker: Marker,
        id: FuncId,
        args: &[Term],
    ) -> Step<Term> {
        let constant = |index: usize| self.graph.as_constant(args[index]).unwrap_or_default();
        match marker {
            Marker::Input => {
                let notations = [
                    Notation::Unsigned,
                    Notation::Signed,
                    Notation::Bool,
                    Notation::Char,
                ];
                return Ok(self.input(
                    path,
                    constant(0) as u32,
                    notations[constant(1) as usize].clone(),
                ));
            }
            Marker::Variant => {
                let (width, length) = (constant(0) as u32, constant(2) as u64);
                let target = self.targets(memory, path, args[1], length)?[0];
                let names = self.literal(memory, target, length).unwrap_or_default();
                return Ok(self.input(path, width, Notation::Variant(names)));
            }
            Marker::Assume => {
                self.assume(path, args[0])?;
                return Ok(Term::FALSE);
            }
            _ => {}
        }
        let value = Value {
            address: args[0],
            size: constant(1) as u64,
            layout: self.module.type_arguments(id).first().copied(),
        };
        let is_bound = matches!(marker, Marker::FlowsToLevel | Marker::FlowsToLabel);
        let lowest = if is_bound {
            Label::UNTRUSTED
        } else {
            Label::PUBLIC
        };
        let mut clearance = Clearance::fixed(&mut self.graph, 0, lowest);
        if matches!(marker, Marker::WithLevel | Marker::FlowsToLevel) {
            clearance.level = args[2];
        } else {
            let parse = if is_bound {
                Lattice::bound
            } else {
                Lattice::label
            };
            clearance.label = self.named_label(memory, path, args[2], args[3], parse)?;
        }
        if is_bound {
            let values = self.walk(memory, path, Action::Observe, value);
            self.check(path, None, clearance, values);
        } else {
            self.raise_value(memory, path, clearance, value);
        }
        Ok(Term::FALSE)
    }

    fn input(&mut self, path: Term, width: u32, notation: Notation) -> Term {
        let meaning = Meaning::Input {
            notation,
            reached: self.graph.and(self.alive, path),
            position: self.position(),
        };
        let input = self.symbol(width, meaning);
        self.graph.resize(input, 128)
    }

    /// The text at a place, if it is the same in every run.
    fn literal(&mut self, memory: &Memory, at: Target, length: u64) -> Option<String> {
        let object = self.source(memory, at);
        let bytes = (at.offset..at.offset + length).map(|offset| {
            let byte = object.read(&mut self.graph, offset, 1);
            Some(self.graph.as_constant(byte)? as u8)
        });
        String::from_utf8(bytes.collect::<Option<_>>()?).ok()
    }

    fn assume(&mut self, path: Term, condition: Term) -> Step {
        let failing = self.graph.and(path, !condition);
        let ended = self.end(failing);
        self.oracle.revive(&self.graph, self.alive);
        if self.possible(path, Term::TRUE) {
            Ok(())
        } else {
            Err(ended)
        }
    }

    /// The label that a `&str` names.
    fn named_label(
        &mut self,
        memory: &Memory,
        path: Term,
        text: Term,
        length: Term,
        parse: fn(&Lattice, &str) -> Result<Label, String>,
    ) -> Step<Term> {
        let mut options = Vec::new();
        for (length, this_long) in self.sizes(path, length)? {
            let path = self.graph.and(path, this_long);
            for target in self.targets(memory, path, text, length).unwrap_or_default() {
                let names = self
                    .literal(memory, target, length)
                    .ok_or("a label's name is not a literal".to_owned());
                match names.and_then(|names| parse(&self.policy.lattice, &names)) {
                    Ok(label) => {
                        let when = self.graph.and(this_long, target.when);
                        options.push((label.0.into(), when));
                    }
                    Err(reason) => {
                        self.abandon_where(path, target.when, Obstacle::UnknownLabel(reason))
                    }
                }
            }
        }
        if options.is_empty() {
            Err(self.end(path))
        } else {
            Ok(self.graph.cases(options, 32))
        }
    }

    /// A fixed label, a declassification or a channel.
    pub fn mark(&mut self, memory: &mut Memory, path: Term, mark: Mark, value: Value) {
        match mark {
            Mark::Raise(Label::PUBLIC) => {}
            Mark::Raise(label) => {
                let label = Clearance::fixed(&mut self.graph, 0, label);
                self.raise_value(memory, path, label, value);
            }
            Mark::Lower(removed) => drop(self.walk(memory, path, Action::Lower(removed), value)),
            Mark::Emit(channel) => {
                let values = self.walk(memory, path, Action::Observe, value);
                self.output(path, channel, values);
            }
        }
    }

    fn raise_value(&mut self, memory: &mut Memory, path: Term, label: Clearance, value: Value) {
        let position = self.position();
        self.labellings.push(Labelling { label, position });
        self.walk(
            memory,
            path,
            Action::Raise(self.labellings.len() - 1),
            value,
        );
    }

    pub fn output(&mut self, path: Term, channel: ChannelId, values: Vec<Term>) {
        let channel = match channel {
            ChannelId::STDERR if self.panics.reporting => ChannelId::PANIC,
            _ => channel,
        };
        let mut bound = self.policy.bound(channel);
        if channel.is_built_in() {
            bound = bound.join(self.frame().permit);
        }
        let bound = Clearance::fixed(&mut self.graph, 0, bound);
        self.check(path, Some(channel), bound, values);
    }

    fn check(
        &mut self,
        guard: Term,
        channel: Option<ChannelId>,
        bound: Clearance,
        values: Vec<Term>,
    ) {
        self.checks.push(Check {
            channel,
            bound,
            values,
            guard,
            alive: self.alive,
            lost: self.lost,
            symbols: self.symbols.len(),
            position: self.position(),
        });
    }
}

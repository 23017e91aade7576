//! Computes labels on a finished trace.
//!
//! A label is only ever compared with a bound, so it is enough to know for each *observer*
//! whether a term is *hidden*: whether its label fails to flow to that bound. A correct access
//! check computes much the same condition, which keeps the verifier's job small.

use rustc_hash::FxHashMap;

use super::term::{Graph, Node, Operator, Term};
use super::trace::{Clearance, Meaning, Trace};
use crate::policy::Label;

pub struct Labels {
    pub trace: Trace,
    /// Sees everything.
    top: Clearance,
    values: FxHashMap<(Clearance, Term), Term>,
    hidden: FxHashMap<(Clearance, Term), Term>,
    /// What each labelled symbol is in a second run, if it is hidden.
    pub alternatives: FxHashMap<usize, Term>,
}

impl Labels {
    pub fn new(mut trace: Trace) -> Self {
        Self {
            top: Clearance::fixed(&mut trace.graph, u8::MAX, Label(u32::MAX)),
            trace,
            values: FxHashMap::default(),
            hidden: FxHashMap::default(),
            alternatives: FxHashMap::default(),
        }
    }

    /// A term's value in a real run: a function of the inputs alone.
    pub fn value(&mut self, term: Term) -> Term {
        self.second_value(self.top, term)
    }

    pub fn clearance(&mut self, of: Clearance) -> Clearance {
        Clearance {
            level: self.value(of.level),
            label: self.value(of.label),
        }
    }

    /// A term's value in a second run, with the same inputs, in which all labelled data that is
    /// hidden from an observer is replaced by any other.
    pub fn second_value(&mut self, observer: Clearance, term: Term) -> Term {
        let key = (observer, term.plain());
        let plain = self.values.get(&key).copied().unwrap_or_else(|| {
            let value = self.compute_value(observer, term.plain());
            self.values.insert(key, value);
            value
        });
        plain.negated_if(term.is_negated())
    }

    fn compute_value(&mut self, observer: Clearance, term: Term) -> Term {
        let node = self.trace.graph.node(term).clone();
        let Node::Symbol(symbol) = node else {
            node.each_operand(|operand| _ = self.second_value(observer, operand));
            let graph = &mut self.trace.graph;
            graph.place = graph.place_of(term);
            let known = |operand: Term| {
                self.values[&(observer, operand.plain())].negated_if(operand.is_negated())
            };
            return graph.rebuild(term, known);
        };
        match self.trace.symbols[symbol].meaning {
            Meaning::Input { .. } | Meaning::Environment => term,
            Meaning::Lowered { value, removed } => {
                let observer = self.entrusted(observer, removed);
                self.second_value(observer, value)
            }
            Meaning::Raised { value, .. } if observer == self.top => self.value(value),
            Meaning::Raised {
                value, labelling, ..
            } => {
                let label = self.trace.labellings[labelling].label;
                let [value, level, label] =
                    [value, label.level, label.label].map(|term| self.second_value(observer, term));
                let graph = &mut self.trace.graph;
                graph.place = graph.place_of(term);
                let visible = Clearance { level, label }.flows_to(graph, observer);
                let other = *self
                    .alternatives
                    .entry(symbol)
                    .or_insert_with(|| graph.symbol(graph.width(term)));
                graph.choose(visible, value, other)
            }
        }
    }

    /// An observer who may also see what a declassification removes.
    pub fn entrusted(&mut self, observer: Clearance, removed: Label) -> Clearance {
        let label =
            self.trace
                .graph
                .binary_constant(Operator::Or, observer.label, removed.0.into());
        let level = if Label::CONFIDENTIAL.flows_to(removed) {
            self.top.level
        } else {
            observer.level
        };
        Clearance { level, label }
    }

    /// The real runs in which a term's label does not flow to an observer.
    ///
    /// Where this is false, the term has the same value in every second run.
    pub fn hidden(&mut self, observer: Clearance, term: Term) -> Term {
        let key = (observer, term.plain());
        if observer == self.top {
            return Term::FALSE;
        }
        self.hidden.get(&key).copied().unwrap_or_else(|| {
            let hidden = self.compute_hidden(observer, term.plain());
            self.hidden.insert(key, hidden);
            hidden
        })
    }

    fn compute_hidden(&mut self, observer: Clearance, term: Term) -> Term {
        let node = self.trace.graph.node(term).clone();
        if let Node::Symbol(symbol) = node {
            return self.hidden_symbol(observer, symbol);
        }
        let mut operands = Vec::new();
        node.each_operand(|operand| {
            operands.push((self.value(operand), self.hidden(observer, operand)))
        });
        let graph = &mut self.trace.graph;
        graph.place = graph.place_of(term);
        let joined = |graph: &mut Graph| graph.any(operands.iter().map(|operand| operand.1));
        match (node, &operands[..]) {
            (Node::Choose(..), &[(condition, branch), (a, then), (b, otherwise)]) => {
                let chosen = graph.choose(condition, then, otherwise);
                if branch == Term::FALSE {
                    return chosen;
                }
                // A hidden branch tells nothing if it leaves a visible value as it was.
                let same = graph.same(a, b);
                let idle = graph.all([same, !then, !otherwise]);
                graph.choose(branch, !idle, chosen)
            }
            // One visible operand can settle these: a false one, or the case that holds.
            (node @ (Node::And(..) | Node::Cases(_)), _) => {
                let settles = |&(value, hidden): &(Term, Term)| {
                    graph.and(value.negated_if(matches!(node, Node::And(..))), !hidden)
                };
                let settled: Vec<_> = operands.iter().map(settles).collect();
                let (settled, joined) = (graph.any(settled), joined(graph));
                graph.and(joined, !settled)
            }
            _ => joined(graph),
        }
    }

    fn hidden_symbol(&mut self, observer: Clearance, symbol: usize) -> Term {
        match self.trace.symbols[symbol].meaning {
            Meaning::Input { .. } | Meaning::Environment => Term::FALSE,
            Meaning::Lowered { value, removed } => {
                let observer = self.entrusted(observer, removed);
                self.hidden(observer, value)
            }
            Meaning::Raised {
                value, labelling, ..
            } => {
                let already = self.hidden(observer, value);
                let visible = self.is_visible(observer, labelling);
                self.trace.graph.or(already, !visible)
            }
        }
    }

    /// The real runs in which a labelling's label flows to an observer.
    pub fn is_visible(&mut self, observer: Clearance, labelling: usize) -> Term {
        let label = self.clearance(self.trace.labellings[labelling].label);
        label.flows_to(&mut self.trace.graph, observer)
    }
}

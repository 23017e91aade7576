//! Paths: how they fork, and how they meet again.

use std::rc::Rc;

use super::Executor;
use super::memory::{Memory, Merger, Object};
use crate::ir::{GlobalId, ValueId};
use crate::prove::term::{Graph, Term};

/// The runs that have taken one way through the current function.
#[derive(Clone)]
pub struct State {
    /// The condition under which a live run is here.
    pub path: Term,
    /// What `path` adds to the condition at the function's entry, in the order of the branches.
    pub forks: Vec<Term>,
    /// The function's values. Once it ends, only its result or its exception.
    pub registers: Vec<Term>,
    pub memory: Memory,
}

impl State {
    pub fn new(path: Term, memory: Memory) -> Self {
        Self {
            path,
            forks: Vec::new(),
            registers: Vec::new(),
            memory,
        }
    }

    pub fn restrict(&mut self, graph: &mut Graph, condition: Term) {
        if condition != Term::TRUE {
            self.forks.push(condition);
            self.path = graph.and(self.path, condition);
        }
    }

    /// Forgets a branch whose other side has ended. Nothing after a possible panic then depends on
    /// its condition.
    pub fn outlive(&mut self, graph: &mut Graph, entry: Term, ended: &[Term]) {
        if let Some((&last, shared)) = ended.split_last()
            && self.forks.get(shared.len()) == Some(&!last)
            && self.forks.starts_with(shared)
        {
            self.forks.remove(shared.len());
            self.retrace(graph, entry);
        }
    }

    pub fn retrace(&mut self, graph: &mut Graph, entry: Term) {
        self.path = self
            .forks
            .iter()
            .fold(entry, |path, &fork| graph.and(path, fork));
    }

    /// Ends the function with a result or an exception.
    pub fn yielding(mut self, value: Term) -> Self {
        self.registers.clear();
        self.registers.push(value);
        self
    }
}

/// How a call ends. The runs that are in neither state have ended.
#[derive(Default)]
pub struct Exits {
    pub returned: Option<State>,
    pub unwound: Option<State>,
}

impl Exits {
    pub fn returning(state: State, value: Term) -> Self {
        Self {
            returned: Some(state.yielding(value)),
            unwound: None,
        }
    }
}

/// A state to merge, and the path to prune its values by, unless it is itself just merged.
type Side = (State, Option<Term>);

/// Two paths that meet.
struct Join<'a, 'm> {
    executor: &'a mut Executor<'m>,
    paths: [Option<Term>; 2],
    /// Tells the second from the first.
    is_other: Term,
}

impl Merger for Join<'_, '_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.executor.graph
    }

    fn initial(&self, id: GlobalId) -> Rc<Object> {
        self.executor.initial[&id].clone()
    }

    fn merge(&mut self, own: Term, other: Term) -> Term {
        if own == other {
            return own;
        }
        let mut pruned = |path: Option<Term>, value| {
            path.map_or(value, |path| self.executor.pruned(path, value))
        };
        let (own, other) = (pruned(self.paths[0], own), pruned(self.paths[1], other));
        self.executor.graph.choose(self.is_other, other, own)
    }
}

impl Executor<'_> {
    /// Splits a state into the runs where a condition holds, and those where it does not.
    pub fn fork(&mut self, mut state: State, condition: Term) -> [Option<State>; 2] {
        if condition == Term::FALSE
            || condition != Term::TRUE && !self.possible(state.path, condition)
        {
            return [None, Some(state)];
        }
        if condition == Term::TRUE || !self.possible(state.path, !condition) {
            return [Some(state), None];
        }
        let mut other = state.clone();
        state.restrict(&mut self.graph, condition);
        other.restrict(&mut self.graph, !condition);
        [Some(state), Some(other)]
    }

    /// Joins the states that have reached one place in a function entered under `entry`.
    pub fn merge(
        &mut self,
        entry: Term,
        mut states: Vec<State>,
        live: &[ValueId],
    ) -> Option<State> {
        if states.len() <= 1 {
            return states.pop();
        }
        states.sort_unstable_by(|a, b| a.forks.cmp(&b.forks));
        let mut merged = self.merge_sorted(states, live);
        merged.retrace(&mut self.graph, entry);
        Some(merged)
    }

    /// Undoes the latest branches first, so that their conditions cancel out.
    fn merge_sorted(&mut self, states: Vec<State>, live: &[ValueId]) -> State {
        let shared = |a: &State, b: &State| {
            a.forks
                .iter()
                .zip(&b.forks)
                .take_while(|(a, b)| a == b)
                .count()
        };
        // Each state, with how many branches it shares with the one below it.
        let mut stack: Vec<(usize, Side)> = Vec::new();
        let mut states = states.into_iter().peekable();
        while let Some(state) = states.next() {
            let with_next = states.peek().map_or(0, |next| shared(&state, next));
            let mut with_last = stack
                .last()
                .map_or(0, |(_, (last, _))| shared(last, &state));
            let path = state.path;
            let mut side = (state, Some(path));
            while with_last >= with_next
                && let Some((below, last)) = stack.pop()
            {
                side = (self.merge_pair(side, last, with_last, live), None);
                with_last = below;
            }
            stack.push((with_last, side));
        }
        stack.pop().expect("there are states").1.0
    }

    fn merge_pair(
        &mut self,
        (mut a, a_path): Side,
        (b, b_path): Side,
        shared: usize,
        live: &[ValueId],
    ) -> State {
        let graph = &mut self.graph;
        let (only_a, only_b) = (a.forks.split_off(shared), &b.forks[shared..]);
        let (in_a, in_b) = (
            graph.all(only_a.iter().copied()),
            graph.all(only_b.iter().copied()),
        );
        let is_b = match (only_a.first(), only_b.first()) {
            (Some(&a), Some(&b)) if a == !b => b,
            _ => in_b,
        };
        let either = graph.or(in_a, in_b);
        let mut join = Join {
            executor: self,
            paths: [a_path, b_path],
            is_other: is_b,
        };
        for value in live.iter().map(|value| value.index()) {
            a.registers[value] = join.merge(a.registers[value], b.registers[value]);
        }
        a.memory.merge(&mut join, &b.memory);
        a.forks.extend((either != Term::TRUE).then_some(either));
        a
    }

    /// Joins the ways in which a call, made under `entry`, has ended.
    pub fn join_exits(&mut self, entry: Term, returned: Vec<State>, unwound: Vec<State>) -> Exits {
        let mut exits = Exits {
            returned: self.merge(entry, returned, &[ValueId(0)]),
            unwound: self.merge(entry, unwound, &[ValueId(0)]),
        };
        if let (Some(only), None) | (None, Some(only)) = (&mut exits.returned, &mut exits.unwound) {
            only.forks.clear();
            only.path = entry;
        }
        exits
    }
}

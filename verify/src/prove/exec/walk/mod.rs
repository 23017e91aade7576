//! Visits all that a value holds, to label it, to declassify it or to show it to an observer.
//!
//! The walk follows the value's type, so it leaves out padding, the other variants of an enum,
//! spare capacity and addresses.

mod bytes;
mod typed;

use rustc_hash::FxHashMap;

use super::memory::{Memory, Region};
use super::{Executor, Step};
use crate::ir::LayoutId;
use crate::policy::Label;
use crate::prove::term::{Node, Term};
use crate::prove::trace::Meaning;

/// A value in memory.
#[derive(Clone, Copy)]
pub struct Value {
    pub address: Term,
    pub size: u64,
    pub layout: Option<LayoutId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Applies the labelling with this number.
    Raise(usize),
    /// Removes these restrictions from what the value alone owns.
    Lower(Label),
    Observe,
}

/// In each method, `present` holds in the runs where the part in question exists. An error means
/// that there are none.
struct Walk<'a, 'm> {
    executor: &'a mut Executor<'m>,
    memory: &'a mut Memory,
    path: Term,
    action: Action,
    observed: Vec<Term>,
    /// The runs in which each shared or untyped object has been visited.
    visited: FxHashMap<Region, Term>,
}

impl<'m> Executor<'m> {
    /// Gives the terms that were observed.
    pub fn walk(
        &mut self,
        memory: &mut Memory,
        path: Term,
        action: Action,
        value: Value,
    ) -> Vec<Term> {
        self.walking(memory, path, action, |walk| match value.layout {
            _ if value.size == 0 => Ok(()),
            Some(layout) => walk.typed(Term::TRUE, value.address, layout),
            None => walk.bytes(Term::TRUE, value.address, value.size),
        })
    }

    /// What a C function reads: so many bytes, or all that a pointer reaches.
    pub fn observe_buffer(
        &mut self,
        memory: &mut Memory,
        path: Term,
        start: Term,
        length: Option<Term>,
    ) -> Vec<Term> {
        self.walking(memory, path, Action::Observe, |walk| match length {
            Some(length) => walk.elements(Term::TRUE, start, length, 1, |walk, present, at| {
                walk.scalar(present, at, 8)
            }),
            None => walk.objects(Term::TRUE, start),
        })
    }

    fn walking(
        &mut self,
        memory: &mut Memory,
        path: Term,
        action: Action,
        visit: impl FnOnce(&mut Walk<'_, 'm>) -> Step,
    ) -> Vec<Term> {
        let mut walk = Walk {
            executor: self,
            memory,
            path,
            action,
            observed: Vec::new(),
            visited: FxHashMap::default(),
        };
        let _ = visit(&mut walk);
        walk.observed
    }
}

impl Walk<'_, '_> {
    fn and(&mut self, a: Term, b: Term) -> Term {
        self.executor.graph.and(a, b)
    }

    fn offset(&mut self, address: Term, bytes: u64) -> Term {
        self.executor.graph.offset(address, bytes)
    }

    fn occurs(&mut self, present: Term) -> bool {
        present == Term::TRUE || self.executor.possible(self.path, present)
    }

    fn load(&mut self, present: Term, at: Term, size: u64) -> Step<Term> {
        let path = self.and(self.path, present);
        self.executor.load(self.memory, path, at, size)
    }

    fn store(&mut self, present: Term, at: Term, value: Term) {
        if self.occurs(present) {
            let _ = self
                .executor
                .store_if(self.memory, self.path, present, at, value);
        }
    }

    /// Stores what now stands for a loaded value. A load leaves out the cases that cannot arise
    /// here, and lowering must be rid of their conditions too.
    fn update(&mut self, present: Term, at: Term, old: Term, new: Term) {
        if new != old || matches!(self.action, Action::Lower(_)) {
            self.store(present, at, new);
        }
    }

    fn observe(&mut self, present: Term, value: Term) {
        let graph = &mut self.executor.graph;
        let absent = graph.constant(0, graph.width(value));
        self.observed.push(graph.choose(present, value, absent));
    }

    /// A symbol that stands for a value from now on.
    fn stand_in(&mut self, value: Term, shapes: bool) -> Term {
        let executor = &mut *self.executor;
        let meaning = match self.action {
            Action::Lower(_) if executor.graph.as_constant(value).is_some() => return value,
            Action::Lower(removed) => Meaning::Lowered { value, removed },
            Action::Raise(labelling) => {
                // A field's label is applied at each use.
                let label = |labelling: usize| executor.labellings[labelling].label;
                if let Node::Symbol(symbol) = *executor.graph.node(value)
                    && let Meaning::Raised { labelling: old, .. } = executor.symbols[symbol].meaning
                    && label(old) == label(labelling)
                {
                    return value;
                }
                Meaning::Raised {
                    value,
                    labelling,
                    shapes,
                }
            }
            Action::Observe => return value,
        };
        executor.symbol(executor.graph.width(value), meaning)
    }

    /// Visits a number whose low `width` bits matter.
    fn scalar(&mut self, present: Term, at: Term, width: u32) -> Step {
        let value = self.load(present, at, width.div_ceil(8).into())?;
        if self.action == Action::Observe {
            self.observe(present, value);
        } else if !self.executor.graph.is_undefined(value) {
            let value = self.executor.graph.resize(value, width);
            let symbol = self.stand_in(value, false);
            self.store(present, at, symbol);
        }
        Ok(())
    }

    /// Visits a length, a tag or a pointer, which must stay one of a few `options`. Gives what
    /// stands for it, and when that is the value itself.
    fn shape(&mut self, present: Term, value: Term, options: &[u128]) -> (Term, Term) {
        if self.action == Action::Observe {
            self.observe(present, value);
        }
        let graph = &mut self.executor.graph;
        match (self.action, options) {
            (Action::Observe, _) | (_, []) => return (value, Term::TRUE),
            (_, &[only]) => return (graph.constant(only, graph.width(value)), Term::TRUE),
            _ => {}
        }
        let width = (options.len() - 1).ilog2() + 1;
        let numbered = || (0..).zip(options);
        let indices = numbered()
            .map(|(index, &option)| (graph.equals(value, option), graph.constant(index, width)));
        let indices: Vec<_> = indices.collect();
        let index = graph.select(&indices);
        let picked = self.stand_in(index, true);

        let graph = &mut self.executor.graph;
        let width = graph.width(value);
        let values = numbered()
            .map(|(index, &option)| (graph.equals(picked, index), graph.constant(option, width)));
        let values: Vec<_> = values.collect();
        (graph.select(&values), graph.equal(picked, index))
    }

    /// Visits the length at an address. A labelled one could also have been zero, or one if it is.
    fn length(&mut self, present: Term, at: Term, size: u64) -> Step<(Term, Term)> {
        let value = self.load(present, at, size)?;
        if self.executor.graph.is_undefined(value) {
            return Ok((value, Term::TRUE));
        }
        let path = self.and(self.path, present);
        let mut options: Vec<u128> = self
            .executor
            .sizes(path, value)?
            .iter()
            .map(|size| size.0.into())
            .collect();
        match (self.action, &options[..]) {
            (Action::Raise(_), [0]) => options.push(1),
            (Action::Raise(_), &[shortest, ..]) if shortest > 0 => options.push(0),
            _ => {}
        }
        let (length, same) = self.shape(present, value, &options);
        self.update(present, at, value, length);
        Ok((length, same))
    }

    /// Visits each of `count` elements, which lie `stride` bytes apart.
    fn elements(
        &mut self,
        present: Term,
        first: Term,
        count: Term,
        stride: u64,
        mut visit: impl FnMut(&mut Self, Term, Term) -> Step,
    ) -> Step {
        let path = self.and(self.path, present);
        for (start, end, included) in self.executor.spans(path, count)? {
            let present = self.and(present, included);
            for index in start..end {
                self.executor.spend(self.path, 1)?;
                let at = self.offset(first, index * stride);
                visit(self, present, at)?;
            }
        }
        Ok(())
    }

    /// Of the runs in `present`, those that have not yet visited a region, if there are any.
    fn first_visit(&mut self, present: Term, region: Region) -> Option<Term> {
        let visited = self.visited.get(&region).copied().unwrap_or(Term::FALSE);
        let fresh = self.and(present, !visited);
        self.executor.spend(self.path, 1).ok()?;
        self.occurs(fresh).then(|| {
            self.visited
                .insert(region, self.executor.graph.or(visited, present));
            fresh
        })
    }
}

//! The walk where there is no type to go by: all written bytes, and each object that they point into.

use rustc_hash::FxHashMap;

use super::{Action, Walk};
use crate::prove::exec::Step;
use crate::prove::exec::memory::{Region, bits};
use crate::prove::term::{Graph, Node, Operator, Term, ones};

impl Walk<'_, '_> {
    pub(super) fn bytes(&mut self, present: Term, at: Term, size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        let path = self.and(self.path, present);
        for target in self.executor.targets(self.memory, path, at, size)? {
            let present = self.and(present, target.when);
            let object = self.executor.source(self.memory, target);
            let (start, end) = (target.offset, target.offset + size);
            for word in (start / 8..end.div_ceil(8)).map(|word| word * 8) {
                let graph = &mut self.executor.graph;
                let cells = object.cells(graph, word.max(start), end.min(word + 8));
                let (base, value) = (target.region.address(), object.read(graph, word, 8));
                if start <= word && word + 8 <= end && !self.regions(value).is_empty() {
                    let at = self.executor.graph.word(base + word);
                    let pointer = self.pointer(present, at)?;
                    if self.action == Action::Observe {
                        self.observe(present, pointer);
                    }
                    self.objects(present, pointer)?;
                    continue;
                }
                for cell in cells {
                    let at = self.executor.graph.word(base + cell.start);
                    self.scalar(present, at, bits(cell.end - cell.start))?;
                }
            }
        }
        Ok(())
    }

    /// Visits the whole of each object that a pointer may point into. Others may share them, so
    /// they are never lowered.
    pub(super) fn objects(&mut self, present: Term, pointer: Term) -> Step {
        if matches!(self.action, Action::Lower(_)) {
            return Ok(());
        }
        for (region, when) in self.regions(pointer) {
            let present = self.and(present, when);
            if !self.is_constant(region)
                && let Some(size) = self
                    .executor
                    .object(self.memory, region)
                    .map(|object| object.size)
                && let Some(present) = self.first_visit(present, region)
            {
                let start = self.executor.graph.word(region.address());
                let _ = self.bytes(present, start, size);
            }
        }
        Ok(())
    }

    /// Visits the pointer at an address, and gives it.
    ///
    /// One to a constant, such as a string literal, is turned to a copy before labelling, for the
    /// constant's other users do not hold the label.
    pub(super) fn pointer(&mut self, present: Term, at: Term) -> Step<Term> {
        let old = self.load(present, at, 8)?;
        let mut new = old;
        match self.action {
            Action::Observe => {}
            Action::Lower(_) => {
                if let Some(cases) = self.executor.graph.cases_of(old) {
                    let options: Vec<_> = cases.iter().map(|case| case.0).collect();
                    new = self.shape(present, old, &options).0;
                }
            }
            Action::Raise(_) => {
                for (region, when) in self.regions(old) {
                    if self.is_constant(region)
                        && !self.is_vtable(region)
                        && let Some(object) = self.executor.object(self.memory, region).cloned()
                    {
                        let copy =
                            self.executor
                                .allocate(self.memory, self.path, (*object).clone())?;
                        let graph = &mut self.executor.graph;
                        let offset = graph.binary_constant(Operator::And, old, u32::MAX.into());
                        let moved = graph.binary(Operator::Add, copy, offset);
                        new = graph.choose(when, moved, new);
                    }
                }
            }
        }
        self.update(present, at, old, new);
        Ok(new)
    }

    fn is_constant(&self, region: Region) -> bool {
        match region {
            Region::Global(id) => self.executor.module.global(id).constant,
            Region::Function(_) => true,
            Region::Stack(_) | Region::Heap(_) => false,
        }
    }

    fn is_vtable(&self, region: Region) -> bool {
        matches!(region, Region::Global(id) if self.executor.module.global(id).name.starts_with("vtable"))
    }

    /// The regions that a word may point into, and when it does.
    pub(super) fn regions(&mut self, word: Term) -> Vec<(Region, Term)> {
        let high = self.executor.graph.extract(word, 32, 32);
        let mut regions = Vec::new();
        for value in constants(&mut self.executor.graph, high, &mut FxHashMap::default()) {
            if let Some((region, _)) = Region::of(value << 32)
                && (self.executor.addressed.contains(&region.address())
                    || matches!(region, Region::Stack(_) | Region::Heap(_))
                        && self.executor.object(self.memory, region).is_some())
            {
                regions.push((region, self.executor.graph.equals(high, value)));
            }
        }
        regions
    }
}

/// The constants that flow into a term by being chosen, copied or offset.
fn constants(graph: &mut Graph, term: Term, known: &mut FxHashMap<Term, Vec<u128>>) -> Vec<u128> {
    if let Some(cases) = graph.cases_of(term) {
        return cases.iter().map(|case| case.0).collect();
    }
    if let Some(values) = known.get(&term) {
        return values.clone();
    }
    let mut values = match graph.node(term).clone() {
        Node::Choose(_, a, b) | Node::Binary(_, a, b) => {
            [constants(graph, a, known), constants(graph, b, known)].concat()
        }
        Node::Extract(whole, low) => {
            let mask = ones(graph.width(term));
            constants(graph, whole, known)
                .iter()
                .map(|value| value >> low & mask)
                .collect()
        }
        Node::Concat(parts) => parts.iter().rev().fold(vec![0], |highs, &part| {
            let (lows, width) = (constants(graph, part, known), graph.width(part));
            highs
                .iter()
                .flat_map(|high| lows.iter().map(move |low| high << width | low))
                .collect()
        }),
        _ => Vec::new(),
    };
    values.sort_unstable();
    values.dedup();
    known.insert(term, values.clone());
    values
}

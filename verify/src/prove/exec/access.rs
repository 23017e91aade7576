//! Memory at symbolic addresses: loads, stores, copies and the allocator.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::memory::{Memory, Object, Region, bits};
use super::{Ended, Executor, Step};
use crate::ir::{Address, Data, GlobalId};
use crate::prove::term::{Case, Node, Term};
use crate::prove::trace::Obstacle;

/// The most values that an index or a length may have at one place.
const MAX_VALUES: usize = 512;
/// The size of the largest object.
const MAX_SIZE: u64 = 16 << 20;

/// Somewhere that a pointer may point, and when it does.
#[derive(Clone, Copy)]
pub struct Target {
    pub region: Region,
    pub offset: u64,
    pub when: Term,
}

impl Executor<'_> {
    /// The values that a term may have on a path, in ascending order.
    ///
    /// `range` limits the values that only a counterfactual run gives, from the real ones.
    fn values(
        &mut self,
        path: Term,
        term: Term,
        range: fn(&[Case]) -> [u128; 2],
    ) -> Step<Vec<Case>> {
        let mut found = Vec::new();
        if let Some(cases) = self.graph.cases_of(term) {
            found.extend(
                cases
                    .iter()
                    .filter(|case| case.1 == Term::TRUE || self.plausible(path, case.1)),
            );
        } else {
            let mut rest = self.enumerate(path, term, self.ties, Term::TRUE, &mut found);
            if self.ties != Term::TRUE {
                let width = self.graph.width(term);
                let [low, high] = range(&found).map(|limit| self.graph.constant(limit, width));
                let outside = [self.graph.less(term, low), self.graph.less(high, term)];
                let within = self.graph.and(!outside[0], !outside[1]);
                rest = self.enumerate(path, term, within, rest, &mut found);
            }
            self.abandon_where(path, rest, Obstacle::Spread(MAX_VALUES));
            found.sort_unstable();
        }
        match &mut found[..] {
            [] => return Err(self.abandon(path, Obstacle::Undefined("a value is uninitialised"))),
            [only] => only.1 = Term::TRUE,
            _ => {}
        }
        Ok(found)
    }

    /// Adds the values that `term` has under a condition. `rest` holds for those not yet found.
    fn enumerate(
        &mut self,
        path: Term,
        term: Term,
        condition: Term,
        mut rest: Term,
        found: &mut Vec<Case>,
    ) -> Term {
        while found.len() < MAX_VALUES
            && let conditions = [self.alive, path, condition, rest]
            && let Some(value) = self.oracle.example(&self.graph, &conditions, term)
        {
            let when = self.graph.equals(term, value);
            rest = self.graph.and(rest, !when);
            found.push((value, when));
        }
        rest
    }

    /// The values that a length or a size may have, in ascending order.
    pub fn sizes(&mut self, path: Term, size: Term) -> Step<Vec<(u64, Term)>> {
        let mut sizes = Vec::new();
        let range = |real: &[Case]| [0, real.iter().map(|case| case.0).max().unwrap_or(0) + 1];
        for (size, when) in self.values(path, size, range)? {
            if size <= MAX_SIZE.into() {
                sizes.push((size as u64, when));
            } else {
                self.abandon_where(path, when, Obstacle::Size(MAX_SIZE));
            }
        }
        if sizes.is_empty() {
            Err(Ended)
        } else {
            Ok(sizes)
        }
    }

    /// The greatest value that a length or a size may have.
    pub fn longest(&mut self, path: Term, size: Term) -> Step<u64> {
        Ok(self.sizes(path, size)?.last().map_or(0, |size| size.0))
    }

    /// The values that a pointer may have.
    pub fn addresses(&mut self, path: Term, pointer: Term) -> Step<Vec<Case>> {
        let same_objects = |real: &[Case]| {
            let (all, offset) = (real.iter().map(|case| case.0), u128::from(u32::MAX));
            let (low, high) = (all.clone().min(), all.max());
            [
                low.map_or(0, |low| low & !offset),
                high.unwrap_or(u128::MAX) | offset,
            ]
        };
        self.values(path, pointer, same_objects)
    }

    /// Where a pointer may point to `size` bytes. Runs in which it does not are abandoned.
    pub fn targets(
        &mut self,
        memory: &Memory,
        path: Term,
        pointer: Term,
        size: u64,
    ) -> Step<SmallVec<[Target; 1]>> {
        let addresses: SmallVec<[Case; 1]> = match self.graph.as_constant(pointer) {
            Some(address) => smallvec![(address, Term::TRUE)],
            None => self.addresses(path, pointer)?.into(),
        };
        let mut targets = SmallVec::new();
        for (address, when) in addresses {
            let place = Region::of(address);
            let room = place.and_then(|(region, _)| Some(self.object(memory, region)?.size));
            match (place, room) {
                (Some((region, offset)), Some(room)) if offset + size <= room => {
                    targets.push(Target {
                        region,
                        offset,
                        when,
                    });
                }
                (Some((Region::Global(id), _)), None)
                    if self.addressed.contains(&address_of(id)) =>
                {
                    let what = format!("the external static `{}`", self.module.global(id).name);
                    self.abandon_where(path, when, Obstacle::Operation(what));
                }
                _ => self.abandon_where(path, when, OUT_OF_BOUNDS),
            }
        }
        if targets.is_empty() {
            Err(Ended)
        } else {
            Ok(targets)
        }
    }

    /// The number that stands for the address of a global or a function.
    pub fn place(&mut self, address: Address) -> u64 {
        let (base, offset) = match address {
            Address::Global(id, offset) => (address_of(id), offset),
            Address::Function(id) => (Region::Function(id).address(), 0),
        };
        self.addressed.insert(base);
        base.wrapping_add_signed(offset)
    }

    pub fn object<'a>(&'a mut self, memory: &'a Memory, region: Region) -> Option<&'a Rc<Object>> {
        match region {
            Region::Function(_) => None,
            Region::Stack(index) => memory.stack.get(index),
            Region::Heap(index) => memory.heap.get(index)?.as_ref(),
            Region::Global(id) => {
                if !self.initial.contains_key(&id) && self.addressed.contains(&region.address()) {
                    let object = self.constant_object(self.module.global(id).init.as_ref()?);
                    self.initial.insert(id, Rc::new(object));
                }
                memory.statics.get(&id).or(self.initial.get(&id))
            }
        }
    }

    pub fn constant_object(&mut self, data: &Data) -> Object {
        let places: Vec<_> = data
            .relocations
            .iter()
            .map(|&(_, to)| self.place(to))
            .collect();
        Object::holding(&mut self.graph, data, &places)
    }

    /// The object of a [`Target`], which exists.
    pub fn source(&mut self, memory: &Memory, target: Target) -> Rc<Object> {
        self.object(memory, target.region)
            .expect("it is a target")
            .clone()
    }

    /// The object of a [`Target`], to write to.
    pub fn destination<'a>(&self, memory: &'a mut Memory, region: Region) -> &'a mut Object {
        Rc::make_mut(match region {
            Region::Stack(index) => &mut memory.stack[index],
            Region::Heap(index) => {
                let slot = &mut Rc::make_mut(&mut memory.heap)[index];
                slot.as_mut().expect("it is a target")
            }
            Region::Global(id) => {
                let slot = Rc::make_mut(&mut memory.statics).entry(id);
                slot.or_insert_with(|| self.initial[&id].clone())
            }
            Region::Function(_) => unreachable!("a function is never a target"),
        })
    }

    pub fn load(&mut self, memory: &Memory, path: Term, pointer: Term, size: u64) -> Step<Term> {
        let targets = self.targets(memory, path, pointer, size)?;
        let read = targets.into_iter().map(|target| {
            let object = self.source(memory, target);
            (
                target.when,
                object.read(&mut self.graph, target.offset, size),
            )
        });
        let options: SmallVec<[_; 1]> = read.collect();
        let value = self.graph.select(&options);
        Ok(self.pruned(path, value))
    }

    pub fn store(&mut self, memory: &mut Memory, path: Term, pointer: Term, value: Term) -> Step {
        self.store_if(memory, path, Term::TRUE, pointer, value)
    }

    /// Stores in those runs of `path` where a condition holds.
    pub fn store_if(
        &mut self,
        memory: &mut Memory,
        path: Term,
        condition: Term,
        pointer: Term,
        value: Term,
    ) -> Step {
        let path = self.graph.and(path, condition);
        let size = u64::from(self.graph.width(value).div_ceil(8));
        let value = self.graph.resize(value, bits(size));
        for target in self.targets(memory, path, pointer, size)? {
            let when = self.graph.and(condition, target.when);
            let object = self.destination(memory, target.region);
            object.write_if(&mut self.graph, when, target.offset, value);
        }
        Ok(())
    }

    /// Drops the cases that cannot arise on a path. An iterator's `next` merges its two ways out,
    /// and without this each round of a loop would add a case to its position.
    pub fn pruned(&mut self, path: Term, value: Term) -> Term {
        match self.graph.node(value).clone() {
            Node::Cases(cases) => {
                let kept = cases
                    .iter()
                    .copied()
                    .filter(|case| self.plausible(path, case.1));
                let kept = kept.collect();
                self.graph.cases(kept, self.graph.width(value))
            }
            _ => value,
        }
    }

    /// Cuts `0..length` at each value of `length`. Gives each piece with the runs that include it.
    pub fn spans(&mut self, path: Term, length: Term) -> Step<Vec<(u64, u64, Term)>> {
        let (mut start, mut included, mut spans) = (0, Term::TRUE, Vec::new());
        for (end, when) in self.sizes(path, length)? {
            spans.extend((start < end).then_some((start, end, included)));
            (start, included) = (end, self.graph.and(included, !when));
        }
        Ok(spans)
    }

    /// `memmove`.
    pub fn copy(&mut self, memory: &mut Memory, path: Term, [to, from, length]: [Term; 3]) -> Step {
        let spans = self.spans(path, length)?;
        let Some(&(_, _, not_empty)) = spans.first() else {
            return Ok(());
        };
        let copying = self.graph.and(path, not_empty);
        let sources = self.targets(memory, copying, from, 0).unwrap_or_default();
        let sources: Vec<_> = sources
            .iter()
            .map(|&at| (at, self.source(memory, at)))
            .collect();
        for to in self.targets(memory, copying, to, 0).unwrap_or_default() {
            let room = self.source(memory, to).size - to.offset;
            for (from, source) in &sources {
                let pair = self.graph.and(to.when, from.when);
                for &(start, end, included) in &spans {
                    let when = self.graph.and(pair, included);
                    if when != Term::TRUE && !self.plausible(path, when) {
                        break;
                    }
                    if end > room.min(source.size - from.offset) {
                        self.abandon_where(path, when, OUT_OF_BOUNDS);
                        break;
                    }
                    let value = source.read(&mut self.graph, from.offset + start, end - start);
                    let object = self.destination(memory, to.region);
                    object.write_if(&mut self.graph, when, to.offset + start, value);
                }
            }
        }
        Ok(())
    }

    /// `memset`.
    pub fn fill(&mut self, memory: &mut Memory, path: Term, [to, byte, length]: [Term; 3]) -> Step {
        for (start, end, included) in self.spans(path, length)? {
            let value = self.repeated(byte, end - start);
            let pointer = self.graph.offset(to, start);
            // If no run gets this far, the shorter ones still go on.
            let _ = self.store_if(memory, path, included, pointer, value);
        }
        Ok(())
    }

    fn repeated(&mut self, byte: Term, count: u64) -> Term {
        let word = match self.graph.as_constant(byte) {
            Some(byte) => self.graph.constant(byte * 0x0101_0101_0101_0101, 64),
            None => self.graph.concat([byte; 8]),
        };
        let words = (0..count / 8).map(|_| word);
        self.graph.concat(words.chain((0..count % 8).map(|_| byte)))
    }

    /// `memcmp`.
    pub fn compare_bytes(
        &mut self,
        memory: &Memory,
        path: Term,
        [a, b, length]: [Term; 3],
    ) -> Step<Term> {
        let [below, mut order, above] = [u128::MAX, 0, 1].map(|sign| self.graph.constant(sign, 32));
        for (start, end, included) in self.spans(path, length)?.into_iter().rev() {
            let path = self.graph.and(path, included);
            let read = [a, b].map(|pointer| {
                let pointer = self.graph.offset(pointer, start);
                self.load(memory, path, pointer, end - start)
            });
            let [Ok(a), Ok(b)] = read else { continue };
            for index in (0..end - start).rev() {
                let [a, b] = [a, b].map(|bytes| self.graph.extract(bytes, bits(index), 8));
                let (same, less) = (self.graph.equal(a, b), self.graph.less(a, b));
                let decides = self.graph.and(included, !same);
                let sign = self.graph.choose(less, below, above);
                order = self.graph.choose(decides, sign, order);
            }
        }
        Ok(order)
    }

    /// Gives the address of a new object.
    ///
    /// Where the same code allocates on paths that exclude each other, it gets the same address.
    /// A `Vec`'s pointer then does not depend on which operation first pushed to it.
    pub fn allocate(&mut self, memory: &mut Memory, path: Term, object: Object) -> Step<Term> {
        let callers = self
            .frames
            .iter()
            .rev()
            .take(12)
            .map(|frame| frame.function);
        let site = FxBuildHasher.hash_one(callers.collect::<SmallVec<[_; 12]>>());
        let earlier = self
            .allocations
            .get(&site)
            .into_iter()
            .flatten()
            .rev()
            .take(16);
        let earlier: SmallVec<[usize; 16]> = earlier.copied().collect();
        let reused = earlier.into_iter().rfind(|&index| {
            memory.heap.get(index).is_none_or(Option::is_none)
                || !self.possible(path, self.born[index])
        });
        let index = reused.unwrap_or_else(|| {
            self.allocations
                .entry(site)
                .or_default()
                .push(self.born.len());
            self.born.push(Term::FALSE);
            self.born.len() - 1
        });
        if index >= Region::LIMIT {
            return Err(self.abandon(path, Obstacle::Exhausted("the limit on allocations")));
        }
        self.born[index] = self.graph.or(self.born[index], path);
        let heap = Rc::make_mut(&mut memory.heap);
        heap.resize(heap.len().max(index + 1), None);
        heap[index] = Some(Rc::new(object));
        Ok(self.graph.word(Region::Heap(index).address()))
    }

    /// `realloc`, which never moves its object.
    pub fn reallocate(
        &mut self,
        memory: &mut Memory,
        path: Term,
        pointer: Term,
        size: Term,
    ) -> Step {
        let size = self.longest(path, size)?;
        for target in self.targets(memory, path, pointer, 0)? {
            let object = self.destination(memory, target.region);
            object.size = object.size.max(size);
        }
        Ok(())
    }

    /// `free`. An object that only some runs free is kept.
    pub fn free(&mut self, memory: &mut Memory, pointer: Term) {
        if let Some((Region::Heap(index), _)) = self.graph.as_constant(pointer).and_then(Region::of)
            && let Some(slot) = Rc::make_mut(&mut memory.heap).get_mut(index)
        {
            *slot = None;
        }
    }
}

const OUT_OF_BOUNDS: Obstacle = Obstacle::Undefined("memory is accessed out of bounds");

fn address_of(id: GlobalId) -> u64 {
    Region::Global(id).address()
}

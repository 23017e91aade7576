//! Memory at constant addresses. An address is a plain number: an object's number in the high
//! half, and an offset in the low one.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Data, FuncId, GlobalId};
use crate::prove::term::{Graph, Term};

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Function(FuncId),
    Global(GlobalId),
    Stack(usize),
    Heap(usize),
}

impl Region {
    /// Set in each address, so that few other numbers look like one.
    const SIGNATURE: u64 = 0x2B << 56;
    const INDEX_BITS: u32 = 22;
    /// How many regions of each kind there can be.
    pub const LIMIT: usize = 1 << Self::INDEX_BITS;

    pub fn address(self) -> u64 {
        let (kind, index) = match self {
            Self::Function(id) => (0, id.index()),
            Self::Global(id) => (1, id.index()),
            Self::Stack(index) => (2, index),
            Self::Heap(index) => (3, index),
        };
        Self::SIGNATURE | (kind << Self::INDEX_BITS | index as u64) << 32
    }

    /// The region and offset of an address.
    pub fn of(address: u128) -> Option<(Self, u64)> {
        let address = u64::try_from(address).ok()?.checked_sub(Self::SIGNATURE)?;
        let index = (address >> 32) as usize % Self::LIMIT;
        let region = match address >> (32 + Self::INDEX_BITS) {
            0 => Self::Function(FuncId(index as u32)),
            1 => Self::Global(GlobalId(index as u32)),
            2 => Self::Stack(index),
            3 => Self::Heap(index),
            _ => return None,
        };
        Some((region, address & u64::from(u32::MAX)))
    }
}

/// One allocation, variable or static.
#[derive(Clone, Default)]
pub struct Object {
    pub size: u64,
    /// Terms of whole bytes that do not overlap, by ascending offset. The rest is undefined.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub start: u64,
    pub end: u64,
    pub value: Term,
}

impl Object {
    pub fn new(size: u64) -> Self {
        Self {
            size,
            cells: Vec::new(),
        }
    }

    /// An object that holds a constant. `places` has the number for each address in it.
    pub fn holding(graph: &mut Graph, data: &Data, places: &[u64]) -> Self {
        let mut object = Self::new(data.bytes.len() as u64);
        for (start, chunk) in (0..).step_by(8).zip(data.bytes.chunks(8)) {
            let value = chunk
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u128::from(byte));
            let value = graph.constant(value, chunk.len() as u32 * 8);
            object.write(graph, start, value);
        }
        for (&(start, _), &place) in data.relocations.iter().zip(places) {
            let address = graph.word(place);
            object.write(graph, start, address);
        }
        object
    }

    fn overlapping(&self, start: u64, end: u64) -> std::ops::Range<usize> {
        let first = self.cells.partition_point(|cell| cell.end <= start);
        first..first + self.cells[first..].partition_point(|cell| cell.start < end)
    }

    /// What has been written between two offsets.
    pub fn cells(&self, graph: &mut Graph, start: u64, end: u64) -> Vec<Cell> {
        let cells = self.cells[self.overlapping(start, end)].iter();
        cells.map(|cell| cell.clip(graph, start, end)).collect()
    }

    pub fn read(&self, graph: &mut Graph, start: u64, size: u64) -> Term {
        let end = start + size;
        let cells = &self.cells[self.overlapping(start, end)];
        if let [only] = cells
            && only.start <= start
            && end <= only.end
        {
            return only.clip(graph, start, end).value;
        }
        let (mut parts, mut next) = (Vec::new(), start);
        for cell in cells {
            let cell = cell.clip(graph, start, end);
            parts.extend((next < cell.start).then(|| graph.undefined(bits(cell.start - next))));
            parts.push(cell.value);
            next = cell.end;
        }
        parts.extend((next < end).then(|| graph.undefined(bits(end - next))));
        graph.concat(parts)
    }

    /// Writes a term of whole bytes, each of its parts in a cell of its own.
    pub fn write(&mut self, graph: &mut Graph, start: u64, value: Term) {
        let end = start + u64::from(graph.width(value) / 8);
        let replaced = self.overlapping(start, end);
        let old = &self.cells[replaced.clone()];
        let before = old.first().filter(|cell| cell.start < start);
        let after = old.last().filter(|cell| cell.end > end);
        let mut cells = smallvec::SmallVec::<[Cell; 4]>::new();
        cells.extend(before.map(|cell| cell.clip(graph, 0, start)));
        let (mut from, mut to) = (0, 0);
        for &part in graph.parts(value).iter() {
            let whole = from == to;
            to += graph.width(part);
            if to % 8 == 0 {
                let value = if whole {
                    part
                } else {
                    graph.extract(value, from, to - from)
                };
                let [start, end] = [from, to].map(|bit| start + u64::from(bit / 8));
                cells.extend((!graph.is_undefined(value)).then_some(Cell { start, end, value }));
                from = to;
            }
        }
        cells.extend(after.map(|cell| cell.clip(graph, end, u64::MAX)));
        self.cells.splice(replaced, cells);
    }

    pub fn write_if(&mut self, graph: &mut Graph, condition: Term, start: u64, mut value: Term) {
        if condition != Term::TRUE {
            let old = self.read(graph, start, u64::from(graph.width(value) / 8));
            value = graph.choose(condition, value, old);
        }
        self.write(graph, start, value);
    }

    /// Takes in what another path has made of this object.
    fn merge(&mut self, merger: &mut impl Merger, other: &Self) {
        self.size = self.size.max(other.size);
        let mut same = 0;
        for cell in &other.cells {
            same += self.cells[same..]
                .iter()
                .take_while(|own| own.end <= cell.start)
                .count();
            if self.cells.get(same) != Some(cell) {
                let own = self.read(merger.graph(), cell.start, cell.end - cell.start);
                let merged = merger.merge(own, cell.value);
                self.write(merger.graph(), cell.start, merged);
            }
        }
    }
}

/// Joins the values of two paths.
pub trait Merger {
    fn graph(&mut self) -> &mut Graph;
    /// A static as it started.
    fn initial(&self, id: GlobalId) -> Rc<Object>;
    fn merge(&mut self, own: Term, other: Term) -> Term;
}

impl Cell {
    fn clip(self, graph: &mut Graph, start: u64, end: u64) -> Self {
        let (start, end) = (start.max(self.start), end.min(self.end));
        let value = graph.extract(self.value, bits(start - self.start), bits(end - start));
        Self { start, end, value }
    }
}

pub fn bits(bytes: u64) -> u32 {
    bytes as u32 * 8
}

/// The objects of one path. Copies share all that neither has written since.
#[derive(Clone, Default)]
pub struct Memory {
    pub stack: Vec<Rc<Object>>,
    pub heap: Rc<Vec<Option<Rc<Object>>>>,
    /// The statics that have been written.
    pub statics: Rc<Statics>,
}

pub type Statics = FxHashMap<GlobalId, Rc<Object>>;

impl Memory {
    /// Takes in the memory of another path.
    pub fn merge(&mut self, merger: &mut impl Merger, other: &Self) {
        fn merge(merger: &mut impl Merger, own: &mut Rc<Object>, other: &Rc<Object>) {
            if !Rc::ptr_eq(own, other) {
                Rc::make_mut(own).merge(merger, other);
            }
        }
        for (own, other) in self.stack.iter_mut().zip(&other.stack) {
            merge(merger, own, other);
        }
        if !Rc::ptr_eq(&self.heap, &other.heap) {
            let heap = Rc::make_mut(&mut self.heap);
            heap.resize(heap.len().max(other.heap.len()), None);
            for (own, other) in heap.iter_mut().zip(&*other.heap) {
                if let Some(other) = other {
                    merge(merger, own.get_or_insert_with(|| other.clone()), other);
                }
            }
        }
        if !Rc::ptr_eq(&self.statics, &other.statics) {
            let statics = Rc::make_mut(&mut self.statics);
            for &id in other.statics.keys() {
                statics.entry(id).or_insert_with(|| merger.initial(id));
            }
            for (&id, own) in statics {
                let other = other.statics.get(&id).cloned();
                merge(merger, own, &other.unwrap_or_else(|| merger.initial(id)));
            }
        }
    }
}

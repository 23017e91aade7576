//! A run of bytes as cells, with one alternative for each variant that it may hold.
//!
//! Bitcode has no enums, so variants are told by their looks: two alternatives stay apart if some
//! cell can tell them apart and some other cell would lose by their being joined.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{Growth, Kind, Piece, Range, Taint, Test, Val};

/// The most alternatives that a record keeps.
const ALTERNATIVES: usize = 10;
/// What it counts for that a join gives a public cell a label.
const LABEL_LOST: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub at: u32,
    pub size: u32,
    /// In a cell of more than eight bytes, a small number is zero-extended.
    pub val: Val,
}

impl Cell {
    pub fn end(&self) -> u32 {
        self.at + self.size
    }

    /// What it has between two offsets.
    fn clipped(&self, from: u32, to: u32) -> Self {
        let (at, end) = (self.at.max(from), self.end().min(to));
        Self {
            at,
            size: end - at,
            val: self.val.part(self.size, at - self.at, end - at),
        }
    }
}

/// Cells by ascending offset. The bytes between them are undefined.
type Cells = Vec<Cell>;

fn overlapping(cells: &[Cell], from: u32, to: u32) -> std::ops::Range<usize> {
    let first = cells.partition_point(|cell| cell.end() <= from);
    first
        ..first
            + cells[first..]
                .iter()
                .take_while(|cell| cell.at < to)
                .count()
}

fn slice(cells: &[Cell], at: u32, size: u32) -> Cells {
    super::work::add(2 + (size as usize / 8).min(cells.len()));
    let rebased = |cell: &Cell| {
        let cell = cell.clipped(at, at + size);
        Cell {
            at: cell.at - at,
            ..cell
        }
    };
    cells[overlapping(cells, at, at + size)]
        .iter()
        .map(rebased)
        .collect()
}

fn paste(cells: &mut Cells, at: u32, size: u32, new: &[Cell]) {
    let range = overlapping(cells, at, at + size);
    let old = &cells[range.clone()];
    let before = old
        .first()
        .filter(|cell| cell.at < at)
        .map(|cell| cell.clipped(0, at));
    let after = old
        .last()
        .filter(|cell| cell.end() > at + size)
        .map(|cell| cell.clipped(at + size, u32::MAX));
    let new = new.iter().map(|cell| Cell {
        at: cell.at + at,
        ..cell.clone()
    });
    cells.splice(range, before.into_iter().chain(new).chain(after));
}

/// The `size` bytes at `at`, as one value.
fn scalar(cells: &[Cell], at: u32, size: u32) -> Val {
    let cells = &cells[overlapping(cells, at, at + size)];
    match cells {
        [] => return Val::default(),
        [cell] if cell.at <= at && cell.end() >= at + size => {
            return cell.val.part(cell.size, at - cell.at, size);
        }
        _ => {}
    }
    let parts: SmallVec<[Cell; 4]> = cells
        .iter()
        .map(|cell| cell.clipped(at, at + size))
        .collect();
    let whole = size <= 8 && parts.iter().map(|cell| cell.size).sum::<u32>() == size;
    let bits = |cell: &Cell| Some(cell.val.constant().filter(|_| whole)? << (8 * (cell.at - at)));
    match parts.iter().map(bits).sum::<Option<u64>>() {
        Some(value) => {
            let mut val = Val::exact(value);
            parts
                .iter()
                .for_each(|cell| val.stain(cell.val.taint(), super::Depth::Full));
            val
        }
        None => Val::blend(parts.iter().map(|cell| &cell.val), size),
    }
}

fn join(own: &mut Cells, other: &[Cell], growth: Growth) -> bool {
    super::work::add(own.len() + other.len());
    if own.is_empty() {
        own.extend_from_slice(other);
        return !other.is_empty();
    }
    let aligned = |(a, b): (&Cell, &Cell)| (a.at, a.size) == (b.at, b.size);
    if own.len() == other.len() && own.iter().zip(other).all(aligned) {
        let pairs = own.iter_mut().zip(other);
        return pairs.fold(false, |changed, (a, b)| {
            a.val.join(&b.val, a.size, growth) | changed
        });
    }
    let mut cuts: Vec<u32> = own
        .iter()
        .chain(other)
        .flat_map(|cell| [cell.at, cell.end()])
        .collect();
    cuts.sort_unstable();
    cuts.dedup();
    let piece = |cut: &[u32]| {
        let (at, size) = (cut[0], cut[1] - cut[0]);
        let mut val = scalar(own, at, size);
        val.join(&scalar(other, at, size), size, growth);
        (!val.is_undefined()).then_some(Cell { at, size, val })
    };
    let joined: Cells = cuts.windows(2).filter_map(piece).collect();
    let changed = joined != *own;
    *own = joined;
    changed
}

/// How much is lost by joining two alternatives, and how many cells tell them apart. Nothing is
/// lost if none does.
fn distance(a: &[Cell], b: &[Cell]) -> (u32, u32) {
    super::work::add(2 * a.len());
    let (mut tags, mut loss, mut lossy_tag) = (0, 0, 0);
    let mut other_tags = false;
    for x in a {
        for y in &b[overlapping(b, x.at, x.end())] {
            if x.val.pieces == y.val.pieces {
                continue;
            }
            // A pointer does not survive being cut to another variant's cells.
            let cut = x.size != y.size && x.val.pointers().chain(y.val.pointers()).next().is_some();
            let lost = clash(&x.val, &y.val).max(cut.into());
            loss += lost;
            let apart = if (x.at, x.size) == (y.at, y.size) {
                x.val.is_apart_from(&y.val)
            } else {
                x.at == y.at
                    && x.clipped(0, y.end())
                        .val
                        .is_apart_from(&y.clipped(0, x.end()).val)
            };
            if apart {
                tags += 1;
                lossy_tag = lost;
            }
            let is_tag = |cell: &Cell| cell.val.pieces.iter().all(Piece::is_tag);
            other_tags |= (x.at, x.size) == (y.at, y.size) && lost == 0 && is_tag(x) && is_tag(y);
        }
    }
    match tags {
        // A variant with no payload, such as `None`, may have been joined with both.
        0 if other_tags && loss >= LABEL_LOST => (loss, 1),
        0 => (0, 0),
        1 => (loss - lossy_tag, 1),
        _ => (loss, tags),
    }
}

/// How unlike two payloads are.
fn clash(a: &Val, b: &Val) -> u32 {
    let inner = |val: &Val| {
        val.pieces
            .iter()
            .fold(0, |label, piece| label | piece.label)
    };
    let beyond = |a: &Val, b: &Val| {
        a.pointers()
            .any(|x| b.pieces.binary_search_by_key(&x.base, |y| y.base).is_err())
    };
    // A small constant in place of a pointer is null, or the address of an empty `Vec`.
    let data = |val: &Val| val.pieces.iter().all(Piece::is_number) && val.bounds(64).hi > 64;
    // A panic's payload is never the same variant as a result, however small that is so far.
    let thrown = |val: &Val| {
        val.pointers()
            .any(|piece| piece.base.kind() == Kind::Special)
    };
    if inner(a) != inner(b) {
        LABEL_LOST
    } else if thrown(a) != thrown(b) {
        1
    } else {
        let (x, y) = (beyond(a, b), beyond(b, a));
        u32::from(x && (y || data(b)) || y && data(a))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// There is always one.
    alternatives: SmallVec<[Cells; 1]>,
}

impl Default for Record {
    fn default() -> Self {
        Cells::new().into()
    }
}

impl From<Cells> for Record {
    fn from(cells: Cells) -> Self {
        Self {
            alternatives: smallvec![cells],
        }
    }
}

impl Record {
    pub fn of(val: Val, size: u32) -> Self {
        if val.is_undefined() || size == 0 {
            Self::default()
        } else {
            vec![Cell { at: 0, size, val }].into()
        }
    }

    pub fn pair(first: Val, second: Val) -> Self {
        let mut pair = Self::of(first, 8);
        pair.paste(8, 8, &Self::of(second, 8));
        pair
    }

    fn gather(alternatives: impl IntoIterator<Item = Cells>) -> Self {
        let mut alternatives = alternatives.into_iter();
        let mut record = Self::from(alternatives.next().unwrap_or_default());
        for cells in alternatives {
            record.insert(&cells, Growth::Least);
        }
        record
    }

    pub fn is_undefined(&self) -> bool {
        self.alternatives.iter().all(Vec::is_empty)
    }

    pub fn has_variants(&self) -> bool {
        self.alternatives.len() > 1
    }

    /// Whether it could not keep apart each pair of its own variants and those of `other`.
    pub fn is_crowded_by(&self, other: &Self) -> bool {
        self.alternatives.len() * other.alternatives.len() > ALTERNATIVES
    }

    pub fn variants(&self) -> impl Iterator<Item = Self> {
        self.alternatives.iter().map(|cells| cells.clone().into())
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.alternatives.iter().flatten()
    }

    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.alternatives.iter_mut().flatten()
    }

    /// The cells that have a byte between two offsets.
    pub fn cells_in(&self, from: u32, to: u32) -> impl Iterator<Item = &Cell> {
        self.alternatives
            .iter()
            .flat_map(move |cells| &cells[overlapping(cells, from, to)])
    }

    /// The first offset after `at` where a cell starts or ends.
    pub fn next_edge(&self, at: u32) -> Option<u32> {
        let edge = |cells: &Cells| {
            let cell = cells.get(cells.partition_point(|cell| cell.end() <= at))?;
            Some(if cell.at > at { cell.at } else { cell.end() })
        };
        self.alternatives.iter().filter_map(edge).min()
    }

    pub fn taint(&self) -> Taint {
        self.cells()
            .fold(Taint::NONE, |taint, cell| taint.join(cell.val.taint()))
    }

    pub fn slice(&self, at: u32, size: u32) -> Self {
        Self::gather(self.alternatives.iter().map(|cells| slice(cells, at, size)))
    }

    /// The same, in the variants that pass the tests.
    pub fn slice_passing(&self, at: u32, size: u32, tests: &[Test]) -> Self {
        let passes = |cells: &&Cells| {
            tests.iter().all(|test| {
                test.admits(&scalar(
                    cells,
                    at.wrapping_add_signed(test.delta),
                    test.size,
                ))
            })
        };
        let mut record = Self::gather(
            self.alternatives
                .iter()
                .filter(passes)
                .map(|cells| slice(cells, at, size)),
        );
        for test in tests
            .iter()
            .filter(|test| test.delta >= 0 && test.is_within(size))
        {
            for cell in record
                .cells_mut()
                .filter(|cell| (cell.at, cell.size) == (test.delta as u32, test.size))
            {
                test.narrow(&mut cell.val);
            }
        }
        record
    }

    /// The `size` bytes at `at`, as one value.
    pub fn scalar(&self, at: u32, size: u32) -> Val {
        let mut val = scalar(&self.alternatives[0], at, size);
        for cells in &self.alternatives[1..] {
            val.join(&scalar(cells, at, size), size, Growth::Least);
        }
        val
    }

    /// Overwrites `size` bytes.
    pub fn paste(&mut self, at: u32, size: u32, new: &Self) {
        if let ([own], [new]) = (&mut self.alternatives[..], &new.alternatives[..]) {
            return paste(own, at, size, new);
        }
        let mut rest = std::mem::take(&mut self.alternatives);
        rest.iter_mut().for_each(|own| paste(own, at, size, &[]));
        let rest = Self::gather(rest);
        *self = Self::gather(rest.alternatives.iter().flat_map(|own| {
            new.alternatives.iter().map(move |new| {
                let mut cells = own.clone();
                paste(&mut cells, at, size, new);
                cells
            })
        }));
    }

    /// Makes sure that no cell reaches across an offset.
    pub fn cut(&mut self, at: u32) {
        for cells in &mut self.alternatives {
            paste(cells, at, 0, &[]);
        }
    }

    /// Gives a value to each run of undefined bytes among the `size` at `at`.
    pub fn define(&mut self, at: u32, size: u32, val: &Val) {
        for cells in &mut self.alternatives {
            let known = &cells[overlapping(cells, at, at + size)];
            let starts = [at].into_iter().chain(known.iter().map(Cell::end));
            let ends = known.iter().map(|cell| cell.at).chain([at + size]);
            let gaps: Vec<(u32, u32)> = starts
                .zip(ends)
                .filter(|(start, end)| start < end)
                .collect();
            for (start, end) in gaps {
                paste(
                    cells,
                    start,
                    end - start,
                    &[Cell {
                        at: 0,
                        size: end - start,
                        val: val.clone(),
                    }],
                );
            }
        }
    }

    /// May overwrite `size` bytes. With tests, only in the variants that pass them, and these go
    /// on passing them, so that a guarded pointer sees what was written through it.
    pub fn blot(&mut self, at: u32, size: u32, new: &Self, tests: &[Test], growth: Growth) -> bool {
        let mut changed = false;
        let mut others = Vec::new();
        for own in &mut self.alternatives {
            let visible = |test: &&Test| at.checked_add_signed(test.delta).is_some();
            let passes = |test: &Test| {
                let val = scalar(own, at.wrapping_add_signed(test.delta), test.size);
                val.is_undefined() || test.admits(&val)
            };
            if !tests.iter().filter(visible).all(passes) {
                continue;
            }
            for new in &new.alternatives {
                let mut cells = own.clone();
                paste(&mut cells, at, size, new);
                if tests.is_empty() && distance(own, &cells).1 > 0 {
                    others.push(cells);
                } else {
                    changed |= join(own, &cells, growth);
                }
            }
        }
        others.iter().fold(changed, |changed, cells| {
            self.insert(cells, growth) | changed
        })
    }

    /// Keeps the variants that `keep` accepts, given each one's value at a place. It may narrow
    /// that value. Tells whether any is left.
    pub fn retain(&mut self, at: u32, size: u32, mut keep: impl FnMut(&mut Val) -> bool) -> bool {
        self.alternatives.retain(|cells| {
            let found = overlapping(cells, at, at + size);
            match &mut cells[found] {
                [cell] if (cell.at, cell.size) == (at, size) => keep(&mut cell.val),
                cells => keep(&mut scalar(cells, at, size)),
            }
        });
        let left = !self.alternatives.is_empty();
        if !left {
            *self = Self::default();
        }
        left
    }

    fn insert(&mut self, cells: &Cells, growth: Growth) -> bool {
        if cells.is_empty() || self.alternatives.contains(cells) {
            return false;
        }
        if let [own] = &mut self.alternatives[..]
            && (own.is_empty() || own.len() == 1 && cells.len() == 1)
        {
            return join(own, cells, growth);
        }
        let distances = self.alternatives.iter().map(|own| distance(own, cells));
        let ((least, _), nearest) = distances.zip(0..).min().expect("there is always one");
        if least > 0 && self.alternatives.len() < ALTERNATIVES {
            self.alternatives.push(cells.clone());
            return true;
        }
        join(&mut self.alternatives[nearest], cells, growth)
    }

    /// Makes it cover `other` too, and tells whether that changed it.
    pub fn join(&mut self, other: &Self, growth: Growth) -> bool {
        let alternatives = other.alternatives.iter();
        alternatives.fold(false, |changed, cells| self.insert(cells, growth) | changed)
    }

    /// What a register of `size` bytes holds once this is loaded into it.
    pub fn into_value(mut self, size: u32) -> Value {
        if self.cells().all(|cell| (cell.at, cell.size) == (0, size)) {
            let mut val = match &mut self.alternatives[..] {
                [cells] => cells.pop().map(|cell| cell.val).unwrap_or_default(),
                _ => self.scalar(0, size),
            };
            val.settle();
            return Value::Scalar(val);
        }
        Value::Packed(Rc::new(self))
    }
}

/// What a register holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar(Val),
    /// Several cells: a pair, a vector, or a small struct that travels as one integer.
    Packed(Rc<Record>),
}

impl Default for Value {
    fn default() -> Self {
        Self::Scalar(Val::default())
    }
}

impl From<Val> for Value {
    fn from(val: Val) -> Self {
        Self::Scalar(val)
    }
}

impl Value {
    /// A constant of up to sixteen bytes.
    pub fn constant(bits: u128, size: u32) -> Self {
        if size <= 8 || bits < 1 << 63 {
            return Self::Scalar(Range::exact(bits as u64).into());
        }
        Self::Packed(Rc::new(Record::pair(
            Val::exact(bits as u64),
            Val::exact((bits >> 64) as u64),
        )))
    }

    /// The `size` bytes at `at` of a value of `whole` bytes.
    pub fn extract(&self, whole: u32, at: u32, size: u32) -> Self {
        match self {
            Self::Scalar(val) => Record::of(val.part(whole, at, size), size).into_value(size),
            Self::Packed(record) => record.slice(at, size).into_value(size),
        }
    }

    pub fn into_scalar(self, size: u32) -> Val {
        match self {
            Self::Scalar(val) => val,
            Self::Packed(record) => {
                let mut val = record.scalar(0, size);
                val.settle();
                val
            }
        }
    }

    pub fn into_record(self, size: u32) -> Record {
        match self {
            Self::Scalar(val) => Record::of(val, size),
            Self::Packed(record) => Rc::unwrap_or_clone(record),
        }
    }

    pub fn vals(&self) -> impl Iterator<Item = &Val> {
        let (val, record) = match self {
            Self::Scalar(val) => (Some(val), None),
            Self::Packed(record) => (None, Some(record)),
        };
        val.into_iter().chain(
            record
                .into_iter()
                .flat_map(|record| record.cells().map(|cell| &cell.val)),
        )
    }

    pub fn each_mut(&mut self, mut visit: impl FnMut(&mut Val)) {
        match self {
            Self::Scalar(val) => visit(val),
            Self::Packed(record) => Rc::make_mut(record)
                .cells_mut()
                .for_each(|cell| visit(&mut cell.val)),
        }
    }

    pub fn taint(&self) -> Taint {
        self.vals()
            .fold(Taint::NONE, |taint, val| taint.join(val.taint()))
    }

    /// Makes it cover `other` too, and tells whether that changed it.
    pub fn join(&mut self, other: &Self, size: u32, growth: Growth) -> bool {
        match (&mut *self, other) {
            (Self::Scalar(own), Self::Scalar(other)) => own.join(other, size, growth),
            (own, other) if own == other => false,
            _ => {
                let mut own = std::mem::take(self).into_record(size);
                let changed = own.join(&other.clone().into_record(size), growth);
                *self = Self::Packed(Rc::new(own));
                changed
            }
        }
    }
}

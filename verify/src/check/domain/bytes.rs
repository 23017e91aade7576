//! The contents of an object: cells at known offsets, and arrays whose elements share one record.

use super::{Cell, Depth, END, Growth, Record, Span, Taint, Test, Val, gcd};

/// The most elements of an array that are spelled out when it is read as a whole.
const SPELLED: u32 = 32;

/// Where an array lies. Its elements start at `phase`, modulo `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Grid {
    start: u32,
    end: u32,
    stride: u32,
    phase: u32,
}

impl Grid {
    fn overlaps(self, from: u32, to: u32) -> bool {
        self.start < to && from < self.end
    }

    /// Where in its element an offset is.
    fn place(self, at: u32) -> u32 {
        (at + self.stride - self.phase) % self.stride
    }

    /// A grid over both, with elements that fit in either's.
    fn merged(self, other: Self) -> Self {
        let stride = gcd(self.stride.into(), other.stride.into()) as u32;
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        Self {
            start,
            end,
            stride,
            phase: self.phase % stride,
        }
    }

    /// All the places that a cell of the element stands for.
    fn span(self, cell: &Cell) -> Span {
        let behind = (self.place(self.start) + self.stride - cell.at) % self.stride;
        let lo = match self.start.checked_sub(behind) {
            Some(lo) if behind < cell.size => lo,
            _ => self.start + self.stride - behind,
        };
        Span::new(lo, lo.max(self.end - 1), self.stride, cell.size)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Array {
    grid: Grid,
    element: Record,
}

impl Array {
    /// The `size` bytes at `at`, which are all inside it.
    fn window(&self, at: u32, size: u32) -> Record {
        let stride = self.grid.stride;
        let place = self.grid.place(at);
        if place + size <= stride {
            return self.element.slice(place, size);
        }
        if size / stride > SPELLED {
            return Record::of(
                Val::blend(self.element.cells().map(|cell| &cell.val), size),
                size,
            );
        }
        let (mut window, mut done) = (Record::default(), 0);
        while done < size {
            let place = self.grid.place(at + done);
            let length = (stride - place).min(size - done);
            window.paste(done, length, &self.element.slice(place, length));
            done += length;
        }
        window
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes {
    /// What is in no array.
    pub flat: Record,
    /// By ascending offset.
    arrays: Vec<Array>,
}

impl From<Record> for Bytes {
    fn from(flat: Record) -> Self {
        Self {
            flat,
            arrays: Vec::new(),
        }
    }
}

impl Bytes {
    pub fn vals(&self) -> impl Iterator<Item = &Val> {
        let folded = self.arrays.iter().flat_map(|array| array.element.cells());
        self.flat.cells().chain(folded).map(|cell| &cell.val)
    }

    pub fn vals_mut(&mut self) -> impl Iterator<Item = &mut Val> {
        let folded = self
            .arrays
            .iter_mut()
            .flat_map(|array| array.element.cells_mut());
        self.flat
            .cells_mut()
            .chain(folded)
            .map(|cell| &mut cell.val)
    }

    fn arrays_in(&self, from: u32, to: u32) -> impl Iterator<Item = &Array> {
        self.arrays
            .iter()
            .filter(move |array| array.grid.overlaps(from, to))
    }

    pub fn is_flat(&self, span: Span) -> bool {
        self.arrays_in(span.lo, span.end()).next().is_none()
    }

    pub fn has_variants(&self) -> bool {
        self.flat.has_variants() || self.arrays.iter().any(|array| array.element.has_variants())
    }

    /// The stride of an array that a span reaches into.
    pub fn stride_in(&self, span: Span) -> Option<u32> {
        self.arrays_in(span.lo, span.end())
            .next()
            .map(|array| array.grid.stride)
    }

    /// Each cell that a span may touch, with the places that it stands for.
    pub fn touched(&self, span: Span) -> impl Iterator<Item = (Span, &Val)> {
        let flat = self
            .flat
            .cells_in(span.lo, span.end())
            .map(|cell| (Span::at(cell.at, cell.size), &cell.val));
        let folded = self.arrays_in(span.lo, span.end()).flat_map(|array| {
            array
                .element
                .cells()
                .map(|cell| (array.grid.span(cell), &cell.val))
        });
        flat.chain(folded)
            .filter(move |(places, _)| span.touches(*places))
    }

    /// Changes each cell that a span may touch.
    pub fn update(&mut self, span: Span, mut change: impl FnMut(Span, &mut Val)) {
        if span.is_exact() {
            self.flat.cut(span.lo);
            self.flat.cut(span.end());
        }
        let flat = self
            .flat
            .cells_mut()
            .map(|cell| (Span::at(cell.at, cell.size), cell));
        let arrays = self
            .arrays
            .iter_mut()
            .filter(|array| array.grid.overlaps(span.lo, span.end()));
        let folded = arrays.flat_map(|Array { grid, element }| {
            element.cells_mut().map(|cell| (grid.span(cell), cell))
        });
        for (places, cell) in flat
            .chain(folded)
            .filter(|(places, _)| span.touches(*places))
        {
            change(places, &mut cell.val);
        }
    }

    pub fn stain(&mut self, span: Span, taint: Taint) {
        self.update(span, |_, val| val.stain(taint, Depth::Full));
    }

    /// The `size` bytes at `at`, with arrays spelled out.
    fn window(&self, at: u32, size: u32) -> Record {
        let mut window = self.flat.slice(at, size);
        for array in self.arrays_in(at, at + size) {
            let (from, to) = (array.grid.start.max(at), array.grid.end.min(at + size));
            if to - from == size {
                return array.window(at, size);
            }
            window.paste(from - at, to - from, &array.window(from, to - from));
        }
        window
    }

    /// Calls `visit` with enough of a span's offsets to see all that it can read.
    fn sample(&self, span: Span, mut visit: impl FnMut(u32)) {
        let mut next = Some(span.lo);
        while let Some(at) = next {
            visit(at);
            let mut resume = at + 1;
            match self
                .arrays
                .iter()
                .map(|array| array.grid)
                .find(|grid| grid.end > at)
            {
                Some(grid) if grid.start <= at && at + span.size <= grid.end => {
                    let last = (grid.end - span.size).min(span.hi);
                    let period = grid.stride / gcd(grid.stride.into(), span.stride.into()) as u32;
                    let rest = Span::new(at, last, span.stride, span.size).offsets();
                    rest.take(period as usize).skip(1).for_each(&mut visit);
                    resume = last + 1;
                }
                Some(grid) if grid.start <= at => {}
                ahead => {
                    // Past its first bytes a cell is the same throughout, and so is a gap.
                    let edge = self.flat.next_edge(at).unwrap_or(u32::MAX);
                    let edge = edge.min(ahead.map_or(u32::MAX, |grid| grid.start));
                    if self.flat.cells_in(at, at + 1).all(|cell| at >= cell.at + 8) {
                        resume = resume.max(edge.min(2 * END).saturating_sub(span.size) + 1);
                    }
                }
            }
            next = span.first_from(resume);
        }
    }

    /// What may be at any of a span's places, in the variants that pass the tests.
    pub fn read(&self, span: Span, tests: &[Test]) -> Record {
        if span.is_exact() && tests.is_empty() {
            return self.window(span.lo, span.size);
        }
        let before = tests
            .iter()
            .map(|test| test.delta.min(0).unsigned_abs())
            .max()
            .unwrap_or(0);
        let reach = |test: &Test| test.size.saturating_add_signed(test.delta);
        let after = tests.iter().map(reach).fold(span.size, u32::max);
        let Some(lo) = span.first_from(before) else {
            return Record::default();
        };
        let wide = Span::new(lo - before, span.hi - before, span.stride, before + after);
        let mut all = Record::default();
        self.sample(wide, |at| {
            let inside = |array: &&Array| {
                array.grid.start <= at
                    && at + wide.size <= array.grid.end
                    && array.grid.place(at) + wide.size <= array.grid.stride
            };
            let window = match self.arrays_in(at, at + wide.size).next() {
                None => self.flat.slice_passing(at + before, span.size, tests),
                Some(array) if inside(&array) => {
                    array
                        .element
                        .slice_passing(array.grid.place(at) + before, span.size, tests)
                }
                Some(_) => self
                    .window(at, wide.size)
                    .slice_passing(before, span.size, tests),
            };
            all.join(&window, Growth::Least);
        });
        all
    }

    /// The `size` bytes at `at`, with their arrays.
    pub fn slice(&self, at: u32, size: u32) -> Self {
        let clipped = |array: &Array| {
            let grid = array.grid;
            let (start, end) = (grid.start.max(at) - at, grid.end.min(at + size) - at);
            let phase = (grid.stride - grid.place(at)) % grid.stride;
            Array {
                grid: Grid {
                    start,
                    end,
                    phase,
                    ..grid
                },
                element: array.element.clone(),
            }
        };
        let mut slice = Self::from(self.flat.slice(at, size));
        for array in self.arrays_in(at, at + size).map(clipped) {
            let Grid {
                start, end, stride, ..
            } = array.grid;
            if end - start <= stride && !slice.flat.is_crowded_by(&array.element) {
                slice
                    .flat
                    .paste(start, end - start, &array.window(start, end - start));
            } else {
                slice.arrays.push(array);
            }
        }
        slice
    }

    /// Overwrites `size` bytes.
    pub fn paste(&mut self, at: u32, size: u32, new: &Self) {
        if new.arrays.is_empty() && self.flat.is_crowded_by(&new.flat) {
            self.paste(at, size, &Self::default());
            if self.flat.is_crowded_by(&new.flat) {
                // As an array of one element, its variants do not multiply those around it.
                let grid = Grid {
                    start: at,
                    end: at + size,
                    stride: size,
                    phase: at % size,
                };
                let element = new.flat.clone();
                self.arrays.push(Array { grid, element });
                return self.arrays.sort_by_key(|array| array.grid);
            }
        }
        self.flat.paste(at, size, &new.flat);
        if new.arrays.is_empty() && self.is_flat(Span::at(at, size)) {
            return;
        }
        for Array { grid, element } in std::mem::take(&mut self.arrays) {
            let before = Grid {
                end: grid.end.min(at),
                ..grid
            };
            let after = Grid {
                start: grid.start.max(at + size),
                ..grid
            };
            for grid in [before, after]
                .into_iter()
                .filter(|grid| grid.start < grid.end)
            {
                self.arrays.push(Array {
                    grid,
                    element: element.clone(),
                });
            }
        }
        for Array { grid, element } in &new.arrays {
            let (start, end, phase) = (
                grid.start + at,
                grid.end + at,
                (grid.phase + at) % grid.stride,
            );
            self.arrays.push(Array {
                grid: Grid {
                    start,
                    end,
                    phase,
                    ..*grid
                },
                element: element.clone(),
            });
        }
        self.arrays.sort_by_key(|array| array.grid);
    }

    /// Makes one array of all that is under a grid, which must cover each array that it overlaps.
    fn fold(&mut self, grid: Grid) -> &mut Array {
        if self.arrays.iter().all(|array| array.grid != grid) {
            let (lead, length) = (grid.place(grid.start), grid.end - grid.start);
            let mut lined_up = Self::default();
            lined_up.paste(lead, length, &self.slice(grid.start, length));
            let element = lined_up.read(
                Span::new(0, lead + length - 1, grid.stride, grid.stride),
                &[],
            );
            self.paste(grid.start, length, &Self::default());
            self.arrays.push(Array { grid, element });
            self.arrays.sort_by_key(|array| array.grid);
        }
        self.arrays
            .iter_mut()
            .find(|array| array.grid == grid)
            .expect("it was just made")
    }

    /// May overwrite one of a span's places, in an object of `limit` bytes. Tells whether that
    /// changed anything.
    pub fn blot(
        &mut self,
        span: Span,
        new: &Record,
        tests: &[Test],
        limit: u32,
        growth: Growth,
    ) -> bool {
        let few =
            span.size < span.stride && span.count() <= 8 || span.size <= 8 && span.count() <= 4;
        if (span.is_exact() || few) && self.is_flat(span) {
            let blot = |changed, at| self.flat.blot(at, span.size, new, tests, growth) | changed;
            return span.offsets().fold(false, blot);
        }
        let own = self.stride_in(span);
        let stride = match own {
            Some(own) if span.stride.is_multiple_of(own) || own.is_multiple_of(span.stride) => own,
            own => gcd(own.unwrap_or(0).into(), span.stride.into()) as u32,
        };
        if span.size > stride {
            let step = gcd(gcd(stride.into(), span.stride.into()), span.size.into()) as u32;
            let parts =
                Self::from(new.clone()).read(Span::new(0, span.size - step, step, step), &[]);
            let span = Span::new(span.lo, span.end() - step, step, step);
            return self.blot(span, &parts, &[], limit, growth);
        }
        // A field of the elements of a buffer: fold whole elements, so that variants stay whole.
        let field = span.size < stride && (limit == END || limit.is_multiple_of(stride));
        let (start, end) = match field {
            true => (
                span.lo - span.lo % stride,
                span.end().next_multiple_of(stride).min(limit),
            ),
            false => (span.lo, span.end()),
        };
        let end = if end + stride > END { END } else { end };
        let mut grid = Grid {
            start,
            end,
            stride,
            phase: start % stride,
        };
        for array in self.arrays_in(start, end) {
            grid = array.grid.merged(grid);
        }
        let mut changed = self.arrays.iter().all(|array| array.grid != grid);
        let element = &mut self.fold(grid).element;
        let period = grid.stride / gcd(grid.stride.into(), span.stride.into()) as u32;
        for at in span.offsets().take(period as usize) {
            let mut done = 0;
            while done < span.size {
                let place = grid.place(at + done);
                let length = (grid.stride - place).min(span.size - done);
                changed |= if length == span.size {
                    element.blot(place, length, new, tests, growth)
                } else {
                    element.blot(place, length, &new.slice(done, length), &[], growth)
                };
                done += length;
            }
        }
        changed
    }

    /// Makes it cover `other` too, and tells whether that changed it.
    pub fn join(&mut self, other: &Self, growth: Growth) -> bool {
        let grids = |bytes: &Self| {
            bytes
                .arrays
                .iter()
                .map(|array| array.grid)
                .collect::<Vec<_>>()
        };
        let (own, theirs) = (grids(self), grids(other));
        if own == theirs {
            let pairs = self.arrays.iter_mut().zip(&other.arrays);
            let changed = pairs.fold(false, |changed, (a, b)| {
                a.element.join(&b.element, growth) | changed
            });
            return self.flat.join(&other.flat, growth) | changed;
        }
        let mut common = own.clone();
        for mut grid in theirs {
            let (start, end) = (grid.start, grid.end);
            for known in common.extract_if(.., |known| known.overlaps(start, end)) {
                grid = known.merged(grid);
            }
            common.push(grid);
        }
        let mut other = other.clone();
        for grid in common {
            self.fold(grid);
            other.fold(grid);
        }
        self.join(&other, growth) | (grids(self) != own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::domain::Range;

    const SIZE: u32 = 48;

    fn random_span(rng: &mut fastrand::Rng) -> Span {
        let size = [1, 2, 4, 8][rng.usize(0..4)];
        let lo = rng.u32(0..=SIZE - size);
        let hi = if rng.bool() {
            lo
        } else {
            rng.u32(lo..=SIZE - size)
        };
        Span::new(lo, hi, [1, 2, 4, 6, 8, 12, 16][rng.usize(0..7)], size)
    }

    /// Writes at random to abstract bytes, and to real ones that they must go on covering.
    fn scribble(rng: &mut fastrand::Rng, bytes: &mut Bytes, real: &mut [(u8, bool)]) {
        let span = random_span(rng);
        let (value, secret) = (
            rng.u64(..) & crate::check::domain::mask(span.size * 8),
            rng.u8(0..4) == 0,
        );
        let mut val = Val::exact(value);
        val.stain(
            Taint {
                label: secret.into(),
                ..Taint::NONE
            },
            Depth::Full,
        );
        let new = Record::of(val, span.size);
        if span.is_exact() && rng.bool() {
            bytes.paste(span.lo, span.size, &new.into());
        } else {
            bytes.blot(span, &new, &[], SIZE, Growth::Least);
        }
        let at = span.lo + rng.u32(0..span.count()) * span.stride;
        for index in 0..span.size {
            real[(at + index) as usize] = ((value >> (8 * index)) as u8, secret);
        }
    }

    #[test]
    fn reads_cover_what_was_written() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let mut bytes = Bytes::from(Record::of(Val::exact(0), SIZE));
            let mut real = [(0, false); SIZE as usize];
            for _ in 0..rng.usize(1..7) {
                let (mut other, mut other_real) = (bytes.clone(), real);
                scribble(&mut rng, &mut bytes, &mut real);
                if rng.bool() {
                    scribble(&mut rng, &mut other, &mut other_real);
                    bytes.join(&other, Growth::Least);
                    real = if rng.bool() { real } else { other_real };
                }
            }
            let span = random_span(&mut rng);
            let val = bytes.read(span, &[]).scalar(0, span.size);
            for at in span.offsets() {
                let real = &real[at as usize..][..span.size as usize];
                let value = real
                    .iter()
                    .rev()
                    .fold(0, |value, byte| value << 8 | u64::from(byte.0));
                assert!(
                    val.pieces
                        .iter()
                        .any(|piece| piece.range.meets(Range::exact(value))),
                    "{bytes:?} {span:?}"
                );
                if real.iter().any(|byte| byte.1) {
                    assert_ne!(val.label(), 0);
                    assert!(
                        bytes.touched(span).any(|(_, val)| val.label() != 0),
                        "{bytes:?} {span:?}"
                    );
                }
            }
        }
    }
}

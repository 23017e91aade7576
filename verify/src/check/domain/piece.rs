//! One possibility for a value: a range of numbers, or of offsets into an object.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{END, Range, Span, Val, mask};

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Obj(u32);

pub type Objs = SmallVec<[Obj; 2]>;

/// The sorts of [`Obj`]. Each sort is numbered on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// None: the value is a plain number.
    Number,
    /// An object that only the running thread can reach.
    Local,
    /// An object that was handed to a static or to another thread.
    Shared,
    Global,
    Function,
    /// Something that a model stands in for.
    Special,
    /// The functions and constants that a summarised call can reach.
    Code,
}

impl Obj {
    pub const NUMBER: Self = Self(0);

    pub const fn new(kind: Kind, index: usize) -> Self {
        Self((kind as u32) << 29 | index as u32)
    }

    pub fn local(index: usize) -> Self {
        Self::new(Kind::Local, index)
    }

    pub fn kind(self) -> Kind {
        use Kind::*;
        [Number, Local, Shared, Global, Function, Special, Code, Code][self.0 as usize >> 29]
    }

    pub fn is_local(self) -> bool {
        self.0 >> 29 == Kind::Local as u32
    }

    pub const fn index(self) -> usize {
        self.0 as usize & ((1 << 29) - 1)
    }
}

/// The bits of [`Piece::flags`].
pub mod flags {
    /// The pointer was labelled, so all that is read through it is unknown and has its label.
    pub const VEILED: u8 = 1;
    /// The number was brought below another at run time, as an index is below a length.
    pub const REDUCED: u8 = 2;
    /// The number is another less something, as the last index is a length less one.
    pub const SHORTENED: u8 = 16;
    /// The pointer is to the `Context` of a task that polls its future until that is done.
    pub const DRIVEN: u8 = 32;
    /// Nothing is written through the pointer.
    pub const READ_ONLY: u8 = 4;
    /// The number is the result of arithmetic. Others come from the program's constants, such as
    /// the tags of enums, so they cannot grow for ever and need no widening.
    pub const COMPUTED: u8 = 8;
}

/// What a branch found in the cell `delta` bytes from where a pointer points.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub delta: i32,
    pub size: u32,
    pub numbers: Vec<Range>,
    pub pointers: bool,
}

impl Test {
    /// Whether an access of `size` bytes includes the cell, and so goes by what it holds now.
    pub fn is_within(&self, size: u32) -> bool {
        i64::from(self.delta) < size.into() && i64::from(self.delta) + i64::from(self.size) > 0
    }

    pub fn admits(&self, val: &Val) -> bool {
        val.pieces.iter().any(|piece| {
            let meets = |range: &Range| {
                let is_case = range.stride == 0 && piece.range.steps() < CASES;
                (is_case || is_niche(*range) == piece.is_niche()) && range.meets(piece.range)
            };
            if piece.is_number() {
                self.numbers.iter().any(meets)
            } else {
                self.pointers
            }
        })
    }

    /// Keeps of a value what passes. A run of tags is cut down to those that do.
    pub fn narrow(&self, val: &mut Val) {
        val.pieces
            .retain(|piece| self.admits(&piece.clone().into()));
        for piece in val.pieces.iter_mut().filter(|piece| piece.is_run_of_tags()) {
            let passing =
                (self.numbers.iter()).filter_map(|range| piece.range.within(range.lo, range.hi));
            piece.range = passing.reduce(Range::hull).unwrap_or(piece.range);
        }
    }
}

/// Which variant a pointer into an array, or into one of many objects, is known to point to.
pub type Guard = Rc<Vec<Test>>;

/// Where rustc may put the tags that it stores in place of a `Vec`'s capacity: it counts up from the
/// least, and since 1.97 also down from the greatest. They are kept apart from other numbers, so
/// that a secret capacity does not make the variant around it secret.
pub(super) const NICHE: Range = Range {
    lo: 1 << 63,
    hi: u64::MAX,
    stride: 1,
};

/// A range of fewer numbers than this is tried one number at a time.
pub const CASES: u64 = 32;

fn is_niche(range: Range) -> bool {
    range.lo >= NICHE.lo
}

/// Tags count up from zero, or down from the greatest number of their width.
fn looks_like_tags(range: Range) -> bool {
    let at_top =
        |bits| (mask(bits) - 15..=mask(bits)).contains(&range.lo) && range.hi <= mask(bits);
    range.hi < 64 || is_niche(range) || [8, 16, 32].into_iter().any(at_top)
}

/// Offsets are stored above this, so that they can be negative.
pub(super) const ORIGIN: u64 = 1 << 40;
/// An offset this far from zero stands for any further one.
pub(super) const FAR: i128 = 1 << 36;

/// One possibility for a [`Val`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub base: Obj,
    pub range: Range,
    /// The label of where in the range the value is.
    pub label: u32,
    /// The label of the choice between this piece and the others that have such a label.
    pub choice: u32,
    /// The bits that were declassified in what the pointer reaches.
    pub lens: u32,
    pub flags: u8,
    /// The logarithm of the object's alignment.
    pub align: u8,
    pub guard: Option<Guard>,
}

impl Piece {
    pub fn number(range: Range) -> Self {
        Self {
            base: Obj::NUMBER,
            range,
            label: 0,
            choice: 0,
            lens: 0,
            flags: 0,
            align: 0,
            guard: None,
        }
    }

    pub fn pointer(base: Obj, offset: i64, align: u64) -> Self {
        Self {
            base,
            align: align.max(1).ilog2() as u8,
            ..Self::number(Range::exact(ORIGIN.wrapping_add_signed(offset)))
        }
    }

    pub fn is_number(&self) -> bool {
        self.base == Obj::NUMBER
    }

    pub fn is_niche(&self) -> bool {
        self.is_number() && is_niche(self.range)
    }

    pub fn is_exact(&self) -> bool {
        self.range.stride == 0
    }

    /// Whether it looks like the tags of several variants.
    pub fn is_run_of_tags(&self) -> bool {
        self.is_number() && !self.is_exact() && looks_like_tags(self.range)
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// A number in `range` with this piece's labels.
    pub fn with_number(&self, range: Range) -> Self {
        Self {
            label: self.label,
            choice: self.choice,
            ..Self::number(range)
        }
    }

    /// A pointer's least and greatest offset.
    pub fn offsets(&self) -> (i64, i64) {
        (
            self.range.lo.wrapping_sub(ORIGIN) as i64,
            self.range.hi.wrapping_sub(ORIGIN) as i64,
        )
    }

    /// Moves a pointer by one of `lo`, `lo + stride`, … `hi`.
    pub fn advance(&mut self, lo: i128, hi: i128, stride: u64) {
        if (lo, hi) == (0, 0) {
            return;
        }
        self.guard = self.guard.take().filter(|_| lo == hi).and_then(|guard| {
            // A step as long as the stride leads to another element.
            let reach = if self.is_exact() {
                END.into()
            } else {
                i128::from(self.range.stride)
            };
            let moved = |test: &Test| {
                let delta = i128::from(test.delta) - lo;
                (lo.abs() < reach && delta.abs() < reach).then(|| Test {
                    delta: delta as i32,
                    ..test.clone()
                })
            };
            let tests: Vec<Test> = guard.iter().filter_map(moved).collect();
            (!tests.is_empty()).then(|| Rc::new(tests))
        });
        let (from, to) = self.offsets();
        let (mut lo, mut hi) = (lo + i128::from(from), hi + i128::from(to));
        let mut stride = super::gcd(self.range.stride, stride);
        if lo < -FAR || hi > FAR {
            stride = if (1..END.into()).contains(&stride) {
                stride
            } else {
                1
            };
            if lo.abs() > FAR {
                lo = -FAR + (lo + FAR).rem_euclid(stride.into());
            }
            hi = if hi.abs() > FAR { FAR } else { hi.max(lo) };
        }
        let stored = |offset: i128| ORIGIN.wrapping_add_signed(offset as i64);
        self.range = Range::new(stored(lo), stored(hi), stride);
    }

    /// Forgets the tests of cells that a write may have changed.
    pub fn expire(&mut self, written: Span) {
        let Some(guard) = self.guard.take() else {
            return;
        };
        let holds = |test: &&Test| {
            let mut tested = self.clone();
            tested.advance(test.delta.into(), test.delta.into(), 0);
            tested
                .span(test.size, END)
                .is_some_and(|span| !span.touches(written))
        };
        let tests: Vec<Test> = guard.iter().filter(holds).cloned().collect();
        self.guard = (!tests.is_empty()).then(|| Rc::new(tests));
    }

    /// Keeps a pointer to its offsets between two.
    pub fn confine(&mut self, lo: i64, hi: i64) {
        let within = self.range.within(
            ORIGIN.wrapping_add_signed(lo),
            ORIGIN.wrapping_add_signed(hi),
        );
        self.range = within.unwrap_or(self.range);
    }

    /// The same pointer, to any offset.
    pub fn anywhere(&self) -> Self {
        let range = Range::new(ORIGIN - FAR as u64, ORIGIN + FAR as u64, 1);
        Self {
            range,
            guard: None,
            ..self.clone()
        }
    }

    /// Where an access of `size` bytes through it can be, in an object of `limit` bytes.
    pub fn span(&self, size: u32, limit: u32) -> Option<Span> {
        let last = u64::from(limit.checked_sub(size)?);
        if limit == END && self.range.lo > ORIGIN + last {
            return Some(Span::new(0, last as u32, 1, size));
        }
        let range = self.range.within(ORIGIN, ORIGIN + last)?;
        let (lo, hi) = ((range.lo - ORIGIN) as u32, (range.hi - ORIGIN) as u32);
        Some(Span::new(lo, hi, range.stride as u32, size))
    }

    /// Whether it looks like one or more tags that the program spells out.
    pub(super) fn is_tag(&self) -> bool {
        self.is_number() && !self.has(flags::COMPUTED) && looks_like_tags(self.range)
    }

    /// Whether both look like tags, and one range around them would take in other tags.
    pub(super) fn stays_apart_from(&self, other: &Self) -> bool {
        let (a, b) = (self.range, other.range);
        self.is_tag()
            && other.is_tag()
            && (a.hi.saturating_add(1) < b.lo || b.hi.saturating_add(1) < a.lo)
    }

    /// `distinct` says that the two stand for different cases, even where they are equal.
    pub(super) fn fuse(&mut self, other: &Self, distinct: bool) {
        if distinct && self.choice != 0 && other.choice != 0 {
            self.label |= self.choice | other.choice;
        }
        self.range = self.range.hull(other.range);
        self.label |= other.label;
        self.choice |= other.choice;
        self.lens &= other.lens;
        self.flags = self.flags & other.flags
            | (self.flags | other.flags) & (flags::VEILED | flags::COMPUTED);
        self.align = self.align.min(other.align);
        if self.guard != other.guard {
            self.guard = self
                .guard
                .take()
                .zip(other.guard.as_ref())
                .and_then(|(a, b)| either(&a, b));
        }
    }
}

/// What is known when one of two guards holds.
fn either(a: &Guard, b: &Guard) -> Option<Guard> {
    let widened = |test: &Test| {
        let other = b
            .iter()
            .find(|other| (other.delta, other.size) == (test.delta, test.size))?;
        let mut test = test.clone();
        test.pointers |= other.pointers;
        for range in &other.numbers {
            if !test.numbers.contains(range) {
                test.numbers.push(*range);
            }
        }
        (test.numbers.len() <= 16).then_some(test)
    };
    let tests: Vec<Test> = a.iter().filter_map(widened).collect();
    (!tests.is_empty()).then(|| Rc::new(tests))
}

//! The abstract value of a register or a memory cell.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{END, Range, Span, Taint, Trail, mask};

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
            let meets =
                |range: &Range| is_niche(*range) == piece.is_niche() && range.meets(piece.range);
            if piece.is_number() {
                self.numbers.iter().any(meets)
            } else {
                self.pointers
            }
        })
    }
}

/// Which variant a pointer into an array, or into one of many objects, is known to point to.
pub type Guard = Rc<Vec<Test>>;

/// The tags that rustc stores in place of a `Vec`'s capacity. They are kept apart from other
/// numbers, so that a secret capacity does not make the variant around it secret.
const NICHE: Range = Range {
    lo: 1 << 63,
    hi: (1 << 63) + 1023,
    stride: 1,
};

fn is_niche(range: Range) -> bool {
    range.lo >= NICHE.lo && range.hi <= NICHE.hi
}

/// Offsets are stored above this, so that they can be negative.
const ORIGIN: u64 = 1 << 40;
/// An offset this far from zero stands for any further one.
const FAR: i128 = 1 << 36;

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

    /// `distinct` says that the two stand for different cases, even where they are equal.
    fn fuse(&mut self, other: &Self, distinct: bool) {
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

/// How far a range that grows in a join is taken.
#[derive(Clone, Copy)]
pub enum Growth<'a> {
    /// No further than it must.
    Least,
    /// To its limit, so that a loop ends. A pointer first stops at one of these.
    Widen(&'a [(Obj, u64)]),
}

/// How much of a value a secret decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Only that it is this value and not another, which has the label in full.
    Choice,
    Full,
}

/// A number or a pointer. With no pieces it is undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Val {
    /// Sorted by object and range, with one piece for each object.
    pub pieces: SmallVec<[Piece; 1]>,
    pub trail: Trail,
}

impl From<Piece> for Val {
    fn from(piece: Piece) -> Self {
        Self {
            pieces: smallvec![piece],
            trail: Trail(0),
        }
    }
}

impl From<Range> for Val {
    fn from(range: Range) -> Self {
        Piece::number(range).into()
    }
}

impl Val {
    pub fn exact(value: u64) -> Self {
        Range::exact(value).into()
    }

    /// Any bytes at all, an enum's tag included.
    pub fn unknown(size: u32, taint: Taint) -> Self {
        let mut val = Self::from(Range::full(size.clamp(1, 8) * 8));
        if size >= 8 {
            val.pieces.push(Piece::number(NICHE));
        }
        val.stain(taint, Depth::Full);
        val
    }

    /// Any computed number in a range.
    pub fn computed(range: Range, taint: Taint) -> Self {
        let label = if range.stride == 0 { 0 } else { taint.label };
        let piece = Piece {
            label,
            flags: flags::COMPUTED,
            ..Piece::number(range)
        };
        Self {
            trail: taint.trail,
            ..piece.into()
        }
    }

    /// Says that unknown bytes are a number, and so no tag.
    pub fn untag(&mut self) {
        if self.pieces.iter().any(|piece| {
            piece.is_number() && piece.range.lo < NICHE.lo && piece.range.hi > NICHE.hi
        }) {
            self.pieces
                .retain(|piece| !piece.is_number() || piece.range != NICHE);
        }
    }

    pub fn is_undefined(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn lone(&self) -> Option<&Piece> {
        match &self.pieces[..] {
            [piece] => Some(piece),
            _ => None,
        }
    }

    pub fn constant(&self) -> Option<u64> {
        self.lone()
            .filter(|piece| piece.is_number())?
            .range
            .constant()
    }

    pub fn pointers(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|piece| !piece.is_number())
    }

    /// One range around all that it can be as a number.
    pub fn bounds(&self, bits: u32) -> Range {
        let range = |piece: &Piece| {
            if piece.is_number() {
                piece.range
            } else {
                Range::full(bits)
            }
        };
        self.pieces
            .iter()
            .map(range)
            .reduce(Range::hull)
            .unwrap_or(Range::full(bits))
    }

    pub fn label(&self) -> u32 {
        self.pieces
            .iter()
            .fold(0, |label, piece| label | piece.label | piece.choice)
    }

    pub fn taint(&self) -> Taint {
        Taint {
            label: self.label(),
            trail: self.trail,
        }
    }

    /// Makes it depend on data with this label.
    pub fn stain(&mut self, taint: Taint, depth: Depth) {
        if !taint.is_some() {
            return;
        }
        self.trail = self.taint().join(taint).trail;
        for piece in &mut self.pieces {
            piece.choice |= taint.label;
            if depth == Depth::Full {
                piece.label |= taint.label;
            }
        }
    }

    /// Drops the labels that tell nothing: a choice of one piece, and that of a known number.
    pub fn settle(&mut self) {
        let chosen = self.pieces.iter().filter(|piece| piece.choice != 0).count();
        for piece in &mut self.pieces {
            if chosen == 1 {
                piece.choice = 0;
            }
            if piece.choice == 0 && piece.is_number() && piece.is_exact() {
                piece.label = 0;
            }
        }
    }

    /// Forgets what it is, and labels it and all that is read through it.
    pub fn veil(&mut self, numbers: Self, taint: Taint) {
        let before = self.taint();
        if self.is_undefined() || self.pieces[0].is_number() {
            self.join(&numbers, 8, Growth::Least);
        }
        self.stain(taint.join(before), Depth::Full);
        for piece in &mut self.pieces {
            piece.flags |= flags::VEILED;
            piece.lens &= !taint.label;
        }
    }

    /// Removes these bits from it and from what is read through it.
    pub fn lower(&mut self, bits: u32) {
        for piece in &mut self.pieces {
            piece.label &= !bits;
            piece.choice &= !bits;
            if !piece.is_number() {
                piece.lens |= bits;
            }
        }
    }

    /// Adds a piece that stands for another case than those it has. If it overlaps one of them,
    /// the choice between the two becomes part of the value.
    pub fn add_case(&mut self, piece: Piece) {
        self.insert(piece, true);
    }

    fn insert(&mut self, mut piece: Piece, distinct: bool) {
        super::work::add(1 + self.pieces.len() / 4);
        if !piece.is_number() {
            // There is one piece for each object, so it can be found by its place.
            match self
                .pieces
                .binary_search_by_key(&piece.base, |own| own.base)
            {
                Ok(index) => self.pieces[index].fuse(&piece, distinct),
                Err(index) => self.pieces.insert(index, piece),
            }
            return;
        }
        loop {
            let kin = |own: &Piece| own.base == piece.base && own.is_niche() == piece.is_niche();
            let overlaps = |own: &Piece| kin(own) && own.range.meets(piece.range);
            let alike =
                |own: &Piece| kin(own) && own.label | own.choice == piece.label | piece.choice;
            let found = self.pieces.iter().position(overlaps);
            let Some(index) = found.or_else(|| self.pieces.iter().position(alike)) else {
                break;
            };
            let mut own = self.pieces.remove(index);
            own.fuse(&piece, distinct);
            piece = own;
        }
        let key = |piece: &Piece| (piece.base, piece.range.lo);
        let index = self.pieces.partition_point(|own| key(own) < key(&piece));
        self.pieces.insert(index, piece);
    }

    /// Makes it cover `other` too, and tells whether that changed it.
    pub fn join(&mut self, other: &Self, size: u32, growth: Growth) -> bool {
        if self.pieces == other.pieces || other.is_undefined() {
            return false;
        }
        if let ([own], [other], Growth::Least) = (&mut self.pieces[..], &other.pieces[..], growth)
            && own.base == other.base
            && (own.label, own.choice, own.is_niche())
                == (other.label, other.choice, other.is_niche())
        {
            let before = own.clone();
            own.fuse(other, false);
            return *own != before;
        }
        let before = self.clone();
        self.trail = self.taint().join(other.taint()).trail;
        for piece in &other.pieces {
            self.insert(piece.clone(), false);
        }
        if *self == before {
            return false;
        }
        if let Growth::Widen(stops) = growth {
            for mut piece in std::mem::take(&mut self.pieces) {
                before.widen(&mut piece, size, stops);
                self.insert(piece, false);
            }
        }
        true
    }

    fn widen(&self, piece: &mut Piece, size: u32, stops: &[(Obj, u64)]) {
        let kin = |old: &&Piece| {
            old.base == piece.base
                && old.is_niche() == piece.is_niche()
                && old.range.meets(piece.range)
        };
        let Some(old) = self
            .pieces
            .iter()
            .filter(kin)
            .map(|old| old.range)
            .reduce(Range::hull)
        else {
            return;
        };
        if piece.is_number() && !piece.has(flags::COMPUTED) {
            return;
        }
        let new = piece.range;
        let (least, most) = if piece.is_niche() {
            (NICHE.lo, NICHE.hi)
        } else if piece.is_number() {
            (
                0,
                if new.hi <= 1 {
                    1
                } else {
                    mask(size.min(8) * 8).max(new.hi)
                },
            )
        } else {
            let stops = stops
                .iter()
                .filter(|stop| stop.0 == piece.base)
                .map(|stop| stop.1);
            let below = stops
                .clone()
                .chain([ORIGIN])
                .filter(|&stop| stop <= new.lo)
                .max();
            let above = stops.filter(|&stop| stop >= new.hi).min();
            (
                below.unwrap_or(ORIGIN - FAR as u64),
                above.unwrap_or(ORIGIN + FAR as u64),
            )
        };
        let lo = if new.lo < old.lo {
            least.min(new.lo)
        } else {
            new.lo
        };
        let hi = if new.hi > old.hi {
            most.max(new.hi)
        } else {
            new.hi
        };
        piece.range = new.stretched(lo, hi);
    }

    pub fn mentions(&self, mut test: impl FnMut(Obj) -> bool) -> bool {
        self.pieces
            .iter()
            .any(|piece| piece.base.is_local() && test(piece.base))
    }

    /// Points each pointer to a local object at the objects that `to` gives in its place.
    pub fn rename(&mut self, to: &mut impl FnMut(Obj) -> Objs) {
        if !self.mentions(|_| true) {
            return;
        }
        for piece in std::mem::take(&mut self.pieces) {
            let bases = if piece.base.is_local() {
                to(piece.base)
            } else {
                smallvec![piece.base]
            };
            for base in bases {
                if piece.is_number() {
                    self.pieces.push(piece.clone());
                } else {
                    self.add_case(Piece {
                        base,
                        ..piece.clone()
                    });
                }
            }
        }
    }

    /// The `size` bytes at `offset` of a value of `whole` bytes.
    pub fn part(&self, whole: u32, offset: u32, size: u32) -> Self {
        if size == whole {
            return self.clone();
        }
        let mut part = Self {
            trail: self.trail,
            ..Self::default()
        };
        for piece in &self.pieces {
            let range = piece.range;
            // In a wide cell, a range into the upper half stands for unknown bytes.
            let known = piece.is_number() && (whole <= 8 || range.hi < NICHE.lo);
            if known {
                let shift = |value: u64| value.checked_shr(offset.saturating_mul(8)).unwrap_or(0);
                let stride = if offset == 0 { range.stride } else { 1 };
                let range =
                    Range::new(shift(range.lo), shift(range.hi), stride).truncated(size.min(8) * 8);
                part.add_case(Piece {
                    range,
                    ..piece.clone()
                });
                continue;
            }
            if !piece.is_number() {
                part.add_case(piece.clone());
            }
            for any in Self::unknown(size, Taint::NONE).pieces {
                let (choice, flags) = (piece.choice | piece.label, piece.flags & flags::VEILED);
                part.add_case(Piece {
                    choice,
                    flags,
                    ..piece.with_number(any.range)
                });
            }
        }
        part
    }

    /// Unknown bytes made of these values. Pointers among them can be put together again.
    pub fn blend<'a>(vals: impl IntoIterator<Item = &'a Self>, size: u32) -> Self {
        let mut blend = Self::unknown(size, Taint::NONE);
        let mut taint = Taint::NONE;
        for val in vals {
            taint.add(val.taint());
            val.pointers()
                .for_each(|piece| blend.add_case(piece.clone()));
        }
        blend.stain(taint, Depth::Full);
        blend
    }

    /// Whether no number or address is in both.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let apart = |a: &Piece, b: &Piece| match (a.is_number(), b.is_number()) {
            (true, true) => a.is_niche() != b.is_niche() || !a.range.meets(b.range),
            (true, false) => a.range.hi == 0 || a.is_niche(),
            (false, true) => b.range.hi == 0 || b.is_niche(),
            (false, false) => false,
        };
        self.pieces
            .iter()
            .all(|a| other.pieces.iter().all(|b| apart(a, b)))
    }
}

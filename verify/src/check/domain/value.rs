//! The abstract value of a register or a memory cell.

use smallvec::{SmallVec, smallvec};

use super::piece::{FAR, NICHE, ORIGIN};
use super::{Kind, Obj, Objs, Piece, Range, Taint, Trail, flags, mask};

/// The most ranges of numbers that are kept apart for looking like tags.
const NUMBERS: usize = 8;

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
        let is_any = |piece: &&Piece| piece.is_number() && piece.range == Range::full(64);
        if let Some(label) = self.pieces.iter().find(is_any).map(|any| any.label) {
            self.pieces.retain(|piece| {
                !piece.is_number()
                    || piece.range != NICHE
                    || (piece.label | piece.choice) & !label != 0
            });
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

    /// Drops the labels that tell nothing: a choice of one piece, a choice whose other side has
    /// been ruled out, and that of a known number.
    pub fn settle(&mut self) {
        let chosen = self.pieces.iter().filter(|piece| piece.choice != 0).count();
        let full = self.pieces.iter().fold(0, |all, piece| all | piece.label);
        for piece in &mut self.pieces {
            piece.choice &= if chosen == 1 { 0 } else { full };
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
            let crowded = self.pieces.iter().take_while(|own| own.is_number()).count() >= NUMBERS;
            let kin = |own: &Piece| own.base == piece.base && own.is_niche() == piece.is_niche();
            let overlaps = |own: &Piece| kin(own) && own.range.meets(piece.range);
            let alike = |own: &Piece| {
                kin(own)
                    && own.label | own.choice == piece.label | piece.choice
                    && (crowded || !own.stays_apart_from(&piece))
            };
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
            && !own.stays_apart_from(other)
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
            // Vtables tell trait objects apart as tags do variants.
            (false, false) => {
                a.base != b.base
                    && [a, b]
                        .iter()
                        .all(|piece| piece.base.kind() == Kind::Global && piece.align == 3)
            }
        };
        self.pieces
            .iter()
            .all(|a| other.pieces.iter().all(|b| apart(a, b)))
    }
}

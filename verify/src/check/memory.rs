//! Reading and writing through pointers.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::domain::{
    Bytes, Depth, END, Growth, Kind, Piece, Range, Record, Span, Taint, Test, Val, arithmetic,
    flags, gcd,
};
use super::state::{Flow, Object, Sharing};
use super::{Analysis, marks};

/// A constant that is read in more places than this, and has no pointers, is taken as unknown.
const TABLE_READS: u32 = 64;

/// What decides which bytes an access through one piece of a pointer touches.
pub fn address_taint(flow: &Flow, pointer: &Val, piece: &Piece) -> Taint {
    let fixed = piece.is_exact() && flow.is_single(piece.base) && !piece.has(flags::VEILED);
    // A lone object is the only one that can be meant: the other pieces are null or dangling.
    let choice = if pointer.pointers().nth(1).is_some() {
        piece.choice
    } else {
        0
    };
    Taint {
        label: choice | if fixed { 0 } else { piece.label },
        trail: pointer.trail,
    }
}

/// Makes a value what it is when read through a piece of a pointer.
fn seen_through(val: &mut Val, size: u32, piece: &Piece, object: &Object, address: Taint) {
    if piece.lens != 0 && object.released {
        val.lower(piece.lens);
    }
    if piece.has(flags::VEILED) {
        val.veil(Val::unknown(size, Taint::NONE), address);
    } else {
        val.stain(address, Depth::Full);
    }
}

/// The tests that a read goes by. Another thread may have changed a shared cell since its test.
fn read_tests(piece: &Piece, size: u32) -> Vec<Test> {
    match &piece.guard {
        Some(guard) if piece.base.is_local() => guard.to_vec(),
        _ => tests(piece, size),
    }
}

/// The tests of the cells that an access leaves out.
fn tests(piece: &Piece, size: u32) -> Vec<Test> {
    let tests = piece.guard.iter().flat_map(|guard| guard.iter());
    tests
        .filter(|test| !test.is_within(size))
        .cloned()
        .collect()
}

/// The one place that a pointer can mean, if a write there is sure to overwrite it.
pub fn sole_place<'a>(flow: &Flow, pointer: &'a Val, size: u32) -> Option<(&'a Piece, u32)> {
    let mut pieces = pointer.pointers();
    let piece = pieces
        .next()
        .filter(|piece| pieces.next().is_none() && !piece.has(flags::READ_ONLY))?;
    let object = flow.object(piece.base).filter(|object| !object.many)?;
    piece
        .span(size, object.size)
        .filter(|span| span.is_exact())
        .map(|span| (piece, span.lo))
}

/// A pointer to each of the elements, of `step` bytes, among the `length` bytes at a pointer.
fn spread(pointer: &Val, length: u64, step: u32) -> Val {
    let steps = Range::new(
        0,
        length.min(END.into()).saturating_sub(step.into()),
        step.into(),
    );
    arithmetic::indexed(pointer, &steps.into(), 64, 1, true)
}

impl Analysis<'_> {
    pub(super) fn read(&mut self, flow: &Flow, pointer: &Val, size: u32) -> Record {
        let mut all: Option<Record> = None;
        for piece in pointer.pointers() {
            let Some(object) = self.object(flow, piece.base) else {
                continue;
            };
            let Some(span) = piece.span(size, object.size) else {
                continue;
            };
            let table = span.count() > TABLE_READS
                && self.store.sharing(piece.base) == Some(Sharing::Constant)
                && object
                    .bytes
                    .vals()
                    .all(|val| val.label() == 0 && val.pointers().next().is_none());
            let mut record = match table {
                true => Record::of(Val::unknown(size, Taint::NONE), size),
                false => object.bytes.read(span, &read_tests(piece, size)),
            };
            self.steps += 1 + u64::from(!span.is_exact()) * 4;
            if record.is_undefined() && piece.has(flags::VEILED) {
                record = Record::of(Val::unknown(size, Taint::NONE), size);
            }
            let address = address_taint(flow, pointer, piece);
            let too_short = size < 8 && matches!(piece.base.kind(), Kind::Special | Kind::Code);
            for cell in record.cells_mut() {
                if too_short {
                    cell.val.pieces.retain(|piece| piece.is_number());
                }
                seen_through(&mut cell.val, cell.size, piece, &object, address);
            }
            match &mut all {
                Some(all) => _ = all.join(&record, Growth::Least),
                None => all = Some(record),
            }
        }
        if all.as_ref().is_some_and(Record::is_undefined)
            && pointer.pointers().any(|piece| piece.guard.is_some())
        {
            // No variant passes the tests any more, so it has been overwritten since.
            let mut unguarded = pointer.clone();
            unguarded
                .pieces
                .iter_mut()
                .for_each(|piece| piece.guard = None);
            return self.read(flow, &unguarded, size);
        }
        // What a label made unknown may be an address, though it has no object.
        all.unwrap_or_else(
            || match pointer.pieces.iter().find(|piece| piece.has(flags::VEILED)) {
                Some(_) => {
                    let mut val = Val::default();
                    val.veil(Val::unknown(size, Taint::NONE), pointer.taint());
                    Record::of(val, size)
                }
                None if pointer.label() != 0 => {
                    Record::of(Val::unknown(size, pointer.taint()), size)
                }
                None => Record::default(),
            },
        )
    }

    pub(super) fn load(&mut self, flow: &Flow, pointer: &Val, offset: i64, size: u32) -> Val {
        self.read(flow, &arithmetic::displaced(pointer, offset), size)
            .into_value(size)
            .into_scalar(size)
    }

    pub(super) fn store(
        &mut self,
        flow: &mut Flow,
        pointer: &Val,
        offset: i64,
        val: Val,
        size: u32,
    ) {
        self.write(
            flow,
            &arithmetic::displaced(pointer, offset),
            size,
            Record::of(val, size).into(),
        );
    }

    pub(super) fn write(&mut self, flow: &mut Flow, pointer: &Val, size: u32, mut new: Bytes) {
        let Some((piece, at)) = sole_place(flow, pointer, size) else {
            return self.blot(
                flow,
                pointer,
                size,
                new.read(Span::at(0, size), &[]),
                Taint::NONE,
            );
        };
        let address = address_taint(flow, pointer, piece);
        if address.is_some() {
            new.stain(Span::ALL, address);
        }
        let declared = flow
            .object(piece.base)
            .map(|object| marks::declared(flow, object, new.vals()));
        if let Some(declared) = declared.filter(|taint| taint.is_some()) {
            new.vals_mut()
                .for_each(|val| val.veil(Val::default(), declared));
        }
        if let Some(object) = flow.object_mut(piece.base) {
            object.released = object.released && new.vals().all(|val| val.label() == 0);
            object.bytes.paste(at, size, &new);
        }
        flow.note_write(piece.base, Span::at(at, size), flow.open, &self.space);
    }

    /// A write that may or may not happen, as data with the label `whether` decides.
    pub(super) fn blot(
        &mut self,
        flow: &mut Flow,
        pointer: &Val,
        size: u32,
        mut new: Record,
        whether: Taint,
    ) {
        let mut pointer = pointer.clone();
        pointer.pieces.retain(|piece| !piece.has(flags::READ_ONLY));
        let shared = |this: &mut Self, piece: &Piece| {
            !piece.base.is_local()
                && this
                    .sharing(piece.base)
                    .is_some_and(|sharing| sharing != Sharing::Constant)
        };
        if pointer.pointers().any(|piece| shared(self, piece)) {
            let roots = new
                .cells()
                .flat_map(|cell| cell.val.pointers())
                .map(|piece| piece.base)
                .collect();
            let moved = self.share(flow, roots);
            new.cells_mut()
                .map(|cell| &mut cell.val)
                .chain([&mut pointer])
                .for_each(moved);
        }
        let labelled = new.taint().is_some();
        for piece in pointer.pointers() {
            if !piece.base.is_local() && !shared(self, piece) {
                continue;
            }
            let sized = |object: Rc<Object>| {
                (
                    object.size,
                    marks::declared(flow, &object, new.cells().map(|cell| &cell.val)),
                )
            };
            let Some((limit, declared)) = self.object(flow, piece.base).map(sized) else {
                continue;
            };
            let Some(span) = piece.span(size, limit) else {
                continue;
            };
            let tests = tests(piece, size);
            if piece
                .guard
                .as_ref()
                .is_some_and(|guard| guard.len() > tests.len())
            {
                let stale = |own: &&mut Piece| own.base == piece.base;
                for reg in &mut flow.regs {
                    reg.value.each_mut(|val| {
                        val.pieces
                            .iter_mut()
                            .filter(stale)
                            .for_each(|own| own.guard = None)
                    });
                }
            }
            self.steps += 8;
            let address = address_taint(flow, &pointer, piece)
                .join(whether)
                .join(declared);
            if let Some(object) = flow.object_mut(piece.base) {
                object.bytes.blot(span, &new, &tests, limit, Growth::Least);
                if address.is_some() {
                    object.bytes.stain(span, address);
                }
                object.released &= !labelled && !address.is_some();
                flow.note_write(piece.base, span, flow.open, &self.space);
                continue;
            }
            // Another thread can look at any moment, so the branches around the write count now.
            let address = address.join(self.pc(flow));
            let exact = new
                .cells()
                .flat_map(|cell| cell.val.pointers())
                .filter(|piece| piece.is_exact());
            let stops: Vec<_> = exact.map(|piece| (piece.base, piece.range.lo)).collect();
            let pointers = new.cells().any(|cell| cell.val.pointers().next().is_some());
            self.store.update(piece.base, |object| {
                let object = Rc::make_mut(object);
                object
                    .bytes
                    .blot(span, &new, &tests, limit, Growth::Widen(&stops));
                if address.is_some() {
                    object.bytes.stain(span, address);
                }
                object.released &= !(labelled || pointers || address.is_some());
            });
        }
    }

    pub(super) fn copy(&mut self, flow: &mut Flow, to: &Val, from: &Val, length: &Val) {
        let lengths = length.bounds(64);
        match lengths.constant().filter(|&size| size < END.into()) {
            Some(0) => {}
            Some(size) => {
                let bytes = self.snapshot(flow, from, size as u32);
                self.write(flow, to, size as u32, bytes);
            }
            None => {
                let mut step = gcd(lengths.lo, lengths.stride);
                for piece in from.pointers().chain(to.pointers()) {
                    let object = self.object(flow, piece.base);
                    let folded = object
                        .and_then(|object| object.bytes.stride_in(piece.span(1, object.size)?));
                    step = gcd(gcd(step, piece.range.stride), folded.unwrap_or(0).into());
                }
                let step = if step < END.into() { step as u32 } else { 1 };
                let element = self.read(flow, &spread(from, lengths.hi, step), step);
                self.blot(
                    flow,
                    &spread(to, lengths.hi, step),
                    step,
                    element,
                    length.taint(),
                );
            }
        }
    }

    /// The `size` bytes at a pointer, with their arrays still folded.
    pub(super) fn snapshot(&mut self, flow: &Flow, from: &Val, size: u32) -> Bytes {
        let mut all: Option<Bytes> = None;
        for piece in from.pointers() {
            let object = self.object(flow, piece.base);
            let span = object
                .as_ref()
                .and_then(|object| piece.span(size, object.size));
            let Some((object, span)) = object.zip(span) else {
                continue;
            };
            if !span.is_exact() || piece.guard.is_some() || piece.has(flags::VEILED) {
                return self.read(flow, from, size).into();
            }
            let mut bytes = object.bytes.slice(span.lo, size);
            let text = piece.base.kind() == Kind::Global && piece.align == 0 && size > 64;
            if text && bytes.vals().all(|val| val.constant().is_some()) {
                bytes = Record::of(Val::blend(bytes.vals(), size), size).into();
            }
            let address = address_taint(flow, from, piece);
            bytes
                .vals_mut()
                .for_each(|val| seen_through(val, 8, piece, &object, address));
            match &mut all {
                Some(all) => _ = all.join(&bytes, Growth::Least),
                None => all = Some(bytes),
            }
        }
        all.unwrap_or_else(|| self.read(flow, from, size).into())
    }

    pub(super) fn fill(&mut self, flow: &mut Flow, to: &Val, byte: &Val, length: &Val) {
        match length
            .constant()
            .filter(|&size| size < END.into())
            .map(|size| size as u32)
        {
            Some(0) => {}
            Some(size) => {
                let val = match byte.constant() {
                    Some(0) => Val::exact(0),
                    Some(byte) if size <= 8 => {
                        Val::exact((byte * (u64::MAX / 255)) >> (64 - 8 * size))
                    }
                    _ => Val::unknown(size, byte.taint()),
                };
                self.write(flow, to, size, Record::of(val, size).into());
            }
            None => self.blot(
                flow,
                &spread(to, length.bounds(64).hi, 1),
                1,
                Record::of(byte.clone(), 1),
                length.taint(),
            ),
        }
    }

    /// May write unknown bytes anywhere in the `length` bytes at a pointer.
    pub(super) fn scribble(&mut self, flow: &mut Flow, to: &Val, length: u64, val: &Val) {
        for piece in to.pointers() {
            let Some(object) = self.object(flow, piece.base) else {
                continue;
            };
            let Some(span) = piece.span(1, object.size) else {
                continue;
            };
            let size = (length.saturating_add((span.hi - span.lo).into()))
                .min((object.size - span.lo).into()) as u32;
            let address = address_taint(flow, to, piece);
            let start = Piece {
                flags: piece.flags,
                lens: piece.lens,
                ..Piece::pointer(piece.base, span.lo.into(), 1)
            };
            if size > 0 {
                self.blot(
                    flow,
                    &flow.follow(start.into()),
                    size,
                    Record::of(val.part(END, 0, size), size),
                    address,
                );
            }
        }
    }

    /// Calls `visit` with each value in the `length` bytes at a pointer, as it is read.
    pub(super) fn survey(
        &mut self,
        flow: &Flow,
        pointer: &Val,
        length: u64,
        mut visit: impl FnMut(Val),
    ) {
        if pointer.pointers().next().is_none() {
            visit(Val::unknown(1, pointer.taint()));
        }
        for piece in pointer.pointers() {
            let Some(object) = self.object(flow, piece.base) else {
                continue;
            };
            let Some(first) = piece.span(1, object.size) else {
                continue;
            };
            let address = address_taint(flow, pointer, piece);
            visit(Val::unknown(1, address));
            let span = Span {
                size: length.min((object.size - first.lo).into()) as u32,
                ..first
            };
            let tests = tests(piece, span.size);
            let mut vals: SmallVec<[Val; 4]> = match tests.is_empty() || span.size > 4096 {
                true => object
                    .bytes
                    .touched(span)
                    .map(|(_, val)| val.clone())
                    .collect(),
                false => object
                    .bytes
                    .read(span, &tests)
                    .cells()
                    .map(|cell| cell.val.clone())
                    .collect(),
            };
            self.steps += vals.len() as u64;
            vals.iter_mut()
                .for_each(|val| seen_through(val, 8, piece, &object, address));
            vals.into_iter().for_each(&mut visit);
        }
    }

    /// The label of the `length` bytes at a pointer.
    pub(super) fn scan(&mut self, flow: &Flow, pointer: &Val, length: &Val) -> Taint {
        let mut taint = length.taint();
        if length.constant() != Some(0) {
            self.survey(flow, pointer, length.bounds(64).hi, |val| {
                taint.add(val.taint())
            });
        }
        taint
    }

    /// The label of a value and of all that it points to, from there to the end of each object.
    pub(super) fn deep_taint(&mut self, flow: &Flow, root: &Val) -> Taint {
        let (mut taint, mut seen, mut work) =
            (Taint::NONE, FxHashSet::default(), vec![root.clone()]);
        while let Some(mut val) = work.pop() {
            taint.add(val.taint());
            val.pieces.retain(|piece| {
                !piece.is_number() && seen.insert((piece.base, piece.range.lo, piece.lens))
            });
            if !val.is_undefined() {
                self.survey(flow, &val, END.into(), |val| work.push(val));
            }
        }
        taint
    }
}

//! Instructions that compute a value from others, piece by piece.

use super::piece::NICHE;
use super::{Depth, Growth, Obj, Piece, Range, Record, Taint, Val, Value, flags, gcd, mask};
use crate::ir::{BinaryOp, Cast, Predicate, Pure};

/// No object lies below this address.
const FIRST_PAGE: u64 = 4096;

/// Applies `each` to every pair of pieces. An undefined operand is any number.
fn pairwise(
    a: &Val,
    b: &Val,
    bits: u32,
    mut each: impl FnMut(&Piece, &Piece, &mut dyn FnMut(Piece)),
) -> Val {
    if a.is_undefined() || b.is_undefined() {
        let defined = |val: &Val| {
            if val.is_undefined() {
                Range::full(bits).into()
            } else {
                val.clone()
            }
        };
        return pairwise(&defined(a), &defined(b), bits, each);
    }
    let mut result = Val {
        trail: a.taint().join(b.taint()).trail,
        ..Val::default()
    };
    for x in &a.pieces {
        for y in &b.pieces {
            each(x, y, &mut |mut piece| {
                piece.label = x.label | y.label;
                piece.choice = x.choice | y.choice;
                if piece.is_number() && piece.is_exact() {
                    piece.label = piece.choice;
                }
                result.add_case(piece);
            });
        }
    }
    result.settle();
    result
}

/// Where a labelled pointer points is unknown, though its object is not.
fn is_veiled(a: &Piece, b: &Piece) -> bool {
    a.has(flags::VEILED) || b.has(flags::VEILED)
}

fn computed(range: Range) -> Piece {
    Piece {
        flags: flags::COMPUTED,
        ..Piece::number(range)
    }
}

fn number(piece: &Piece, bits: u32) -> Range {
    if piece.is_number() {
        piece.range
    } else {
        Range::full(bits)
    }
}

/// The steps that adding a number to a pointer may take.
fn distances(range: Range, bits: u32, unsigned: bool) -> (i128, i128, u64) {
    match range.signed(bits.min(64)) {
        Some((lo, hi)) => (lo.into(), hi.into(), range.stride),
        None if unsigned => (range.lo.into(), range.hi.into(), range.stride),
        None => {
            let below = i128::from(range.lo) - (1 << 64);
            (
                below,
                range.hi.into(),
                1 << range.stride.trailing_zeros().min(bits - 1),
            )
        }
    }
}

pub fn binary(op: BinaryOp, a: &Val, b: &Val, bits: u32) -> Val {
    if bits > 64 {
        return Val::blend([a, b], 16);
    }
    let difference =
        op == BinaryOp::Sub && a.pointers().next().is_some() && b.pointers().next().is_some();
    // The two ends of a slice are in one object, so the pairs across objects do not occur.
    let matched = difference
        && a.pointers()
            .map(|p| p.base)
            .eq(b.pointers().map(|p| p.base));
    pairwise(a, b, bits, |x, y, give| {
        let any = Piece::number(Range::full(bits));
        match (x.is_number(), y.is_number()) {
            (true, true) => {
                let range = x.range.binary(op, y.range, bits);
                let how = match op {
                    BinaryOp::URem if !y.is_exact() => flags::REDUCED,
                    BinaryOp::Sub => flags::SHORTENED | x.flags & flags::REDUCED,
                    BinaryOp::Add | BinaryOp::Mul => 0,
                    _ => x.flags & (flags::REDUCED | flags::SHORTENED),
                };
                let flags = flags::COMPUTED | how;
                give(Piece {
                    flags,
                    ..Piece::number(range)
                });
                // What may have been a tag may be one again, as when bytes are masked and unmasked.
                let was_tag = |piece: &Piece| piece.is_niche() && !piece.is_exact();
                if (was_tag(x) || was_tag(y)) && op != BinaryOp::URem && range.meets(NICHE) {
                    give(Piece::number(NICHE));
                }
            }
            (false, false) if difference && x.base == y.base && is_veiled(x, y) => give(any),
            (false, false) if difference && x.base == y.base => {
                give(computed(x.range.binary(op, y.range, bits)));
            }
            _ if matched => {}
            _ if difference => give(any),
            (false, true) => with_pointer(op, x, y.range, bits, give),
            (true, false) if op == BinaryOp::Sub => give(any),
            (true, false) => with_pointer(op, y, x.range, bits, give),
            (false, false) => [any, x.anywhere(), y.anywhere()].into_iter().for_each(give),
        }
    })
}

/// Arithmetic on an address, which keeps its object.
fn with_pointer(op: BinaryOp, pointer: &Piece, by: Range, bits: u32, give: &mut dyn FnMut(Piece)) {
    let low = mask(pointer.align.into());
    let mut moved = pointer.clone();
    let (lo, hi, stride) = distances(by, bits, false);
    match op {
        BinaryOp::Add => moved.advance(lo, hi, stride),
        BinaryOp::Sub => moved.advance(-hi, -lo, stride),
        BinaryOp::And if by.hi <= low => {
            return give(Piece::number(pointer.range.binary(op, by, 64)));
        }
        BinaryOp::And if by.hi < FIRST_PAGE => {
            return give(Piece::number(Range::full(bits).binary(op, by, bits)));
        }
        BinaryOp::And if by.stride == 0 && !by.lo <= low => {
            moved.range = pointer.range.binary(op, by, 64);
            moved.guard = None;
        }
        BinaryOp::Or if by.hi <= low && pointer.is_exact() && by.stride == 0 => {
            moved.range = pointer.range.binary(op, by, 64);
            moved.guard = None;
        }
        BinaryOp::Mul | BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
            return give(Piece::number(Range::full(bits)));
        }
        _ => {
            give(Piece::number(Range::full(bits)));
            moved = pointer.anywhere();
        }
    }
    give(moved);
}

/// A count of elements times their size, which does not wrap.
pub fn length(a: &Val, b: &Val) -> Val {
    pairwise(a, b, 64, |x, y, give| {
        let (lo, hi, stride) = number(x, 64).product(number(y, 64));
        let limit = |value: u128| value.min(i64::MAX as u128) as u64;
        give(computed(Range::new(limit(lo), limit(hi), stride)));
    })
}

/// `base + offset`.
pub fn displaced(base: &Val, offset: i64) -> Val {
    let mut result = Val {
        trail: base.trail,
        ..Val::default()
    };
    for piece in &base.pieces {
        let mut piece = piece.clone();
        if piece.is_number() {
            piece.range = piece
                .range
                .binary(BinaryOp::Add, Range::exact(offset as u64), 64);
            piece.flags |= flags::COMPUTED;
        } else {
            piece.advance(offset.into(), offset.into(), 0);
        }
        result.add_case(piece);
    }
    result
}

/// `base + index × scale`, for an index of so many bits.
pub fn indexed(base: &Val, index: &Val, bits: u32, scale: i64, unsigned: bool) -> Val {
    if base.is_undefined() {
        return Val::default();
    }
    pairwise(base, index, bits, |x, y, give| {
        let mut piece = x.clone();
        if x.is_number() {
            if x.range.hi == 0 && !y.is_number() && scale == 1 {
                return give(y.clone());
            }
            let steps = if bits == 64 {
                number(y, 64)
            } else {
                Range::full(64)
            };
            let by = steps.binary(BinaryOp::Mul, Range::exact(scale as u64), 64);
            piece.range = x.range.binary(BinaryOp::Add, by, 64);
            piece.flags |= flags::COMPUTED;
        } else {
            let (lo, hi, stride) = distances(number(y, bits), bits, unsigned);
            let scale = i128::from(scale).clamp(-1 << 40, 1 << 40);
            let (lo, hi) = (lo * scale, hi * scale);
            let stride = stride.checked_mul(scale.unsigned_abs() as u64).unwrap_or(1);
            piece.advance(lo.min(hi), lo.max(hi), stride);
        }
        give(piece);
    })
}

/// Compares two values. `single` tells whether an object stands for just one at run time.
pub fn compare(
    predicate: Predicate,
    a: &Val,
    b: &Val,
    bits: u32,
    single: &dyn Fn(Obj) -> bool,
) -> Val {
    let equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
    let unequal = equality.then_some(predicate == Predicate::Ne);
    let no_address = |range: Range| range.hi < FIRST_PAGE || range.lo >= 1 << 63;
    pairwise(a, b, bits, |x, y, give| {
        let outcome = match (x.is_number(), y.is_number()) {
            (true, true) if bits > 64 && x.range.hi.max(y.range.hi) >= 1 << 63 => None,
            (true, true) => x.range.compare(predicate, y.range, bits.min(64)),
            (false, false) if is_veiled(x, y) => None,
            (false, false) if x.base == y.base => {
                let outcome = x.range.compare(predicate, y.range, 64);
                outcome.filter(|_| single(x.base) || !x.range.meets(y.range))
            }
            (false, false) => unequal.filter(|_| x.base.is_local() && y.base.is_local()),
            (true, false) => unequal.filter(|_| bits == 64 && no_address(x.range)),
            (false, true) => unequal.filter(|_| bits == 64 && no_address(y.range)),
        };
        give(Piece::number(
            outcome.map_or(Range::full(1), |holds| Range::exact(holds.into())),
        ));
    })
}

pub fn cast(cast: Cast, val: &Val, from: u32, to: u32) -> Val {
    if cast == Cast::Same || val.is_undefined() && cast == Cast::Trunc {
        return val.clone();
    }
    pairwise(val, &Val::exact(0), from, |x, _, give| {
        if !x.is_number() {
            if to >= 32 {
                give(x.clone());
            }
            if to < 64 {
                give(Piece::number(Range::full(to)));
            }
            return;
        }
        let with = |range| Piece { range, ..x.clone() };
        let extended = |range: Range| {
            let (lo, hi) = range.signed(from)?;
            let range = Range::wrapped(lo.into(), hi.into(), range.stride, to.min(64));
            Some(if to > 64 && lo < 0 {
                Range::full(64)
            } else {
                range
            })
        };
        match cast {
            _ if from.max(to) > 64 && x.range.hi >= 1 << 63 => {
                Val::unknown(to.div_ceil(8), Taint::NONE)
                    .pieces
                    .into_iter()
                    .for_each(|any| {
                        give(with(any.range.truncated(to.min(64))));
                    });
            }
            Cast::Trunc => give(with(x.range.truncated(to.min(64)))),
            Cast::SExt if from <= 64 => give(with(extended(x.range).unwrap_or(Range::full(to)))),
            _ => give(x.clone()),
        }
    })
}

/// One of two values, as a condition with this label chooses.
pub fn either(mut a: Value, b: &Value, size: u32, condition: Taint) -> Value {
    a.join(b, size, Growth::Least);
    a.each_mut(|val| val.stain(condition, Depth::Full));
    if let Value::Scalar(val) = &mut a {
        val.settle();
    }
    a
}

/// One of LLVM's intrinsics, on operands of so many bits, with a result of `size` bytes.
pub fn pure(op: &Pure, args: &[Val], bits: u32, size: u32) -> Value {
    let taint = args
        .iter()
        .fold(Taint::NONE, |taint, arg| taint.join(arg.taint()));
    let range = |index: usize| args[index].bounds(bits.min(64));
    let narrow = bits <= 64 && args.iter().all(|arg| arg.pointers().next().is_none());
    let natural =
        |signed: bool| narrow && (!signed || range(0).hi.max(range(1).hi) <= mask(bits - 1));
    // The bounds and stride of an operation's true result.
    let unwrapped = |op: BinaryOp| {
        let (a, b) = (range(0), range(1));
        let wide = |value: u64| i128::from(value);
        let stride = gcd(a.stride, b.stride);
        match op {
            BinaryOp::Add => (wide(a.lo) + wide(b.lo), wide(a.hi) + wide(b.hi), stride),
            BinaryOp::Sub => (wide(a.lo) - wide(b.hi), wide(a.hi) - wide(b.lo), stride),
            _ => {
                let (lo, hi, stride) = a.product(b);
                (lo.min(1 << 100) as i128, hi.min(1 << 100) as i128, stride)
            }
        }
    };
    let result = match *op {
        Pure::Overflowing { op, signed } => {
            let mut flag = Range::full(1);
            if natural(signed) {
                let (lo, hi, _) = unwrapped(op);
                let top = i128::from(mask(bits - u32::from(signed)));
                let bottom = if signed { -top - 1 } else { 0 };
                flag = Range::new(
                    (lo > top || hi < bottom).into(),
                    (hi > top || lo < bottom).into(),
                    1,
                );
            }
            let width = bits.div_ceil(8);
            let mut pair = Record::of(binary(op, &args[0], &args[1], bits), width);
            pair.paste(width, 1, &Record::of(Val::computed(flag, taint), 1));
            return pair.into_value(size);
        }
        Pure::Saturating { op, signed: false } if narrow => {
            let (lo, hi, _) = unwrapped(op);
            let limit = |value: i128| value.clamp(0, mask(bits).into()) as u64;
            Range::new(limit(lo), limit(hi), 1)
        }
        Pure::Min { signed } if natural(signed) => Range::new(
            range(0).lo.min(range(1).lo),
            range(0).hi.min(range(1).hi),
            1,
        ),
        Pure::Max { signed } if natural(signed) => Range::new(
            range(0).lo.max(range(1).lo),
            range(0).hi.max(range(1).hi),
            1,
        ),
        // Against zero or more, the greater is not negative, whatever the other is.
        Pure::Max { signed: true } if narrow && range(0).hi.min(range(1).hi) <= mask(bits - 1) => {
            Range::full(bits - 1)
        }
        Pure::ThreeWay { signed } if narrow => {
            let less = if signed {
                Predicate::Slt
            } else {
                Predicate::Ult
            };
            let test = |a: Range, b: Range| a.compare(less, b, bits);
            match (test(range(0), range(1)), test(range(1), range(0))) {
                (Some(true), _) => Range::exact(mask(size * 8)),
                (_, Some(true)) => Range::exact(1),
                (Some(false), Some(false)) => Range::exact(0),
                _ => Range::full(size * 8),
            }
        }
        Pure::CountOnes | Pure::LeadingZeros | Pure::TrailingZeros => {
            match args[0].constant().filter(|_| narrow) {
                Some(value) => Range::exact(u64::from(match op {
                    Pure::CountOnes => value.count_ones(),
                    Pure::LeadingZeros => value.leading_zeros() - (64 - bits),
                    _ => value.trailing_zeros().min(bits),
                })),
                None => Range::new(0, bits.into(), 1),
            }
        }
        _ if narrow && size <= 8 => Range::full(size * 8),
        _ => return Value::Scalar(Val::blend(args, size)),
    };
    let mut val = Val::computed(result, taint);
    val.pieces[0].flags |= match op {
        Pure::Min { .. } => flags::REDUCED,
        Pure::Saturating {
            op: BinaryOp::Sub, ..
        } => flags::SHORTENED,
        _ => 0,
    };
    Value::Scalar(val)
}

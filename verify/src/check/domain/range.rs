//! Sets of unsigned numbers: an interval with a stride.

use crate::ir::{BinaryOp, Predicate};

/// The numbers `lo`, `lo + stride`, … `hi`. The stride is zero exactly when there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub lo: u64,
    pub hi: u64,
    pub stride: u64,
}

pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    if a == 1 || b == 1 {
        return 1;
    }
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The largest number of so many bits.
pub fn mask(bits: u32) -> u64 {
    if bits >= 64 {
        u64::MAX
    } else {
        (1 << bits) - 1
    }
}

impl Range {
    pub const fn exact(value: u64) -> Self {
        Self {
            lo: value,
            hi: value,
            stride: 0,
        }
    }

    pub fn new(lo: u64, hi: u64, stride: u64) -> Self {
        let hi = if stride > 1 {
            hi - (hi - lo) % stride
        } else {
            hi
        };
        let stride = if lo == hi { 0 } else { stride.max(1) };
        Self { lo, hi, stride }
    }

    pub fn full(bits: u32) -> Self {
        Self::new(0, mask(bits), 1)
    }

    pub fn constant(self) -> Option<u64> {
        (self.stride == 0).then_some(self.lo)
    }

    /// How many numbers it has, less one.
    pub fn steps(self) -> u64 {
        (self.hi - self.lo).checked_div(self.stride).unwrap_or(0)
    }

    pub fn values(self) -> impl Iterator<Item = u64> {
        (0..=self.steps()).map(move |step| self.lo + step * self.stride)
    }

    pub fn hull(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let stride = gcd(gcd(self.stride, other.stride), self.lo.abs_diff(other.lo));
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi), stride)
    }

    /// False only if no number is in both.
    pub fn meets(self, other: Self) -> bool {
        let apart = self.lo.abs_diff(other.lo);
        self.lo <= other.hi
            && other.lo <= self.hi
            && apart.is_multiple_of(gcd(self.stride, other.stride))
    }

    /// Those of its numbers that are within `lo..=hi`.
    pub fn within(self, lo: u64, hi: u64) -> Option<Self> {
        let skipped = lo
            .saturating_sub(self.lo)
            .checked_next_multiple_of(self.stride.max(1))?;
        let (lo, hi) = (self.lo.checked_add(skipped)?, self.hi.min(hi));
        (lo <= hi).then(|| Self::new(lo, hi, self.stride))
    }

    /// The same residues, from `lo` to `hi`, which must enclose it.
    pub fn stretched(self, lo: u64, hi: u64) -> Self {
        let stride = self.stride.max(1);
        Self::new(lo + (self.lo - lo) % stride, hi, stride)
    }

    /// Integers from `lo` to `hi`, as they wrap around in so many bits.
    pub fn wrapped(lo: i128, hi: i128, stride: u64, bits: u32) -> Self {
        let top = mask(bits);
        if lo >> bits == hi >> bits {
            return Self::new(lo as u64 & top, hi as u64 & top, stride);
        }
        Self::congruent(lo as u64, stride, bits)
    }

    /// All that agree with `value` in the low bits that steps of `stride` leave alone.
    fn congruent(value: u64, stride: u64, bits: u32) -> Self {
        let low = stride.trailing_zeros();
        if low >= bits {
            return Self::exact(value & mask(bits));
        }
        Self::new(value & mask(low), mask(bits), 1 << low)
    }

    /// Its bounds as signed numbers, unless it has both signs.
    pub fn signed(self, bits: u32) -> Option<(i64, i64)> {
        let extend = |value: u64| ((value << (64 - bits)) as i64) >> (64 - bits);
        let (lo, hi) = (extend(self.lo), extend(self.hi));
        (self.hi <= mask(bits) && (lo < 0) == (hi < 0)).then_some((lo, hi))
    }

    pub fn truncated(self, bits: u32) -> Self {
        Self::wrapped(self.lo.into(), self.hi.into(), self.stride, bits)
    }

    /// The bounds of a product that does not wrap, and its stride.
    pub fn product(self, other: Self) -> (u128, u128, u64) {
        let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let stride = match (self.constant(), other.constant()) {
            (Some(factor), _) => times(factor, other.stride),
            (_, Some(factor)) => times(factor, self.stride),
            _ => 1,
        };
        let stride = u64::try_from(stride).unwrap_or(1);
        (times(self.lo, other.lo), times(self.hi, other.hi), stride)
    }

    /// The result of an operation on numbers of at most 64 bits.
    pub fn binary(self, op: BinaryOp, other: Self, bits: u32) -> Self {
        let (a, b) = (self, other);
        let wide = |value: u64| i128::from(value);
        let stride = || gcd(a.stride, b.stride);
        let both = a.constant().zip(b.constant());
        let ones = |value: u64| mask(64 - value.leading_zeros());
        let shift = b.constant().filter(|&by| by < bits.into());
        let natural = || a.hi.max(b.hi) <= mask(bits - 1);
        match op {
            BinaryOp::Add => Self::wrapped(
                wide(a.lo) + wide(b.lo),
                wide(a.hi) + wide(b.hi),
                stride(),
                bits,
            ),
            BinaryOp::Sub => Self::wrapped(
                wide(a.lo) - wide(b.hi),
                wide(a.hi) - wide(b.lo),
                stride(),
                bits,
            ),
            BinaryOp::Mul => match a.product(b) {
                (lo, hi, stride) if lo >> bits == hi >> bits => {
                    Self::new(lo as u64 & mask(bits), hi as u64 & mask(bits), stride)
                }
                (lo, _, stride) => Self::congruent(lo as u64, stride, bits),
            },
            BinaryOp::UDiv => {
                let even = b
                    .constant()
                    .filter(|&by| by != 0 && a.stride.is_multiple_of(by));
                let stride = even.map_or(1, |by| a.stride / by);
                Self::new(a.lo / b.hi.max(1), a.hi / b.lo.max(1), stride)
            }
            BinaryOp::URem if a.hi < b.lo => a,
            BinaryOp::URem => match b.constant().filter(|&by| by != 0) {
                Some(by) => {
                    let stride = gcd(a.stride, by);
                    Self::new(a.lo % stride, by - 1, stride)
                }
                None => Self::new(0, a.hi.min(b.hi.saturating_sub(1)), 1),
            },
            BinaryOp::SDiv if natural() => a.binary(BinaryOp::UDiv, b, bits),
            BinaryOp::SRem if natural() => a.binary(BinaryOp::URem, b, bits),
            BinaryOp::AShr if natural() => a.binary(BinaryOp::LShr, b, bits),
            BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr => Self::full(bits),
            BinaryOp::Shl => shift.map_or(Self::full(bits), |by| {
                a.binary(BinaryOp::Mul, Self::exact(1 << by), bits)
            }),
            BinaryOp::LShr => shift.map_or(Self::new(0, a.hi, 1), |by| {
                a.binary(BinaryOp::UDiv, Self::exact(1 << by), bits)
            }),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if a.stride == 0 && b.stride != 0 => {
                b.binary(op, a, bits)
            }
            BinaryOp::And => match (both, b.constant()) {
                (Some((a, b)), _) => Self::exact(a & b),
                (_, Some(keep)) if keep & ones(a.hi) <= mask(a.stride.trailing_zeros()) => {
                    Self::exact(a.lo & keep)
                }
                (_, Some(keep)) if keep & ones(a.hi) == ones(a.hi) => a,
                (_, Some(keep)) => Self::new(0, a.hi.min(keep), 1 << keep.trailing_zeros()),
                _ => Self::new(0, a.hi.min(b.hi), 1),
            },
            BinaryOp::Or => match (both, b.constant()) {
                (Some((a, b)), _) => Self::exact(a | b),
                (_, Some(set)) if set <= mask(a.stride.trailing_zeros()) => {
                    Self::new(a.lo | set, a.hi | set, a.stride)
                }
                (_, Some(set)) if a.hi <= mask(set.trailing_zeros()) => {
                    Self::new(a.lo | set, a.hi | set, a.stride)
                }
                _ => Self::new(a.lo.max(b.lo), ones(a.hi | b.hi), 1),
            },
            BinaryOp::Xor => match (both, b.constant()) {
                (Some((a, b)), _) => Self::exact(a ^ b),
                (_, Some(flip))
                    if a.lo >> flip.trailing_zeros().min(63)
                        == a.hi >> flip.trailing_zeros().min(63) =>
                {
                    Self::new(a.lo ^ flip, a.hi ^ flip, a.stride)
                }
                _ => Self::new(0, ones(a.hi | b.hi), 1),
            },
        }
    }

    /// The outcome of a comparison, if all pairs agree on it.
    pub fn compare(self, predicate: Predicate, other: Self, bits: u32) -> Option<bool> {
        let less = |(alo, ahi): (i128, i128), (blo, bhi): (i128, i128)| {
            if ahi < blo {
                Some(true)
            } else {
                (alo >= bhi).then_some(false)
            }
        };
        let unsigned = |range: Self| (range.lo.into(), range.hi.into());
        let signed = |range: Self| {
            let top = i128::from(mask(bits - 1));
            range
                .signed(bits)
                .map_or((-top - 1, top), |(lo, hi)| (lo.into(), hi.into()))
        };
        match predicate {
            Predicate::Eq if !self.meets(other) => Some(false),
            Predicate::Eq => (self.stride == 0 && other.stride == 0).then_some(true),
            Predicate::Ult => less(unsigned(self), unsigned(other)),
            Predicate::Ugt => less(unsigned(other), unsigned(self)),
            Predicate::Slt => less(signed(self), signed(other)),
            Predicate::Sgt => less(signed(other), signed(self)),
            _ => self
                .compare(negated(predicate), other, bits)
                .map(|holds| !holds),
        }
    }

    /// Those of its numbers for which the comparison with some number of `other` can hold.
    pub fn satisfying(self, predicate: Predicate, other: Self, bits: u32) -> Option<Self> {
        let top = mask(bits - 1);
        let natural = other.hi <= top;
        match predicate {
            Predicate::Eq => self.within(other.lo, other.hi),
            Predicate::Ne => match other.constant() {
                Some(value) if value == self.lo => self.within(value.checked_add(1)?, u64::MAX),
                Some(value) if value == self.hi => self.within(0, value - 1),
                _ => Some(self),
            },
            Predicate::Ult => self.within(0, other.hi.checked_sub(1)?),
            Predicate::Ule => self.within(0, other.hi),
            Predicate::Ugt => self.within(other.lo.checked_add(1)?, u64::MAX),
            Predicate::Uge => self.within(other.lo, u64::MAX),
            Predicate::Sgt if natural => self.within(other.lo + 1, top),
            Predicate::Sgt if other.lo == mask(bits) => self.within(0, top),
            Predicate::Sge if natural => self.within(other.lo, top),
            Predicate::Slt if natural && self.hi <= top => self.within(0, other.hi.checked_sub(1)?),
            Predicate::Sle if natural && self.hi <= top => self.within(0, other.hi),
            _ => Some(self),
        }
    }
}

/// The comparison that holds when this one does not.
pub fn negated(predicate: Predicate) -> Predicate {
    use Predicate::*;
    match predicate {
        Eq => Ne,
        Ne => Eq,
        Ult => Uge,
        Uge => Ult,
        Ugt => Ule,
        Ule => Ugt,
        Slt => Sge,
        Sge => Slt,
        Sgt => Sle,
        Sle => Sgt,
    }
}

/// The same comparison, with its operands exchanged.
pub fn mirrored(predicate: Predicate) -> Predicate {
    use Predicate::*;
    match predicate {
        Eq | Ne => predicate,
        Ult => Ugt,
        Ugt => Ult,
        Ule => Uge,
        Uge => Ule,
        Slt => Sgt,
        Sgt => Slt,
        Sle => Sge,
        Sge => Sle,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BinaryOp::*;
    use Predicate::*;

    fn random(rng: &mut fastrand::Rng) -> Range {
        let lo = rng.u64(0..256);
        let most = [0, 3, 40, 255][rng.usize(0..4)];
        Range::new(lo, (lo + rng.u64(0..=most)).min(255), rng.u64(1..9))
    }

    fn has(range: Range, value: u8) -> bool {
        range.meets(Range::exact(value.into()))
    }

    #[test]
    fn every_concrete_result_is_in_the_abstract_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (a, b) = (random(&mut rng), random(&mut rng));
            let mut pick =
                |range: Range| (range.lo + rng.u64(0..=range.steps()) * range.stride) as u8;
            let (x, y) = (pick(a), pick(b));
            let (sx, sy) = (x as i8, y as i8);
            let results = [
                (Add, Some(x.wrapping_add(y))),
                (Sub, Some(x.wrapping_sub(y))),
                (Mul, Some(x.wrapping_mul(y))),
                (UDiv, x.checked_div(y)),
                (URem, x.checked_rem(y)),
                (SDiv, sx.checked_div(sy).map(|r| r as u8)),
                (SRem, sx.checked_rem(sy).map(|r| r as u8)),
                (Shl, x.checked_shl(y.into())),
                (LShr, x.checked_shr(y.into())),
                (AShr, sx.checked_shr(y.into()).map(|r| r as u8)),
                (And, Some(x & y)),
                (Or, Some(x | y)),
                (Xor, Some(x ^ y)),
            ];
            for (op, result) in results {
                let range = a.binary(op, b, 8);
                assert!(
                    result.is_none_or(|r| has(range, r)),
                    "{a:?} {op:?} {b:?} at {x}, {y}"
                );
            }
            let tests = [
                (Eq, x == y),
                (Ult, x < y),
                (Ugt, x > y),
                (Slt, sx < sy),
                (Sgt, sx > sy),
            ];
            for (predicate, holds) in tests {
                assert_ne!(a.compare(predicate, b, 8), Some(!holds));
                let predicate = if holds { predicate } else { negated(predicate) };
                assert!(
                    a.satisfying(predicate, b, 8)
                        .is_some_and(|left| has(left, x))
                );
                assert!(
                    b.satisfying(mirrored(predicate), a, 8)
                        .is_some_and(|left| has(left, y))
                );
            }
            assert!(has(a.hull(b), x) && has(a.hull(b), y));
        }
    }
}

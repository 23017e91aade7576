//! The places in an object that one access may touch.

use super::gcd;

/// The size of an object whose size is not known. Offsets beyond it count as reaching it.
pub const END: u32 = 1 << 30;

/// `size` bytes at one of `lo`, `lo + stride`, … `hi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub lo: u32,
    pub hi: u32,
    pub stride: u32,
    pub size: u32,
}

impl Span {
    pub const ALL: Self = Self::at(0, END);

    pub const fn at(offset: u32, size: u32) -> Self {
        Self {
            lo: offset,
            hi: offset,
            stride: 0,
            size,
        }
    }

    pub fn new(lo: u32, hi: u32, stride: u32, size: u32) -> Self {
        let hi = hi - (hi - lo) % stride.max(1);
        let stride = if lo == hi { 0 } else { stride.max(1) };
        Self {
            lo,
            hi,
            stride,
            size,
        }
    }

    pub fn is_exact(self) -> bool {
        self.stride == 0
    }

    pub fn end(self) -> u32 {
        self.hi + self.size
    }

    pub fn count(self) -> u32 {
        (self.hi - self.lo) / self.stride.max(1) + 1
    }

    pub fn offsets(self) -> impl Iterator<Item = u32> {
        (self.lo..=self.hi).step_by(self.stride.max(1) as usize)
    }

    /// Its first offset that is not below `offset`.
    pub fn first_from(self, offset: u32) -> Option<u32> {
        let first = self.lo
            + offset
                .saturating_sub(self.lo)
                .next_multiple_of(self.stride.max(1));
        (first <= self.hi).then_some(first)
    }

    /// False only if the two have no byte in common.
    pub fn touches(self, other: Self) -> bool {
        if self.end() <= other.lo || other.end() <= self.lo {
            return false;
        }
        let period = gcd(self.stride.into(), other.stride.into()) as i64;
        if period == 0 {
            return true;
        }
        let ahead = (i64::from(other.lo) - i64::from(self.lo)).rem_euclid(period);
        ahead < self.size.into() || period - ahead < other.size.into()
    }
}

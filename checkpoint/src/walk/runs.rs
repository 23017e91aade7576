//! Where a struct's stored bytes lie in its memory, so that neighbouring fields move as one.

/// More would be little faster than going field by field.
const MOST: usize = 8;

/// Pieces of a value's memory, as offsets and lengths, that one after the other are its bytes.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pieces: [(usize, usize); MOST],
    count: usize,
}

impl Runs {
    pub const NONE: Self = Self {
        pieces: [(0, 0); MOST],
        count: 0,
    };

    /// These runs, and then one more.
    pub const fn and(mut self, offset: usize, len: usize) -> Option<Self> {
        if self.count > 0 && self.pieces[self.count - 1].0 + self.pieces[self.count - 1].1 == offset
        {
            self.pieces[self.count - 1].1 += len;
        } else if len > 0 {
            if self.count == MOST {
                return None;
            }
            self.pieces[self.count] = (offset, len);
            self.count += 1;
        }
        Some(self)
    }

    /// These runs, and then those of a field at `offset`.
    pub const fn and_field(mut self, offset: usize, field: &Self) -> Option<Self> {
        let mut index = 0;
        while index < field.count {
            let (within, len) = field.pieces[index];
            let Some(longer) = self.and(offset + within, len) else {
                return None;
            };
            (self, index) = (longer, index + 1);
        }
        Some(self)
    }

    /// Calls `copy` with each run's offset in memory, its offset in the bytes, and its length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn each(&self, mut copy: impl FnMut(usize, usize, usize)) {
        let mut stored = 0;
        // Written out, so that every length is a constant by the time that copies are optimised.
        macro_rules! unrolled {
            ($($index:literal)*) => {$(
                if $index < self.count {
                    let (offset, len) = self.pieces[$index];
                    copy(offset, stored, len);
                    stored += len;
                }
            )*};
        }
        const { assert!(MOST == 8) };
        unrolled!(0 1 2 3 4 5 6 7);
        let _ = stored;
    }
}

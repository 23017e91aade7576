//! The constants and primitives of the byte format. `docs/checkpoint-format.md` defines it.

use crate::walk::{Step, Stop};

/// The marker of a body that follows at once.
pub(crate) const INLINE: u8 = 0;
/// The marker of a body that is a record of its own, whose offset follows.
pub(crate) const LINKED: u8 = 1;
/// The width of a link's offset.
pub(crate) const OFFSET_BYTES: usize = 5;
/// The offset of a node that only `Weak`s lead to.
pub(crate) const UNOWNED: u64 = u64::MAX;
/// The marker of an undo-logged collection whose contents follow.
pub(crate) const COPIED: u8 = 0;
/// The marker of an undo-logged collection that a journal only marked. No file has it.
pub(crate) const MARKED: u8 = 1;

/// The load (see [`crate::walk::weight`]) past which the writer starts a new record.
pub(crate) const WRITER_DEPTH: usize = 10 << 10;
/// The load past which a record is refused.
pub(crate) const READER_DEPTH: usize = 32 << 10;

/// The width of the tag of an enum with so many variants.
pub(crate) const fn tag_bytes(variants: usize) -> usize {
    if variants <= 256 { 1 } else { 4 }
}

/// Appends an unsigned LEB128 number.
pub(crate) fn write_len(out: &mut Vec<u8>, mut len: usize) {
    while len >= 0x80 {
        out.push(len as u8 | 0x80);
        len >>= 7;
    }
    out.push(len as u8);
}

/// Fills in the offset of the link whose marker is at `marker`.
#[inline]
pub(crate) fn patch_link(bytes: &mut [u8], marker: usize, offset: usize) {
    let offset = (offset as u64).to_le_bytes();
    bytes[marker + 1..][..OFFSET_BYTES].copy_from_slice(&offset[..OFFSET_BYTES]);
}

/// A position in bytes that may be malformed.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    /// Never past the end.
    position: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub(crate) fn seek(&mut self, position: usize) -> Step {
        if position > self.bytes.len() {
            return Err(Stop);
        }
        self.position = position;
        Ok(())
    }

    #[inline]
    pub(crate) fn at(mut self, position: usize) -> Step<Self> {
        self.seek(position).map(|()| self)
    }

    #[inline]
    #[allow(unsafe_code)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        // SAFETY: the position is never past the end.
        unsafe { self.bytes.get_unchecked(self.position..) }
    }

    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> Step<&'a [u8]> {
        let taken = self.rest().get(..count).ok_or(Stop)?;
        self.position += count;
        Ok(taken)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Step<[u8; N]> {
        let taken = *self.rest().first_chunk().ok_or(Stop)?;
        self.position += N;
        Ok(taken)
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Step<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Step<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Step<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub(crate) fn tag(&mut self, width: usize) -> Step<u32> {
        match width {
            0 => Ok(0),
            1 => self.byte().map(u32::from),
            _ => self.u32(),
        }
    }

    /// Reads an unsigned LEB128 number.
    #[inline]
    pub(crate) fn number(&mut self) -> Step<usize> {
        match self.byte()? {
            short @ ..0x80 => Ok(short.into()),
            first => {
                let (number, used) = long_number(first, self.rest())?;
                self.take(used).map(|_| number)
            }
        }
    }

    /// Reads a number of elements, each of which takes a byte at least.
    #[inline]
    pub(crate) fn count(&mut self) -> Step<usize> {
        let count = self.number()?;
        (count <= self.rest().len()).then_some(count).ok_or(Stop)
    }

    /// Reads a length and so many bytes.
    #[inline]
    pub(crate) fn text(&mut self) -> Step<&'a [u8]> {
        let len = self.number()?;
        self.take(len)
    }

    /// Reads a marker, and returns the offset of the body if it is not inline.
    #[inline]
    pub(crate) fn link(&mut self) -> Step<Option<usize>> {
        match self.byte()? {
            INLINE => Ok(None),
            LINKED => {
                let [a, b, c, d, e] = self.array::<OFFSET_BYTES>()?;
                let offset = u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]);
                usize::try_from(offset).map(Some).map_err(|_| Stop)
            }
            _ => Err(Stop),
        }
    }

    /// A cursor at the body whose marker is next.
    #[inline]
    pub(crate) fn body(mut self) -> Step<Self> {
        match self.link()? {
            None => Ok(self),
            Some(offset) => self.at(offset),
        }
    }

    /// Reads the byte that follows an element which takes none of its own.
    #[inline]
    pub(crate) fn padding(&mut self, element_bytes: usize) -> Step {
        if element_bytes == 0 && self.byte()? != 0 {
            return Err(Stop);
        }
        Ok(())
    }
}

fn long_number(first: u8, rest: &[u8]) -> Step<(usize, usize)> {
    let mut number = u128::from(first & 0x7f);
    for (index, &byte) in rest.iter().take(9).enumerate() {
        number |= u128::from(byte & 0x7f) << (7 * (index + 1));
        if byte < 0x80 {
            let number = usize::try_from(number).ok().filter(|_| byte != 0);
            return Ok((number.ok_or(Stop)?, index + 1));
        }
    }
    Err(Stop)
}

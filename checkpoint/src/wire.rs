//! Messages: values in the checkpoint format, without a file's header, schema and checksum.
//!
//! Both ends must have the same type, which [`fingerprint`] can confirm once. Sharing is kept
//! within a message. Any bytes may be decoded: time and memory are bounded by their length.
//!
//! ```
//! use checkpoint::wire::{Decoder, Encoder};
//!
//! let mut bytes = Vec::new();
//! Encoder::new().encode("hello", &mut bytes)?;
//! let text: String = Decoder::new().decode(&mut &bytes[..])?;
//! assert_eq!(text, "hello");
//! # Ok::<(), checkpoint::Error>(())
//! ```

use std::{fmt, mem};

use crate::encoding::Cursor;
use crate::image::{Frame, View};
use crate::save::Saver;
use crate::schema::Schema;
use crate::types::sequences::save_slice;
use crate::walk::{Step, Stop, Walk};
use crate::{Checkpointable, Error, Result, file, read};

/// The length of the records, and the number of shared nodes.
const HEADER: usize = 8 + 4;

/// What can be encoded: a [`Checkpointable`], a `str` or a slice.
pub trait Encode: sealed::Save {}

impl<T: sealed::Save + ?Sized> Encode for T {}

mod sealed {
    use super::{Saver, Step, Walk, save_slice};

    pub trait Save {
        type Decoded: Walk;

        fn save_borrowed(this: &Self, saver: &mut Saver) -> Step;
    }

    impl<T: Walk> Save for T {
        type Decoded = T;

        #[inline]
        fn save_borrowed(this: &T, saver: &mut Saver) -> Step {
            T::save(this, saver)
        }
    }

    impl Save for str {
        type Decoded = String;

        #[inline]
        fn save_borrowed(this: &str, saver: &mut Saver) -> Step {
            saver.text(this.as_bytes())
        }
    }

    impl<T: Walk> Save for [T] {
        type Decoded = Vec<T>;

        #[inline]
        fn save_borrowed(this: &[T], saver: &mut Saver) -> Step {
            save_slice(this, saver)
        }
    }
}

/// Encodes messages. Once warm, it does not allocate.
pub struct Encoder(Saver);

/// Lends the caller's buffer to a saver, and gives it back with so many bytes.
struct Lent<'a>(&'a mut Saver, &'a mut Vec<u8>, usize);

impl Drop for Lent<'_> {
    #[inline]
    fn drop(&mut self) {
        mem::swap(&mut self.0.image.bytes, self.1);
        self.1.truncate(self.2);
        self.0.image.truncate(Frame::START);
    }
}

impl Encoder {
    /// Makes an encoder.
    pub const fn new() -> Self {
        Self(Saver::new())
    }

    /// Appends one message. A `str` decodes as a `String`, and a slice as a `Vec`.
    ///
    /// # Errors
    ///
    /// As for [`Checkpointable::checkpoint`], and if the value has a handle that is kept by
    /// identity. Nothing is appended then.
    #[inline]
    pub fn encode<T: Encode + ?Sized>(&mut self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.extend_from_slice(&[0; HEADER]);
        mem::swap(&mut self.0.image.bytes, out);
        let mut lent = Lent(&mut self.0, out, start);
        let save = |saver: &mut Saver| T::save_borrowed(value, saver);
        let frame = lent
            .0
            .record_with(save, Schema::of::<T::Decoded>, |_, _| {})?;

        let image = &mut lent.0.image;
        image.view(frame).check_saveable()?;
        let (len, nodes) = (image.bytes.len() - frame.bytes, image.offsets.len());
        let header = &mut image.bytes[start..frame.bytes];
        header[..8].copy_from_slice(&(len as u64).to_le_bytes());
        header[8..].copy_from_slice(&(nodes as u32).to_le_bytes());
        for offset in &image.offsets {
            image.bytes.extend_from_slice(&offset.to_le_bytes());
        }
        lent.2 = image.bytes.len();
        Ok(())
    }
}

/// Decodes messages, from bytes that need not be trusted.
#[derive(Debug, Default)]
pub struct Decoder {
    offsets: Vec<u64>,
}

impl Decoder {
    /// Makes a decoder.
    pub const fn new() -> Self {
        let offsets = Vec::new();
        Self { offsets }
    }

    /// Decodes the message at the start of `input`, and advances past it.
    ///
    /// # Errors
    ///
    /// If the bytes are not a message with a `T`, and as for
    /// [`Snapshot::rebuild`](crate::Snapshot::rebuild). `input` is unchanged then.
    #[inline]
    pub fn decode<T: Checkpointable>(&mut self, input: &mut &[u8]) -> Result<T> {
        let mut message = Cursor::new(input);
        let mut expected = HEADER as u64;
        let mut split = || {
            let (records, table) = (message.u64()?, u64::from(message.u32()?) * 8);
            expected = records.saturating_add(table + expected);
            let [records, table] = [records, table].map(|len| len.try_into().unwrap_or(usize::MAX));
            Ok((message.take(records)?, message.take(table)?))
        };
        let (records, table) = split().map_err(|Stop| Error::Truncated {
            expected,
            found: input.len() as u64,
        })?;
        self.offsets.clear();
        if !table.is_empty() {
            file::read_offsets(table, &mut self.offsets)?;
        }
        let value = read::build(View::foreign(records, &self.offsets), false)?;
        *input = message.rest();
        Ok(value)
    }
}

/// A hash of `T`'s layout and of its names, without module paths. It is the same in every build.
///
/// ```
/// use checkpoint::wire::fingerprint;
///
/// assert_ne!(fingerprint::<u32>(), fingerprint::<i32>());
/// ```
pub fn fingerprint<T: Checkpointable>() -> u64 {
    // FNV-1a.
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    Schema::of::<T>()
        .encoded
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, mix)
}

impl Default for Encoder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").finish_non_exhaustive()
    }
}

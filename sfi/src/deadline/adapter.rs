//! Safe points for code that cannot be edited.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::iter::FusedIterator;

use super::safe_point;

/// The most bytes that pass between two safe points.
const CHUNK: usize = 8 << 10;

/// Adds a [`safe_point`] to each operation of a reader, a writer or an iterator.
///
/// Hand it to third-party code, and that code can be stopped whenever it reads, writes or takes an
/// item. Reads and writes are cut to 8 KiB, so that one large buffer holds many safe points. An
/// operation that blocks is not interrupted.
///
/// ```
/// use sfi::deadline::{Preemptible, within};
/// use std::{io, time::Duration};
///
/// let mut endless = Preemptible::new(io::repeat(0));
/// let copy = || io::copy(&mut endless, &mut io::sink());
/// assert!(within(Duration::from_millis(1), copy).is_err());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Preemptible<T>(T);

impl<T> Preemptible<T> {
    /// Wraps a reader, a writer or an iterator.
    pub fn new(inner: T) -> Self {
        Self(inner)
    }

    /// Borrows what was wrapped.
    pub fn get_ref(&self) -> &T {
        &self.0
    }

    /// Borrows what was wrapped, to use it without safe points.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }

    /// Returns what was wrapped.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T: Read> Read for Preemptible<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        safe_point();
        let length = buffer.len().min(CHUNK);
        self.0.read(&mut buffer[..length])
    }
}

impl<T: BufRead> BufRead for Preemptible<T> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        safe_point();
        let buffer = self.0.fill_buf()?;
        Ok(&buffer[..buffer.len().min(CHUNK)])
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

impl<T: Write> Write for Preemptible<T> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        safe_point();
        self.0.write(&buffer[..buffer.len().min(CHUNK)])
    }

    fn flush(&mut self) -> io::Result<()> {
        safe_point();
        self.0.flush()
    }
}

impl<T: Seek> Seek for Preemptible<T> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        safe_point();
        self.0.seek(position)
    }
}

impl<T: Iterator> Iterator for Preemptible<T> {
    type Item = T::Item;

    #[inline]
    fn next(&mut self) -> Option<T::Item> {
        safe_point();
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T: DoubleEndedIterator> DoubleEndedIterator for Preemptible<T> {
    #[inline]
    fn next_back(&mut self) -> Option<T::Item> {
        safe_point();
        self.0.next_back()
    }
}

impl<T: ExactSizeIterator> ExactSizeIterator for Preemptible<T> {}

impl<T: FusedIterator> FusedIterator for Preemptible<T> {}

//! Buffers that values are encoded into and decoded from, reused from call to call.

use std::cell::{Cell, RefCell};

use checkpoint::{Checkpointable, Result, wire};

use super::codec::Coded;
use super::link;

/// A message being written.
pub struct Outgoing {
    pub(super) bytes: Vec<u8>,
    /// A length that will come again, so the room for it is not given back.
    pub(super) usual: usize,
    encoder: wire::Encoder,
}

impl Outgoing {
    pub(super) fn new() -> Self {
        Self {
            bytes: Vec::new(),
            usual: 0,
            encoder: wire::Encoder::new(),
        }
    }

    /// Starts the next message.
    pub(super) fn start(&mut self) -> &mut Self {
        let needed = self.bytes.len().max(self.usual);
        link::recycle(&mut self.bytes, needed);
        self
    }

    /// Appends a value.
    pub(super) fn put<T: wire::Encode + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.encoder.encode(value, &mut self.bytes)
    }

    /// Appends an `Option<&T>`.
    pub fn put_option<T: ?Sized>(
        &mut self,
        value: Option<&T>,
        put: fn(&T, &mut Self) -> Coded,
    ) -> Coded {
        self.put(&value.is_some())?;
        value.map_or(Ok(()), |value| put(value, self))
    }
}

/// A message being read. It is read through a shared reference, for the reason given in `codec`.
pub struct Incoming {
    bytes: Vec<u8>,
    position: Cell<usize>,
    decoder: RefCell<wire::Decoder>,
}

impl Incoming {
    pub(super) fn new() -> Self {
        Self {
            bytes: Vec::new(),
            position: Cell::new(0),
            decoder: RefCell::new(wire::Decoder::new()),
        }
    }

    /// The buffer to receive the next message into.
    pub(super) fn start(&mut self) -> &mut Vec<u8> {
        self.position.set(0);
        &mut self.bytes
    }

    /// Decodes the next value.
    pub(super) fn take<T: Checkpointable>(&self) -> Result<T> {
        let mut rest = self.rest();
        let value = self.decoder.borrow_mut().decode(&mut rest)?;
        self.position.set(self.bytes.len() - rest.len());
        Ok(value)
    }

    /// Decodes what [`Outgoing::put_option`] wrote.
    pub fn take_option<'a, T>(
        &'a self,
        take: impl FnOnce(&'a Self) -> Coded<T>,
    ) -> Coded<Option<T>> {
        self.take::<bool>()?.then(|| take(self)).transpose()
    }

    /// What has not been decoded.
    pub(super) fn rest(&self) -> &[u8] {
        &self.bytes[self.position.get()..]
    }

    /// Trades messages without copying them.
    pub(super) fn swap(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.bytes, &mut other.bytes);
        self.position.swap(&other.position);
    }
}

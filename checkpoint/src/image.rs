//! What a snapshot stores: bytes, and beside them what bytes cannot say.

use crate::raw::{Handle, Pin};
use crate::{Error, Result};

/// One encoded value, or a stack of them.
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    /// Where each shared node's record starts, from the start of its frame.
    pub offsets: Vec<u64>,
    /// The allocation that each shared node came from. A loaded image has none.
    pub pins: Vec<Pin>,
    pub handles: Vec<Handle>,
    /// Whether a field with custom functions may be among the bytes.
    pub converted: bool,
}

/// Where one value starts in an [`Image`].
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub bytes: usize,
    pub nodes: usize,
    pub handles: usize,
}

impl Frame {
    pub const START: Self = Self {
        bytes: 0,
        nodes: 0,
        handles: 0,
    };
}

/// One encoded value.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub bytes: &'a [u8],
    pub offsets: &'a [u64],
    pub pins: &'a [Pin],
    pub handles: &'a [Handle],
    pub converted: bool,
}

impl Image {
    pub const fn new() -> Self {
        Self {
            bytes: Vec::new(),
            offsets: Vec::new(),
            pins: Vec::new(),
            handles: Vec::new(),
            converted: false,
        }
    }

    #[inline]
    pub fn end(&self) -> Frame {
        Frame {
            bytes: self.bytes.len(),
            nodes: self.offsets.len(),
            handles: self.handles.len(),
        }
    }

    /// The last value, which starts at `frame`.
    #[inline]
    pub fn view(&self, frame: Frame) -> View<'_> {
        View {
            bytes: &self.bytes[frame.bytes..],
            offsets: &self.offsets[frame.nodes..],
            pins: &self.pins[frame.nodes..],
            handles: &self.handles[frame.handles..],
            converted: self.converted,
        }
    }

    /// Forgets the values from `frame` on. This may run the `Drop` of what they kept alive.
    #[inline]
    pub fn truncate(&mut self, frame: Frame) {
        self.bytes.truncate(frame.bytes);
        if self.offsets.len() > frame.nodes || self.handles.len() > frame.handles {
            self.release(frame);
        }
    }

    fn release(&mut self, frame: Frame) {
        // Dropped last, and also if the `Drop` of a node panics.
        let _handles = self.handles.drain(frame.handles..);
        self.offsets.truncate(frame.nodes);
        self.pins.truncate(frame.nodes);
    }
}

impl<'a> View<'a> {
    /// A value that came from outside the process.
    #[inline]
    pub fn foreign(bytes: &'a [u8], offsets: &'a [u64]) -> Self {
        Self {
            bytes,
            offsets,
            pins: &[],
            handles: &[],
            converted: true,
        }
    }

    /// Fails if the value has a meaning only in this process.
    #[inline]
    pub fn check_saveable(&self) -> Result<()> {
        match self.handles.first() {
            None => Ok(()),
            Some(handle) => Err(Error::Unsaveable {
                type_name: handle.type_name(),
            }),
        }
    }
}

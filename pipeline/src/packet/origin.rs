//! What a capture file said about a packet, kept so that it can be written out the same way.

use std::cell::RefCell;
use std::rc::Rc;

use pcap_file::Endianness;

use super::LinkType;

#[derive(Default)]
pub(crate) struct Origin {
    pub captured: u32,
    /// Length on the wire less length captured. Negative in some files.
    pub missing: i64,
    /// Set for a packet of a pcapng file, like the fields below it.
    pub interface: Option<Rc<Interface>>,
    /// Whether it was in a simple packet block.
    pub is_simple: bool,
    pub interface_index: u32,
    /// The timestamp in the interface's own unit, which may be finer than a nanosecond.
    pub ticks: u64,
    pub options: Vec<u8>,
    /// The frame as it was, if the options have a hash of it.
    pub hashed: Option<Vec<u8>>,
}

impl Origin {
    #[inline]
    pub fn clear(&mut self) {
        self.set_lengths(0, 0);
        self.interface = None;
    }

    #[inline]
    pub fn set_lengths(&mut self, captured: u32, on_wire: u32) {
        self.captured = captured;
        self.missing = i64::from(on_wire) - i64::from(captured);
    }
}

/// An interface of a pcapng section.
pub(crate) struct Interface {
    pub section: Rc<Section>,
    pub link: LinkType,
    /// Zero means no limit.
    pub snap_len: u32,
    pub ticks_per_second: u128,
    pub offset_seconds: i64,
}

/// A pcapng section.
pub(crate) struct Section {
    pub endianness: Endianness,
    /// The blocks so far that its packets need: its header, interfaces, names and secrets.
    pub preamble: RefCell<Vec<u8>>,
}

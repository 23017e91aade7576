//! The blocks of a pcapng file.

mod decode;
mod encode;
mod options;

use std::cell::RefCell;
use std::rc::Rc;

pub(super) use decode::Decoder;
pub(super) use encode::Encoder;
use pcap_file::Endianness;
use pcap_file::pcapng::blocks::SECTION_HEADER_BLOCK;

use super::{ordered, write_words};
use crate::headers::field;
use crate::packet::origin::{Interface, Section};

const BYTE_ORDER_MAGIC: u32 = 0x1a2b_3c4d;

fn read_u16(order: Endianness, bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(ordered(order, field(bytes, at)))
}

/// How much of a packet a simple packet block holds.
fn simple_len(interface: &Interface, on_wire: u32) -> u32 {
    if interface.snap_len == 0 {
        on_wire
    } else {
        on_wire.min(interface.snap_len)
    }
}

fn new_section() -> Rc<Section> {
    let (endianness, mut preamble) = (Endianness::Little, Vec::new());
    write_words(
        &mut preamble,
        endianness,
        [
            SECTION_HEADER_BLOCK,
            28,
            BYTE_ORDER_MAGIC,
            1,
            u32::MAX,
            u32::MAX,
            28,
        ],
    );
    Rc::new(Section {
        endianness,
        preamble: RefCell::new(preamble),
    })
}

fn write_block<const N: usize>(
    out: &mut Vec<u8>,
    order: Endianness,
    block_type: u32,
    head: [u32; N],
    frame: &[u8],
    options: &[u8],
) {
    let padded = frame.len().next_multiple_of(4);
    let len = (12 + 4 * N + padded + options.len()) as u32;
    write_words(out, order, [block_type, len]);
    write_words(out, order, head);
    out.extend_from_slice(frame);
    out.extend_from_slice(&[0; 3][..padded - frame.len()]);
    out.extend_from_slice(options);
    write_words(out, order, [len]);
}

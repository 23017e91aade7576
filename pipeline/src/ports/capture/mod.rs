//! Capture files, streamed.
//!
//! pcap-file frames the records and blocks. Their contents are passed on as they are, not decoded
//! and encoded again, so an odd option or timestamp neither stops a run nor changes.

mod pcap;
mod pcapng;
mod reader;
mod writer;

use pcap_file::Endianness;
pub use reader::CaptureReader;
pub use writer::CaptureWriter;

/// The longest record or block. libpcap's longest packets, of D-Bus, have 128 MiB.
const LONGEST_RECORD: usize = 129 << 20;
/// The snap length of tcpdump and Wireshark.
const DEFAULT_SNAP_LEN: u32 = 262_144;
/// Large enough to make system calls rare, and small enough to stay in the cache.
const CHUNK: usize = 256 << 10;
const NANOSECONDS: u64 = 1_000_000_000;

/// Why the next record could not be read.
enum Stop {
    /// The bytes at hand end inside it.
    Incomplete,
    Damaged(String),
    /// Its `len` bytes start a part that cannot be read, but can be passed over.
    Unreadable {
        len: usize,
        reason: String,
    },
}

#[inline]
fn read_u32(order: Endianness, bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(ordered(order, crate::headers::field(bytes, at)))
}

/// Converts a number's bytes between big-endian and `order`.
#[inline]
fn ordered<const N: usize>(order: Endianness, mut bytes: [u8; N]) -> [u8; N] {
    if order == Endianness::Little {
        bytes.reverse();
    }
    bytes
}

#[inline]
fn write_words<const N: usize>(out: &mut Vec<u8>, order: Endianness, words: [u32; N]) {
    let mut bytes = [[0; 4]; N];
    for (bytes, word) in bytes.iter_mut().zip(words) {
        *bytes = ordered(order, word.to_be_bytes());
    }
    out.extend_from_slice(bytes.as_flattened());
}

/// The bytes of a packet to write. One that has grown past the snap length is cut to it again.
#[inline]
fn snapped(packet: &crate::Packet, snap_len: u32) -> &[u8] {
    let bytes = packet.bytes();
    let captured = packet.buffer.origin().map_or(0, |origin| origin.captured);
    match snap_len {
        0 => bytes,
        _ => &bytes[..bytes.len().min(snap_len.max(captured) as usize)],
    }
}

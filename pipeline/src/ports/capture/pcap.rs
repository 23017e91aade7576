//! The records of a pcap file.

use pcap_file::pcap::{PcapHeader, PcapParser, PcapTsResolution};

use super::{DEFAULT_SNAP_LEN, LONGEST_RECORD, NANOSECONDS, Stop, read_u32, snapped, write_words};
use crate::{LinkType, Packet, Pool};

/// The upper half of the field tells of the frame check sequence.
#[inline]
pub(super) fn link_type(header: &PcapHeader) -> LinkType {
    LinkType(u32::from(header.datalink) as u16)
}

#[inline]
fn tick(header: &PcapHeader) -> u32 {
    match header.ts_resolution {
        PcapTsResolution::MicroSecond => 1000,
        PcapTsResolution::NanoSecond => 1,
    }
}

pub(super) struct Decoder {
    parser: PcapParser,
    link: LinkType,
    longest: usize,
}

impl Decoder {
    pub fn new(parser: PcapParser) -> Self {
        const D_BUS: LinkType = LinkType(231);
        const USB_PCAP: LinkType = LinkType(249);
        const EBHSCR: LinkType = LinkType(279);
        let header = parser.header();
        let link = link_type(&header);
        // Some writers exceed their own snap length, so a record is damaged only past all limits.
        let longest = match link {
            D_BUS | USB_PCAP | EBHSCR => LONGEST_RECORD,
            _ => LONGEST_RECORD.min(header.snaplen.max(DEFAULT_SNAP_LEN) as usize),
        };
        Self {
            parser,
            link,
            longest,
        }
    }

    pub fn header(&self) -> PcapHeader {
        self.parser.header()
    }

    /// Returns the first record's length and its packet.
    #[inline]
    pub fn decode(&self, bytes: &[u8], pool: &Pool) -> Result<(usize, Packet), Stop> {
        let header = self.header();
        let claimed = read_u32(
            header.endianness,
            bytes.get(..16).ok_or(Stop::Incomplete)?,
            8,
        );
        if claimed as usize > self.longest {
            let reason = format!(
                "a packet claims {claimed} bytes, and the most is {}",
                self.longest
            );
            return Err(Stop::Damaged(reason));
        }
        let (rest, record) = self
            .parser
            .next_raw_packet(bytes)
            .map_err(|_| Stop::Incomplete)?;
        let mut packet = pool.packet_on(self.link, &record.data);
        let fraction = u64::from(record.ts_frac) * u64::from(tick(&header));
        packet
            .buffer
            .set_timestamp(u64::from(record.ts_sec) * NANOSECONDS + fraction);
        if let Some(origin) = packet.buffer.origin_mut() {
            origin.set_lengths(record.incl_len, record.orig_len);
        }
        Ok((bytes.len() - rest.len(), packet))
    }
}

#[inline]
pub(super) fn encode(out: &mut Vec<u8>, header: &PcapHeader, packet: &Packet) {
    let time = packet.timestamp();
    let seconds = time.as_secs().try_into().unwrap_or(u32::MAX);
    let bytes = snapped(packet, header.snaplen);
    let lengths = [bytes.len() as u32, packet.wire_len() as u32];
    write_words(
        out,
        header.endianness,
        [
            seconds,
            time.subsec_nanos() / tick(header),
            lengths[0],
            lengths[1],
        ],
    );
    out.extend_from_slice(bytes);
}

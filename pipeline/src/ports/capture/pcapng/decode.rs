//! Turns blocks into packets, and keeps of the other blocks what a copy of the file needs.

use std::cell::RefCell;
use std::rc::Rc;

use byteorder::{BigEndian, LittleEndian};
use pcap_file::Endianness;
use pcap_file::pcapng::blocks::{
    ENHANCED_PACKET_BLOCK, INTERFACE_DESCRIPTION_BLOCK, NAME_RESOLUTION_BLOCK, PACKET_BLOCK,
    SECTION_HEADER_BLOCK, SIMPLE_PACKET_BLOCK,
};
use pcap_file::pcapng::{RawBlock, RawBlockParseError};

use super::options::{self, Options};
use super::{BYTE_ORDER_MAGIC, new_section, read_u16, simple_len, write_block};
use crate::headers::field;
use crate::packet::origin::{Interface, Section};
use crate::ports::capture::{LONGEST_RECORD, NANOSECONDS, Stop, ordered, read_u32};
use crate::{LinkType, Packet, Pool};

const DECRYPTION_SECRETS_BLOCK: u32 = 10;
/// In an obsolete packet block, the count of drops that stands for none known.
const UNKNOWN_DROPS: u16 = 0xffff;

fn too_short(block: &str) -> Stop {
    Stop::Damaged(format!("{block} block is too short for its contents"))
}

pub(in crate::ports::capture) struct Decoder {
    /// The writer reads it too, to finish the last section.
    pub section: Rc<RefCell<Rc<Section>>>,
    interfaces: Vec<Rc<Interface>>,
    /// A simple packet block has no timestamp, so it gets that of the packet before.
    clock: u64,
    order: Endianness,
    /// Whether the section is of an unknown version.
    skipping: bool,
}

impl Decoder {
    /// The first block that it is given must be a section header.
    pub fn new() -> Self {
        Self {
            section: Rc::new(RefCell::new(new_section())),
            interfaces: Vec::new(),
            clock: 0,
            order: Endianness::Little,
            skipping: false,
        }
    }

    /// Returns the first block's length, and its packet if it has one.
    pub fn decode(&mut self, bytes: &[u8], pool: &Pool) -> Result<(usize, Option<Packet>), Stop> {
        let order = self.order;
        let framed = match order {
            Endianness::Big => RawBlock::from_slice::<BigEndian>(bytes),
            Endianness::Little => RawBlock::from_slice::<LittleEndian>(bytes),
        };
        let (rest, block) = framed.map_err(|error| match error {
            RawBlockParseError::IncompleteBuffer(needed, _) if needed > LONGEST_RECORD => {
                Stop::Damaged(format!(
                    "a block claims {} bytes, and the most is {LONGEST_RECORD}",
                    needed + 8
                ))
            }
            RawBlockParseError::IncompleteBuffer(..) => Stop::Incomplete,
            RawBlockParseError::InvalidFormat(error) => Stop::Damaged(error.to_string()),
        })?;
        let (len, body) = (bytes.len() - rest.len(), &*block.body);
        match block.type_ {
            SECTION_HEADER_BLOCK => self.start_section(body, len)?,
            _ if self.skipping => {}
            ENHANCED_PACKET_BLOCK | PACKET_BLOCK | SIMPLE_PACKET_BLOCK => {
                return Ok((len, Some(self.packet(&block, order, pool)?)));
            }
            INTERFACE_DESCRIPTION_BLOCK => {
                self.add_interface(body, order)?;
                self.keep(block.type_, body, 8);
            }
            NAME_RESOLUTION_BLOCK => {
                // Its records have the form of options.
                let mut records = Options::new(order, body);
                records.by_ref().for_each(drop);
                self.keep(block.type_, body, body.len() - records.rest.len());
            }
            DECRYPTION_SECRETS_BLOCK => {
                let secrets = body.get(4..8).map_or(0, |len| read_u32(order, len, 0));
                let end = 8 + (secrets as usize).min(body.len()).next_multiple_of(4);
                self.keep(block.type_, body, end.min(body.len()));
            }
            // Statistics and custom blocks may describe packets that a pipeline drops or changes.
            _ => {}
        }
        Ok((len, None))
    }

    /// Adds a block to the section's preamble. Its options start at `fixed`.
    fn keep(&self, block_type: u32, body: &[u8], fixed: usize) {
        let (fixed, stored) = body.split_at(fixed);
        let (mut kept, stored) = (Vec::new(), Options::new(self.order, stored));
        options::write(&mut kept, self.order, stored.copyable());
        let section = self.section.borrow();
        let preamble = &mut section.preamble.borrow_mut();
        write_block(preamble, self.order, block_type, [], fixed, &kept);
    }

    fn start_section(&mut self, body: &[u8], len: usize) -> Result<(), Stop> {
        const FIXED: usize = 16;
        if body.len() < FIXED {
            return Err(too_short("a section header"));
        }
        self.order = match read_u32(Endianness::Big, body, 0) {
            BYTE_ORDER_MAGIC => Endianness::Big,
            _ => Endianness::Little,
        };
        let version = read_u16(self.order, body, 4);
        self.skipping = version != 1;
        if self.skipping {
            let reason = format!("a section of version {version} was skipped; only 1 is known");
            return Err(Stop::Unreadable { len, reason });
        }
        self.section.replace(Rc::new(Section {
            endianness: self.order,
            preamble: RefCell::default(),
        }));
        self.interfaces.clear();
        let mut body = body.to_vec();
        body[6..8].fill(0); // Version 1.2 is 1.0 by another name, which no writer may use.
        body[8..FIXED].fill(0xff); // The section's length becomes "not given".
        self.keep(SECTION_HEADER_BLOCK, &body, FIXED);
        Ok(())
    }

    fn add_interface(&mut self, body: &[u8], order: Endianness) -> Result<(), Stop> {
        let stored = body.get(8..).ok_or_else(|| too_short("an interface"))?;
        let mut interface = Interface {
            section: Rc::clone(&self.section.borrow()),
            link: LinkType(read_u16(order, body, 0)),
            snap_len: read_u32(order, body, 4),
            ticks_per_second: 1_000_000,
            offset_seconds: 0,
        };
        for option in Options::new(order, stored) {
            match option {
                (options::RESOLUTION, &[power]) => {
                    let base: u128 = if power < 0x80 { 10 } else { 2 };
                    interface.ticks_per_second = base.saturating_pow(u32::from(power & 0x7f));
                }
                (options::OFFSET, value) if value.len() == 8 => {
                    interface.offset_seconds = i64::from_be_bytes(ordered(order, field(value, 0)));
                }
                _ => {}
            }
        }
        self.interfaces.push(Rc::new(interface));
        Ok(())
    }

    fn interface(&self, index: u32) -> Result<&Rc<Interface>, Stop> {
        let undescribed = || {
            Stop::Damaged(format!(
                "a packet names interface {index}, which its section has not described"
            ))
        };
        self.interfaces.get(index as usize).ok_or_else(undescribed)
    }

    fn packet(
        &mut self,
        block: &RawBlock<'_>,
        order: Endianness,
        pool: &Pool,
    ) -> Result<Packet, Stop> {
        let is_simple = block.type_ == SIMPLE_PACKET_BLOCK;
        let head_len = if is_simple { 4 } else { 20 };
        let (head, rest) = block
            .body
            .split_at_checked(head_len)
            .ok_or_else(|| too_short("a packet"))?;
        let on_wire = read_u32(order, head, head_len - 4);
        let (interface, index, ticks, captured);
        let mut drops = None;
        if is_simple {
            (interface, index, ticks) = (Rc::clone(self.interface(0)?), 0, 0);
            captured = simple_len(&interface, on_wire);
        } else {
            // The obsolete packet block has a count of drops in the second half of the word.
            index = if block.type_ == PACKET_BLOCK {
                drops = Some(read_u16(order, head, 2)).filter(|&drops| drops != UNKNOWN_DROPS);
                read_u16(order, head, 0).into()
            } else {
                read_u32(order, head, 0)
            };
            interface = Rc::clone(self.interface(index)?);
            ticks = u64::from(read_u32(order, head, 4)) << 32 | u64::from(read_u32(order, head, 8));
            captured = read_u32(order, head, 12);
            self.clock = nanoseconds(&interface, ticks);
        }
        let frame = rest
            .get(..captured as usize)
            .ok_or_else(|| too_short("a packet"))?;
        let mut packet = pool.packet_on(interface.link, frame);
        packet.buffer.set_timestamp(self.clock);
        if let Some(origin) = packet.buffer.origin_mut() {
            origin.set_lengths(captured, on_wire);
            origin.interface = Some(interface);
            origin.is_simple = is_simple;
            origin.interface_index = index;
            origin.ticks = ticks;
            origin.options.clear();
            origin.hashed = None;
            let stored = &rest[frame.len().next_multiple_of(4)..];
            if !is_simple && (!stored.is_empty() || drops.is_some()) {
                let drops = drops.map(|drops| ordered(order, u64::from(drops).to_be_bytes()));
                let drops = drops.iter().map(|drops| (options::DROP_COUNT, &drops[..]));
                let kept = Options::new(order, stored).copyable().chain(drops);
                options::write(&mut origin.options, order, kept);
                let has_hash = Options::new(order, stored).any(|(code, _)| code == options::HASH);
                origin.hashed = has_hash.then(|| frame.to_vec());
            }
        }
        Ok(packet)
    }
}

fn nanoseconds(interface: &Interface, ticks: u64) -> u64 {
    let since_offset = match interface.ticks_per_second {
        1_000_000 => u128::from(ticks) * 1000,
        1_000_000_000 => ticks.into(),
        per_second => u128::from(ticks) * u128::from(NANOSECONDS) / per_second,
    };
    let offset = i128::from(interface.offset_seconds) * i128::from(NANOSECONDS);
    (since_offset as i128 + offset).clamp(0, u64::MAX.into()) as u64
}

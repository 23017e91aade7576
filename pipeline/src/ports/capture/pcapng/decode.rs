//! The blocks of a pcapng file.

use std::cell::RefCell;
use std::rc::Rc;

use byteorder::{BigEndian, LittleEndian};
use pcap_file::Endianness;
use pcap_file::pcapng::blocks::{
    ENHANCED_PACKET_BLOCK, INTERFACE_DESCRIPTION_BLOCK, NAME_RESOLUTION_BLOCK, PACKET_BLOCK,
    SECTION_HEADER_BLOCK, SIMPLE_PACKET_BLOCK,
};
use pcap_file::pcapng::{RawBlock, RawBlockParseError};

use super::{LONGEST_RECORD, NANOSECONDS, Stop, ordered, read_u32, snapped, write_words};
use crate::headers::field;
use crate::packet::origin::{Interface, Origin, Section};
use crate::{LinkType, Packet, Pool};

const DECRYPTION_SECRETS_BLOCK: u32 = 10;
const BYTE_ORDER_MAGIC: u32 = 0x1a2b_3c4d;
const OPTION_RESOLUTION: u16 = 9;
const OPTION_OFFSET: u16 = 14;

fn read_u16(order: Endianness, bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(ordered(order, field(bytes, at)))
}

fn too_short(block: &str) -> Stop {
    Stop::Damaged(format!("{block} block is too short for its contents"))
}

pub(super) struct Decoder {
    /// The writer reads it too, to finish the last section.
    pub section: Rc<RefCell<Rc<Section>>>,
    interfaces: Vec<Rc<Interface>>,
    /// A simple packet block has no timestamp, so it gets that of the packet before.
    clock: u64,
}

impl Decoder {
    /// The first block that it is given must be a section header.
    pub fn new() -> Self {
        Self {
            section: Rc::new(RefCell::new(new_section())),
            interfaces: Vec::new(),
            clock: 0,
        }
    }

    /// Returns the first block's length, and its packet if it has one.
    pub fn decode(&mut self, bytes: &[u8], pool: &Pool) -> Result<(usize, Option<Packet>), Stop> {
        let order = self.section.borrow().endianness;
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
        let whole = &bytes[..bytes.len() - rest.len()];
        match block.type_ {
            ENHANCED_PACKET_BLOCK | PACKET_BLOCK | SIMPLE_PACKET_BLOCK => {
                return Ok((whole.len(), Some(self.packet(&block, order, pool)?)));
            }
            SECTION_HEADER_BLOCK => self.start_section(whole)?,
            INTERFACE_DESCRIPTION_BLOCK => {
                self.add_interface(&block.body, order)?;
                self.keep(whole);
            }
            NAME_RESOLUTION_BLOCK | DECRYPTION_SECRETS_BLOCK => self.keep(whole),
            // Statistics and custom blocks may describe packets that a pipeline drops or changes.
            _ => {}
        }
        Ok((whole.len(), None))
    }

    fn keep(&self, block: &[u8]) {
        self.section
            .borrow()
            .preamble
            .borrow_mut()
            .extend_from_slice(block);
    }

    fn start_section(&mut self, block: &[u8]) -> Result<(), Stop> {
        if block.len() < 28 {
            return Err(too_short("a section header"));
        }
        let is_big = read_u32(Endianness::Big, block, 8) == BYTE_ORDER_MAGIC;
        let endianness = if is_big {
            Endianness::Big
        } else {
            Endianness::Little
        };
        let version = read_u16(endianness, block, 12);
        if version != 1 {
            return Err(Stop::Damaged(format!(
                "a section has version {version}, and only 1 is known"
            )));
        }
        let mut preamble = block.to_vec();
        preamble[16..24].fill(0xff); // The section's length becomes "not given".
        self.section.replace(Rc::new(Section {
            endianness,
            preamble: RefCell::new(preamble),
        }));
        self.interfaces.clear();
        Ok(())
    }

    fn add_interface(&mut self, body: &[u8], order: Endianness) -> Result<(), Stop> {
        let mut options = body.get(8..).ok_or_else(|| too_short("an interface"))?;
        let mut interface = Interface {
            section: Rc::clone(&self.section.borrow()),
            link: LinkType(read_u16(order, body, 0)),
            snap_len: read_u32(order, body, 4),
            ticks_per_second: 1_000_000,
            offset_seconds: 0,
        };
        while let Some((head, rest)) = options.split_at_checked(4) {
            let len = usize::from(read_u16(order, head, 2));
            match (read_u16(order, head, 0), rest.get(..len)) {
                (0, _) | (_, None) => break,
                (OPTION_RESOLUTION, Some(&[power])) => {
                    let base: u128 = if power < 0x80 { 10 } else { 2 };
                    interface.ticks_per_second = base.saturating_pow(u32::from(power & 0x7f));
                }
                (OPTION_OFFSET, Some(value)) if len == 8 => {
                    interface.offset_seconds = i64::from_be_bytes(ordered(order, field(value, 0)));
                }
                _ => {}
            }
            options = rest.get(len.next_multiple_of(4)..).unwrap_or_default();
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
        let (interface, interface_word, ticks, captured);
        if is_simple {
            (interface, interface_word, ticks) = (Rc::clone(self.interface(0)?), 0, 0);
            captured = simple_len(&interface, on_wire);
        } else {
            interface_word = read_u32(order, head, 0);
            // The obsolete packet block has a count of drops in the second half of the word.
            let index = if block.type_ == PACKET_BLOCK {
                read_u16(order, head, 0).into()
            } else {
                interface_word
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
            origin.block_type = block.type_;
            origin.interface_word = interface_word;
            origin.ticks = ticks;
            origin.options.clear();
            if !is_simple {
                origin
                    .options
                    .extend_from_slice(&rest[frame.len().next_multiple_of(4)..]);
            }
        }
        Ok(packet)
    }
}

/// How much of a packet a simple packet block holds.
fn simple_len(interface: &Interface, on_wire: u32) -> u32 {
    if interface.snap_len == 0 {
        on_wire
    } else {
        on_wire.min(interface.snap_len)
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

pub(super) struct Encoder {
    /// The section that the file ends in, and how much of its preamble is written.
    current: Option<(Rc<Section>, usize)>,
    /// For packets that come from no pcapng file: a section, and the links of its interfaces.
    own: (Rc<Section>, Vec<LinkType>),
    /// The section that the input is in, if the file is modelled on one.
    model: Option<Rc<RefCell<Rc<Section>>>>,
}

impl Encoder {
    pub fn new(model: Option<&Decoder>) -> Self {
        let model = model.map(|decoder| Rc::clone(&decoder.section));
        Self {
            current: None,
            own: (new_section(), Vec::new()),
            model,
        }
    }

    pub fn encode(&mut self, out: &mut Vec<u8>, packet: &Packet) {
        let on_wire = packet.wire_len() as u32;
        let Some(
            origin @ Origin {
                interface: Some(interface),
                ..
            },
        ) = packet.buffer.origin()
        else {
            let index = self.own_interface(out, packet.link_type());
            let head = packet_head(index, packet.buffer.timestamp(), packet.bytes(), on_wire);
            return write_block(
                out,
                Endianness::Little,
                ENHANCED_PACKET_BLOCK,
                head,
                packet.bytes(),
                &[],
            );
        };
        self.enter(out, &interface.section);
        let (order, frame) = (
            interface.section.endianness,
            snapped(packet, interface.snap_len),
        );
        if origin.block_type == SIMPLE_PACKET_BLOCK
            && frame.len() == simple_len(interface, on_wire) as usize
        {
            return write_block(out, order, SIMPLE_PACKET_BLOCK, [on_wire], frame, &[]);
        }
        let block_type = if origin.block_type == PACKET_BLOCK {
            PACKET_BLOCK
        } else {
            ENHANCED_PACKET_BLOCK
        };
        let head = packet_head(origin.interface_word, origin.ticks, frame, on_wire);
        write_block(out, order, block_type, head, frame, &origin.options);
    }

    /// Writes what came after the last packet, or a header if there was no packet.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        match (self.current.clone(), self.model.clone()) {
            (Some((section, _)), _) => self.enter(out, &section),
            (None, Some(model)) => self.enter(out, &model.borrow()),
            (None, None) => _ = self.own_interface(out, LinkType::ETHERNET),
        }
    }

    /// Makes `section` the one that the file ends in, with all of its preamble so far.
    fn enter(&mut self, out: &mut Vec<u8>, section: &Rc<Section>) {
        if let Some((left, written)) = self
            .current
            .take_if(|(current, _)| !Rc::ptr_eq(current, section))
        {
            out.extend_from_slice(&left.preamble.borrow()[written..]);
        }
        let (_, written) = self.current.get_or_insert_with(|| (Rc::clone(section), 0));
        let preamble = section.preamble.borrow();
        if *written < preamble.len() {
            out.extend_from_slice(&preamble[*written..]);
            *written = preamble.len();
        }
    }

    fn own_interface(&mut self, out: &mut Vec<u8>, link: LinkType) -> u32 {
        let (section, links) = (Rc::clone(&self.own.0), &mut self.own.1);
        let index = links
            .iter()
            .position(|&known| known == link)
            .unwrap_or_else(|| {
                let in_nanoseconds = [1 << 16 | u32::from(OPTION_RESOLUTION), 9];
                let head = [link.0.into(), 0, in_nanoseconds[0], in_nanoseconds[1], 0];
                write_block(
                    &mut section.preamble.borrow_mut(),
                    Endianness::Little,
                    INTERFACE_DESCRIPTION_BLOCK,
                    head,
                    &[],
                    &[],
                );
                links.push(link);
                links.len() - 1
            });
        self.enter(out, &section);
        index as u32
    }
}

fn packet_head(interface: u32, ticks: u64, frame: &[u8], on_wire: u32) -> [u32; 5] {
    [
        interface,
        (ticks >> 32) as u32,
        ticks as u32,
        frame.len() as u32,
        on_wire,
    ]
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

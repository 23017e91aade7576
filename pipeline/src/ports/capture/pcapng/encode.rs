//! Turns packets into blocks, each in the section that it came from.

use std::cell::RefCell;
use std::rc::Rc;

use pcap_file::Endianness;
use pcap_file::pcapng::blocks::{
    ENHANCED_PACKET_BLOCK, INTERFACE_DESCRIPTION_BLOCK, SIMPLE_PACKET_BLOCK,
};

use super::options::{self, Options};
use super::{Decoder, new_section, simple_len, write_block};
use crate::packet::origin::{Origin, Section};
use crate::ports::capture::snapped;
use crate::{LinkType, Packet};

pub(in crate::ports::capture) struct Encoder {
    /// The section that the file ends in, and how much of its preamble is written.
    current: Option<(Rc<Section>, usize)>,
    /// For packets that come from no pcapng file: a section, and the links of its interfaces.
    own: (Rc<Section>, Vec<LinkType>),
    /// The section that the input is in, if the file is modelled on one.
    model: Option<Rc<RefCell<Rc<Section>>>>,
    /// The options of a packet that has changed, without its hashes.
    unhashed: Vec<u8>,
}

impl Encoder {
    pub fn new(model: Option<&Decoder>) -> Self {
        let model = model.map(|decoder| Rc::clone(&decoder.section));
        Self {
            current: None,
            own: (new_section(), Vec::new()),
            model,
            unhashed: Vec::new(),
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
        if origin.is_simple && frame.len() == simple_len(interface, on_wire) as usize {
            return write_block(out, order, SIMPLE_PACKET_BLOCK, [on_wire], frame, &[]);
        }
        let mut options = &origin.options;
        if origin.hashed.as_ref().is_some_and(|hashed| hashed != frame) {
            let kept = Options::new(order, options).filter(|option| option.0 != options::HASH);
            self.unhashed.clear();
            options::write(&mut self.unhashed, order, kept);
            options = &self.unhashed;
        }
        let head = packet_head(origin.interface_index, origin.ticks, frame, on_wire);
        write_block(out, order, ENHANCED_PACKET_BLOCK, head, frame, options);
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
                let in_nanoseconds = [1 << 16 | u32::from(options::RESOLUTION), 9];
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

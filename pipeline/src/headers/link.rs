use std::fmt;

use super::{Header, Position, Protocol, Unhandled, field, set_word, word};
use crate::LinkType;

pub(super) const IPV4: u16 = 0x0800;
pub(super) const IPV6: u16 = 0x86dd;

/// An Ethernet address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MacAddress(pub [u8; 6]);

impl fmt::Display for MacAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}

header! {
    /// An Ethernet header.
    MacHeader, 14
}

impl MacHeader {
    /// The destination address.
    #[inline]
    pub fn dst(&self) -> MacAddress {
        MacAddress(field(&self.0, 0))
    }

    /// Sets the destination address.
    #[inline]
    pub fn set_dst(&mut self, address: MacAddress) {
        self.0[..6].copy_from_slice(&address.0);
    }

    /// The source address.
    #[inline]
    pub fn src(&self) -> MacAddress {
        MacAddress(field(&self.0, 6))
    }

    /// Sets the source address.
    #[inline]
    pub fn set_src(&mut self, address: MacAddress) {
        self.0[6..12].copy_from_slice(&address.0);
    }

    /// The EtherType, which is that of the first tag in a tagged frame.
    #[inline]
    pub fn etype(&self) -> u16 {
        word(&self.0, 12)
    }

    /// Sets the EtherType.
    #[inline]
    pub fn set_etype(&mut self, etype: u16) {
        set_word(&mut self.0, 12, etype);
    }

    /// Exchanges the source and the destination.
    #[inline]
    pub fn swap_addresses(&mut self) {
        let (src, dst) = (self.src(), self.dst());
        self.set_dst(src);
        self.set_src(dst);
    }
}

impl Header for MacHeader {
    #[inline]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        match below.next {
            Protocol::Link(LinkType::ETHERNET) => typed(frame, below, 14, 12),
            _ => Err(Unhandled::Link),
        }
    }
}

header! {
    /// An 802.1Q or 802.1ad tag: what follows the EtherType that announces it.
    VlanHeader, 4
}

impl VlanHeader {
    /// The VLAN's number.
    #[inline]
    pub fn id(&self) -> u16 {
        word(&self.0, 0) & 0x0fff
    }

    /// Sets the VLAN's number to the low 12 bits of `id`.
    #[inline]
    pub fn set_id(&mut self, id: u16) {
        let control = word(&self.0, 0) & 0xf000 | id & 0x0fff;
        set_word(&mut self.0, 0, control);
    }

    /// The priority code point.
    #[inline]
    pub fn priority(&self) -> u8 {
        self.0[0] >> 5
    }

    /// The EtherType of what follows.
    #[inline]
    pub fn etype(&self) -> u16 {
        word(&self.0, 2)
    }
}

impl Header for VlanHeader {
    #[inline]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        let below = past_link(frame, below)?;
        if is_tag(below.next) {
            typed(frame, below, 4, 2)
        } else {
            Err(Unhandled::Network)
        }
    }
}

#[inline]
fn is_tag(protocol: Protocol) -> bool {
    matches!(protocol, Protocol::Ether(0x8100 | 0x88a8 | 0x9100))
}

/// A header of `len` bytes with an EtherType at `type_at`.
#[inline]
fn typed(frame: &[u8], below: Position, len: usize, type_at: usize) -> Result<Position, Unhandled> {
    let position = below.followed_by(frame, len, Protocol::Opaque)?;
    let next = Protocol::Ether(word(frame, position.start + type_at));
    Ok(Position { next, ..position })
}

#[inline(always)]
fn past_link(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
    // Older files hold the capturing system's own number for raw IP.
    const RAW_ALIASES: [LinkType; 2] = [LinkType(12), LinkType(14)];
    let Protocol::Link(link) = below.next else {
        return Ok(below);
    };
    if link == LinkType::ETHERNET {
        return typed(frame, below, 14, 12);
    }
    let (len, etype) = match link {
        LinkType::LINUX_SLL => return typed(frame, below, 16, 14),
        LinkType::LINUX_SLL2 => return typed(frame, below, 20, 0),
        LinkType::IPV4 => (0, IPV4),
        LinkType::IPV6 => (0, IPV6),
        LinkType::NULL | LinkType::LOOP => match *below.peek(frame)? {
            [2, 0, 0, 0] | [0, 0, 0, 2] => (4, IPV4),
            [24 | 28 | 30, 0, 0, 0] | [0, 0, 0, 24 | 28 | 30] => (4, IPV6),
            _ => return Err(Unhandled::Network),
        },
        _ if link == LinkType::RAW || RAW_ALIASES.contains(&link) => {
            let [first] = below.peek(frame)?;
            (0, if first >> 4 == 6 { IPV6 } else { IPV4 })
        }
        _ => return Err(Unhandled::Link),
    };
    below.followed_by(frame, len, Protocol::Ether(etype))
}

/// Skips the link header and any tags, to a position whose payload is the network layer.
#[inline(always)]
pub(super) fn before_network(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
    let mut position = past_link(frame, below)?;
    while is_tag(position.next) {
        position = typed(frame, position, 4, 2)?;
    }
    Ok(position)
}

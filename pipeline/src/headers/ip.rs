use std::net::{Ipv4Addr, Ipv6Addr};

use super::link::{IPV4, IPV6, before_network};
use super::{Header, Position, Protocol, Unhandled, checksum, field, word};

header! {
    /// An IPv4 header. Parsing it skips a link header and VLAN tags before it, and its options.
    Ipv4Header, 20
}

impl Ipv4Header {
    /// The source address.
    #[inline]
    pub fn src(&self) -> Ipv4Addr {
        field(&self.0, 12).into()
    }

    /// Sets the source address. The transport checksum is left as it was.
    #[inline]
    pub fn set_src(&mut self, address: Ipv4Addr) {
        checksum::replace(&mut self.0, 12, &address.octets(), 10);
    }

    /// The destination address.
    #[inline]
    pub fn dst(&self) -> Ipv4Addr {
        field(&self.0, 16).into()
    }

    /// Sets the destination address. The transport checksum is left as it was.
    #[inline]
    pub fn set_dst(&mut self, address: Ipv4Addr) {
        checksum::replace(&mut self.0, 16, &address.octets(), 10);
    }

    /// The time to live.
    #[inline]
    pub fn ttl(&self) -> u8 {
        self.0[8]
    }

    /// Sets the time to live.
    #[inline]
    pub fn set_ttl(&mut self, ttl: u8) {
        let new = [ttl, self.protocol()];
        checksum::replace(&mut self.0, 8, &new, 10);
    }

    /// The number of the transport protocol.
    #[inline]
    pub fn protocol(&self) -> u8 {
        self.0[9]
    }

    /// The length of the datagram, with this header.
    #[inline]
    pub fn length(&self) -> u16 {
        word(&self.0, 2)
    }

    /// The header checksum.
    #[inline]
    pub fn checksum(&self) -> u16 {
        word(&self.0, 10)
    }

    /// Whether the datagram is a piece of a larger one.
    #[inline]
    pub fn is_fragment(&self) -> bool {
        word(&self.0, 6) & 0x3fff != 0
    }
}

impl Header for Ipv4Header {
    #[inline(always)]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        let below = before_network(frame, below)?;
        if below.next != Protocol::Ether(IPV4) {
            return Err(Unhandled::Network);
        }
        let header = Self(*below.peek(frame)?);
        if !(0x45..=0x4f).contains(&header.0[0]) {
            return Err(Unhandled::Malformed);
        }
        let next = if header.is_fragment() {
            Protocol::Fragment
        } else {
            Protocol::Ip(header.protocol())
        };
        let len = usize::from(header.0[0] & 0x0f) * 4;
        bounded(below, 0, header.length()).followed_by(frame, len, next)
    }
}

/// Ends the payload where a length field says. Segmentation offload leaves the field zero.
#[inline]
fn bounded(below: Position, uncounted: usize, length: u16) -> Position {
    match length {
        0 => below,
        _ => Position {
            end: below
                .end
                .min(below.payload + uncounted + usize::from(length)),
            ..below
        },
    }
}

header! {
    /// An IPv6 header. Parsing it skips a link header and VLAN tags before it, and the hop-by-hop,
    /// routing and destination options after it.
    Ipv6Header, 40
}

impl Ipv6Header {
    /// The source address.
    #[inline]
    pub fn src(&self) -> Ipv6Addr {
        field::<16>(&self.0, 8).into()
    }

    /// Sets the source address. The transport checksum is left as it was.
    #[inline]
    pub fn set_src(&mut self, address: Ipv6Addr) {
        self.0[8..24].copy_from_slice(&address.octets());
    }

    /// The destination address.
    #[inline]
    pub fn dst(&self) -> Ipv6Addr {
        field::<16>(&self.0, 24).into()
    }

    /// Sets the destination address. The transport checksum is left as it was.
    #[inline]
    pub fn set_dst(&mut self, address: Ipv6Addr) {
        self.0[24..].copy_from_slice(&address.octets());
    }

    /// The hop limit.
    #[inline]
    pub fn hop_limit(&self) -> u8 {
        self.0[7]
    }

    /// Sets the hop limit.
    #[inline]
    pub fn set_hop_limit(&mut self, limit: u8) {
        self.0[7] = limit;
    }

    /// The number of the header that comes straight after this one.
    #[inline]
    pub fn next_header(&self) -> u8 {
        self.0[6]
    }

    /// The length of what follows this header.
    #[inline]
    pub fn payload_len(&self) -> u16 {
        word(&self.0, 4)
    }
}

impl Header for Ipv6Header {
    #[inline]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        const HOP_BY_HOP: u8 = 0;
        const ROUTING: u8 = 43;
        const FRAGMENT: u8 = 44;
        const DESTINATION: u8 = 60;

        let below = before_network(frame, below)?;
        if below.next != Protocol::Ether(IPV6) {
            return Err(Unhandled::Network);
        }
        let header = Self(*below.peek(frame)?);
        if header.0[0] >> 4 != 6 {
            return Err(Unhandled::Malformed);
        }
        let first = Protocol::Ip(header.next_header());
        let mut last = bounded(below, 40, header.payload_len()).followed_by(frame, 40, first)?;
        while let Protocol::Ip(HOP_BY_HOP | ROUTING | DESTINATION) = last.next {
            let [next, len] = *last.peek(frame)?;
            last = last.followed_by(frame, (usize::from(len) + 1) * 8, Protocol::Ip(next))?;
        }
        if last.next == Protocol::Ip(FRAGMENT) {
            last.next = Protocol::Fragment;
        }
        Ok(Position {
            start: below.payload,
            ..last
        })
    }
}

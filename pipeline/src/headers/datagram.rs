//! Reading and rewriting the IP datagram in a frame, whatever its link type and version.

use std::net::{IpAddr, SocketAddrV4};

use super::link::{IPV6, before_network};
use super::{
    Flow, Header, ICMP, Ipv4Header, Ipv6Header, Position, Protocol, TCP, UDP, Unhandled, checksum,
    set_word, word,
};
use crate::{Layers, Packet};

const DCCP: u8 = 33;
const SCTP: u8 = 132;
const UDP_LITE: u8 = 136;

#[derive(Clone, Copy)]
pub(crate) struct Datagram {
    pub ip: Position,
    pub is_ipv6: bool,
}

impl Datagram {
    #[inline(always)]
    pub fn of<L: Layers, M>(packet: &Packet<L, M>) -> Result<Self, Unhandled> {
        let frame = packet.bytes();
        let link = before_network(frame, Position::frame(packet.link_type()))?;
        let is_ipv6 = link.next == Protocol::Ether(IPV6);
        let ip = if is_ipv6 {
            Ipv6Header::locate(frame, link)?
        } else {
            Ipv4Header::locate(frame, link)?
        };
        Ok(Self { ip, is_ipv6 })
    }

    #[inline]
    pub fn protocol(self) -> Result<u8, Unhandled> {
        match self.ip.next {
            Protocol::Ip(protocol) => Ok(protocol),
            _ => Err(Unhandled::Fragment),
        }
    }

    #[inline(always)]
    pub fn destination(self, frame: &[u8]) -> IpAddr {
        if self.is_ipv6 {
            self.ip.header::<Ipv6Header>(frame).dst().into()
        } else {
            self.ip.header::<Ipv4Header>(frame).dst().into()
        }
    }

    #[inline(always)]
    pub fn flow(self, frame: &[u8]) -> Result<Flow, Unhandled> {
        let protocol = self.protocol()?;
        let ports = match protocol {
            TCP | UDP | DCCP | SCTP | UDP_LITE => u32::from_be_bytes(*self.ip.peek(frame)?),
            _ => 0,
        };
        let addresses = if self.is_ipv6 {
            let header: &Ipv6Header = self.ip.header(frame);
            [header.src().to_bits(), header.dst().to_bits()]
        } else {
            let header: &Ipv4Header = self.ip.header(frame);
            [header.src().to_bits().into(), header.dst().to_bits().into()]
        };
        Ok(Flow::from_parts(self.is_ipv6, addresses, protocol, ports))
    }

    /// The flags of a TCP segment, or none if they were not captured.
    #[inline(always)]
    pub fn tcp_flags(self, frame: &[u8]) -> Option<u8> {
        let flags = || self.ip.peek::<14>(frame).map_or(0, |header| header[13]);
        (self.ip.next == Protocol::Ip(TCP)).then(flags)
    }

    /// Counts one hop. Returns false, and changes nothing, if the datagram may not be forwarded.
    #[inline(always)]
    pub fn hop(self, frame: &mut [u8]) -> bool {
        let at = self.ip.start + if self.is_ipv6 { 7 } else { 8 };
        let Some(left @ 1..) = frame[at].checked_sub(1) else {
            return false;
        };
        if self.is_ipv6 {
            frame[at] = left;
        } else {
            self.finish_header_checksum(frame);
            self.ip.header_mut::<Ipv4Header>(frame).set_ttl(left);
        }
        true
    }

    /// A sender that leaves the IPv4 checksum to its card shows zero in a capture.
    #[inline(always)]
    fn finish_header_checksum(self, frame: &mut [u8]) {
        let header = &mut frame[self.ip.start..self.ip.payload];
        if word(header, 10) == 0 {
            checksum::fill(header, 10, 0);
        }
    }

    /// Where the port of one end and the checksum are in the transport header.
    /// An ICMP echo's identifier stands for both ports.
    #[inline(always)]
    pub fn port_and_checksum(self, frame: &[u8], end: End) -> Result<(usize, usize), Unhandled> {
        const ECHO_REPLY: u8 = 0;
        const ECHO_REQUEST: u8 = 8;
        if self.is_ipv6 {
            return Err(Unhandled::Network);
        }
        match self.protocol()? {
            TCP => self.ip.peek::<18>(frame).map(|_| (2 * end as usize, 16)),
            UDP => self.ip.peek::<8>(frame).map(|_| (2 * end as usize, 6)),
            ICMP if matches!(self.ip.peek::<8>(frame)?[0], ECHO_REPLY | ECHO_REQUEST) => Ok((4, 2)),
            _ => Err(Unhandled::Transport),
        }
    }

    /// Replaces the address and port of one end. On an error nothing has changed.
    #[inline(always)]
    pub fn rewrite(self, frame: &mut [u8], end: End, new: SocketAddrV4) -> Result<(), Unhandled> {
        let (port_at, checksum_at) = self.port_and_checksum(frame, end)?;
        let protocol = self.protocol()?;
        let declared_end = if self.ip.end == usize::MAX {
            frame.len()
        } else {
            self.ip.end
        };
        let whole = declared_end <= frame.len();

        self.finish_header_checksum(frame);
        let segment = self.ip.payload_in(frame);
        let (ip, segment) =
            frame[self.ip.start..segment.end].split_at_mut(segment.start - self.ip.start);
        let before = checksum::sum(&ip[12..20]) + u64::from(protocol);
        let address_at = 12 + 4 * end as usize;
        let after =
            before - checksum::sum(&ip[address_at..][..4]) + checksum::sum(&new.ip().octets());
        checksum::replace(ip, address_at, &new.ip().octets(), 10);

        let found = word(segment, checksum_at);
        if protocol == UDP && found == 0 {
            set_word(segment, port_at, new.port());
            return Ok(());
        }
        checksum::replace(segment, port_at, &new.port().to_be_bytes(), checksum_at);
        if protocol == ICMP {
            // Its checksum leaves out the addresses, so it can be over zeroes only: then 0xffff is right.
            checksum::avoid_zero(segment, checksum_at);
            return Ok(());
        }
        // A sender that leaves the checksum to its card fills in the pseudo-header's sum, with or
        // without the length, or zero. Any other wrong checksum stays wrong, to be noticed.
        let len = segment.len() as u64;
        if whole && [checksum::fold(before + len), checksum::fold(before), 0].contains(&found) {
            checksum::fill(segment, checksum_at, after + len);
        } else {
            let updated = checksum::updated(word(segment, checksum_at), before, after);
            set_word(segment, checksum_at, updated);
        }
        if protocol == UDP {
            checksum::avoid_zero(segment, checksum_at);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Source,
    Destination,
}

impl<L: Layers, M> Packet<L, M> {
    /// The flow that the packet belongs to, however far it has been parsed.
    ///
    /// # Errors
    ///
    /// If it is not IP, is a fragment, or is cut short before its ports.
    #[inline(always)]
    pub fn flow(&self) -> Result<Flow, Unhandled> {
        Datagram::of(self)?.flow(self.bytes())
    }

    /// Sets the source address and port, or an ICMP echo's identifier, and keeps the checksums right.
    ///
    /// # Errors
    ///
    /// Unless the packet is TCP, UDP or an ICMP echo, in IPv4 and no fragment. It is then unchanged.
    #[inline]
    pub fn set_source(&mut self, source: SocketAddrV4) -> Result<(), Unhandled> {
        Datagram::of(self)?.rewrite(self.bytes_mut(), End::Source, source)
    }

    /// Sets the destination as [`set_source`](Self::set_source) sets the source.
    ///
    /// # Errors
    ///
    /// As for `set_source`.
    #[inline]
    pub fn set_destination(&mut self, destination: SocketAddrV4) -> Result<(), Unhandled> {
        Datagram::of(self)?.rewrite(self.bytes_mut(), End::Destination, destination)
    }
}

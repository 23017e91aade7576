use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use checkpoint::Checkpointable;

use super::{TCP, TcpHeader, UDP, checksum, link, set_word};

/// The addresses, ports and protocol of a packet. A protocol without ports has zeroes.
///
/// ```
/// use pipeline::headers::Flow;
///
/// let query = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
/// assert_eq!(query.reversed().source().port(), 53);
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Checkpointable)]
pub struct Flow {
    /// An IPv4 address is in the low bits.
    pub(crate) source: u128,
    pub(crate) destination: u128,
    /// From the lowest bit: destination port, source port, protocol, and whether it is IPv6.
    rest: u64,
}

impl Flow {
    /// A flow of any IP protocol.
    ///
    /// # Panics
    ///
    /// If one address is IPv4 and the other IPv6.
    pub fn new(protocol: u8, source: SocketAddr, destination: SocketAddr) -> Self {
        assert_eq!(
            source.is_ipv6(),
            destination.is_ipv6(),
            "a flow has one IP version"
        );
        let addresses = [source, destination].map(|end| Self::bits(end.ip()));
        let ports = u32::from(source.port()) << 16 | u32::from(destination.port());
        Self::from_parts(source.is_ipv6(), addresses, protocol, ports)
    }

    /// A TCP flow. It panics as [`new`](Self::new) does.
    pub fn tcp(source: SocketAddr, destination: SocketAddr) -> Self {
        Self::new(TCP, source, destination)
    }

    /// A UDP flow. It panics as [`new`](Self::new) does.
    pub fn udp(source: SocketAddr, destination: SocketAddr) -> Self {
        Self::new(UDP, source, destination)
    }

    #[inline]
    pub(crate) fn from_parts(ipv6: bool, addresses: [u128; 2], protocol: u8, ports: u32) -> Self {
        let rest = u64::from(ipv6) << 40 | u64::from(protocol) << 32 | u64::from(ports);
        Self {
            source: addresses[0],
            destination: addresses[1],
            rest,
        }
    }

    /// The source address and port.
    #[inline]
    pub fn source(&self) -> SocketAddr {
        SocketAddr::new(self.address(self.source), self.ports()[0])
    }

    /// The destination address and port.
    #[inline]
    pub fn destination(&self) -> SocketAddr {
        SocketAddr::new(self.address(self.destination), self.ports()[1])
    }

    /// The number of the IP protocol.
    #[inline]
    pub fn protocol(&self) -> u8 {
        (self.rest >> 32) as u8
    }

    /// Whether the addresses are IPv6.
    #[inline]
    pub fn is_ipv6(&self) -> bool {
        self.rest >> 40 != 0
    }

    /// The flow of a reply.
    #[inline]
    pub fn reversed(&self) -> Self {
        let ports = (self.rest as u32).rotate_left(16);
        Self::from_parts(
            self.is_ipv6(),
            [self.destination, self.source],
            self.protocol(),
            ports,
        )
    }

    /// The same value for a flow and its reverse.
    #[inline]
    pub(crate) fn undirected(&self) -> Self {
        let [source_port, destination_port] = self.ports();
        let in_order = (self.source, source_port) <= (self.destination, destination_port);
        if in_order { *self } else { self.reversed() }
    }

    #[inline]
    pub(crate) fn ports(&self) -> [u16; 2] {
        [(self.rest >> 16) as u16, self.rest as u16]
    }

    pub(crate) fn bits(address: IpAddr) -> u128 {
        match address {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    #[inline]
    pub(crate) fn address(&self, bits: u128) -> IpAddr {
        if self.is_ipv6() {
            Ipv6Addr::from_bits(bits).into()
        } else {
            Ipv4Addr::from_bits(bits as u32).into()
        }
    }

    /// Builds an Ethernet frame of this flow, with right checksums.
    ///
    /// TCP and UDP get their header. For any other protocol, `payload` follows the IP header.
    ///
    /// # Panics
    ///
    /// If the payload does not fit in a datagram.
    pub fn frame(&self, payload: &[u8]) -> Vec<u8> {
        let length = |len: usize| u16::try_from(len).expect("the payload must fit in a datagram");
        let skipped = if self.is_ipv6() { 0 } else { 12 };
        let addresses = [self.source, self.destination].map(u128::to_be_bytes);
        let addresses = [&addresses[0][skipped..], &addresses[1][skipped..]].concat();

        let ports = (self.rest as u32).to_be_bytes();
        let mut segment = match self.protocol() {
            TCP => [
                &ports[..],
                &[0; 8],
                &[0x50, TcpHeader::ACK, 0xff, 0xff],
                &[0; 4],
                payload,
            ]
            .concat(),
            UDP => [
                &ports[..],
                &length(8 + payload.len()).to_be_bytes(),
                &[0; 2],
                payload,
            ]
            .concat(),
            _ => payload.to_vec(),
        };
        let pseudo_header =
            checksum::sum(&addresses) + u64::from(self.protocol()) + segment.len() as u64;
        if self.protocol() == TCP {
            checksum::fill(&mut segment, 16, pseudo_header);
        } else if self.protocol() == UDP {
            checksum::fill(&mut segment, 6, pseudo_header);
            checksum::avoid_zero(&mut segment, 6);
        }

        let (etype, ip) = if self.is_ipv6() {
            let mut ip = [&[0x60, 0, 0, 0, 0, 0, self.protocol(), 64], &addresses[..]].concat();
            set_word(&mut ip, 4, length(segment.len()));
            (link::IPV6, ip)
        } else {
            let mut ip = [
                &[0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, self.protocol(), 0, 0],
                &addresses[..],
            ]
            .concat();
            set_word(&mut ip, 2, length(20 + segment.len()));
            checksum::fill(&mut ip, 10, 0);
            (link::IPV4, ip)
        };
        [
            &[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1][..],
            &etype.to_be_bytes(),
            &ip,
            &segment,
        ]
        .concat()
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} > {} (protocol {})",
            self.source(),
            self.destination(),
            self.protocol()
        )
    }
}

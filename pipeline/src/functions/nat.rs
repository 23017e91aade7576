use std::net::{Ipv4Addr, SocketAddrV4};

use checkpoint::{Checkpointable, undo};
use foldhash::fast::RandomState;

use super::flows::{Activity, Lease};
use super::{Function, Verdict};
use crate::Packet;
use crate::headers::{Datagram, End, Ipv4Header, TCP, UDP, Unhandled, word};

const FIRST_PORT: u16 = 1024;
/// Public ports for each of TCP, UDP and ICMP.
const PORTS: usize = (1 << 16) - FIRST_PORT as usize;

/// Translates IPv4 sources to one public address, and replies back.
///
/// A packet to the public address goes to the host that holds its port, or is dropped. Any other
/// is outbound. An inside address and port keep their public port, whoever they talk to, until
/// they have been idle for 5 minutes, or for 124 in an open TCP connection.
///
/// ```
/// use pipeline::functions::{Function, Nat};
/// use pipeline::{Pool, headers::Flow};
///
/// let mut nat = Nat::new("203.0.113.1".parse()?);
/// let query = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
/// let mut outbound = Pool::new().packet(&query.frame(&[]));
/// nat.process(&mut outbound)?;
/// assert_eq!(outbound.flow()?.source(), "203.0.113.1:1024".parse()?);
///
/// let mut reply = Pool::new().packet(&outbound.flow()?.reversed().frame(&[]));
/// nat.process(&mut reply)?;
/// assert_eq!(reply.flow()?, query.reversed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Checkpointable)]
pub struct Nat {
    public: u32,
    /// One for each public port of each protocol.
    mappings: undo::Vec<Mapping>,
    /// From an inside end to the index of its mapping.
    by_inside: undo::Map<Inside, u32, RandomState>,
    searches: undo::Cell<[Search; 3]>,
}

/// An address, a port and the index of a protocol, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Checkpointable)]
struct Inside(u64);

#[derive(Clone, Copy, Debug, Checkpointable)]
struct Mapping {
    inside: Inside,
    lease: Lease,
}

/// The search for a free port of one protocol.
#[derive(Clone, Copy, Debug, Default, Checkpointable)]
struct Search {
    next: u32,
    /// The second in which every port was found taken.
    exhausted: Option<u32>,
}

impl Inside {
    const NOBODY: Self = Self(u64::MAX);

    #[inline]
    fn new(protocol: usize, address: Ipv4Addr, port: u16) -> Self {
        Self((protocol as u64) << 48 | u64::from(address.to_bits()) << 16 | u64::from(port))
    }

    #[inline]
    fn socket(self) -> SocketAddrV4 {
        SocketAddrV4::new(Ipv4Addr::from_bits((self.0 >> 16) as u32), self.0 as u16)
    }
}

impl Nat {
    /// Makes a NAT with no mappings.
    pub fn new(public: Ipv4Addr) -> Self {
        let unused = Mapping {
            inside: Inside::NOBODY,
            lease: Lease::default(),
        };
        Self {
            public: public.to_bits(),
            mappings: vec![unused; 3 * PORTS].into(),
            by_inside: undo::Map::default(),
            searches: undo::Cell::new(Default::default()),
        }
    }

    /// How many mappings it holds, with expired ones whose ports have not been reused yet.
    pub fn mappings(&self) -> usize {
        self.by_inside.len()
    }

    #[inline(always)]
    fn request(&self, packet: &Packet) -> Result<Request, Unhandled> {
        let (datagram, frame) = (Datagram::of(packet)?, packet.bytes());
        let is_inbound = datagram.destination(frame) == Ipv4Addr::from_bits(self.public);
        let end = if is_inbound {
            End::Destination
        } else {
            End::Source
        };
        let (port_at, _) = datagram.port_and_checksum(frame, end)?;
        let port = word(frame, datagram.ip.payload + port_at);
        let protocol = match datagram.protocol()? {
            TCP => 0,
            UDP => 1,
            _ => 2,
        };
        let inside = Inside::new(
            protocol,
            datagram.ip.header::<Ipv4Header>(frame).src(),
            port,
        );
        Ok(Request {
            datagram,
            activity: Activity::of(packet, datagram),
            protocol,
            end,
            port,
            inside,
        })
    }

    /// An inside end gets its expired mapping back if the port has not been reused.
    #[inline(always)]
    fn find(&self, request: Request) -> Option<usize> {
        if request.end == End::Source {
            return self
                .by_inside
                .get(&request.inside)
                .map(|&index| index as usize);
        }
        let index = request.protocol * PORTS + usize::from(request.port.checked_sub(FIRST_PORT)?);
        self.mappings[index]
            .lease
            .is_live(request.activity.now)
            .then_some(index)
    }

    #[inline(always)]
    fn translate(
        &self,
        packet: &mut Packet,
        request: Request,
        index: usize,
    ) -> Result<Verdict, Unhandled> {
        let translated = match request.end {
            End::Source => SocketAddrV4::new(
                self.public.into(),
                FIRST_PORT + (index - request.protocol * PORTS) as u16,
            ),
            End::Destination => self.mappings[index].inside.socket(),
        };
        request
            .datagram
            .rewrite(packet.bytes_mut(), request.end, translated)?;
        Ok(Verdict::Pass)
    }

    fn allocate(&mut self, protocol: usize, inside: Inside, now: u32) -> Result<usize, Unhandled> {
        let search = self.searches[protocol];
        if search.exhausted == Some(now) {
            return Err(Unhandled::NoRoom);
        }
        let (first, next) = (protocol * PORTS, search.next as usize);
        let is_free = |port: &usize| !self.mappings[first + port].lease.is_live(now);
        let Some(port) = (next..PORTS).chain(0..next).find(is_free) else {
            self.searches[protocol].exhausted = Some(now);
            return Err(Unhandled::NoRoom);
        };
        self.searches[protocol].next = port as u32 + 1;
        let index = first + port;
        let expired = std::mem::replace(
            &mut self.mappings[index],
            Mapping {
                inside,
                lease: Lease::default(),
            },
        );
        self.by_inside.remove(&expired.inside);
        self.by_inside.insert(inside, index as u32);
        Ok(index)
    }
}

/// What a packet asks of the NAT.
#[derive(Clone, Copy)]
struct Request {
    datagram: Datagram,
    activity: Activity,
    protocol: usize,
    /// The end to translate, and its port.
    end: End,
    port: u16,
    /// The packet's source, which matters if that is the end.
    inside: Inside,
}

impl Function for Nat {
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        let request = self.request(packet)?;
        let index = match self.find(request) {
            Some(index) => index,
            None if request.end == End::Destination => return Ok(Verdict::Drop),
            None => self.allocate(request.protocol, request.inside, request.activity.now)?,
        };
        let lease = &mut self.mappings[index].lease;
        *lease = lease.renewed(request.activity);
        self.translate(packet, request, index)
    }

    #[inline(always)]
    fn process_read_only(&self, packet: &mut Packet) -> Result<Option<Verdict>, Unhandled> {
        let request = self.request(packet)?;
        match self.find(request) {
            Some(index) if self.mappings[index].lease.is_settled(request.activity) => {
                self.translate(packet, request, index).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn unhandled(why: Unhandled) -> Verdict {
        Verdict::pass_if(why == Unhandled::Network)
    }
}

//! Packets, the pools that they return to, and batches of them.

mod batch;
mod buffer;
pub(crate) mod origin;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::time::Duration;

pub use batch::Batch;
pub(crate) use buffer::Buffer;
pub use buffer::Pool;

use crate::headers::{Header, Position, Unhandled};

/// What a frame starts with, by its number in tcpdump.org's list of link types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct LinkType(pub u16);

impl LinkType {
    /// BSD loopback, with the address family in the capturing host's byte order.
    pub const NULL: Self = Self(0);
    /// Ethernet.
    pub const ETHERNET: Self = Self(1);
    /// IPv4 or IPv6, with no link header.
    pub const RAW: Self = Self(101);
    /// OpenBSD loopback.
    pub const LOOP: Self = Self(108);
    /// Linux cooked capture.
    pub const LINUX_SLL: Self = Self(113);
    /// IPv4, with no link header.
    pub const IPV4: Self = Self(228);
    /// IPv6, with no link header.
    pub const IPV6: Self = Self(229);
    /// Linux cooked capture, version 2.
    pub const LINUX_SLL2: Self = Self(276);
}

/// The layers of a packet in which nothing has been parsed.
#[derive(Clone, Copy, Debug)]
pub struct Frame;

/// The layers of a packet that is parsed up to an `H`, with `Below` parsed before it.
#[derive(Debug)]
pub struct Layer<H, Below = Frame> {
    position: Position,
    below: Below,
    header: PhantomData<H>,
}

/// [`Frame`], or a [`Layer`] on top of other layers.
pub trait Layers: 'static {
    #[doc(hidden)]
    fn position(&self, link: LinkType) -> Position;
}

impl Layers for Frame {
    #[inline]
    fn position(&self, link: LinkType) -> Position {
        Position::frame(link)
    }
}

impl<H: Header, Below: Layers> Layers for Layer<H, Below> {
    #[inline]
    fn position(&self, _: LinkType) -> Position {
        self.position
    }
}

/// A frame with one owner. Dropping it returns its buffer to the pool that it came from.
///
/// `L` says which headers have been parsed, and `M` is the metadata that it carries.
///
/// ```
/// use pipeline::headers::{Flow, Ipv4Header, UdpHeader};
///
/// let flow = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
/// let packet = pipeline::Pool::new().packet(&flow.frame(b"hello"));
/// let udp = packet.parse::<Ipv4Header>()?.parse::<UdpHeader>()?;
/// assert_eq!((udp.header().dst_port(), udp.payload()), (53, &b"hello"[..]));
/// assert_eq!(udp.deparse().header().ttl(), 64);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[repr(C)]
pub struct Packet<L = Frame, M = ()> {
    pub(crate) buffer: Buffer,
    layers: L,
    metadata: M,
}

impl Packet {
    #[inline]
    pub(crate) fn new(buffer: Buffer) -> Self {
        Self {
            buffer,
            layers: Frame,
            metadata: (),
        }
    }
}

impl<M> Packet<Frame, M> {
    /// Inserts bytes, such as a tunnel's header, before the byte at `at`.
    ///
    /// # Errors
    ///
    /// [`Unhandled::NoRoom`] once the packet would have grown by more than 128 bytes.
    ///
    /// # Panics
    ///
    /// If `at` is past the end of the frame.
    #[inline]
    pub fn insert(&mut self, at: usize, bytes: &[u8]) -> Result<(), Unhandled> {
        self.open_gap(at, bytes.len())
            .map(|gap| gap.copy_from_slice(bytes))
    }

    /// Inserts `len` stale bytes, for the caller to overwrite.
    #[inline(always)]
    pub(crate) fn open_gap(&mut self, at: usize, len: usize) -> Result<&mut [u8], Unhandled> {
        assert!(
            at <= self.bytes().len(),
            "{at} is past the end of the frame"
        );
        if !self.buffer.grow_front(len) {
            return Err(Unhandled::NoRoom);
        }
        let frame = self.bytes_mut();
        frame.copy_within(len..len + at, 0);
        Ok(&mut frame[at..][..len])
    }

    /// Removes a range of bytes.
    ///
    /// # Panics
    ///
    /// If the range is not inside the frame.
    pub fn remove(&mut self, range: Range<usize>) {
        let frame = self.bytes_mut();
        let count = frame[range.clone()].len();
        frame.copy_within(..range.start, count);
        self.buffer.shrink_front(count);
    }
}

impl<L: Layers, M> Packet<L, M> {
    /// The whole frame, as far as it was captured.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The whole frame, to change.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.buffer.bytes_mut()
    }

    /// What follows the last parsed header, without the link's padding.
    #[inline]
    pub fn payload(&self) -> &[u8] {
        &self.bytes()[self.position().payload_in(self.bytes())]
    }

    /// What follows the last parsed header, to change.
    #[inline]
    pub fn payload_mut(&mut self) -> &mut [u8] {
        let range = self.position().payload_in(self.bytes());
        &mut self.bytes_mut()[range]
    }

    /// The length on the wire, which is more than was captured under a short snap length.
    #[inline]
    pub fn wire_len(&self) -> usize {
        let missing = self.buffer.origin().map_or(0, |origin| origin.missing);
        (self.bytes().len() as i64 + missing).clamp(0, u32::MAX.into()) as usize
    }

    /// What the frame starts with.
    #[inline]
    pub fn link_type(&self) -> LinkType {
        self.buffer.link()
    }

    /// When the packet arrived, since 1970. Flows and NAT mappings expire by this clock.
    #[inline]
    pub fn timestamp(&self) -> Duration {
        Duration::from_nanos(self.buffer.timestamp())
    }

    /// Sets when the packet arrived.
    #[inline]
    pub fn set_timestamp(&mut self, timestamp: Duration) {
        self.buffer
            .set_timestamp(timestamp.as_nanos().try_into().unwrap_or(u64::MAX));
        if let Some(origin) = self.buffer.origin_mut() {
            origin.interface = None; // Its record in the file no longer describes it.
        }
    }

    /// A number that crosses stages with the packet. The router puts its choice here.
    #[inline]
    pub fn port(&self) -> u16 {
        self.buffer.port()
    }

    /// Sets the number that [`port`](Self::port) returns.
    #[inline]
    pub fn set_port(&mut self, port: u16) {
        self.buffer.set_port(port);
    }

    /// The value that the `metadata` operator attached.
    #[inline]
    pub fn metadata(&self) -> &M {
        &self.metadata
    }

    /// The value that the `metadata` operator attached, to change.
    #[inline]
    pub fn metadata_mut(&mut self) -> &mut M {
        &mut self.metadata
    }

    /// Replaces the metadata.
    #[inline]
    pub fn with_metadata<N>(self, metadata: N) -> Packet<L, N> {
        Packet {
            buffer: self.buffer,
            layers: self.layers,
            metadata,
        }
    }

    /// Parses the next header.
    ///
    /// # Errors
    ///
    /// If the next header is no `H`, or is cut short. The packet is dropped.
    #[inline]
    pub fn parse<H: Header>(self) -> Result<Packet<Layer<H, L>, M>, Unhandled> {
        let position = H::locate(self.bytes(), self.position())?;
        let layers = Layer {
            position,
            below: self.layers,
            header: PhantomData,
        };
        Ok(Packet {
            buffer: self.buffer,
            layers,
            metadata: self.metadata,
        })
    }

    /// Forgets the parsed headers and the metadata.
    #[inline]
    pub fn reset(self) -> Packet {
        drop((self.layers, self.metadata));
        Packet::new(self.buffer)
    }

    #[inline]
    pub(crate) fn position(&self) -> Position {
        self.layers.position(self.link_type())
    }
}

impl<H: Header, Below: Layers, M> Packet<Layer<H, Below>, M> {
    /// The last parsed header.
    #[inline]
    pub fn header(&self) -> &H {
        self.layers.position.header(self.bytes())
    }

    /// The last parsed header, to change.
    #[inline]
    pub fn header_mut(&mut self) -> &mut H {
        self.layers.position.header_mut(self.buffer.bytes_mut())
    }

    /// Goes back to the header before.
    #[inline]
    pub fn deparse(self) -> Packet<Below, M> {
        Packet {
            buffer: self.buffer,
            layers: self.layers.below,
            metadata: self.metadata,
        }
    }
}

impl<L: Layers, M> fmt::Debug for Packet<L, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packet")
            .field("link_type", &self.link_type().0)
            .field("len", &self.bytes().len())
            .field("timestamp", &self.timestamp())
            .finish_non_exhaustive()
    }
}

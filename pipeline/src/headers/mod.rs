//! Typed views of headers, for [`parse`](crate::Chain::parse).
//!
//! A header is a view into the packet: reading it copies nothing, and setting a field changes the
//! frame. The setters of [`Ipv4Header`] keep its checksum right, and those of [`TcpHeader`] and
//! [`UdpHeader`] keep theirs. A transport checksum also covers the IP addresses; to change those,
//! use [`Packet::set_source`](crate::Packet::set_source) and its twin.
//!
//! ```
//! use pipeline::headers::{Flow, MacHeader, Ipv4Header};
//!
//! let flow = Flow::tcp("10.0.0.1:4000".parse()?, "192.0.2.1:80".parse()?);
//! let packet = pipeline::Pool::new().packet(&flow.frame(&[]));
//! let mut ip = packet.parse::<MacHeader>()?.parse::<Ipv4Header>()?;
//! ip.header_mut().set_ttl(9);
//! assert_eq!(ip.flow()?, flow);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// Declares a header as an array of bytes that a frame can be viewed as.
macro_rules! header {
    ($(#[$doc:meta])* $name:ident, $len:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name([u8; $len]);

        #[allow(unsafe_code)]
        // SAFETY: it is a transparent array of bytes, so all zeroes are a value.
        unsafe impl bytemuck::Zeroable for $name {}
        #[allow(unsafe_code)]
        // SAFETY: it is a transparent array of bytes: no padding, and every pattern is a value.
        unsafe impl bytemuck::Pod for $name {}
    };
}

pub(crate) mod checksum;
mod datagram;
mod flow;
mod ip;
mod link;
mod transport;

use std::ops::Range;

pub(crate) use datagram::{Datagram, End};
pub use flow::Flow;
pub use ip::{Ipv4Header, Ipv6Header};
pub use link::{MacAddress, MacHeader, VlanHeader};
pub use transport::{TcpHeader, UdpHeader};

use crate::LinkType;

pub(crate) const ICMP: u8 = 1;
pub(crate) const TCP: u8 = 6;
pub(crate) const UDP: u8 = 17;

/// The fixed part of a header. It is plain bytes with an alignment of one.
///
/// ```
/// use pipeline::headers::{Flow, Header, Ipv4Header, Position, Protocol, Unhandled};
///
/// #[derive(Clone, Copy)]
/// #[repr(transparent)]
/// struct Icmp([u8; 8]);
/// // SAFETY: any eight bytes are a value. bytemuck can also derive these.
/// unsafe impl bytemuck::Zeroable for Icmp {}
/// unsafe impl bytemuck::Pod for Icmp {}
///
/// impl Header for Icmp {
///     fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
///         match below.next {
///             Protocol::Ip(1) => below.followed_by(frame, 8, Protocol::Opaque),
///             _ => Err(Unhandled::Transport),
///         }
///     }
/// }
///
/// let ping = Flow::new(1, "10.0.0.1:0".parse()?, "10.0.0.2:0".parse()?).frame(&[8; 8]);
/// let icmp = pipeline::Pool::new().packet(&ping).parse::<Ipv4Header>()?.parse::<Icmp>()?;
/// assert_eq!(icmp.header().0[0], 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Header: bytemuck::Pod {
    /// Finds this header in `frame`, in the payload of the header at `below`.
    ///
    /// # Errors
    ///
    /// If something else is there, or the header is cut short.
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled>;
}

/// Where a header and its payload are in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The offset of the header.
    pub start: usize,
    /// The offset of its payload.
    pub payload: usize,
    /// Where the headers say that the payload ends, or `usize::MAX`. It may be past the capture.
    pub end: usize,
    /// What the payload starts with.
    pub next: Protocol,
}

impl Position {
    #[inline]
    pub(crate) fn frame(link: LinkType) -> Self {
        Self {
            start: 0,
            payload: 0,
            end: usize::MAX,
            next: Protocol::Link(link),
        }
    }

    /// The position of a header of `len` bytes at the start of this one's payload.
    ///
    /// # Errors
    ///
    /// If the payload, or what was captured of it, is shorter.
    #[inline]
    pub fn followed_by(self, frame: &[u8], len: usize, next: Protocol) -> Result<Self, Unhandled> {
        let payload = self.payload.saturating_add(len);
        if payload > self.end {
            Err(Unhandled::Malformed)
        } else if payload > frame.len() {
            Err(Unhandled::Truncated)
        } else {
            Ok(Self {
                start: self.payload,
                payload,
                end: self.end,
                next,
            })
        }
    }

    /// The first `N` bytes of the payload.
    #[inline]
    pub(crate) fn peek<const N: usize>(self, frame: &[u8]) -> Result<&[u8; N], Unhandled> {
        let position = self.followed_by(frame, N, Protocol::Opaque)?;
        frame[position.start..]
            .first_chunk()
            .ok_or(Unhandled::Truncated)
    }

    #[inline]
    pub(crate) fn payload_in(self, frame: &[u8]) -> Range<usize> {
        self.payload..self.end.min(frame.len())
    }

    #[inline]
    pub(crate) fn header<H: Header>(self, frame: &[u8]) -> &H {
        bytemuck::from_bytes(&frame[self.start..][..size_of::<H>()])
    }

    #[inline]
    pub(crate) fn header_mut<H: Header>(self, frame: &mut [u8]) -> &mut H {
        bytemuck::from_bytes_mut(&mut frame[self.start..][..size_of::<H>()])
    }
}

/// What a header says its payload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// A whole frame.
    Link(LinkType),
    /// The protocol with this EtherType.
    Ether(u16),
    /// The IP protocol with this number.
    Ip(u8),
    /// A piece of a fragmented datagram.
    Fragment,
    /// Application data.
    Opaque,
}

/// Why an operator or a network function could not work on a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Unhandled {
    /// The link type is not one that it reads.
    #[error("other link type")]
    Link,
    /// The frame holds another network protocol, such as ARP.
    #[error("other network protocol")]
    Network,
    /// The datagram holds another transport protocol.
    #[error("other transport protocol")]
    Transport,
    /// The datagram is a fragment.
    #[error("fragment")]
    Fragment,
    /// The capture ends inside a header that it needs.
    #[error("cut short")]
    Truncated,
    /// A header contradicts itself.
    #[error("malformed")]
    Malformed,
    /// A table is full, or the packet cannot grow.
    #[error("no room")]
    NoRoom,
}

impl Unhandled {
    pub(crate) const ALL: [Self; 7] = [
        Self::Link,
        Self::Network,
        Self::Transport,
        Self::Fragment,
        Self::Truncated,
        Self::Malformed,
        Self::NoRoom,
    ];
}

#[inline]
pub(crate) fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    let mut field = [0; N];
    field.copy_from_slice(&bytes[at..at + N]);
    field
}

#[inline]
pub(crate) fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(field(bytes, at))
}

#[inline]
pub(crate) fn set_word(bytes: &mut [u8], at: usize, value: u16) {
    bytes[at..at + 2].copy_from_slice(&value.to_be_bytes());
}

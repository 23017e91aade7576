use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use checkpoint::Checkpointable;

use super::ParseError;
use super::text::{number, quoted};

/// An IPv4 or IPv6 network, such as `10.0.0.0/8`. An address alone is a network of one.
///
/// ```
/// let network: pipeline::rules::Prefix = "10.1.2.3/8".parse()?;
/// assert_eq!(network.to_string(), "10.0.0.0/8");
/// assert!(network.contains([10, 9, 9, 9].into()));
/// # Ok::<(), pipeline::rules::ParseError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Checkpointable)]
pub struct Prefix {
    /// The network's bits, from the top, then zeroes.
    pub(super) bits: u128,
    len: u8,
    is_ipv6: bool,
}

#[inline]
pub(super) fn top_aligned(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Prefix {
    /// The network of `address`'s first `len` bits, or `None` if it has fewer.
    pub fn new(address: IpAddr, len: u8) -> Option<Self> {
        let prefix = Self {
            bits: 0,
            len,
            is_ipv6: address.is_ipv6(),
        };
        (len <= width(address)).then(|| Self {
            bits: top_aligned(address) & prefix.mask(),
            ..prefix
        })
    }

    /// The network's first address.
    pub fn address(&self) -> IpAddr {
        if self.is_ipv6 {
            Ipv6Addr::from_bits(self.bits).into()
        } else {
            Ipv4Addr::from_bits((self.bits >> 96) as u32).into()
        }
    }

    /// How many bits are fixed.
    pub fn prefix_len(&self) -> u8 {
        self.len
    }

    /// Whether it is an IPv6 network.
    pub fn is_ipv6(&self) -> bool {
        self.is_ipv6
    }

    /// Whether the address is of the same version, and in the network.
    pub fn contains(&self, address: IpAddr) -> bool {
        address.is_ipv6() == self.is_ipv6 && top_aligned(address) & self.mask() == self.bits
    }

    pub(super) fn mask(&self) -> u128 {
        !u128::MAX.unbounded_shr(self.len.into())
    }

    pub(super) fn parse(text: &str, what: &str) -> Result<Self, String> {
        let (address, len) = text
            .split_once('/')
            .map_or((text, None), |(address, len)| (address, Some(len)));
        let malformed = || {
            format!(
                "{what} must be a network such as 10.0.0.0/8 or 2001:db8::/32, not {}",
                quoted(text)
            )
        };
        let address = address.parse().map_err(|_| malformed())?;
        let len = len.map_or(Ok(width(address)), |len| {
            number(len, &format!("the length of {what}"), width(address).into())
        })?;
        Self::new(address, len).ok_or_else(malformed)
    }
}

fn width(address: IpAddr) -> u8 {
    if address.is_ipv6() { 128 } else { 32 }
}

impl FromStr for Prefix {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text, "a prefix").map_err(|reason| ParseError { line: None, reason })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(), self.len)
    }
}

impl fmt::Debug for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

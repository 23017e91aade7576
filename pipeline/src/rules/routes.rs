use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::str::FromStr;

use checkpoint::Checkpointable;

use super::prefix::top_aligned;
use super::text::{self, number, parse_lines, quoted};
use super::{ParseError, Prefix};
use crate::Error;

/// How many bits of an address index a root, and how many each node below it.
const ROOT_BITS: u32 = 16;
const NODE_BITS: u32 = 4;
/// In an entry, marks the offset of a node. Otherwise it is a port plus one, or zero for no route.
const NODE: u32 = 1 << 31;

/// A table from IPv4 and IPv6 networks to output ports, in which the longest prefix wins.
///
/// A file has one route to a line. DPDK's l3fwd puts an `R` first, which may be left out.
///
/// ```text
/// # network      port
/// R198.18.0.0/24 0
/// 2001:db8::/32  1
/// ```
///
/// See the [module](super) for an example.
#[derive(Clone, Checkpointable)]
pub struct Routes {
    /// A multibit trie with its routes pushed to the leaves: the IPv4 root, the IPv6 root, nodes.
    entries: Vec<u32>,
}

impl Routes {
    /// Builds the table. Of two routes for one network, the later wins.
    pub fn new(routes: impl IntoIterator<Item = (Prefix, u16)>) -> Self {
        let mut routes: Vec<_> = routes.into_iter().collect();
        // Shortest first, so that a route only ever overwrites leaves.
        routes.sort_by_key(|(prefix, _)| prefix.prefix_len());
        let mut entries = vec![0; 2 << ROOT_BITS];
        for (prefix, port) in routes {
            let len = u32::from(prefix.prefix_len());
            let (mut at, mut used) = (root_entry(prefix.is_ipv6(), prefix.bits), ROOT_BITS);
            while used < len {
                if entries[at] & NODE == 0 {
                    let node = entries.len();
                    assert!(node < NODE as usize, "the routes need more than 8 GiB");
                    entries.resize(node + (1 << NODE_BITS), entries[at]);
                    entries[at] = NODE | node as u32;
                }
                at = node_entry(entries[at], prefix.bits, used);
                used += NODE_BITS;
            }
            entries[at..][..1 << (used - len)].fill(u32::from(port) + 1);
        }
        Self { entries }
    }

    /// Reads a route file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, holds no route, or has a bad line, which the error names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        text::load(path.as_ref())
    }

    /// The port of the longest prefix that holds the address.
    #[inline]
    pub fn lookup(&self, address: IpAddr) -> Option<u16> {
        let bits = top_aligned(address);
        let (mut entry, mut used) = (self.entries[root_entry(address.is_ipv6(), bits)], ROOT_BITS);
        while entry & NODE != 0 {
            entry = self.entries[node_entry(entry, bits, used)];
            used += NODE_BITS;
        }
        entry.checked_sub(1).map(|port| port as u16)
    }
}

#[inline]
fn root_entry(ipv6: bool, bits: u128) -> usize {
    usize::from(ipv6) << ROOT_BITS | (bits >> (128 - ROOT_BITS)) as usize
}

#[inline]
fn node_entry(node: u32, bits: u128, used: u32) -> usize {
    (node & !NODE) as usize + (bits << used >> (128 - NODE_BITS)) as usize
}

fn parse_line(line: &str) -> Result<(Prefix, u16), String> {
    let route = line
        .strip_prefix(['R', 'r'])
        .filter(|_| line.contains(['.', ':']))
        .unwrap_or(line);
    let mut fields = route.split_whitespace();
    let prefix = Prefix::parse(fields.next().unwrap_or_default(), "the destination")?;
    let port = number(
        fields.next().ok_or("the port is missing")?,
        "the port",
        0xffff,
    )?;
    match fields.next() {
        Some(extra) => Err(format!("{} follows the end of the route", quoted(extra))),
        None => Ok((prefix, port)),
    }
}

impl FromStr for Routes {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let routes = parse_lines(text, "route", parse_line)?;
        let mut seen = HashMap::new();
        for &(line, (prefix, port)) in &routes {
            let (first_line, first_port) = *seen.entry(prefix).or_insert((line, port));
            if port != first_port {
                let reason = format!(
                    "{prefix} goes to port {port} here, but to port {first_port} on line {first_line}"
                );
                return Err(ParseError {
                    line: Some(line),
                    reason,
                });
            }
        }
        Ok(Self::new(routes.into_iter().map(|(_, route)| route)))
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Routes").finish_non_exhaustive()
    }
}

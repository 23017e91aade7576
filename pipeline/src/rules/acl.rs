use std::fmt;
use std::path::Path;
use std::str::FromStr;

use checkpoint::Checkpointable;

use super::bit_vectors::BitVectors;
use super::products::Products;
use super::{Action, ParseError, Rule, rule, text};
use crate::Error;
use crate::headers::Flow;

/// Rules in order of priority, compiled for lookup. The first rule that matches a flow decides.
///
/// A file has one rule to a line, as ClassBench and DPDK write them, for IPv4 and IPv6 alike:
///
/// ```text
/// # source     destination    source ports  destination ports  protocol/mask  [action]
/// @10.0.0.0/8  0.0.0.0/0      0 : 65535     23 : 23            0x06/0xFF      deny
/// @fd00::/8    2001:db8::/32  0 : 65535     0 : 1023           0x06/0xFF
/// ```
///
/// A rule with no action allows. ClassBench's sixth column, the flags, is ignored, as it is by
/// DPDK. In a file for DPDK's l3fwd-acl, which has `R` lines, those allow and the others deny.
/// See the [module](super) for an example.
#[derive(Clone, Default, Checkpointable)]
pub struct Acl {
    rules: Vec<Rule>,
    ipv4: BitVectors,
    ipv6: BitVectors,
    /// A faster form of `ipv4`, where it fits.
    products: Option<Products>,
}

impl Acl {
    /// Compiles rules. One whose networks are of different IP versions matches nothing.
    pub fn new(rules: Vec<Rule>) -> Self {
        let ipv4 = BitVectors::new(&rules, false);
        Self {
            products: match &ipv4.blocks[..] {
                [only] => Products::new(only),
                _ => None,
            },
            ipv4,
            ipv6: BitVectors::new(&rules, true),
            rules,
        }
    }

    /// Reads a rule file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, holds no rule, or has a bad line, which the error names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        text::load(path.as_ref())
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The index of the first rule that matches.
    #[inline(always)]
    pub fn lookup(&self, flow: &Flow) -> Option<usize> {
        match &self.products {
            Some(products) if !flow.is_ipv6() => products.lookup(flow),
            _ => self.intersect(flow),
        }
    }

    fn intersect(&self, flow: &Flow) -> Option<usize> {
        let [source, destination] = [flow.source, flow.destination];
        if flow.is_ipv6() {
            self.ipv6
                .lookup(source.to_be_bytes(), destination.to_be_bytes(), flow)
        } else {
            self.ipv4.lookup(
                (source as u32).to_be_bytes(),
                (destination as u32).to_be_bytes(),
                flow,
            )
        }
    }

    /// Whether a rule matches, and the first that does allows.
    #[inline]
    pub fn allows(&self, flow: &Flow) -> bool {
        self.lookup(flow)
            .is_some_and(|index| self.rules[index].action == Action::Allow)
    }
}

impl FromStr for Acl {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        rule::parse_rules(text).map(Self::new)
    }
}

impl fmt::Debug for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acl")
            .field("rules", &self.rules.len())
            .finish_non_exhaustive()
    }
}

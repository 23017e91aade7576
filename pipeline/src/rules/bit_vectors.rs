//! Packet classification with aggregated bit vectors.
//!
//! A rule is a condition on each byte of the addresses, on the protocol and on each port. For every
//! value of each of those, a row of bits says which rules accept it. A flow selects one row of
//! each, and the first bit that they all have is its rule. A summary of each row, with one bit to
//! a word, says which words are worth reading. Memory and the worst lookup are linear in the rules.

use checkpoint::Checkpointable;

use super::Rule;
use crate::headers::Flow;

/// As many rules as one word of summary covers.
const BLOCK: usize = 64 * 64;

/// The rules of one IP version.
#[derive(Clone, Default, Checkpointable)]
pub(super) struct BitVectors {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Checkpointable)]
pub(super) struct Block {
    /// For each bit, its rule's index in the whole list.
    pub indices: Vec<u32>,
    /// For each source port and then each destination port, its row. Ports that no rule tells
    /// apart share one. Before those rows come 256 for each address byte, and for the protocol.
    pub port_rows: Vec<u16>,
    summaries: Vec<u64>,
    /// The first word of every row, then the second of every row, and so on.
    words: Vec<u64>,
}

impl BitVectors {
    pub fn new(rules: &[Rule], ipv6: bool) -> Self {
        let of_version = |(_, rule): &(u32, &Rule)| {
            rule.source.is_ipv6() == ipv6 && rule.destination.is_ipv6() == ipv6
        };
        let rules: Vec<_> = (0..).zip(rules).filter(of_version).collect();
        Self {
            blocks: rules
                .chunks(BLOCK)
                .map(|rules| Block::new(rules, if ipv6 { 16 } else { 4 }))
                .collect(),
        }
    }

    #[inline]
    pub fn lookup<const N: usize>(
        &self,
        source: [u8; N],
        destination: [u8; N],
        flow: &Flow,
    ) -> Option<usize> {
        let [source_port, destination_port] = flow.ports().map(usize::from);
        for block in &self.blocks {
            let port_rows = &block.port_rows[..2 << 16];
            let ports = [
                port_rows[source_port],
                port_rows[1 << 16 | destination_port],
            ]
            .map(usize::from);
            let intersect = |column: &[u64]| {
                let bytes = &column[..(2 * N + 1) * 256];
                let mut bits = column[ports[0]]
                    & column[ports[1]]
                    & bytes[2 * N * 256 + usize::from(flow.protocol())];
                for byte in 0..N {
                    bits &= bytes[byte * 256 + usize::from(source[byte])];
                    bits &= bytes[(N + byte) * 256 + usize::from(destination[byte])];
                }
                bits
            };
            let rows = block.summaries.len();
            let mut candidates = intersect(&block.summaries);
            while candidates != 0 {
                let word = candidates.trailing_zeros() as usize;
                let bits = intersect(&block.words[word * rows..][..rows]);
                if bits != 0 {
                    return Some(
                        block.indices[word * 64 + bits.trailing_zeros() as usize] as usize,
                    );
                }
                candidates &= candidates - 1;
            }
        }
        None
    }
}

impl Block {
    /// A bit for each rule that accepts the row's value.
    pub fn row(&self, row: usize) -> Vec<u64> {
        self.words[row..]
            .iter()
            .copied()
            .step_by(self.summaries.len())
            .collect()
    }

    fn new(rules: &[(u32, &Rule)], address_len: usize) -> Self {
        let protocol_rows = 2 * address_len * 256;
        let mut rows = protocol_rows + 256;
        let mut port_rows = vec![0_u16; 2 << 16];
        for (end, port_rows) in port_rows.chunks_mut(1 << 16).enumerate() {
            // Mark each port at which a row starts, then number them.
            port_rows[0] = 1;
            for (_, rule) in rules {
                let [first, last] = [rule.source_ports, rule.destination_ports][end];
                port_rows[usize::from(first)] = 1;
                port_rows[usize::from(last.wrapping_add(1))] = 1;
            }
            for row in port_rows {
                rows += usize::from(*row);
                *row = (rows - 1) as u16;
            }
        }

        let (mut summaries, mut words) = (vec![0; rows], Vec::new());
        for (word, rules) in rules.chunks(64).enumerate() {
            // Flip a rule's bit where each of its runs of rows starts and ends, then accumulate.
            let mut flips = vec![0_u64; rows + 1];
            for (bit, (_, rule)) in rules.iter().enumerate() {
                let mut accept = |first: usize, last: usize| {
                    if first <= last {
                        flips[first] ^= 1 << bit;
                        flips[last + 1] ^= 1 << bit;
                    }
                };
                for (end, prefix) in [rule.source, rule.destination].into_iter().enumerate() {
                    let (first, last) = (
                        prefix.bits.to_be_bytes(),
                        (prefix.bits | !prefix.mask()).to_be_bytes(),
                    );
                    for byte in 0..address_len {
                        let base = (end * address_len + byte) * 256;
                        accept(
                            base + usize::from(first[byte]),
                            base + usize::from(last[byte]),
                        );
                    }
                }
                for protocol in (0..=255).filter(|&protocol| rule.matches_protocol(protocol)) {
                    let row = protocol_rows + usize::from(protocol);
                    accept(row, row);
                }
                for (end, ports) in [rule.source_ports, rule.destination_ports]
                    .into_iter()
                    .enumerate()
                {
                    let [first, last] =
                        ports.map(|port| usize::from(port_rows[end << 16 | usize::from(port)]));
                    accept(first, last);
                }
            }
            let mut bits = 0;
            for (flip, summary) in flips.iter().zip(&mut summaries) {
                bits ^= flip;
                words.push(bits);
                *summary |= u64::from(bits != 0) << word;
            }
        }
        Self {
            indices: rules.iter().map(|&(index, _)| index).collect(),
            port_rows,
            summaries,
            words,
        }
    }
}

//! IPv4 classification by table lookups alone: Gupta and McKeown's recursive flow classification.
//!
//! Values of a field that the same rules accept form a class. A table maps each pair of classes of
//! two fields to a class of both together, and the last table maps a pair to a rule. A lookup has
//! no branch to mispredict, but the tables can be huge, so only some rule sets get them.

use std::collections::HashMap;

use checkpoint::Checkpointable;

use super::bit_vectors::Block;
use crate::headers::Flow;

/// The most entries in a table, and the most words of bits to intersect while filling it.
const MOST_ENTRIES: usize = 1 << 20;
const MOST_WORK: usize = 1 << 24;
const NO_RULE: u16 = u16::MAX;

#[derive(Clone, Checkpointable)]
pub(super) struct Products {
    /// The class of each value of six 16-bit fields: the halves of the addresses, and the ports.
    fields: Vec<u16>,
    source: Table,
    destination: Table,
    addresses: Table,
    /// By the protocol itself and the class of the source port.
    protocol: Table,
    transport: Table,
    /// Holds a rule's index, or `NO_RULE`.
    rule: Table,
}

#[derive(Clone, Checkpointable)]
struct Table {
    width: usize,
    entries: Vec<u16>,
}

/// For each class, a bit for each rule that accepts it.
type Classes = Vec<Vec<u64>>;

impl Table {
    #[inline]
    fn at(&self, row: u16, column: u16) -> u16 {
        self.entries[usize::from(row) * self.width + usize::from(column)]
    }

    /// Has `entry` name the intersection of each pair, unless there are too many.
    fn new(
        rows: &Classes,
        columns: &Classes,
        mut entry: impl FnMut(&[u64]) -> Option<u16>,
    ) -> Option<Self> {
        let (len, mut both) = (rows.len() * columns.len(), rows[0].clone());
        if len > MOST_ENTRIES || len * both.len() > MOST_WORK {
            return None;
        }
        let mut entries = Vec::with_capacity(len);
        for row in rows {
            for column in columns {
                for word in 0..both.len() {
                    both[word] = row[word] & column[word];
                }
                entries.push(entry(&both)?);
            }
        }
        Some(Self {
            width: columns.len(),
            entries,
        })
    }
}

#[derive(Default)]
struct Numbering {
    classes: Classes,
    numbers: HashMap<Vec<u64>, u16>,
}

impl Numbering {
    fn number(&mut self, rules: &[u64]) -> Option<u16> {
        if let Some(&number) = self.numbers.get(rules) {
            return Some(number);
        }
        let number = self.classes.len().try_into().ok()?;
        self.classes.push(rules.to_vec());
        self.numbers.insert(rules.to_vec(), number);
        Some(number)
    }
}

fn product(rows: &Classes, columns: &Classes) -> Option<(Table, Classes)> {
    let mut numbering = Numbering::default();
    Some((
        Table::new(rows, columns, |rules| numbering.number(rules))?,
        numbering.classes,
    ))
}

/// The class of each of some rows of a block, and the classes.
fn classify(block: &Block, rows: impl Iterator<Item = usize>) -> Option<(Vec<u16>, Classes)> {
    let mut numbering = Numbering::default();
    let numbers = rows
        .map(|row| numbering.number(&block.row(row)))
        .collect::<Option<_>>()?;
    Some((numbers, numbering.classes))
}

impl Products {
    /// Builds the tables for a block of IPv4 rules, if they are small enough.
    pub fn new(block: &Block) -> Option<Self> {
        let byte_rows = |byte: usize| byte * 256..(byte + 1) * 256;
        let (mut fields, mut classes) = (Vec::with_capacity(6 << 16), Vec::new());
        for half in 0..4 {
            let (high, high_classes) = classify(block, byte_rows(2 * half))?;
            let (low, low_classes) = classify(block, byte_rows(2 * half + 1))?;
            let (table, both) = product(&high_classes, &low_classes)?;
            high.iter()
                .for_each(|&high| fields.extend(low.iter().map(|&low| table.at(high, low))));
            classes.push(both);
        }
        for rows in block.port_rows.chunks(1 << 16) {
            let (first, last) = (usize::from(rows[0]), usize::from(rows[0xffff]));
            let (numbers, ports) = classify(block, first..=last)?;
            fields.extend(rows.iter().map(|&row| numbers[usize::from(row) - first]));
            classes.push(ports);
        }

        let (source, sources) = product(&classes[0], &classes[1])?;
        let (destination, destinations) = product(&classes[2], &classes[3])?;
        let (addresses, pairs) = product(&sources, &destinations)?;
        let (protocol, senders) = product(
            &byte_rows(8).map(|row| block.row(row)).collect(),
            &classes[4],
        )?;
        let (transport, services) = product(&senders, &classes[5])?;
        let rule = Table::new(&pairs, &services, |rules| {
            let Some(word) = rules.iter().position(|&word| word != 0) else {
                return Some(NO_RULE);
            };
            let index = block.indices[word * 64 + rules[word].trailing_zeros() as usize];
            index.try_into().ok().filter(|&index| index != NO_RULE)
        })?;
        Some(Self {
            fields,
            source,
            destination,
            addresses,
            protocol,
            transport,
            rule,
        })
    }

    #[inline(always)]
    pub fn lookup(&self, flow: &Flow) -> Option<usize> {
        let fields = &self.fields[..6 << 16];
        let class = |field: usize, value: u16| fields[field << 16 | usize::from(value)];
        let halves = |first: usize, address: u128| {
            (
                class(first, (address >> 16) as u16),
                class(first + 1, address as u16),
            )
        };
        let (source, destination) = (halves(0, flow.source), halves(2, flow.destination));
        let addresses = self.addresses.at(
            self.source.at(source.0, source.1),
            self.destination.at(destination.0, destination.1),
        );
        let [source_port, destination_port] = flow.ports();
        let sender = self
            .protocol
            .at(flow.protocol().into(), class(4, source_port));
        let index = self.rule.at(
            addresses,
            self.transport.at(sender, class(5, destination_port)),
        );
        (index != NO_RULE).then_some(index.into())
    }
}

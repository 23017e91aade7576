//! Walks all records of a value, to validate it and to map how its shared nodes refer to each other.

use std::any::TypeId;
use std::mem;

use super::{Context, Kind, Scanner, Schema, Target, TypeRef};
use crate::encoding::UNOWNED;
use crate::image::View;
use crate::walk::{Step, Stop};
use crate::{Error, Result};

/// A pointer to a shared node.
pub(crate) struct Reference {
    /// The node that the pointer lies in. The root comes after the last node.
    pub from: u32,
    pub to: u32,
    pub ty: TypeRef,
    /// Where the pointer starts.
    pub at: usize,
    pub context: Context,
}

pub(crate) struct Survey {
    schema: &'static Schema,
    pub shared_nodes: usize,
    pub unique_nodes: usize,
    /// Those from one node are together.
    pub references: Vec<Reference>,
    /// The outermost fields with custom functions, and where they start.
    pub conversions: Vec<(TypeRef, usize)>,
}

impl Survey {
    /// Surveys a value that is well formed.
    pub fn of(schema: &'static Schema, view: View<'_>) -> Step<Self> {
        Self::run(schema, view, &mut Scanner::new(schema, view))
    }

    /// Fails unless the value is well formed, so that a reader can trust it.
    pub fn validate(schema: &'static Schema, view: View<'_>) -> Result<()> {
        let mut scanner = Scanner::new(schema, view);
        scanner.strict = true;
        let survey = Self::run(schema, view, &mut scanner)
            .map_err(|Stop| scanner.complaint.map_or(Error::MALFORMED, Error::damaged))?;
        // No program can make such a cycle, so none is ready to meet one.
        let frozen = |r: &Reference| schema[r.ty].kind == Kind::Strong && !r.context.in_cell;
        let root = survey.shared_nodes as u32;
        if !survey
            .references
            .iter()
            .any(|r| r.from != root && frozen(r))
        {
            return Ok(());
        }
        let ranks = survey.rank(frozen);
        match survey
            .references
            .iter()
            .any(|r| frozen(r) && r.is_on_cycle(&ranks))
        {
            true => Err(Error::damaged(
                "strong pointers form a cycle outside any cell",
            )),
            false => Ok(()),
        }
    }

    fn run(schema: &'static Schema, view: View<'_>, scanner: &mut Scanner<'_>) -> Step<Self> {
        let node_count = view.offsets.len();
        let mut node_types: Vec<Option<TypeId>> = vec![None; node_count];
        let mut references = Vec::new();
        let mut coverage = Coverage::new(if scanner.strict { view.bytes.len() } else { 0 });
        let mut edges = Vec::new();
        let mut nodes = vec![(node_count, 0, 0)];
        let mut records = Vec::new();
        let complain = |scanner: &mut Scanner<'_>, complaint| {
            scanner.complaint = Some(complaint);
            Err(Stop)
        };
        while let Some((from, ty, offset)) = nodes.pop() {
            records.push((ty, offset, Context::ROOT));
            while let Some((ty, offset, context)) = records.pop() {
                scanner.record(ty, offset, context)?;
                if scanner.strict && !coverage.add(offset, scanner.input.position()) {
                    return complain(scanner, "records overlap");
                }
                mem::swap(&mut edges, &mut scanner.edges);
                for edge in edges.drain(..) {
                    let pointer = &schema[edge.ty];
                    let node = match edge.target {
                        Target::Node(node) => node,
                        Target::Record(offset) => {
                            records.push((pointer.inner(), offset, edge.context));
                            continue;
                        }
                    };
                    let offset = *view.offsets.get(node).ok_or(Stop)?;
                    if offset == UNOWNED && pointer.kind == Kind::Strong {
                        return complain(scanner, "a strong pointer leads to no value");
                    }
                    match mem::replace(&mut node_types[node], pointer.node) {
                        None if offset != UNOWNED => {
                            let offset = usize::try_from(offset).map_err(|_| Stop)?;
                            nodes.push((node, pointer.inner(), offset));
                        }
                        Some(known) if Some(known) != pointer.node => {
                            return complain(scanner, "a shared node has two types");
                        }
                        _ => {}
                    }
                    references.push(Reference {
                        from: from as u32,
                        to: node as u32,
                        ty: edge.ty,
                        at: edge.at,
                        context: edge.context,
                    });
                }
            }
        }
        if scanner.strict && (coverage.bytes != view.bytes.len() || node_types.contains(&None)) {
            return complain(scanner, "there are bytes that belong to no value");
        }
        Ok(Self {
            schema,
            shared_nodes: node_count,
            unique_nodes: scanner.unique_nodes,
            references,
            conversions: mem::take(&mut scanner.conversions),
        })
    }

    pub fn is_strong(&self, reference: &Reference) -> bool {
        self.schema[reference.ty].kind == Kind::Strong
    }

    /// Ranks the nodes so that a key's come before its collection's, or says where that cannot be.
    pub fn order(&self) -> Result<Vec<u32>, (Error, usize)> {
        let ranks = self.rank(|_| true);
        let mut keys = self.references.iter().filter(|r| r.context.in_key);
        match keys.find(|key| key.is_on_cycle(&ranks)) {
            Some(key) => Err((
                Error::CyclicKey {
                    path: String::new(),
                },
                key.at,
            )),
            None => Ok(ranks),
        }
    }

    /// Numbers the strongly connected components, each after all that it leads to, by Tarjan's
    /// algorithm on the references that `follow` accepts.
    fn rank(&self, follow: impl Fn(&Reference) -> bool) -> Vec<u32> {
        const NONE: u32 = u32::MAX;
        let count = self.shared_nodes + 1;
        let mut next_reference = vec![self.references.len(); count];
        for (index, reference) in self.references.iter().enumerate().rev() {
            next_reference[reference.from as usize] = index;
        }
        let (mut ranks, mut low) = (vec![NONE; count], vec![NONE; count]);
        let (mut path, mut open): (Vec<(usize, u32)>, Vec<usize>) = (Vec::new(), Vec::new());
        let (mut visited, mut rank) = (0, 0);
        for start in 0..count {
            let mut enter = Some(start).filter(|&start| low[start] == NONE);
            loop {
                if let Some(node) = enter.take() {
                    low[node] = visited;
                    path.push((node, visited));
                    open.push(node);
                    visited += 1;
                }
                let Some(&(node, number)) = path.last() else {
                    break;
                };
                let next = self.references.get(next_reference[node]);
                if let Some(reference) = next.filter(|r| r.from as usize == node) {
                    let to = reference.to as usize;
                    if follow(reference) && low[to] == NONE {
                        // The reference is looked at again, once its target is done.
                        enter = Some(to);
                        continue;
                    }
                    if follow(reference) && ranks[to] == NONE {
                        low[node] = low[node].min(low[to]);
                    }
                    next_reference[node] += 1;
                    continue;
                }
                path.pop();
                if low[node] == number {
                    while ranks[node] == NONE {
                        open.pop()
                            .into_iter()
                            .for_each(|member| ranks[member] = rank);
                    }
                    rank += 1;
                }
            }
        }
        ranks
    }
}

/// Which bytes belong to a record.
struct Coverage {
    bits: Vec<u64>,
    bytes: usize,
}

impl Coverage {
    fn new(len: usize) -> Self {
        let bits = vec![0; len.div_ceil(64)];
        Self { bits, bytes: 0 }
    }

    /// Adds a record, unless it overlaps another.
    fn add(&mut self, mut start: usize, end: usize) -> bool {
        self.bytes += end - start;
        while start < end {
            let count = (end - start).min(64 - start % 64);
            let mask = u64::MAX >> (64 - count) << (start % 64);
            if self.bits[start / 64] & mask != 0 {
                return false;
            }
            self.bits[start / 64] |= mask;
            start += count;
        }
        true
    }
}

impl Reference {
    fn is_on_cycle(&self, ranks: &[u32]) -> bool {
        ranks[self.from as usize] == ranks[self.to as usize]
    }
}

//! Carries out the plans on a value's bytes.

use std::mem;

use super::{Plan, Source, VariantPlan, changed};
use crate::encoding::{
    COPIED, Cursor, INLINE, LINKED, OFFSET_BYTES, UNOWNED, WRITER_DEPTH, patch_link,
};
use crate::image::{Image, View};
use crate::schema::Kind;
use crate::walk::{Step, Stop};
use crate::{Error, Result};

/// No writer nests more pointers than this in one record.
const MAX_NESTING: usize = 256;

pub(super) fn rewrite(plans: &[Plan], view: View<'_>) -> Result<Image> {
    let mut rewriter = Rewriter {
        plans,
        view,
        input: Cursor::new(view.bytes),
        out: Vec::new(),
        links: Vec::new(),
        done: Vec::new(),
        done_links: Vec::new(),
        starts: Vec::new(),
        pending: Vec::new(),
        nodes: vec![None; view.offsets.len()],
        failure: None,
    };
    rewriter
        .run()
        .map_err(|Stop| rewriter.failure.take().unwrap_or(Error::MALFORMED))
}

#[derive(Clone, Copy, Default)]
struct Depth {
    load: usize,
    nesting: usize,
    in_proxy: bool,
}

struct Rewriter<'a> {
    plans: &'a [Plan],
    view: View<'a>,
    input: Cursor<'a>,
    /// The current record, and its links: where they are, and the numbers of their records.
    out: Vec<u8>,
    links: Vec<(usize, usize)>,
    /// The finished records after the root's, and their links.
    done: Vec<u8>,
    done_links: Vec<(usize, usize)>,
    /// Where each record starts in `done`.
    starts: Vec<usize>,
    /// Records yet to rewrite: their numbers, plans and stored offsets.
    pending: Vec<(usize, usize, usize)>,
    /// The number of each node's record.
    nodes: Vec<Option<usize>>,
    failure: Option<Error>,
}

impl<'a> Rewriter<'a> {
    fn run(&mut self) -> Step<Image> {
        self.value(0, Depth::default())?;
        let (mut bytes, root_links) = (mem::take(&mut self.out), mem::take(&mut self.links));
        let mut unread = self.input.rest().len();
        while let Some((record, plan, offset)) = self.pending.pop() {
            self.input.seek(offset)?;
            self.value(plan, Depth::default())?;
            unread = unread
                .checked_sub(self.input.position() - offset)
                .ok_or(Stop)?;
            self.finish(record, 0, 0);
        }
        let root = bytes.len();
        bytes.extend(mem::take(&mut self.done));
        let rest = self
            .done_links
            .iter()
            .map(|&(at, record)| (root + at, record));
        for (at, record) in root_links.into_iter().chain(rest) {
            patch_link(&mut bytes, at, root + self.starts[record]);
        }
        let start = |record: usize| (root + self.starts[record]) as u64;
        let mut image = Image::new();
        image.offsets = self
            .nodes
            .iter()
            .map(|node| node.map_or(UNOWNED, start))
            .collect();
        image.bytes = bytes;
        (unread == 0).then_some(image).ok_or(Stop)
    }

    /// Makes a record of the output from `start`, which has the links from `first_link`.
    fn finish(&mut self, record: usize, start: usize, first_link: usize) {
        let base = self.done.len();
        self.starts[record] = base;
        let links = self.links.drain(first_link..);
        self.done_links
            .extend(links.map(|(at, record)| (at - start + base, record)));
        self.done.extend(self.out.drain(start..));
    }

    fn new_record(&mut self) -> usize {
        self.starts.push(0);
        self.starts.len() - 1
    }

    fn link(&mut self, record: usize) {
        self.links.push((self.out.len(), record));
        self.out.push(LINKED);
        self.out.extend([0; OFFSET_BYTES]);
    }

    /// Copies the bytes that `read` passes over.
    fn copy<T>(&mut self, read: impl FnOnce(&mut Cursor<'a>) -> Step<T>) -> Step<T> {
        let before = self.input;
        let value = read(&mut self.input)?;
        self.out
            .extend(&before.rest()[..self.input.position() - before.position()]);
        Ok(value)
    }

    fn value(&mut self, plan: usize, mut depth: Depth) -> Step {
        let plan = &self.plans[plan];
        let inner = match plan.variants.first() {
            Some(Ok(only)) => &only.stored[..],
            _ => &[],
        };
        match plan.ty.kind {
            Kind::Scalar => self.copy(|input| input.take(plan.size)).map(drop),
            Kind::Text => self.copy(Cursor::text).map(drop),
            Kind::Handle => Err(Stop),
            Kind::Struct | Kind::Enum | Kind::Object => {
                let tag = self.input.tag(plan.size)? as usize;
                let variant =
                    plan.variants
                        .get(tag)
                        .ok_or(Stop)?
                        .as_ref()
                        .map_err(|(path, tag)| {
                            self.failure =
                                Some(changed(path, format!("no type has the tag `{tag}`")));
                            Stop
                        })?;
                self.out.extend(&variant.tag.to_le_bytes()[..plan.ty.size]);
                self.fields(variant, depth)
            }
            Kind::Array => (0..plan.size).try_for_each(|_| self.value(inner[0], depth)),
            Kind::Slice | Kind::Entries => (0..self.copy(Cursor::count)?).try_for_each(|_| {
                let (read, written) = (self.input.position(), self.out.len());
                inner.iter().try_for_each(|&part| self.value(part, depth))?;
                self.input.padding(self.input.position() - read)?;
                self.out.extend((self.out.len() == written).then_some(0));
                Ok(())
            }),
            Kind::Cell => self.value(inner[0], depth),
            Kind::Indirect => self.body(plan, inner[0], depth),
            Kind::Strong | Kind::Weak => match (self.copy(Cursor::u32)? as usize).checked_sub(1) {
                Some(node) => self.node(node, inner[0]),
                None if plan.ty.kind == Kind::Weak => Ok(()),
                None => self.body(plan, inner[0], depth),
            },
            Kind::Converted => {
                depth.in_proxy = true;
                self.body(plan, inner[0], depth)
            }
            Kind::Logged => match self.copy(Cursor::byte)? {
                COPIED => self.value(inner[0], depth),
                _ => Err(Stop),
            },
        }
    }

    /// Rewrites the stored fields in their order, and then puts them in today's.
    fn fields(&mut self, variant: &VariantPlan, depth: Depth) -> Step {
        let in_place =
            |(at, source): (usize, &Source)| matches!(*source, Source::Stored(i) if i == at);
        if variant.sources.iter().enumerate().all(in_place) {
            return variant
                .stored
                .iter()
                .try_for_each(|&field| self.value(field, depth));
        }
        let start = self.out.len();
        let mut ends = vec![(start, self.links.len())];
        for &field in &variant.stored {
            self.value(field, depth)?;
            ends.push((self.out.len(), self.links.len()));
        }
        let stored = self.out.split_off(start);
        for source in &variant.sources {
            match *source {
                Source::Default(ref bytes) => self.out.extend(bytes),
                Source::Stored(index) => {
                    let [(from, first_link), (to, last_link)] = [ends[index], ends[index + 1]];
                    for link in &mut self.links[first_link..last_link] {
                        link.0 = link.0 - from + self.out.len();
                    }
                    self.out.extend(&stored[from - start..to - start]);
                }
            }
        }
        Ok(())
    }

    fn body(&mut self, plan: &Plan, body: usize, mut depth: Depth) -> Step {
        if let Some(offset) = self.input.link()? {
            let record = self.new_record();
            self.pending.push((record, body, offset));
            self.link(record);
            return Ok(());
        }
        depth.nesting += 1;
        if depth.nesting > MAX_NESTING {
            return Err(Stop);
        } else if depth.load <= WRITER_DEPTH || depth.in_proxy {
            self.out.push(INLINE);
            depth.load += plan.ty.weight;
            return self.value(body, depth);
        }
        // Today's types are larger, so a reader could not nest them as deeply.
        let (record, start, first_link) = (self.new_record(), self.out.len(), self.links.len());
        self.value(body, Depth { load: 0, ..depth })?;
        self.finish(record, start, first_link);
        self.link(record);
        Ok(())
    }

    fn node(&mut self, node: usize, body: usize) -> Step {
        let offset = *self.view.offsets.get(node).ok_or(Stop)?;
        if offset != UNOWNED && self.nodes[node].is_none() {
            let record = self.new_record();
            self.nodes[node] = Some(record);
            self.pending
                .push((record, body, usize::try_from(offset).map_err(|_| Stop)?));
        }
        Ok(())
    }
}

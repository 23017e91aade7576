//! Builds records that lie too deep for recursion.
//!
//! A search on the heap finds them, and builds each after those that it points at. Building one
//! then finds its parts ready, so it never leaves its own record.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem;

use super::Reader;
use crate::discard::{self, Garbage};
use crate::encoding::UNOWNED;
use crate::raw::{Counted, Hold};
use crate::schema::{Context, Edge, Scanner, Target, TypeRef};
use crate::walk::{Pointee, Step, Stop, Walk};

#[derive(Default)]
pub(super) struct Driver {
    /// Where the pointer starts whose record is being built, during a search.
    current: Option<usize>,
    /// Pointers whose records were built ahead, by the position of their markers.
    built: BTreeMap<usize, Box<dyn Garbage>>,
    /// The nodes that a search has reached.
    entered: Vec<bool>,
}

impl Driver {
    pub fn take_built(&mut self) -> impl Iterator<Item = Box<dyn Garbage>> {
        mem::take(&mut self.built).into_values()
    }
}

impl Reader<'_> {
    /// The pointer whose link is at `marker`, unless the caller is to build it.
    #[cold]
    pub(super) fn built_ahead<P: Walk>(&mut self, marker: usize) -> Step<Option<P>> {
        let schema = self.schema();
        let ty = schema.find::<P>()?;
        let start = marker - schema[ty].bytes_before_marker();
        match self.rare().deep.current {
            Some(current) if current == start => return Ok(None),
            Some(_) => {}
            None => self.search(ty, start)?,
        }
        let built: Box<dyn Any> = self.rare().deep.built.remove(&marker).ok_or(Stop)?;
        built.downcast().map(|built| Some(*built)).map_err(|_| Stop)
    }

    /// Whether the caller, which has just read a pointer to `node`, is to fill it.
    #[cold]
    pub(super) fn fills_deep_node<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        node: usize,
        strong: bool,
    ) -> Step<bool> {
        let start = self.input.position() - size_of::<u32>();
        if let Some(current) = self.rare().deep.current {
            return Ok(current == start);
        }
        if self.nodes[node].hold() == Hold::Nothing {
            let ty = match strong {
                true => self.schema().find::<F::Strong<T>>()?,
                false => self.schema().find::<F::Weak<T>>()?,
            };
            self.search(ty, start)?;
        }
        Ok(false)
    }

    /// Builds the record of the pointer at `start`, and all that it leads to.
    fn search(&mut self, ty: TypeRef, start: usize) -> Step {
        let (schema, resume) = (self.schema(), self.input);
        let node_count = self.view.offsets.len();
        self.rare().deep.entered.resize(node_count, false);
        let mut scanner = Scanner::new(schema, self.view);
        scanner.record(ty, start, Context::ROOT)?;
        // An edge is pushed again, as `true`, beneath the edges of its record.
        let mut stack: Vec<(Edge, bool)> = scanner.edges.drain(..).map(|e| (e, false)).collect();
        while let Some((edge, explored)) = stack.pop() {
            if explored {
                self.build_record(edge)?;
            } else if let Some(offset) = self.enter(edge) {
                stack.push((edge, true));
                scanner.record(schema[edge.ty].inner(), offset, Context::ROOT)?;
                stack.extend(scanner.edges.drain(..).rev().map(|edge| (edge, false)));
            }
        }
        self.rare().deep.current = None;
        self.input = resume;
        Ok(())
    }

    /// The offset of the edge's record, unless that is built or under way.
    fn enter(&mut self, edge: Edge) -> Option<usize> {
        match edge.target {
            Target::Record(offset) => Some(offset),
            Target::Node(node) => {
                let offset = *self.view.offsets.get(node)?;
                let started = self
                    .nodes
                    .get(node)
                    .is_some_and(|n| n.hold() != Hold::Nothing);
                let entered = mem::replace(&mut self.rare().deep.entered[node], true);
                (offset != UNOWNED && !started && !entered).then_some(offset as usize)
            }
        }
    }

    fn build_record(&mut self, edge: Edge) -> Step {
        let ty = &self.schema()[edge.ty];
        self.rare().deep.current = Some(edge.at);
        self.input.seek(edge.at)?;
        let pointer = ty.build.ok_or(Stop)?(self)?;
        match edge.target {
            Target::Node(_) => discard::later_boxed(pointer),
            Target::Record(_) => {
                let marker = edge.at + ty.bytes_before_marker();
                let old = self.rare().deep.built.insert(marker, pointer);
                old.into_iter().for_each(discard::later_boxed);
            }
        }
        Ok(())
    }
}

//! A walk over the parts that a value alone owns.

use std::mem;

use super::{Step, VisitMut, Walk};
use crate::discard::{self, DEPTH};
use crate::undo::log::Pass;

/// See [`Walk::tour`].
pub struct Tour<'a> {
    load: usize,
    /// What a journal wants of undo-logged collections. Without one, the tour cuts off the deep
    /// parts of a value that is about to be dropped whole.
    pub(crate) pass: Option<Pass<'a>>,
}

impl<'a> Tour<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn detach(load: usize) -> Self {
        Self { load, pass: None }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn journal(pass: Pass<'a>) -> Self {
        let pass = Some(pass);
        Self { load: 0, pass }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn part<T: Walk>(&mut self, part: &mut T) {
        if !T::LEAF && (self.load <= DEPTH || !self.stops_at(part)) {
            T::tour(part, self);
        }
    }

    #[cold]
    fn stops_at<T: Walk>(&mut self, part: &mut T) -> bool {
        if self.pass.is_some() {
            return true;
        }
        // The user's `Drop` would run on an enum's spare, so that is the last resort.
        if T::OWN_DROP && T::TAG_BYTES > 0 && self.load <= 2 * DEPTH {
            return false;
        }
        let cut = T::spare().map(|spare| mem::replace(part, spare));
        cut.map(discard::later).is_some()
    }

    /// Shows parts that lie behind a pointer.
    #[inline]
    pub(crate) fn parts<'p, T: Walk>(&mut self, parts: impl IntoIterator<Item = &'p mut T>) {
        if !T::LEAF {
            self.load += super::weight::<T>();
            parts.into_iter().for_each(|part| self.part(part));
            self.load -= super::weight::<T>();
        }
    }

    /// Shows a shared pointer. A clone keeps its target from being dropped by recursion.
    #[inline]
    pub(crate) fn shared<P: Walk + Clone>(&mut self, pointer: &P) {
        if self.pass.is_none() {
            discard::later(pointer.clone());
        }
    }
}

impl VisitMut for Tour<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &mut T) -> Step {
        self.part(field);
        Ok(())
    }
}

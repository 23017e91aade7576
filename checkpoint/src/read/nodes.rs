//! Builds each shared node once.
//!
//! A node is allocated before it is filled, so a pointer on a cycle can lead to a node that is
//! *unfinished*. Nothing may follow such a pointer. Keys are the only values that the user's code
//! is shown, so before the first such pointer is made, a survey proves that no key is on a cycle.

use std::mem::{self, ManuallyDrop};

use super::{RECURSION_DEPTH, Reader};
use crate::discard;
use crate::encoding::UNOWNED;
use crate::raw::{Counted, Family, Hold, Pin};
use crate::schema::Survey;
use crate::walk::{Access, Pointee, Step, Stop, Walk};

/// Frees an allocation that could not be filled.
struct Unfilled<F: Family, T: ?Sized + 'static>(*mut T, std::marker::PhantomData<F>);

impl<F: Family, T: ?Sized + 'static> Drop for Unfilled<F, T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is the only one, and `ManuallyDrop<T>` has the layout of `T`.
        drop(unsafe { F::from_raw(self.0 as *mut ManuallyDrop<T>) });
    }
}

impl Reader<'_> {
    /// Builds the target of a `Box`, or of an `Rc` or `Arc` that is not shared.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn unique<F: Family, T: Pointee + ?Sized>(&mut self) -> Step<F::Strong<T>>
    where
        F::Strong<T>: Walk,
    {
        self.indirect(T::Via::WEIGHT, |reader| {
            let place = T::Via::reserve::<F>(reader.input, reader)?;
            let unfilled = Unfilled::<F, T>(place, std::marker::PhantomData);
            // SAFETY: the place is from `reserve`, and only this function knows it.
            unsafe {
                T::Via::fill(place, reader)?;
                mem::forget(unfilled);
                Ok(F::from_raw(place))
            }
        })
    }

    /// Builds an `Rc` or an `Arc`.
    #[inline]
    pub(crate) fn strong<F: Counted, T: Pointee + ?Sized>(&mut self) -> Step<F::Strong<T>>
    where
        F::Strong<T>: Walk,
    {
        let Some(node) = self.node_number()? else {
            return self.unique::<F, T>();
        };
        let raw = self.node::<F, T>(node, true)?;
        // SAFETY: the node's pin has a strong count, which is only borrowed.
        Ok(F::clone(&*ManuallyDrop::new(unsafe { F::from_raw(raw) })))
    }

    /// Builds a `Weak`, unless it is one that never had a target.
    #[inline]
    pub(crate) fn weak<F: Counted, T: Pointee + ?Sized>(&mut self) -> Step<F::Weak<T>> {
        let Some(node) = self.node_number()? else {
            return Ok(T::Via::dangling::<F>());
        };
        let raw = self.node::<F, T>(node, false)?;
        // SAFETY: the node's pin has a count, and so a share in a weak one, which is only borrowed.
        Ok(F::Weak::<T>::clone(&ManuallyDrop::new(unsafe {
            F::weak_from_raw(raw)
        })))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn node_number(&mut self) -> Step<Option<usize>> {
        Ok((self.input.u32()? as usize).checked_sub(1))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn node<F: Counted, T: Pointee + ?Sized>(&mut self, node: usize, strong: bool) -> Step<*mut T> {
        match self.nodes.get(node) {
            Some(pin) if pin.hold() == Hold::Strong && !self.in_proxy => {
                pin.get::<F, T>().ok_or(Stop)
            }
            _ => self.new_node::<F, T>(node, strong),
        }
    }

    fn new_node<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        node: usize,
        strong: bool,
    ) -> Step<*mut T> {
        self.trust()?;
        if self.nodes.is_empty() {
            self.nodes
                .resize_with(self.view.offsets.len(), || Pin::EMPTY);
        }
        let offset = *self.view.offsets.get(node).ok_or(Stop)?;
        if self.in_proxy || (strong && offset == UNOWNED) {
            return Err(Stop);
        }
        if offset == UNOWNED {
            if self.nodes[node].hold() == Hold::Nothing {
                self.nodes[node] = Pin::weak::<F, T>(T::Via::dead::<F>());
            }
            return self.nodes[node].get::<F, T>().ok_or(Stop);
        }
        let mut fill = self.nodes[node].hold() == Hold::Nothing;
        if self.load > RECURSION_DEPTH {
            fill = self.fills_deep_node::<F, T>(node, strong)?;
        }
        let body = self.input.at(offset as usize)?;
        if self.nodes[node].hold() == Hold::Nothing {
            let place = T::Via::reserve::<F>(body, self)?;
            // SAFETY: `reserve` gives a strong count.
            self.nodes[node] = unsafe { Pin::from_raw::<F, T>(place, Hold::Unfinished) };
        }
        let place = self.nodes[node].get::<F, T>().ok_or(Stop)?;
        if self.nodes[node].hold() == Hold::Unfinished {
            if !fill {
                return self.allow_cycles().map(|()| place);
            }
            let resume = mem::replace(&mut self.input, body);
            // SAFETY: the place is from `reserve` for this body, and is filled once. The pointers
            // to it are not followed until then: see the module's documentation.
            unsafe {
                self.nested(T::Via::WEIGHT, |reader| T::Via::fill(place, reader))?;
                self.nodes[node].finish();
            }
            self.input = resume;
        }
        Ok(place)
    }

    fn allow_cycles(&mut self) -> Step {
        if !self.rare().cycles_checked && self.schema().has_pointer_keys {
            let survey = Survey::of(self.schema(), self.view)?;
            survey.order().map_err(|(error, at)| self.fail(at, error))?;
        }
        self.rare().cycles_checked = true;
        Ok(())
    }

    /// Lets go of all, after a read that may have failed.
    pub(super) fn release(&mut self) {
        let (mut nodes, mut rare) = (mem::take(&mut *self.nodes), self.rare.take());
        if let Some(rare) = &mut rare {
            rare.work.unlock();
            rare.deep.take_built().for_each(discard::later_boxed);
        }
        if nodes.iter().any(Pin::is_exposed) {
            // What was built has a strong pointer to a node with no value, so no `Drop` may run.
            nodes.into_iter().for_each(mem::forget);
            return self.scope.leak();
        }
        // First, so that `Weak`s to these dangle by the time any `Drop` runs.
        for pin in &mut nodes {
            if pin.hold() == Hold::Unfinished {
                *pin = Pin::EMPTY;
            }
        }
    }
}

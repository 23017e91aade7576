//! The ways from an object to its state that the compiler cannot check.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use super::{Hold, Keeper, Object, View, flag};

/// A `dyn Trait` whose trait `S` implements. [`#[interface]`](macro@crate::interface) provides it.
///
/// # Safety
///
/// `coerce` must return its argument, through an unsizing coercion, and do nothing else.
#[diagnostic::on_unimplemented(
    message = "`{S}` cannot be used as `{Self}`",
    note = "the trait must be marked `#[sfi::interface]`, be dyn compatible, and be implemented by `{S}`"
)]
pub unsafe trait Interface<S>: 'static {
    /// Adds the vtable to the pointer.
    fn coerce(state: NonNull<S>) -> NonNull<Self>;
}

impl<T: ?Sized> View<T> {
    /// # Safety
    ///
    /// The caller has locked the gate, or has a loan.
    #[inline(always)]
    pub(crate) unsafe fn target(&self) -> NonNull<T> {
        self.target.get()
    }
}

impl Object {
    /// # Safety
    ///
    /// This frame has locked the gate, and no call uses the state.
    #[inline]
    pub(crate) unsafe fn held(self: &Arc<Self>) -> Hold<'_> {
        Hold::of_locked(self)
    }
}

impl Hold<'_> {
    /// # Panics
    ///
    /// If an async call borrows the state.
    #[inline]
    pub(super) fn keeper_slot(&mut self) -> &mut Option<Box<dyn Keeper>> {
        assert!(self.object().gate.flags() & flag::LENT == 0);
        // SAFETY: there is one hold at a time, and no loan can start while it lasts.
        unsafe { &mut *self.object().keeper.get() }
    }
}

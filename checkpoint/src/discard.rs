//! Drops values of any depth on a bounded stack, and at a moment when their `Drop` is harmless.
//!
//! A value is taken apart down to [`DEPTH`]. What lies deeper waits in a per-thread list, which
//! the innermost [`Scope`] empties.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::raw::Counted;
use crate::walk::{Access, Pointee, Walk};

/// The load (see [`crate::walk::weight`]) past which a value is put off.
pub(crate) const DEPTH: usize = 32 << 10;

/// A value of a forgotten type that can be dropped without recursion.
pub trait Garbage: Any {
    fn dispose(self: Box<Self>);
}

impl<T: Walk> Garbage for T {
    fn dispose(self: Box<Self>) {
        T::dispose(*self, 0);
    }
}

thread_local! {
    // Without destructors, so that they work while the thread ends. The list is freed when empty.
    static WAITING: RefCell<ManuallyDrop<Vec<Box<dyn Garbage>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static LOAD: Cell<usize> = const { Cell::new(0) };
    /// During `tolerate`, whether a `Drop` has panicked.
    static PANICKED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Runs `job` to its end although what it discards may panic, and says whether anything did.
pub(crate) fn tolerate<R>(job: impl FnOnce() -> R) -> (R, bool) {
    struct Reset(Option<bool>);
    impl Drop for Reset {
        fn drop(&mut self) {
            PANICKED.set(self.0);
        }
    }
    let _reset = Reset(PANICKED.replace(Some(false)));
    (job(), PANICKED.get() == Some(true))
}

/// Runs the user's `Drop`s.
#[inline]
fn dropping(job: impl FnOnce()) {
    if PANICKED.get().is_none() {
        job();
    } else if catch_unwind(AssertUnwindSafe(job)).is_err() {
        PANICKED.set(Some(true));
    }
}

/// Drops, when it ends, all that was put off since it began.
pub(crate) struct Scope(usize);

impl Scope {
    #[inline]
    pub fn new() -> Self {
        Self(waiting())
    }

    /// Leaks all that was put off so far.
    pub fn leak(&self) {
        WAITING.with_borrow_mut(|list| list.drain(self.0..).for_each(mem::forget));
    }

    #[cold]
    fn empty(&self) {
        // If a `Drop` panics, this goes on with the rest.
        let rest = Self(self.0);
        while waiting() > self.0 {
            if let Some(garbage) = WAITING.with_borrow_mut(|list| list.pop()) {
                dropping(|| garbage.dispose());
            }
        }
        mem::forget(rest);
        if self.0 == 0 {
            WAITING.with_borrow_mut(|list| **list = Vec::new());
        }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        if waiting() > self.0 {
            self.empty();
        }
    }
}

#[inline]
fn waiting() -> usize {
    WAITING.with_borrow(|list| list.len())
}

#[inline]
const fn is_shallow<T: Walk>() -> bool {
    T::LEAF || !mem::needs_drop::<T>()
}

/// Drops a value when the current [`Scope`] ends, or now if it leads to no other node.
#[inline]
pub(crate) fn later<T: Walk>(value: T) {
    if !is_shallow::<T>() {
        later_boxed(Box::new(value));
    }
}

pub(crate) fn later_boxed(garbage: Box<dyn Garbage>) {
    WAITING.with_borrow_mut(|list| list.push(garbage));
}

/// Drops a value now.
#[inline]
pub(crate) fn now<T: Walk>(value: T) {
    if !is_shallow::<T>() {
        let _scope = Scope::new();
        dropping(|| T::dispose(value, 0));
    }
}

/// Drops a part of a value that is being taken apart.
#[inline]
pub(crate) fn part<T: Walk>(value: T, load: usize) {
    if is_shallow::<T>() {
    } else if load > DEPTH {
        later(value);
    } else {
        T::dispose(value, load);
    }
}

/// Drops a box of a value that is being taken apart.
pub(crate) fn boxed<T: Pointee + ?Sized>(pointer: Box<T>, load: usize) {
    // SAFETY: `ManuallyDrop<T>` has the layout of `T`, whose value is then dropped once.
    unsafe {
        let mut shell = Box::from_raw(Box::into_raw(pointer) as *mut ManuallyDrop<T>);
        T::Via::dispose_in_place(&mut shell, load + T::Via::WEIGHT);
    }
}

/// Stands for the target of a shared pointer, to take it apart if that pointer is the last.
#[repr(transparent)]
struct Hook<T: Pointee + ?Sized>(ManuallyDrop<T>);

impl<T: Pointee + ?Sized> Drop for Hook<T> {
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        unsafe { T::Via::dispose_in_place(&mut self.0, LOAD.get() + T::Via::WEIGHT) }
    }
}

/// Drops a shared pointer of a value that is being taken apart.
#[inline]
pub(crate) fn shared<F: Counted, T: Pointee + ?Sized>(pointer: F::Strong<T>, load: usize) {
    LOAD.set(load);
    // SAFETY: `Hook<T>` has the layout of `T`, and drops it.
    drop(unsafe { F::from_raw(F::into_raw(pointer) as *mut Hook<T>) });
}

/// Drops a shared pointer now.
#[inline]
pub(crate) fn shared_now<F: Counted, T: Pointee + ?Sized>(pointer: F::Strong<T>) {
    if !T::Via::LEAF && (F::ATOMIC || F::strong_count(&pointer) == 1) {
        let _scope = Scope::new();
        dropping(|| shared::<F, T>(pointer, 0));
    }
}

/// A finished part of a value under construction.
///
/// If the construction fails the part may be deep, or lead to a node that has no value yet, so it
/// is not dropped on the spot.
pub struct Held<T: Walk>(ManuallyDrop<T>);

impl<T: Walk> Held<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline]
    pub(crate) fn release(this: Self) -> T {
        // SAFETY: `this` is not dropped, so the value is taken once.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(this).0) }
    }
}

impl<T: Walk> Deref for Held<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Walk> DerefMut for Held<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Walk> Drop for Held<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        later(unsafe { ManuallyDrop::take(&mut self.0) });
    }
}

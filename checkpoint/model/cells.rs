//! Cells, locks and atomics.

use std::cell::{Cell, OnceCell, RefCell};
use std::ptr;
use std::sync::atomic::*;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::world::maybe;

use crate::walk::{Pass, Walk};

/// Behind a shared pointer, a restore writes to the cell itself. That holds all that it ever has,
/// so the write adds only what decided it.
fn restored<C>(cell: &C, copy: C, pass: &Pass) -> C {
    if pass.writes_back() {
        unsafe { ptr::from_ref(cell).cast_mut().write(ptr::read(&copy)) };
    }
    copy
}

/// Each line has a cell's type, the way to its contents, and the test of whether it is in use.
macro_rules! cells {
    ($([$($generics:tt)*] $ty:ty, |$cell:ident| $contents:expr, $busy:expr;)*) => {$(
        impl<$($generics)*> Walk for $ty {
            fn copied($cell: &Self, pass: &mut Pass) -> Self {
                if $busy {
                    pass.fail();
                }
                let contents = {
                    let $cell = unsafe { &mut *ptr::from_ref($cell).cast_mut() };
                    Walk::copied(&*$contents, pass)
                };
                restored($cell, Self::new(contents), pass)
            }

            fn inherit(new: &mut Self, old: &mut Self) {
                let (new, old) = ({ let $cell = new; $contents }, { let $cell = old; $contents });
                Walk::inherit(new, old);
            }

            fn loaded(seed: usize) -> Self {
                Self::new(Walk::loaded(seed))
            }
        }
    )*};
}

cells! {
    [T: Walk] Cell<T>, |cell| cell.get_mut(), false;
    [T: Walk] RefCell<T>, |cell| cell.get_mut(), cell.try_borrow_mut().is_err();
    [T: Walk] Mutex<T>, |cell| cell.get_mut().unwrap_or_else(PoisonError::into_inner), cell.try_lock().is_err();
    [T: Walk] RwLock<T>, |cell| cell.get_mut().unwrap_or_else(PoisonError::into_inner), cell.try_write().is_err();
}

#[cfg(feature = "parking_lot")]
cells! {
    [T: Walk] parking_lot::Mutex<T>, |cell| cell.get_mut(), cell.is_locked();
    [T: Walk] parking_lot::RwLock<T>, |cell| cell.get_mut(), cell.is_locked();
}

macro_rules! atomics {
    ($($ty:ty)*) => {cells!($([] $ty, |cell| cell.get_mut(), false;)*);};
}

atomics!(AtomicBool AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize);
atomics!(AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize);

macro_rules! once {
    ($($Once:ident)*) => {$(
        impl<T: Walk> Walk for $Once<T> {
            fn copied(this: &Self, pass: &mut Pass) -> Self {
                let copy = this.get().map(|value| T::copied(value, pass));
                // A cell that was set since the snapshot makes the restore fail.
                if pass.writes_back() && copy.is_some() && maybe() {
                    pass.fail();
                }
                copy.map_or_else(Self::new, Self::from)
            }

            fn inherit(new: &mut Self, old: &mut Self) {
                if let (Some(new), Some(old), true) = (new.get_mut(), old.get_mut(), maybe()) {
                    T::inherit(new, old);
                }
            }

            fn loaded(seed: usize) -> Self {
                Option::<T>::loaded(seed).map_or_else(Self::new, Self::from)
            }
        }
    )*};
}

once!(OnceCell OnceLock);

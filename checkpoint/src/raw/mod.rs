//! Type-erased pointers and values, for work that is put off and for what a snapshot keeps alive.

#![allow(unsafe_code)]

mod family;
mod handle;
mod pin;
mod queue;

use std::mem::{self, MaybeUninit};

pub use family::{Atomic, Counted, Family, Local, Unique};
pub(crate) use handle::Handle;
pub(crate) use pin::{Hold, Pin};
pub(crate) use queue::{Job, Queue};

/// A thin or wide pointer whose type is forgotten.
#[derive(Clone, Copy, PartialEq)]
pub struct Erased([*const (); 2]);

impl Erased {
    pub(crate) const NULL: Self = Self([std::ptr::null(); 2]);

    #[inline]
    pub(crate) fn new<T: ?Sized>(pointer: *const T) -> Self {
        const { assert!(size_of::<*const T>() <= size_of::<Self>()) };
        let mut erased = Self::NULL;
        // SAFETY: the pointer fits, and is aligned as the words are.
        unsafe { (&raw mut erased).cast::<*const T>().write(pointer) };
        erased
    }

    /// # Safety
    ///
    /// `self` was made from a pointer to `T`.
    #[inline]
    pub(crate) unsafe fn get<T: ?Sized>(self) -> *mut T {
        // SAFETY: `new` wrote such a pointer.
        unsafe { (&raw const self).cast::<*mut T>().read() }
    }

    /// The same pointer, with another target in the place of that at `from`.
    pub(crate) fn moved(self, from: usize, to: *const ()) -> Self {
        Self(
            self.0
                .map(|word| if word.addr() == from { to } else { word }),
        )
    }

    /// The address of a thin pointer. For a wide one it is only a hint.
    #[inline]
    pub(crate) fn address(self) -> *const () {
        self.0[0]
    }
}

/// Owns a value of a forgotten type, without allocating if it is small.
pub(crate) struct Stash {
    words: MaybeUninit<[usize; 3]>,
    drop: unsafe fn(&mut Stash),
}

impl Stash {
    const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<[usize; 3]>() && align_of::<T>() <= align_of::<usize>()
    }

    /// # Safety
    ///
    /// The stash must be dropped while whatever `value` borrows is alive.
    #[inline]
    pub unsafe fn new<T>(value: T) -> Self {
        let mut words = MaybeUninit::<[usize; 3]>::uninit();
        // SAFETY: what is written fits.
        unsafe {
            if Self::fits::<T>() {
                words.as_mut_ptr().cast::<T>().write(value);
            } else {
                words.as_mut_ptr().cast::<Box<T>>().write(Box::new(value));
            }
        }
        // SAFETY: only `Drop` calls this, once, on what was just written.
        let drop = |stash: &mut Stash| unsafe {
            if Self::fits::<T>() {
                stash.words.as_mut_ptr().cast::<T>().drop_in_place();
            } else {
                stash.words.as_mut_ptr().cast::<Box<T>>().drop_in_place();
            }
        };
        Self { words, drop }
    }

    /// Takes `&mut self` because the value may have cells, which the words have not.
    ///
    /// # Safety
    ///
    /// The stash was made from a `T`.
    pub unsafe fn get<T>(&mut self) -> &T {
        // SAFETY: `new` wrote it in this way.
        unsafe {
            if Self::fits::<T>() {
                &*self.words.as_mut_ptr().cast::<T>()
            } else {
                &*self.words.as_mut_ptr().cast::<Box<T>>()
            }
        }
    }
}

impl Drop for Stash {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` made the function for these words.
        unsafe { (self.drop)(self) }
    }
}

/// Makes another of a function that captures nothing, so that a job need not store it.
///
/// # Safety
///
/// A value of `F` has existed.
#[inline]
pub(crate) unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: `F` is inhabited, `Copy` and has no bytes.
    unsafe { mem::zeroed() }
}

/// Starts loading a cache line. Any address will do.
#[inline]
pub(crate) fn prefetch<T: ?Sized>(address: *const T) {
    let address = address.cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

/// How many elements ahead of the one being visited each level of pointers is prefetched.
pub(crate) const AHEAD: usize = 16;
/// The length from which a sequence is worth prefetching.
pub(crate) const LONG: usize = 2048;

/// The most bytes that [`copy_short`] copies.
pub(crate) const SHORT: usize = 64;

/// Copies a few bytes with two overlapping moves, which costs less than a call of `memcpy`.
///
/// # Safety
///
/// `from` has at most [`SHORT`] bytes, and `to` has room for them elsewhere.
#[inline(always)]
pub(crate) unsafe fn copy_short(from: &[u8], to: *mut u8) {
    let len = from.len();
    // SAFETY: it is only called with `width <= len`.
    let ends = |width: usize| unsafe {
        from.as_ptr().copy_to_nonoverlapping(to, width);
        let last = len - width;
        from.as_ptr()
            .add(last)
            .copy_to_nonoverlapping(to.add(last), width);
    };
    match len {
        33.. => ends(32),
        16.. => ends(16),
        8.. => ends(8),
        4.. => ends(4),
        2.. => ends(2),
        1 => ends(1),
        0 => {}
    }
}

/// Starts loading the first bytes of an allocation, which may straddle two cache lines.
#[inline]
pub(crate) fn prefetch_start<T: ?Sized>(address: *const T) {
    prefetch(address);
    prefetch(address.wrapping_byte_add(31));
}

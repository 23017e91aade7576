//! `Box`, `Rc` and `Arc` behind common traits, so that their logic is written once.

use std::ops::Deref;
use std::rc::{self, Rc};
use std::sync::{self, Arc};

/// A kind of owning pointer. Each method is the one of that name in std.
pub trait Family: 'static {
    type Strong<T: ?Sized + 'static>: Deref<Target = T> + From<Box<T>> + 'static;
    const NAME: &'static str;
    /// A number for each family, from zero.
    const INDEX: usize;

    /// Allocates, and returns the pointer as `into_raw` would.
    fn new_uninit<T>() -> *mut T;
    fn new_uninit_slice<T>(len: usize) -> *mut [T];
    fn as_ptr<T: ?Sized>(this: &Self::Strong<T>) -> *mut T;
    /// As `as_ptr`, but a box's target may be changed through it.
    #[inline]
    fn as_mut_ptr<T: ?Sized>(this: &mut Self::Strong<T>) -> *mut T {
        Self::as_ptr(this)
    }
    fn into_raw<T: ?Sized>(this: Self::Strong<T>) -> *mut T;
    /// # Safety
    ///
    /// As for std's function.
    unsafe fn from_raw<T: ?Sized>(raw: *mut T) -> Self::Strong<T>;
}

/// A kind of reference-counted pointer. Each method is the one of that name in std.
pub trait Counted: Family {
    type Weak<T: ?Sized + 'static>: Clone + 'static;
    const WEAK_NAME: &'static str;
    /// Whether other threads can change the counts.
    const ATOMIC: bool;

    fn clone<T: ?Sized>(this: &Self::Strong<T>) -> Self::Strong<T>;
    fn get_mut<T: ?Sized>(this: &mut Self::Strong<T>) -> Option<&mut T>;
    fn strong_count<T: ?Sized>(this: &Self::Strong<T>) -> usize;
    fn weak_count<T: ?Sized>(this: &Self::Strong<T>) -> usize;
    fn downgrade<T: ?Sized>(this: &Self::Strong<T>) -> Self::Weak<T>;
    fn upgrade<T: ?Sized>(this: &Self::Weak<T>) -> Option<Self::Strong<T>>;
    fn weak_new<T>() -> Self::Weak<T>;
    fn weak_as_ptr<T: ?Sized>(this: &Self::Weak<T>) -> *mut T;
    fn weak_into_raw<T: ?Sized>(this: Self::Weak<T>) -> *mut T;
    /// # Safety
    ///
    /// As for std's function.
    unsafe fn weak_from_raw<T: ?Sized>(raw: *mut T) -> Self::Weak<T>;

    /// Whether this is the only pointer to its allocation, weak ones included.
    #[inline]
    fn is_unique<T: ?Sized>(this: &Self::Strong<T>) -> bool {
        Self::strong_count(this) == 1
            && Self::weak_count(this) == 0
            // Another thread may have traded its weak pointer for a strong one in between.
            && (!Self::ATOMIC || Self::strong_count(this) == 1)
    }
}

/// `Box`.
pub enum Unique {}
/// `Rc`.
pub enum Local {}
/// `Arc`.
pub enum Atomic {}

macro_rules! family {
    ($family:ident = $index:literal, $strong:ident, $($pointers:item)+) => {
        impl Family for $family {
            type Strong<T: ?Sized + 'static> = $strong<T>;
            const NAME: &'static str = stringify!($strong);
            const INDEX: usize = $index;

            $($pointers)+

            #[inline]
            fn new_uninit<T>() -> *mut T {
                $strong::into_raw($strong::<T>::new_uninit()) as *mut T
            }
            #[inline]
            fn new_uninit_slice<T>(len: usize) -> *mut [T] {
                $strong::into_raw($strong::<[T]>::new_uninit_slice(len)) as *mut [T]
            }
            #[inline]
            fn into_raw<T: ?Sized + 'static>(this: $strong<T>) -> *mut T {
                $strong::into_raw(this) as *mut T
            }
            #[inline]
            unsafe fn from_raw<T: ?Sized + 'static>(raw: *mut T) -> $strong<T> {
                // SAFETY: the caller's promise.
                unsafe { $strong::from_raw(raw) }
            }
        }
    };
}

macro_rules! counted {
    ($family:ident = $index:literal, $strong:ident, $module:ident, $weak_name:literal, $atomic:literal) => {
        family! {
            $family = $index, $strong,
            #[inline]
            fn as_ptr<T: ?Sized + 'static>(this: &$strong<T>) -> *mut T {
                $strong::as_ptr(this).cast_mut()
            }
        }

        impl Counted for $family {
            type Weak<T: ?Sized + 'static> = $module::Weak<T>;
            const WEAK_NAME: &'static str = $weak_name;
            const ATOMIC: bool = $atomic;

            #[inline]
            fn clone<T: ?Sized + 'static>(this: &$strong<T>) -> $strong<T> {
                $strong::clone(this)
            }
            #[inline]
            fn get_mut<T: ?Sized + 'static>(this: &mut $strong<T>) -> Option<&mut T> {
                $strong::get_mut(this)
            }
            #[inline]
            fn strong_count<T: ?Sized + 'static>(this: &$strong<T>) -> usize {
                $strong::strong_count(this)
            }
            #[inline]
            fn weak_count<T: ?Sized + 'static>(this: &$strong<T>) -> usize {
                $strong::weak_count(this)
            }
            #[inline]
            fn downgrade<T: ?Sized + 'static>(this: &$strong<T>) -> $module::Weak<T> {
                $strong::downgrade(this)
            }
            #[inline]
            fn upgrade<T: ?Sized + 'static>(this: &$module::Weak<T>) -> Option<$strong<T>> {
                this.upgrade()
            }
            #[inline]
            fn weak_new<T: 'static>() -> $module::Weak<T> {
                $module::Weak::new()
            }
            #[inline]
            fn weak_as_ptr<T: ?Sized + 'static>(this: &$module::Weak<T>) -> *mut T {
                this.as_ptr().cast_mut()
            }
            #[inline]
            fn weak_into_raw<T: ?Sized + 'static>(this: $module::Weak<T>) -> *mut T {
                this.into_raw().cast_mut()
            }
            #[inline]
            unsafe fn weak_from_raw<T: ?Sized + 'static>(raw: *mut T) -> $module::Weak<T> {
                // SAFETY: the caller's promise.
                unsafe { $module::Weak::from_raw(raw) }
            }
        }
    };
}

family! {
    Unique = 0, Box,
    #[inline]
    fn as_ptr<T: ?Sized + 'static>(this: &Box<T>) -> *mut T {
        (&raw const **this).cast_mut()
    }
    #[inline]
    fn as_mut_ptr<T: ?Sized + 'static>(this: &mut Box<T>) -> *mut T {
        &raw mut **this
    }
}
counted!(Local = 1, Rc, rc, "rc::Weak", false);
counted!(Atomic = 2, Arc, sync, "sync::Weak", true);

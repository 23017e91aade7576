//! `tokio::sync::{Mutex, RwLock}`. Only an attempt that does not wait can tell who holds one.

use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::task::Poll;

use crate::runtime::Handle;
use crate::task::Step;
use crate::world::{self, atomically};

/// What a writer adds to the count of holders. A reader adds one.
const WRITER: usize = 1 << 32;

pub struct RwLock<T: ?Sized> {
    holders: Cell<usize>,
    value: UnsafeCell<T>,
}

pub struct Mutex<T: ?Sized>(RwLock<T>);

/// A hold of the given weight on a lock.
pub struct Guard<'a, T: ?Sized, const WEIGHT: usize>(&'a RwLock<T>);
pub type RwLockReadGuard<'a, T> = Guard<'a, T, 1>;
pub type RwLockWriteGuard<'a, T> = Guard<'a, T, WRITER>;
pub type MutexGuard<'a, T> = Guard<'a, T, WRITER>;

// The program's own build checks the bounds of the real types, which are stricter.
unsafe impl<T: ?Sized + Send> Sync for RwLock<T> {}

#[derive(Debug)]
pub struct TryLockError(());

impl fmt::Display for TryLockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("operation would block")
    }
}

impl std::error::Error for TryLockError {}

impl<T: ?Sized> RwLock<T> {
    pub const fn const_new(value: T) -> Self
    where
        T: Sized,
    {
        Self {
            holders: Cell::new(0),
            value: UnsafeCell::new(value),
        }
    }

    pub fn into_inner(self) -> T
    where
        T: Sized,
    {
        self.value.into_inner()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// Takes a hold if `decide`, told whether the lock is free, says so.
    fn hold<const WEIGHT: usize>(
        &self,
        decide: impl Fn(bool) -> bool,
    ) -> Option<Guard<'_, T, WEIGHT>> {
        atomically(|| {
            let holders = self.holders.get();
            decide(holders.wrapping_add(WEIGHT) <= WRITER).then(|| {
                self.holders.set(holders.wrapping_add(WEIGHT));
                Guard(self)
            })
        })
    }

    fn wait<const WEIGHT: usize>(&self) -> impl Future<Output = Guard<'_, T, WEIGHT>> {
        Step(move || self.hold(world::in_time).map_or(Poll::Pending, Poll::Ready))
    }

    pub fn read(&self) -> impl Future<Output = RwLockReadGuard<'_, T>> {
        self.wait()
    }

    pub fn write(&self) -> impl Future<Output = RwLockWriteGuard<'_, T>> {
        self.wait()
    }

    pub fn try_read(&self) -> Result<RwLockReadGuard<'_, T>, TryLockError> {
        self.hold(|is_free| is_free).ok_or(TryLockError(()))
    }

    pub fn try_write(&self) -> Result<RwLockWriteGuard<'_, T>, TryLockError> {
        self.hold(|is_free| is_free).ok_or(TryLockError(()))
    }
}

impl<T: ?Sized> Mutex<T> {
    pub const fn const_new(value: T) -> Self
    where
        T: Sized,
    {
        Self(RwLock::const_new(value))
    }

    pub fn into_inner(self) -> T
    where
        T: Sized,
    {
        self.0.into_inner()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> {
        self.0.write()
    }

    pub fn blocking_lock(&self) -> MutexGuard<'_, T> {
        Handle::current().block_on(self.lock())
    }

    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, TryLockError> {
        self.0.try_write()
    }
}

macro_rules! locks {
    ($($lock:ident $attempt:ident;)*) => {$(
        impl<T> $lock<T> {
            pub fn new(value: T) -> Self {
                Self::const_new(value)
            }
        }

        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.$attempt().fmt(f)
            }
        }
    )*};
}

locks! {
    Mutex try_lock;
    RwLock try_read;
}

impl<T: ?Sized, const WEIGHT: usize> Deref for Guard<'_, T, WEIGHT> {
    type Target = T;

    fn deref(&self) -> &T {
        unsafe { &*self.0.value.get() }
    }
}

impl<T: ?Sized> DerefMut for Guard<'_, T, WRITER> {
    fn deref_mut(&mut self) -> &mut T {
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T: ?Sized, const WEIGHT: usize> Drop for Guard<'_, T, WEIGHT> {
    fn drop(&mut self) {
        let holders = &self.0.holders;
        atomically(|| holders.set(holders.get().wrapping_sub(WEIGHT)));
    }
}

impl<T: ?Sized + fmt::Debug, const WEIGHT: usize> fmt::Debug for Guard<'_, T, WEIGHT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

impl<T: ?Sized + fmt::Display, const WEIGHT: usize> fmt::Display for Guard<'_, T, WEIGHT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

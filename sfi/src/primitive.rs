//! The synchronisation primitives of this crate: std's, or loom's when the protocol is checked.

#[cfg(loom)]
use loom::sync as imp;
#[cfg(not(loom))]
use std::sync as imp;
use std::sync::PoisonError;

pub(crate) use imp::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};
pub(crate) use imp::{Condvar, MutexGuard};

/// A mutex without poisoning. No user code runs under one.
#[derive(Default)]
pub(crate) struct Mutex<T>(imp::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(imp::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Declares a thread-local with a constant initial value.
macro_rules! local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        #[cfg(not(loom))]
        std::thread_local!($(#[$doc])* static $name: $type = const { $value });
        #[cfg(loom)]
        loom::thread_local!(static $name: $type = $value);
    };
}

/// Declares a static that starts with its type's default.
macro_rules! global {
    ($(#[$doc:meta])* static $name:ident: $type:ty;) => {
        #[cfg(not(loom))]
        $(#[$doc])*
        static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(Default::default);
        #[cfg(loom)]
        loom::lazy_static!(static ref $name: $type = Default::default(););
    };
}

pub(crate) use {global, local};

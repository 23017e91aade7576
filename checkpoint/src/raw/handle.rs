//! A value that a snapshot keeps as it is.

use std::any::{TypeId, type_name};
use std::sync::{Mutex, PoisonError};

use super::Stash;

/// A clone of a value that is kept by identity.
pub(crate) struct Handle {
    /// Locked, because a snapshot may be shared by threads although the value is not `Sync`.
    value: Mutex<Stash>,
    describe: fn() -> (TypeId, &'static str),
}

impl Handle {
    #[inline]
    pub fn new<T: 'static>(value: T) -> Self {
        Self {
            // SAFETY: the value borrows nothing.
            value: Mutex::new(unsafe { Stash::new(value) }),
            describe: || (TypeId::of::<T>(), type_name::<T>()),
        }
    }

    pub fn type_name(&self) -> &'static str {
        (self.describe)().1
    }

    pub fn get<T: Clone + 'static>(&self) -> Option<T> {
        let mut value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        let same = (self.describe)().0 == TypeId::of::<T>();
        // SAFETY: the type was just checked.
        same.then(|| unsafe { value.get::<T>() }.clone())
    }
}

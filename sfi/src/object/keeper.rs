//! An object's state, together with the means to rebuild it.
#![allow(unsafe_code)]

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Makes a fresh state, or nothing if that has to wait.
pub(crate) type Recovery<S> = Box<dyn FnMut() -> Option<S>>;

/// How a rollback went that put the whole state back.
pub(crate) enum Undone {
    Cleanly,
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code))]
    ButDropPanicked,
}

/// An object's state with its type erased. Every method but the first two may run user code.
///
/// Whoever has a `&mut dyn Keeper` knows that no call is using the state.
pub(crate) trait Keeper {
    /// The [`Kept`] inside.
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code))]
    fn kept(&mut self) -> &mut dyn Any;
    fn can_rebuild(&self) -> bool;
    /// Drops the state, and keeps its address for the next one.
    fn clear(&mut self);
    /// Returns whether there is a state now.
    fn rebuild(&mut self) -> bool;

    /// Opens a level that can be undone. Levels nest.
    fn begin(&mut self) -> Result<(), Box<str>> {
        Ok(())
    }
    fn commit(&mut self) {}
    fn rollback(&mut self) -> Result<Undone, String> {
        Ok(Undone::Cleanly)
    }

    /// Takes a checkpoint, which `restore` goes back to once it has been adopted.
    #[cfg(feature = "checkpoint")]
    fn save(&mut self) -> Result<(), String> {
        Ok(())
    }
    #[cfg(feature = "checkpoint")]
    fn adopt_saved(&mut self) {}
    fn restore(&mut self) -> Result<(), String> {
        Ok(())
    }
}

/// A state at a fixed address. It has its own allocation, so that a borrow of the keeper does not
/// invalidate the pointers that rrefs hold.
pub(crate) struct Kept<S> {
    place: NonNull<S>,
    filled: bool,
    pub(crate) recovery: Option<Recovery<S>>,
}

impl<S> Kept<S> {
    pub(crate) fn empty(recovery: Option<Recovery<S>>) -> Self {
        Self {
            place: NonNull::from(Box::leak(Box::<S>::new_uninit())).cast(),
            filled: false,
            recovery,
        }
    }

    pub(crate) fn new(state: S, recovery: Option<Recovery<S>>) -> Self {
        let mut kept = Self::empty(recovery);
        kept.fill(state);
        kept
    }

    pub(crate) fn place(&self) -> NonNull<S> {
        self.place
    }

    #[cfg(feature = "checkpoint")]
    #[inline]
    pub(crate) fn state(&mut self) -> &mut S {
        assert!(self.filled, "the object has no state");
        // SAFETY: the place is filled, and no call uses it while the keeper is borrowed.
        unsafe { self.place.as_mut() }
    }

    #[cfg(feature = "checkpoint")]
    pub(crate) fn take(&mut self) -> Option<S> {
        // SAFETY: the place was filled, and is marked empty before its value is moved out.
        std::mem::take(&mut self.filled).then(|| unsafe { self.place.read() })
    }

    pub(crate) fn fill(&mut self, state: S) {
        assert!(!self.filled, "the object already has a state");
        // SAFETY: the place is allocated and empty.
        unsafe { self.place.write(state) };
        self.filled = true;
    }

    fn drop_state(&mut self) {
        if std::mem::take(&mut self.filled) {
            // SAFETY: the place was filled, and is marked empty even if the destructor panics.
            unsafe { self.place.drop_in_place() };
        }
    }
}

impl<S> Drop for Kept<S> {
    fn drop(&mut self) {
        /// Frees the place even if the state's destructor panics.
        struct Allocation<S>(NonNull<MaybeUninit<S>>);
        impl<S> Drop for Allocation<S> {
            fn drop(&mut self) {
                // SAFETY: the pointer came from `Box::leak`, and its keeper is being dropped.
                drop(unsafe { Box::from_raw(self.0.as_ptr()) });
            }
        }
        let _allocation = Allocation::<S>(self.place.cast());
        self.drop_state();
    }
}

impl<S: 'static> Keeper for Kept<S> {
    fn kept(&mut self) -> &mut dyn Any {
        self
    }

    fn can_rebuild(&self) -> bool {
        self.recovery.is_some()
    }

    fn clear(&mut self) {
        self.drop_state();
    }

    fn rebuild(&mut self) -> bool {
        if let Some(state) = self.recovery.as_mut().and_then(|recovery| recovery()) {
            self.fill(state);
        }
        self.filled
    }
}

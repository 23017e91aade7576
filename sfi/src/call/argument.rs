//! Puts back the `&mut` arguments of a transactional call that failed.
//!
//! A proxy method calls `(&&&&Argument::of(&*x)).copier()`. Method resolution takes the first
//! implementation below whose bounds the argument's type is known to meet.

use std::marker::PhantomData;

use crate::mode::{Mode, RRef};

/// Stands for the type behind a `&mut` argument.
pub struct Argument<A: ?Sized>(PhantomData<A>);

impl<A: ?Sized> Argument<A> {
    /// Names the type of `argument`.
    #[inline(always)]
    pub fn of(_argument: &A) -> Self {
        Self(PhantomData)
    }
}

/// A copy of an argument, if the call needs one and it could be made.
pub struct Saved<A: ?Sized, C> {
    copy: Option<C>,
    put_back: fn(&mut A, C),
}

impl<A: ?Sized, C> Saved<A, C> {
    /// Whether a change to the argument would stay.
    #[inline(always)]
    pub fn is_missing(&self) -> bool {
        self.copy.is_none()
    }

    /// Undoes the callee's changes.
    #[inline(always)]
    pub fn restore(self, argument: &mut A) {
        if let Some(copy) = self.copy {
            (self.put_back)(argument, copy);
        }
    }
}

/// How to copy an argument of type `A`, as a `C`.
pub struct Copier<A: ?Sized, C> {
    copy: fn(&A) -> Option<C>,
    put_back: fn(&mut A, C),
}

impl<A: ?Sized, C> Copier<A, C> {
    /// Copies the argument if `rref` is transactional.
    #[inline(always)]
    pub fn save<T: ?Sized, M: Mode>(self, rref: &RRef<T, M>, argument: &A) -> Saved<A, C> {
        let is_needed = rref.view.object.transactional;
        Saved {
            copy: is_needed.then(|| (self.copy)(argument)).flatten(),
            put_back: self.put_back,
        }
    }
}

/// An `Exchange` type has no interior mutability, so its clone is a snapshot.
pub trait ByClone<A> {
    /// The way to copy an `A`.
    fn copier(&self) -> Copier<A, A>;
}

impl<A: Clone> ByClone<A> for &&&Argument<A> {
    #[inline(always)]
    fn copier(&self) -> Copier<A, A> {
        Copier {
            copy: |argument| Some(argument.clone()),
            put_back: |argument, copy| *argument = copy,
        }
    }
}

/// Slices are copied element by element.
pub trait BySlice<E> {
    /// The way to copy an `[E]`.
    fn copier(&self) -> Copier<[E], Vec<E>>;
}

impl<E: Clone> BySlice<E> for &&Argument<[E]> {
    #[inline(always)]
    fn copier(&self) -> Copier<[E], Vec<E>> {
        Copier {
            copy: |argument| Some(argument.to_vec()),
            put_back: |argument, mut copy| argument.swap_with_slice(&mut copy),
        }
    }
}

/// For types that can be checkpointed but not cloned.
#[cfg(feature = "checkpoint")]
pub trait ByCheckpoint<A: checkpoint::Checkpointable> {
    /// The way to copy an `A`.
    fn copier(&self) -> Copier<A, checkpoint::Snapshot<A>>;
}

#[cfg(feature = "checkpoint")]
impl<A: checkpoint::Checkpointable> ByCheckpoint<A> for &Argument<A> {
    #[inline(always)]
    fn copier(&self) -> Copier<A, checkpoint::Snapshot<A>> {
        Copier {
            copy: |argument| argument.checkpoint().ok(),
            // The caller must not go on with a value that is half changed.
            put_back: |argument, copy| argument.restore(&copy).expect("an argument is restored"),
        }
    }
}

/// Any other argument closes the window.
pub trait ByNothing<A: ?Sized> {
    /// A copier that makes no copy.
    fn copier(&self) -> Copier<A, ()>;
}

impl<A: ?Sized> ByNothing<A> for Argument<A> {
    #[inline(always)]
    fn copier(&self) -> Copier<A, ()> {
        Copier {
            copy: |_| None,
            put_back: |_, ()| {},
        }
    }
}

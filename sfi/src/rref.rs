//! Remote references: the only way to reach an object in a domain.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::domain::Core;
use crate::mode::{Mode, Resident};
use crate::object::{Interface, Keeper, Kept, Object, Recovery, View};
use crate::primitive::AtomicBool;
use crate::{DomainId, ObjectId, context};

/// A reference to an object in a domain. Use it as [`sfi::RRef`](crate::RRef) or
/// [`sfi::sync::RRef`](crate::sync::RRef).
///
/// Its methods are those of the object's [`#[interface]`](macro@crate::interface) traits, and each
/// runs in the object's domain. Clones refer to the same object, which is dropped with the last of
/// them. As with `Rc`, its own functions are associated ones, so that they hide no method.
///
/// | Made by | After a fault in the domain |
/// |---|---|
/// | [`new`](Self::new) | calls fail with [`Error::Lost`](crate::Error::Lost) |
/// | [`with_recovery`](Self::with_recovery) | it has a fresh state |
/// | `transactional` | it has the state that its last successful call left |
///
/// An object belongs to the domain in which it is made. Made outside any, it gets one to itself.
///
/// ```
/// use sfi::{Domain, RRef};
///
/// #[sfi::interface]
/// trait Stack {
///     fn put(&mut self, item: u32);
///     fn take(&mut self) -> u32;
/// }
/// impl Stack for Vec<u32> {
///     fn put(&mut self, item: u32) {
///         self.push(item);
///     }
///     fn take(&mut self) -> u32 {
///         self.pop().unwrap()
///     }
/// }
///
/// let stack: RRef<dyn Stack> = Domain::new().execute(|| RRef::with_recovery(Vec::new))?.into_dyn();
/// assert!(stack.take().is_err());
/// stack.put(7)?;
/// assert_eq!(stack.take()?, 7);
/// # Ok::<(), sfi::Error>(())
/// ```
#[cfg_attr(
    feature = "checkpoint",
    derive(checkpoint::Checkpointable),
    checkpoint(identity)
)]
pub struct RRef<T: ?Sized, M: Mode> {
    pub(crate) view: Arc<View<T>>,
    /// Present in a delegated copy.
    pub(crate) permit: Option<Arc<Permit>>,
    mode: PhantomData<M>,
}

// A state that a panic interrupted is never used again.
impl<T: ?Sized, M: Mode> UnwindSafe for RRef<T, M> {}
impl<T: ?Sized, M: Mode> RefUnwindSafe for RRef<T, M> {}

/// The right of a delegated copy, which lasts while those that it came from last.
pub(crate) struct Permit {
    revoked: AtomicBool,
    parent: Option<Arc<Permit>>,
}

impl Permit {
    pub(crate) fn revoke(&self) {
        self.revoked.store(true, Release);
    }
}

impl Drop for Permit {
    /// A loop, since a chain of delegations can be deeper than the stack.
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}

impl<S: Resident<M>, M: Mode> RRef<S, M> {
    /// Puts an object in the current domain. A fault in the domain drops it for good.
    ///
    /// # Panics
    ///
    /// Like the other constructors, if this is an `sfi::RRef` and the current domain an
    /// `sfi::sync::Domain`, or the other way round.
    #[track_caller]
    pub fn new(state: S) -> Self {
        Self::plain(Self::home(), state, None)
    }

    /// Puts the result of `make` in the current domain. After each fault there, `make` runs again
    /// and the same rref reaches the new state. If it panics, the next call tries it again.
    #[track_caller]
    pub fn with_recovery<F>(mut make: F) -> Self
    where
        F: FnMut() -> S + Resident<M>,
    {
        let (core, state) = (Self::home(), make());
        Self::plain(core, state, Some(Box::new(move || Some(make()))))
    }

    /// `recovery` must be `Resident<M>`, and `core` of mode `M`.
    pub(crate) fn plain(core: Arc<Core>, state: S, recovery: Option<Recovery<S>>) -> Self {
        let kept = Kept::new(state, recovery);
        Self::enrol(core, kept.place(), Box::new(kept), false)
    }

    fn enrol(core: Arc<Core>, place: NonNull<S>, keeper: Box<dyn Keeper>, undoes: bool) -> Self {
        Self::from_parts(View::first(Object::new(core, keeper, undoes), place), None)
    }

    #[track_caller]
    fn home() -> Arc<Core> {
        let core = context::domain().unwrap_or_else(|| Core::new(None, M::THREADED));
        assert!(
            core.threaded == M::THREADED,
            "an `sfi::Domain` holds `sfi::RRef`s, and an `sfi::sync::Domain` holds `sfi::sync::RRef`s"
        );
        core
    }
}

#[cfg(feature = "checkpoint")]
impl<S: Resident<M> + checkpoint::Checkpointable, M: Mode> RRef<S, M> {
    /// Puts an object in the current domain whose calls are undone if they fault.
    ///
    /// Each call is a recovery window. Calls that it makes to other transactional objects are
    /// undone with it. Once it does what cannot be undone, the window is closed and a fault stops
    /// the domain; see [`irreversible`](crate::irreversible) and [`defer`](crate::defer).
    ///
    /// Each call copies the state first, except what is in `checkpoint`'s undo-logged collections.
    ///
    /// ```
    /// #[sfi::interface]
    /// trait Account {
    ///     fn add(&mut self, amount: i64) -> i64;
    /// }
    /// impl Account for i64 {
    ///     fn add(&mut self, amount: i64) -> i64 {
    ///         *self += amount;
    ///         assert!(*self >= 0, "overdrawn");
    ///         *self
    ///     }
    /// }
    ///
    /// let account = sfi::Domain::new().execute(|| sfi::RRef::transactional(10))?;
    /// assert!(account.add(-25).is_err());
    /// assert_eq!(account.add(1)?, 11);
    /// # Ok::<(), sfi::Error>(())
    /// ```
    #[track_caller]
    pub fn transactional(state: S) -> Self {
        Self::journaled(Self::home(), Kept::new(state, None))
    }

    /// Like [`transactional`](Self::transactional), with a function that makes the state, and makes
    /// it again when supervision gets to [`Step::Rebuild`](crate::Step::Rebuild).
    #[track_caller]
    pub fn transactional_with_recovery<F>(mut make: F) -> Self
    where
        F: FnMut() -> S + Resident<M>,
    {
        let (core, state) = (Self::home(), make());
        Self::journaled(core, Kept::new(state, Some(Box::new(move || Some(make())))))
    }

    fn journaled(core: Arc<Core>, kept: Kept<S>) -> Self {
        let place = kept.place();
        Self::enrol(
            core,
            place,
            crate::object::Journaled::boxed_if(true, kept),
            true,
        )
    }
}

impl<S: 'static, M: Mode> RRef<S, M> {
    /// Forgets the object's type, and keeps one of its interfaces.
    pub fn into_dyn<T: ?Sized + Interface<S>>(self) -> RRef<T, M> {
        RRef::from_parts(self.view.as_interface(), self.permit)
    }
}

impl<T: ?Sized, M: Mode> RRef<T, M> {
    /// The view must be of an object of mode `M`.
    pub(crate) fn from_parts(view: Arc<View<T>>, permit: Option<Arc<Permit>>) -> Self {
        let mode = PhantomData;
        Self { view, permit, mode }
    }

    /// A copy that the owner can [revoke](crate::mode::Domain::revoke) without revoking `this`.
    pub fn delegate(this: &Self) -> Self {
        let permit = Permit {
            revoked: AtomicBool::new(false),
            parent: this.permit.clone(),
        };
        Self {
            permit: Some(Arc::new(permit)),
            ..this.clone()
        }
    }

    /// The object's id, as a [policy](crate::mode::Domain::set_policy) sees it.
    pub fn id(this: &Self) -> ObjectId {
        this.view.object.id
    }

    /// The domain that the object is in.
    pub fn domain(this: &Self) -> DomainId {
        this.view.object.core.id
    }

    /// Whether this delegated copy, or one that it came from, was revoked.
    #[inline]
    pub(crate) fn is_withdrawn(this: &Self) -> bool {
        std::iter::successors(this.permit.as_deref(), |permit| permit.parent.as_deref())
            .any(|permit| permit.revoked.load(Acquire))
    }
}

impl<T: ?Sized, M: Mode> Clone for RRef<T, M> {
    fn clone(&self) -> Self {
        Self::from_parts(self.view.clone(), self.permit.clone())
    }
}

impl<T: ?Sized, M: Mode> fmt::Debug for RRef<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RRef({} in {})", Self::id(self), Self::domain(self))
    }
}

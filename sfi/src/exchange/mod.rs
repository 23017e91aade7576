//! What may cross a domain boundary.

mod std_types;

use std::any::type_name;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::mode::{Directory, Domain, Mode, RRef};

/// A type whose values may be arguments and results of calls across domains.
///
/// Derive it. A type that implements it keeps these rules:
///
/// 1. Once a value has moved, its old owner can reach nothing that the new owner can change.
/// 2. Nothing can be changed through a shared reference to it.
///
/// An [`RRef`] keeps them, because what it refers to stays in its own domain. So do `&T` and
/// `Arc<T>`, by the second rule, and `&mut T`, which is lent for the call only. `Rc`, cells, locks,
/// atomics, channels, raw pointers and trait objects do not implement it. The derive keeps the
/// rules by asking them of each field.
///
/// To share on purpose, or to pass a type of another crate, use [`AssertExchange`] or mark the
/// field `#[exchange(assert)]`. Memory safety never depends on this trait.
///
/// ```
/// use std::sync::{Arc, mpsc::Sender};
///
/// #[derive(sfi::Exchange)]
/// struct Job<'a> {
///     input: &'a [u8],
///     words: Arc<Vec<String>>,
///     #[exchange(assert)]
///     progress: Sender<u8>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` may not cross a domain boundary",
    label = "not `sfi::Exchange`",
    note = "for a type of your own, add `#[derive(sfi::Exchange)]`",
    note = "in place of `Rc`, cells, locks and pointers: move the value, lend `&mut T`, share it read-only as `&T` or `Arc<T>`, or keep it in a domain and pass an `RRef`",
    note = "to share on purpose, or to pass a type of another crate, wrap it in `sfi::AssertExchange` or mark the field `#[exchange(assert)]`"
)]
pub trait Exchange {
    /// Whether a value can hold a `&mut`, through which a callee could leave changes behind.
    #[doc(hidden)]
    #[inline(always)]
    fn lends(_within: Within<'_>) -> bool {
        false
    }
}

/// What a closure may return from a domain: an [`Exchange`] type, or `!` if it only panics.
#[diagnostic::on_unimplemented(
    message = "`{Self}` may not leave a domain",
    note = "return a type that is `sfi::Exchange`, or keep the value in the domain and return `RRef::new(value)`"
)]
pub trait Returnable {}

impl<T: Exchange> Returnable for T {}
impl Returnable for <fn() -> ! as Function>::Output {}

/// Names `!` on stable Rust.
pub trait Function {
    type Output;
}

impl<R> Function for fn() -> R {
    type Output = R;
}

/// The derived types that [`Exchange::lends`] is in the middle of, which ends recursion.
#[derive(Clone, Copy)]
pub struct Within<'a>(Option<(&'static str, &'a Within<'a>)>);

impl Within<'_> {
    /// Asks the fields of `T`, unless they are being asked already.
    #[inline]
    pub fn fields_of<T: ?Sized>(self, ask: impl FnOnce(Within<'_>) -> bool) -> bool {
        let name = type_name::<T>();
        let mut outer = std::iter::successors(self.0, |(_, within)| within.0);
        !outer.any(|(outer, _)| outer == name) && ask(Within(Some((name, &self))))
    }
}

/// Whether an argument can hold a `&mut`. It also demands that the argument is [`Exchange`].
#[inline(always)]
pub fn lends<T: Exchange + ?Sized>(_argument: &T) -> bool {
    T::lends(Within(None))
}

/// Demands that a result is [`Exchange`].
#[inline(always)]
pub fn exchanged<T: Exchange>(result: T) -> T {
    result
}

/// Takes any value across a domain boundary, on your word.
///
/// Whatever it shares is outside the domains' care: a fault may leave it half changed, and a
/// transaction neither undoes it nor closes its window for it.
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// let seen = Arc::new(Mutex::new(Vec::new()));
/// let shared = sfi::AssertExchange(seen.clone());
/// sfi::Domain::new().execute_with(shared, |seen| seen.lock().unwrap().push(1))?;
/// assert_eq!(*seen.lock().unwrap(), [1]);
/// # Ok::<(), sfi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssertExchange<T: ?Sized>(pub T);

impl<T: ?Sized> Exchange for AssertExchange<T> {}
impl<T: ?Sized> UnwindSafe for AssertExchange<T> {}
impl<T: ?Sized> RefUnwindSafe for AssertExchange<T> {}

impl<T: ?Sized> Deref for AssertExchange<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> DerefMut for AssertExchange<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: ?Sized, M: Mode> Exchange for RRef<T, M> {}
impl<M: Mode> Exchange for Domain<M> {}
impl<M: Mode> Exchange for Directory<M> {}

/// Implements `Exchange` for types that hold only plain data.
macro_rules! plain {
    ($($type:ty),+ $(,)?) => {
        $(impl $crate::Exchange for $type {})+
    };
}
use plain;

plain! {
    crate::Call, crate::Cause, crate::DomainId, crate::Error, crate::Failure, crate::Fault,
    crate::Location, crate::ObjectId, crate::Request, crate::Stats, crate::Step, crate::Stop,
    crate::Supervision, crate::WindowPolicy,
}

#[cfg(feature = "checkpoint")]
plain!(checkpoint::Error);

/// A snapshot cannot be changed through a shared reference, and shares nothing with its source but
/// the handles that it keeps by identity.
#[cfg(feature = "checkpoint")]
impl<T: checkpoint::Checkpointable> Exchange for checkpoint::Snapshot<T> {}

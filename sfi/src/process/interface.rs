//! What `#[interface]` implements so that a process can serve a trait.

use std::marker::PhantomData;

use super::codec::Coded;
use super::message::{Incoming, Outgoing};

/// Each method's full name, and how each of its arguments and its result is encoded.
pub type Signatures = Vec<(String, Vec<(u8, u64)>)>;

/// An interface through which a process can serve a `T`.
///
/// [`#[interface]`](macro@crate::interface) implements this for `dyn Trait`, if `T` implements the
/// trait and all its arguments and results are `Checkpointable`.
#[diagnostic::on_unimplemented(
    message = "a process domain cannot serve `{T}` as `{Self}`",
    note = "the trait must be marked `#[sfi::interface]`, be dyn compatible, and be implemented by `{T}`",
    note = "its methods may not be async or unsafe, and may borrow only as `&T`, `&mut T` or `Option<&T>`"
)]
pub trait ServedBy<T: ?Sized> {
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    fn signatures(list: &mut Signatures);

    /// Returns whether the interface has the method.
    #[doc(hidden)]
    fn dispatch(
        state: &mut T,
        method: u64,
        request: &Incoming,
        reply: &mut Outgoing,
    ) -> Coded<bool>;
}

pub(super) fn signatures<I: ServedBy<T> + ?Sized, T: ?Sized>() -> Signatures {
    let mut list = Vec::new();
    I::signatures(&mut list);
    list.sort();
    list.dedup();
    list
}

/// Identifies a method in any executable: the FNV-1a hash of its full name.
pub const fn method_id(name: &str) -> u64 {
    let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
    while let [byte, tail @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), tail);
    }
    hash
}

/// On a `&Probe`, method resolution finds [`Inherited`] if the supertrait `I` is an interface that
/// can serve `T`, and [`NotInherited`] otherwise.
pub struct Probe<I: ?Sized, T: ?Sized>(PhantomData<fn(&I, &T)>);

impl<I: ?Sized, T: ?Sized> Probe<I, T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// Serves a supertrait's methods.
pub trait Inherited<T: ?Sized> {
    /// As [`ServedBy::signatures`].
    fn signatures(&self, list: &mut Signatures);
    /// As [`ServedBy::dispatch`].
    fn dispatch(&self, _: &mut T, _: u64, _: &Incoming, _: &mut Outgoing) -> Coded<bool>;
}

impl<I: ServedBy<T> + ?Sized, T: ?Sized> Inherited<T> for Probe<I, T> {
    fn signatures(&self, list: &mut Signatures) {
        I::signatures(list);
    }

    fn dispatch(
        &self,
        state: &mut T,
        method: u64,
        request: &Incoming,
        reply: &mut Outgoing,
    ) -> Coded<bool> {
        I::dispatch(state, method, request, reply)
    }
}

/// Serves nothing.
pub trait NotInherited<T: ?Sized> {
    /// Adds none.
    fn signatures(&self, _: &mut Signatures) {}
    /// Finds none.
    fn dispatch(&self, _: &mut T, _: u64, _: &Incoming, _: &mut Outgoing) -> Coded<bool> {
        Ok(false)
    }
}

impl<I: ?Sized, T: ?Sized> NotInherited<T> for &Probe<I, T> {}

//! How each kind of argument travels, for the code that `#[interface]` generates.
//!
//! Every interface gets that code, even one whose types cannot travel, so it must compile for any
//! type and apply only where the bounds hold. The bounds are on function pointer types because
//! those may name a type with an elided lifetime, which a plain `where` clause may not. The body
//! then calls the trait's constant, which is a function of exactly that type.
//!
//! `N` numbers the types as they are spelled. Two bounds on one type under two names would otherwise
//! be ambiguous.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use checkpoint::{Checkpointable, wire};

use super::message::{Incoming, Outgoing};
use crate::deadline;

/// Why a value could not be encoded or decoded.
pub type Problem = Box<dyn std::error::Error + Send + Sync>;

/// The result of encoding or decoding.
pub type Coded<T = ()> = Result<T, Problem>;

/// Runs an encoder or a decoder in the parent. It may call the user's `Hash`, `Ord` and custom
/// functions on a child's data, so a panic is one more way for a message to be invalid.
pub(super) fn guarded<R>(code: impl FnOnce() -> Coded<R>) -> Coded<R> {
    let outcome = catch_unwind(AssertUnwindSafe(|| deadline::shielded(code)));
    outcome.unwrap_or_else(|payload| Err(format!("panicked: {}", text_of(&*payload)).into()))
}

/// A panic's message.
pub(super) fn text_of(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let text = owned.or(payload.downcast_ref().copied());
    text.unwrap_or("(the payload is not a string)")
}

macro_rules! role {
    ($(#[$doc:meta])* $name:ident { $($items:tt)* }) => {
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "an argument or result of this interface cannot travel to another process",
            note = "the type is the one named in `{Self}`",
            note = "derive `Checkpointable` for it, and borrow only as `&T`, `&mut T` or `Option<&T>`"
        )]
        pub trait $name<const N: usize>: Sized {
            /// The function.
            const RUN: Self;
            $($items)*
        }
    };
}

role! {
    /// Encodes an argument or a result.
    Put {}
}

role! {
    /// Decodes an owned argument or a result.
    Take {
        /// Identifies the encoding.
        fn fingerprint() -> u64;
    }
}

role! {
    /// Decodes what a borrowed argument points to.
    Lend {
        /// Identifies the encoding.
        fn fingerprint() -> u64;
    }
}

role! {
    /// Gives a `&mut` argument the value that the callee left in its copy.
    Refill {}
}

impl<T: wire::Encode + ?Sized, const N: usize> Put<N> for fn(&T, &mut Outgoing) -> Coded {
    const RUN: Self = |value, message| Ok(message.put(value)?);
}

impl<T: Checkpointable, const N: usize> Take<N> for fn(&Incoming) -> Coded<T> {
    const RUN: Self = |message| Ok(message.take()?);

    fn fingerprint() -> u64 {
        wire::fingerprint::<T>()
    }
}

impl<T: Borrowed + ?Sized, const N: usize> Lend<N> for fn(&Incoming) -> Coded<Box<T>> {
    const RUN: Self = |message| Ok(message.take::<T::Owned>()?.into());

    fn fingerprint() -> u64 {
        wire::fingerprint::<T::Owned>()
    }
}

impl<T: Checkpointable, const N: usize> Refill<N> for fn(&mut T, &Incoming) -> Coded {
    // An assignment would reset the fields that checkpoints skip.
    const RUN: Self = |target, message| Ok(target.restore(&message.take::<T>()?.checkpoint()?)?);
}

impl<T: Checkpointable, const N: usize> Refill<N> for fn(&mut [T], &Incoming) -> Coded {
    const RUN: Self = |target, message| {
        let mut items: Vec<T> = message.take()?;
        if items.len() != target.len() {
            return Err("a `&mut` slice came back with another length".into());
        }
        target.swap_with_slice(&mut items);
        Ok(())
    };
}

/// What a borrowed argument can point to.
pub trait Borrowed {
    /// What its encoding decodes as.
    type Owned: Checkpointable + Into<Box<Self>>;
}

impl<T: Checkpointable> Borrowed for T {
    type Owned = T;
}

impl<T: Checkpointable> Borrowed for [T] {
    type Owned = Vec<T>;
}

impl Borrowed for str {
    type Owned = String;
}

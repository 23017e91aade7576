//! What `sfi` and [`sfi::sync`](crate::sync) have in common, for code that is generic over both.
//!
//! ```
//! use sfi::mode::{Domain, Mode};
//!
//! fn is_healthy<M: Mode>(domain: &Domain<M>) -> bool {
//!     domain.stats().faults == 0
//! }
//! assert!(is_healthy(&sfi::Domain::new()) && is_healthy(&sfi::sync::Domain::new()));
//! ```
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::panic::UnwindSafe;

pub use crate::domain::{Directory, Domain, Members};
pub use crate::exchange::Returnable;
pub use crate::rref::RRef;

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Local {}
    impl Sealed for super::Threaded {}
}

/// Whether a domain belongs to one thread or to many.
pub trait Mode: sealed::Sealed + 'static {
    /// Whether handles are `Send` and `Sync`.
    const THREADED: bool;
}

/// The mode of [`sfi::Domain`](crate::Domain): one thread, and state may hold an `Rc`.
#[derive(Debug)]
pub struct Local(PhantomData<*const ()>);

/// The mode of [`sfi::sync::Domain`](crate::sync::Domain): any thread, and state is `Send`.
#[derive(Debug)]
pub struct Threaded(());

impl Mode for Local {
    const THREADED: bool = false;
}

impl Mode for Threaded {
    const THREADED: bool = true;
}

/// What a domain of mode `M` can keep: anything `'static` if it is [`Local`], and what is also
/// `Send` if it is [`Threaded`].
///
/// # Safety
///
/// A type that is `Resident<Threaded>` must be `Send`. The provided implementations cover all.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent between threads, so `sfi::sync` cannot keep it",
    note = "an `sfi::Domain` stays on one thread, and can"
)]
pub unsafe trait Resident<M: Mode>: 'static {}

// SAFETY: nothing is asked of a local resident.
unsafe impl<T: 'static> Resident<Local> for T {}
// SAFETY: it is `Send`.
unsafe impl<T: Send + 'static> Resident<Threaded> for T {}

/// A closure that may enter a domain of mode `M`.
///
/// Stable Rust cannot ask that each capture be [`Exchange`](crate::Exchange), so this uses the
/// nearest auto trait: `UnwindSafe` for a [`Local`] domain, whose rrefs are not `Send`, and `Send`
/// for a [`Threaded`] one. Both refuse `&Cell<_>` and `Rc<RefCell<_>>`; neither refuses
/// `Arc<Mutex<_>>`. [`Domain::execute_with`] checks its arguments in full.
#[diagnostic::on_unimplemented(
    message = "this closure captures something that may not enter a domain",
    label = "a capture could be changed from both sides",
    note = "create the value inside the closure, or pass it through `execute_with`",
    note = "to share it on purpose, pass `sfi::AssertExchange(value)` through `execute_with`"
)]
pub trait Entrant<M: Mode> {}

#[diagnostic::do_not_recommend]
impl<F: UnwindSafe> Entrant<Local> for F {}
#[diagnostic::do_not_recommend]
impl<F: Send> Entrant<Threaded> for F {}

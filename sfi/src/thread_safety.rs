//! Why domains and objects may be shared by threads.
//!
//! Both modes use the same types behind their handles. A [`Local`](crate::mode::Local) handle stays
//! on its thread, and all that a handle leads to is of its own mode, so only the threaded mode
//! needs an argument.
#![allow(unsafe_code)]

use crate::domain::Core;
use crate::mode::{Directory, Domain, RRef, Threaded};
use crate::object::{Object, View};

// SAFETY: only the policy is not known to be thread-safe, and a threaded domain takes one that is.
unsafe impl Send for Core {}
// SAFETY: as above.
unsafe impl Sync for Core {}
// SAFETY: a threaded object's keeper and fallback are made of `Resident<Threaded>` values.
unsafe impl Send for Object {}
// SAFETY: its cells are used only under its gate or its mutex, so by one thread at a time.
unsafe impl Sync for Object {}
// SAFETY: a view's target is the state of its object, and is followed only under the gate.
unsafe impl<T: ?Sized> Send for View<T> {}
// SAFETY: its cells are written under both the gate and the mutex, and read under either or a loan.
unsafe impl<T: ?Sized> Sync for View<T> {}

// Written out, so that the error for a local handle names it and its threaded twin.

// SAFETY: it has only an `Arc` of a view and one of a permit, and both are `Send` and `Sync`.
unsafe impl<T: ?Sized> Send for RRef<T, Threaded> {}
// SAFETY: it has only an `Arc` of a core and of views behind a mutex.
unsafe impl Send for Directory<Threaded> {}
// SAFETY: it has only a directory and an `Arc` of a core.
unsafe impl Send for Domain<Threaded> {}
// SAFETY: as for `Send`.
unsafe impl<T: ?Sized> Sync for RRef<T, Threaded> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Directory<Threaded> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Domain<Threaded> {}

//! Which of the types that hold erased pointers may cross threads.
//!
//! All that they keep of a value is parts of it: a stand-in may have no shared pointer and no handle.

#![allow(unsafe_code)]

use crate::wire::Encoder;
use crate::{Journal, Snapshot};

// SAFETY: besides bytes, a snapshot has only pointers and handles that were parts of a `T`.
unsafe impl<T: Send> Send for Snapshot<T> {}

// SAFETY: a shared snapshot only gives out clones of those. Its pointers are `Arc`s, which are
// `Sync` if they are `Send`, and its handles are behind locks.
unsafe impl<T: Send + Sync> Sync for Snapshot<T> {}

// SAFETY: besides bytes, a journal has only pointers, handles and collections that were parts of
// a `T`.
unsafe impl<T: Send> Send for Journal<T> {}

// SAFETY: a shared journal only tells its depth.
unsafe impl<T> Sync for Journal<T> {}

// SAFETY: between calls, the saver holds no part of any value.
unsafe impl Send for Encoder {}

// SAFETY: nothing can be done with a shared encoder.
unsafe impl Sync for Encoder {}

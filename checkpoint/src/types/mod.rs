//! The types of std, and of a few other crates.

#![allow(unsafe_code)]

mod boxed;
#[cfg(feature = "bytes")]
mod bytes;
mod cells;
mod composite;
mod foreign;
#[cfg(feature = "indexmap")]
mod indexmap;
pub(crate) mod keyed;
mod locks;
mod maps;
#[allow(missing_docs, reason = "public only for the macros")]
pub(crate) mod object;
#[cfg(feature = "parking_lot")]
mod parking_lot;
mod scalars;
pub(crate) mod sequences;
#[cfg(feature = "serde")]
pub(crate) mod serde;
mod shared;
mod slices;
#[cfg(feature = "smallvec")]
mod smallvec;
mod text;
mod undo;

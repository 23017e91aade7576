//! The behaviour of the crate, through its public interface.

#![forbid(unsafe_code)]
#![allow(
    clippy::vec_box,
    clippy::rc_clone_in_vec_init,
    reason = "pointers are the subject"
)]

mod depth;
mod derive;
mod evolution;
#[cfg(all(
    feature = "bytes",
    feature = "indexmap",
    feature = "parking_lot",
    feature = "serde",
    feature = "smallvec"
))]
mod features;
mod files;
mod fuzz;
mod half_built;
mod hostile;
mod isomorphism;
mod journal;
mod objects;
mod restore;
mod sharing;
mod threads;
mod types;

use checkpoint::{Checkpointable, Snapshot};

fn file_of<T: Checkpointable>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.checkpoint().unwrap().write_to(&mut bytes).unwrap();
    bytes
}

fn load<T: Checkpointable>(bytes: &[u8]) -> checkpoint::Result<T> {
    Snapshot::<T>::read_from(bytes)?.rebuild()
}

/// Copies of a value, made by rebuilding, through a file, and through a message.
fn copies<T: Checkpointable>(value: &T) -> [T; 3] {
    let mut message = Vec::new();
    let mut encoder = checkpoint::wire::Encoder::new();
    encoder.encode(value, &mut message).unwrap();
    let mut input = &message[..];
    let decoded = checkpoint::wire::Decoder::new().decode(&mut input).unwrap();
    assert!(input.is_empty());
    let rebuilt = value.checkpoint().unwrap().rebuild().unwrap();
    [rebuilt, load(&file_of(value)).unwrap(), decoded]
}

/// Scales a large test down under valgrind, for which CI sets the variable.
fn scaled(size: usize) -> usize {
    match std::env::var_os("CHECKPOINT_SMALL_TESTS") {
        Some(_) => size.div_ceil(100),
        None => size,
    }
}

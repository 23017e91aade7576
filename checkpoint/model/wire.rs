//! Messages, which are snapshots in a buffer.

use std::world::{self, digest, number};

use crate::error::attempt;
use crate::pointers::Pointee;
use crate::walk::{Pass, Purpose};
use crate::{Checkpointable, Result};

pub trait Encode: Pointee {}

impl<T: Pointee + ?Sized> Encode for T {}

#[derive(Debug, Default)]
pub struct Encoder(());

impl Encoder {
    pub const fn new() -> Self {
        Self(())
    }

    pub fn encode<T: Encode + ?Sized>(&mut self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        let mut pass = Pass::new(Purpose::Save);
        let copy = Box::leak(T::copied_box(value, &mut pass));
        attempt(pass.trouble.get())?;
        out.extend_from_slice(&world::bytes(digest(&copy) ^ pass.proxies.get()));
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Decoder(());

impl Decoder {
    pub const fn new() -> Self {
        Self(())
    }

    pub fn decode<T: Checkpointable>(&mut self, input: &mut &[u8]) -> Result<T> {
        let seed = digest(input);
        *input = input.get(number(seed)..).unwrap_or_default();
        attempt(seed).map(|()| T::loaded(seed))
    }
}

pub fn fingerprint<T: Checkpointable>() -> u64 {
    world::unknown() as u64
}

//! A stack of values of any types, which need not be `Clone`.

use std::mem;

use crate::image::{Frame, View};
use crate::save::Saver;
use crate::walk::Walk;
use crate::{Error, Result, read};

pub(crate) struct Tape {
    saver: Saver,
    /// Where the values start whose size varies.
    frames: Vec<Frame>,
    /// Why a value could not be pushed. The tape is of no use then, until it is cleared.
    failure: Option<Error>,
}

/// Takes back the start of a change if the user's code panics, so that the tape stays in step.
struct Partial<'a>(Frame, usize, &'a mut Tape);

impl Drop for Partial<'_> {
    fn drop(&mut self) {
        let Self(start, frames, tape) = self;
        tape.saver.pins_all = false;
        tape.frames.truncate(*frames);
        tape.saver.image.truncate(*start);
    }
}

impl Tape {
    pub const fn new() -> Self {
        Self {
            saver: Saver::new(),
            frames: Vec::new(),
            failure: None,
        }
    }

    /// A height that grows with every logged change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn height(&self) -> usize {
        self.saver.position()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push<T: Walk>(&mut self, value: &T) {
        match self.saver.record(value) {
            Ok(_) if T::LEAF && T::FACTS.is_fixed() => {}
            Ok(frame) => self.frames.push(frame),
            Err(error) => self.failure = Some(error),
        }
    }

    /// Pushes a value, a key and the number of a change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_change<V: Walk, K: Walk>(&mut self, value: &V, key: &K, change: u8) {
        if <(V, K)>::FACTS.flat && <(V, K)>::FACTS.is_fixed() {
            return self.saver.flat_triple(value, key, &change);
        }
        if K::LEAF {
            self.push(value);
            self.push(key);
            return self.push(&change);
        }
        let partial = Partial(self.saver.image.end(), self.frames.len(), self);
        partial.2.push(value);
        // A key's pointers come back as the same ones, in case it is hashed by address.
        partial.2.saver.pins_all = true;
        partial.2.push(key);
        partial.2.saver.pins_all = false;
        partial.2.push(&change);
        mem::forget(partial);
    }

    pub fn pop<T: Walk>(&mut self) -> Result<T> {
        self.pop_with::<T, T>(read::recall)
    }

    pub fn pop_into<T: Walk>(&mut self, place: &mut T) -> Result<()> {
        self.pop_with::<T, ()>(|view| read::restore(place, view))
    }

    fn pop_with<T: Walk, R>(&mut self, read: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        let frame = if T::LEAF && T::FACTS.is_fixed() {
            let end = self.saver.image.end();
            (end.bytes.checked_sub(T::FACTS.min)).map(|bytes| Frame { bytes, ..end })
        } else {
            self.frames.pop()
        };
        let frame = frame.ok_or(Error::MALFORMED)?;
        let result = read(self.saver.image.view(frame));
        self.saver.image.truncate(frame);
        result
    }

    /// Fails if the tape cannot be read back.
    pub fn check(&mut self) -> Result<()> {
        let spoiled = || Error::unsupported("an earlier change could not be logged or undone");
        match &mut self.failure {
            Some(failure) => Err(mem::replace(failure, spoiled())),
            None => Ok(()),
        }
    }

    pub fn spoil(&mut self, error: Error) {
        self.failure = Some(error);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clear(&mut self, leaves_only: bool) {
        self.frames.clear();
        if leaves_only {
            return self.saver.image.bytes.clear();
        }
        self.failure = None;
        self.saver.image.truncate(Frame::START);
    }
}

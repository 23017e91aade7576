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
    /// Whether a change was only partly popped. The rest would be read, unchecked, as other types.
    is_torn: bool,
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
            is_torn: false,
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

    /// Has `undo` pop one whole change at a time, down to `height`. If it fails or panics, the
    /// tape cannot be rewound again until it is cleared.
    pub fn rewind(
        &mut self,
        height: usize,
        mut undo: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let was_torn = mem::replace(&mut self.is_torn, true);
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        if was_torn {
            let reason = "an earlier change could not be logged or undone";
            return Err(Error::unsupported(reason));
        }
        while self.height() > height {
            undo(self)?;
        }
        self.is_torn = false;
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clear(&mut self, leaves_only: bool) {
        self.frames.clear();
        self.is_torn = false;
        if leaves_only {
            return self.saver.image.bytes.clear();
        }
        self.failure = None;
        self.saver.image.truncate(Frame::START);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::hash::{BuildHasher, DefaultHasher};
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use crate::{Journal, undo};

    thread_local!(static REFUSE: Cell<bool> = const { Cell::new(false) });

    #[derive(Default)]
    struct Moody;

    impl BuildHasher for Moody {
        type Hasher = DefaultHasher;

        fn build_hasher(&self) -> DefaultHasher {
            assert!(!REFUSE.take());
            DefaultHasher::new()
        }
    }

    #[test]
    fn a_change_that_was_half_undone_is_not_read_as_another() {
        // Read out of step, the old value would pass for a key that is not UTF-8, and its change.
        let old = vec![0xff, 1];
        let mut map: undo::Map<String, Vec<u8>, Moody> =
            [("key".into(), old)].into_iter().collect();
        let mut journal = Journal::new();
        journal.begin(&mut map).unwrap();
        journal.begin(&mut map).unwrap();
        map.insert("key".into(), vec![2]);
        REFUSE.set(true);
        assert!(catch_unwind(AssertUnwindSafe(|| journal.rollback(&mut map))).is_err());
        let error = journal.rollback(&mut map).unwrap_err();
        assert!(error.to_string().contains("an earlier change"), "{error}");

        journal.begin(&mut map).unwrap();
        map.insert("key".into(), vec![3]);
        journal.rollback(&mut map).unwrap();
        assert_eq!(map["key"], [2]);
    }
}

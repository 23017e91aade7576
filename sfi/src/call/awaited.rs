//! Which objects' async methods wait for which others, so that a cycle gives an error.

use std::collections::{BTreeMap, BTreeSet};

use crate::ObjectId;
use crate::primitive::{Mutex, global};

scoped_tls::scoped_thread_local! {
    /// The object whose async method this thread is polling.
    static POLLING: ObjectId
}

global! {
    /// How many unfinished async calls each object has made to each other.
    static AWAITED: Mutex<BTreeMap<ObjectId, BTreeMap<ObjectId, usize>>>;
}

/// Runs a step of an async method of `object`, which is the caller of any async call made meanwhile.
pub(super) fn polling<R>(object: ObjectId, step: impl FnOnce() -> R) -> R {
    POLLING.set(&object, step)
}

/// An entry of [`AWAITED`].
pub(super) struct Awaiting {
    caller: ObjectId,
    callee: ObjectId,
}

impl Awaiting {
    /// `None` if the caller is not an async method.
    pub(super) fn new(callee: ObjectId) -> Option<Self> {
        let caller = POLLING.is_set().then(|| POLLING.with(|&caller| caller))?;
        *(AWAITED.lock().entry(caller).or_default().entry(callee)).or_default() += 1;
        Some(Self { caller, callee })
    }

    pub(super) fn is_on_cycle(&self) -> bool {
        let awaited = AWAITED.lock();
        let (mut seen, mut stack) = (BTreeSet::new(), vec![self.callee]);
        while let Some(object) = stack.pop() {
            let callees = awaited.get(&object).into_iter().flat_map(BTreeMap::keys);
            stack.extend(callees.filter(|&&callee| seen.insert(callee)));
        }
        seen.contains(&self.caller)
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        let mut awaited = AWAITED.lock();
        let callees = awaited.entry(self.caller).or_default();
        let count = callees.entry(self.callee).or_default();
        *count -= 1;
        if *count == 0 {
            callees.remove(&self.callee);
        }
        if callees.is_empty() {
            awaited.remove(&self.caller);
        }
    }
}

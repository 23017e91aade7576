//! Turns a value into bytes.
//!
//! A walk recurses while that is cheap. A pointer's target is put off, to become a record of its
//! own, when the stack is deep enough, or when the value is so large that it pays to prefetch.

#![allow(unsafe_code)]

mod cells;
mod output;
mod sharing;
mod table;

use std::mem;

pub(crate) use table::Lookup;

use crate::encoding::{INLINE, LINKED, OFFSET_BYTES, READER_DEPTH, WRITER_DEPTH, patch_link};
use crate::image::{Frame, Image};
use crate::locks::Patience;
use crate::raw::{Erased, Job, Pin, Queue, Stash, conjure};
use crate::schema::{Schema, path};
use crate::undo::log::Tickets;
use crate::walk::{Step, Stop, Walk};
use crate::{Error, Result};

/// How many bytes are written before the value is taken to be too large for the cache.
const CACHED_BYTES: usize = 48 << 10;
/// How many jobs in a row must be alone to show that they are a chain, with nothing to overlap.
const CHAIN: usize = 8;
/// How many bytes a record of a chain takes.
const CHAIN_BYTES: usize = 4096;
/// With so many jobs waiting, more would only take memory.
const ENOUGH_JOBS: usize = 1024;

type Run = unsafe fn(Erased, &mut Saver) -> Step;

enum Failure {
    /// An error, and where the value at fault starts.
    Final(Error, usize),
    /// A lock, and where it starts.
    Contended(Erased, usize),
    StartOver,
}

/// Appends values to an image. All its memory is reused.
pub struct Saver {
    pub(crate) image: Image,
    /// Where the current value starts.
    frame: Frame,
    load: usize,
    /// Past this position, pointers' targets are put off.
    eager_end: usize,
    /// Whether the walk has left anything for `settle`.
    unsettled: bool,
    jobs: Queue<Run>,
    failure: Option<Failure>,

    table: table::Table,
    /// Whether the last `Rc` or `Arc` was shared.
    sharing: bool,
    /// Owned nodes before this one are written, except those in `passed_over`.
    next_node: usize,
    passed_over: Vec<usize>,
    /// The `Arc`s that were taken for unique, which another thread might clone meanwhile.
    lone: Vec<usize>,
    /// Whether unique pointers are treated as shared ones.
    pub(crate) pins_all: bool,
    /// Pointers that the walk upgraded, whose `Drop` must wait until it ends.
    upgraded: Vec<Pin>,

    guards: Vec<Stash>,
    waiting: Vec<Job<cells::TryLock>>,
    taking: Vec<Job<cells::TryLock>>,
    patience: Patience,
    locked: bool,
    /// Whether cells are protected from the user's code.
    guarded: bool,
    /// Whether there may be a pointer into a cell that is not.
    exposed: bool,
    in_cell: bool,
    /// Whether a `Cell` with pointers was saved, which no guard can protect.
    passed_cell: bool,
    in_proxy: bool,

    /// The undo-logged collections that are marked, and need no copy.
    pub(crate) tickets: Tickets,
}

impl Saver {
    pub(crate) const fn new() -> Self {
        Self {
            image: Image::new(),
            frame: Frame::START,
            load: 0,
            eager_end: 0,
            unsettled: false,
            jobs: Queue::new(),
            failure: None,
            table: table::Table::new(),
            sharing: false,
            next_node: 0,
            passed_over: Vec::new(),
            lone: Vec::new(),
            pins_all: false,
            upgraded: Vec::new(),
            guards: Vec::new(),
            waiting: Vec::new(),
            taking: Vec::new(),
            patience: Patience::new(),
            locked: false,
            guarded: false,
            exposed: false,
            in_cell: false,
            passed_cell: false,
            in_proxy: false,
            tickets: Tickets::NONE,
        }
    }

    /// The bytes that `save` writes, as one record without shared pointers or handles.
    pub(crate) fn detached(save: impl FnOnce(&mut Self) -> Step) -> Option<Vec<u8>> {
        let mut saver = Self::new();
        (saver.in_proxy, saver.guarded) = (true, true);
        save(&mut saver).ok()?;
        Some(saver.image.bytes)
    }

    /// Appends a value, and returns where it starts. On failure nothing is appended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn record<T: Walk>(&mut self, value: &T) -> Result<Frame> {
        if T::LEAF {
            let frame = self.image.end();
            let _ = T::save(value, self);
            return Ok(frame);
        }
        self.record_with(|saver| T::save(value, saver), Schema::of::<T>, |_, _| {})
    }

    /// As `record`. If there are shared nodes, `finish` runs at the end, and is told whether
    /// locks or borrows are still held.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn record_with(
        &mut self,
        save: impl Fn(&mut Self) -> Step,
        schema: fn() -> &'static Schema,
        mut finish: impl FnMut(&mut Image, bool),
    ) -> Result<Frame> {
        let frame = self.image.end();
        self.frame = frame;
        self.eager_end = frame.bytes + CACHED_BYTES;
        let walk = Attempt(self);
        let step = save(walk.0);
        if (step.is_err() || walk.0.unsettled)
            && let Err(error) = walk.0.conclude(step, &save, schema, &mut finish)
        {
            // A value that is already being returned would leak if this panicked.
            drop(walk);
            return Err(error);
        }
        mem::forget(walk);
        Ok(frame)
    }

    fn conclude(
        &mut self,
        mut step: Step,
        save: &dyn Fn(&mut Self) -> Step,
        schema: fn() -> &'static Schema,
        finish: &mut dyn FnMut(&mut Image, bool),
    ) -> Result<()> {
        while step.and_then(|()| self.settle()).is_err() {
            self.unlock();
            let outcome = match self.failure.take() {
                Some(Failure::Final(error, at)) => Err((error, at)),
                Some(Failure::Contended(lock, at)) => {
                    (self.patience.retry(lock.address())).map_err(|error| (error, at))
                }
                Some(Failure::StartOver) | None => Ok(()),
            };
            if let Err((error, at)) = outcome {
                let view = self.image.view(self.frame);
                return Err(error.located(|| path::to(schema(), view, at - self.frame.bytes)));
            }
            self.reset();
            self.image.truncate(self.frame);
            self.eager_end = self.frame.bytes + CACHED_BYTES;
            step = save(self);
        }
        if self.image.pins.len() > self.frame.nodes {
            if self.passed_cell {
                // The user's code may have given a node in it to another thread, so that only its
                // pin keeps it alive under its guard.
                self.unlock();
            }
            finish(&mut self.image, !self.guards.is_empty());
        }
        self.reset();
        self.patience = Patience::new();
        Ok(())
    }

    /// Writes all that was put off.
    fn settle(&mut self) -> Step {
        self.next_node = self.frame.nodes;

        let mut alone = 0;
        loop {
            let job = if let Some(job) = self.jobs.pop() {
                self.start_record(job.at);
                alone = if self.jobs.is_empty() { alone + 1 } else { 0 };
                if alone > CHAIN {
                    self.eager_end = self.position() + CHAIN_BYTES;
                }
                job
            } else if let Some(job) = self.next_node() {
                job
            } else if !self.waiting.is_empty() {
                self.take_locks()?;
                continue;
            } else {
                break;
            };
            // SAFETY: a job is run with the pointer that it was made for, whose target is kept in
            // place by the borrow of the root, by guards and by pins.
            unsafe { (job.run)(job.target, self)? };
        }
        if self.locked && self.lone.iter().any(|&arc| self.table.contains(arc)) {
            self.failure = Some(Failure::Contended(Erased::NULL, self.frame.bytes));
            return Err(Stop);
        }
        Ok(())
    }

    fn unlock(&mut self) {
        while self.guards.pop().is_some() {}
    }

    /// Lets go of all that points into the value.
    fn reset(&mut self) {
        self.unlock();
        self.table.clear(self.image.pins.len() - self.frame.nodes);
        self.jobs.clear();
        self.passed_over.clear();
        self.lone.clear();
        self.waiting.clear();
        self.upgraded.clear();
        (self.load, self.next_node) = (0, 0);
        (self.unsettled, self.locked, self.exposed) = (false, false, false);
        self.passed_cell = false;
        if self.in_cell || self.in_proxy {
            (self.in_cell, self.in_proxy, self.pins_all) = (false, false, false);
        }
    }

    #[cold]
    fn abandon(&mut self) {
        // Dropped last: if one panics, the unfinished bytes must be gone already.
        let _upgraded = mem::take(&mut self.upgraded);
        self.reset();
        self.patience = Patience::new();
        self.image.truncate(self.frame);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn position(&self) -> usize {
        self.image.bytes.len()
    }

    /// Records why the value that would start here cannot be saved.
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) -> Stop {
        self.failure = Some(Failure::Final(error, self.position()));
        Stop
    }

    #[cold]
    fn too_deep(&mut self) -> Stop {
        let reason = "a value in a `Cell`, or from a custom function, is nested too deeply";
        self.fail(Error::unsupported(reason))
    }

    /// Whether the current part must be written now, because it may not last.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_sealed(&self) -> bool {
        self.in_cell || self.in_proxy
    }

    /// Appends a marker and the body behind a pointer, now or later.
    ///
    /// `body` must stay in place until the walk ends, and `save` must capture nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn indirect<T: ?Sized, F>(&mut self, body: &T, weight: usize, save: F) -> Step
    where
        F: Fn(&T, &mut Self) -> Step + Copy,
    {
        let late = self.position() > self.eager_end && self.jobs.backlog() < ENOUGH_JOBS;
        if weight > 0 && (late || self.load > WRITER_DEPTH) {
            if !self.is_sealed() {
                // SAFETY: the job was made of a `T` and an `F`.
                let run: Run = |body, saver| unsafe { conjure::<F>()(&*body.get(), saver) };
                let (target, at) = (Erased::new(body), self.link()?);
                self.jobs.push(Job { target, at, run });
                return Ok(());
            } else if self.load > READER_DEPTH {
                return Err(self.too_deep());
            }
        }
        self.inline(body, weight, save)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inline<T: ?Sized>(
        &mut self,
        body: &T,
        weight: usize,
        save: impl Fn(&T, &mut Self) -> Step,
    ) -> Step {
        self.flat(&INLINE)?;
        self.nested(weight, |saver| save(body, saver))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nested(&mut self, weight: usize, save: impl FnOnce(&mut Self) -> Step) -> Step {
        self.load += weight;
        save(self)?;
        self.load -= weight;
        Ok(())
    }

    /// Appends a link that leads nowhere yet, and returns its position.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn link(&mut self) -> Step<usize> {
        let at = self.position();
        self.unsettled = true;
        let mut link = [0; 1 + OFFSET_BYTES];
        link[0] = LINKED;
        self.flat(&link).map(|()| at)
    }

    /// Points the link at `link` here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start_record(&mut self, link: usize) {
        let offset = self.position() - self.frame.bytes;
        patch_link(&mut self.image.bytes, link, offset);
    }
}

/// Takes back what a walk wrote, if it fails or panics.
struct Attempt<'a>(&'a mut Saver);

impl Drop for Attempt<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.abandon();
    }
}

//! Restores a value in place.
//!
//! All that can fail comes first and changes nothing: the cells of the shared nodes that are still
//! alive are *claimed*, custom functions run, and locks are taken. Then everything is overwritten.

use std::cell::{Cell, RefCell};
use std::mem;

use super::Reader;
use crate::encoding::UNOWNED;
use crate::image::View;
use crate::locks::{Lock, Patience};
use crate::raw::{AHEAD, Counted, Erased, Hold, Job, Pin, Queue, Stash, conjure, prefetch};
use crate::schema::Survey;
use crate::walk::{Access, Pointee, Step, Stop, Walk};
use crate::{Error, Result, discard};

type Run = unsafe fn(Erased, &mut Reader<'_>) -> Step;
/// Takes a lock if it is free, and returns its guard and its contents.
type TryLock = unsafe fn(Erased) -> Option<(Stash, Erased)>;

/// A cell of a shared node, to be overwritten.
#[derive(Clone, Copy)]
struct Write {
    job: Job<Run>,
    node: u32,
    /// Which of the claimed locks this is, from 1, or 0.
    lock: u32,
}

struct ClaimedLock {
    lock: Erased,
    marker: usize,
    try_lock: TryLock,
    unpoison: unsafe fn(Erased),
    held: Option<(Stash, Erased)>,
}

#[derive(Default)]
pub(super) struct Work {
    jobs: Queue<Run>,
    writes: Vec<Write>,
    locks: Vec<ClaimedLock>,
    /// The borrows of the cell being overwritten.
    borrows: Vec<Stash>,
    /// Nodes without pins that claiming has found alive.
    adopted: Vec<(usize, Pin)>,
    /// The node that is being claimed.
    node: u32,
}

impl Work {
    pub fn unlock(&mut self) {
        self.borrows.clear();
        self.locks.iter_mut().for_each(|lock| lock.held = None);
    }
}

/// Makes `value` the value in `view`, which is well formed.
#[inline]
pub(crate) fn restore<T: Walk>(value: &mut T, view: View<'_>) -> Result<()> {
    let mut reader = Reader::new::<T>(view, true);
    let mut run = || {
        if !T::LEAF && (view.converted || !view.offsets.is_empty()) {
            reader.restore_nodes()?;
        }
        T::overwrite(value, &mut reader)?;
        reader.run_jobs()
    };
    run().map_err(|Stop| reader.error())
}

/// Builds the value in `view`, which is well formed, around the shared nodes that it had.
pub(crate) fn recall<T: Walk>(view: View<'_>) -> Result<T> {
    let mut reader = Reader::new::<T>(view, true);
    let value = reader.restore_nodes().and_then(|()| T::build(&mut reader));
    value.map_err(|Stop| reader.error())
}

impl Reader<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn work(&mut self) -> &mut Work {
        &mut self.rare().work
    }

    /// Does all that can fail, and then restores the shared nodes that are alive.
    fn restore_nodes(&mut self) -> Step {
        let start = self.input;
        let ranks = self.survey()?;
        let pins = self.view.pins.iter().zip(self.view.offsets);
        self.nodes.reserve_exact(self.view.offsets.len());
        self.nodes.extend(pins.map(|(pin, &offset)| match offset {
            UNOWNED => pin.acquire(Hold::Weak),
            _ => pin.acquire(Hold::Strong),
        }));
        self.claim_nodes()?;
        self.take_locks()?;

        let mut writes = mem::take(&mut self.work().writes);
        if let Some(ranks) = &ranks {
            writes.sort_by_key(|write| ranks[write.node as usize]);
        }
        for (index, write) in writes.iter().enumerate() {
            if let Some(ahead) = writes.get(index + AHEAD) {
                prefetch(ahead.job.target.address());
            }
            self.write(write, ranks.is_some())?;
        }
        self.input = start;
        Ok(())
    }

    /// Runs the custom functions. If keys lead to nodes, ranks those: a key must be restored
    /// before it is hashed.
    fn survey(&mut self) -> Step<Option<Vec<u32>>> {
        let keyed = !self.view.offsets.is_empty() && self.schema().has_pointer_keys;
        let converted = self.view.converted && self.schema().has_conversions;
        if !keyed && !converted {
            return Ok(None);
        }
        let schema = self.schema();
        let survey = Survey::of(schema, self.view)?;
        let ranks = keyed.then(|| survey.order()).transpose();
        let ranks = ranks.map_err(|(error, at)| self.fail(at, error))?;
        self.rare().cycles_checked = true;
        for &(ty, at) in &survey.conversions {
            self.input.seek(at)?;
            let field = schema[ty].prepare.as_ref().ok_or(Stop)?(self)?;
            let end = self.input.position();
            self.rare().prepared.insert(at, (field, end));
        }
        Ok(ranks)
    }

    fn claim_nodes(&mut self) -> Step {
        for node in 0..self.nodes.len() {
            if self.nodes[node].hold() == Hold::Strong {
                self.claim_node(node)?;
            }
        }
        while let Some((node, pin)) = self.work().adopted.pop() {
            if self.nodes[node].hold() == Hold::Nothing {
                self.nodes[node] = pin;
                self.claim_node(node)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn claim_node(&mut self, node: usize) -> Step {
        let (raw, ops) = self.nodes[node].parts().ok_or(Stop)?;
        let Some(claim) = ops.claim else {
            return Ok(());
        };
        self.work().node = node as u32;
        self.input.seek(self.view.offsets[node] as usize)?;
        // SAFETY: the operations are this pointer's, and the pin has a strong count.
        unsafe { claim(raw, self)? };
        self.run_jobs()
    }

    fn take_locks(&mut self) -> Step {
        let mut patience = Patience::new();
        while !self.work().locks.is_empty() {
            let locks = &mut self.work().locks;
            let job = |(at, lock): (usize, &ClaimedLock)| Job {
                target: lock.lock,
                at,
                run: lock.try_lock,
            };
            let mut wanted = locks.iter().enumerate().map(job).collect();
            let stuck = patience.take_all(&mut wanted, |job| {
                // SAFETY: the function was made for this lock, which a pinned node keeps in place.
                locks[job.at].held = unsafe { (job.run)(job.target) };
                Ok(locks[job.at].held.is_some())
            })?;
            let Some(stuck) = stuck else { break };
            self.work().unlock();
            let marker = self.work().locks[stuck.at].marker;
            (patience.retry(stuck.target.address())).map_err(|error| self.fail(marker, error))?;
        }
        Ok(())
    }

    /// Overwrites a cell and all that it alone owns. With `release`, its lock is then let go, for
    /// the sake of a `Hash` that takes it.
    #[inline]
    fn write(&mut self, write: &Write, release: bool) -> Step {
        let lock = (write.lock as usize).checked_sub(1);
        let mut target = write.job.target;
        if let Some(lock) = lock {
            let lock = &self.work().locks[lock];
            target = lock.held.as_ref().ok_or(Stop)?.1;
            // SAFETY: the function was made for this lock.
            unsafe { (lock.unpoison)(lock.lock) };
        }
        self.input.seek(write.job.at)?;
        // SAFETY: the function was made for this cell, which a pinned node keeps in place, or for
        // the contents of this lock, which is held.
        unsafe { (write.job.run)(target, self)? };
        self.run_jobs()?;
        self.work().borrows.clear();
        if let Some(lock) = lock.filter(|_| release) {
            self.work().locks[lock].held = None;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_jobs(&mut self) -> Step {
        if self
            .rare
            .as_ref()
            .is_none_or(|rare| rare.work.jobs.is_empty())
        {
            return Ok(());
        }
        self.run_queue()
    }

    fn run_queue(&mut self) -> Step {
        while let Some(job) = self.work().jobs.pop() {
            self.input.seek(job.at)?;
            // SAFETY: a job is run with the pointer that it was made for. Its target is visited
            // once, and its owner is not changed after it was put off.
            unsafe { (job.run)(job.target, self)? };
        }
        Ok(())
    }

    /// Reads a marker, and runs `visit` on what stands behind a pointer, now or later.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow<T: ?Sized>(&mut self, target: *const T, weight: usize, run: Run) -> Step {
        let target = Erased::new(target);
        let mut resume = None;
        if let Some(at) = self.input.link()? {
            if weight > 0 {
                self.work().jobs.push(Job { target, at, run });
                return Ok(());
            }
            resume = Some(self.input);
            self.input.seek(at)?;
        }
        // SAFETY: the callers made the function for this pointer.
        self.nested(weight, |reader| unsafe { run(target, reader) })?;
        if let Some(resume) = resume {
            self.input = resume;
        }
        Ok(())
    }

    /// Overwrites a body, which must stay in place until the restore ends. `overwrite` must
    /// capture nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn overwrite_body<T: ?Sized, F>(&mut self, body: &mut T, weight: usize, _: F) -> Step
    where
        F: Fn(&mut T, &mut Reader<'_>) -> Step + Copy,
    {
        // SAFETY: the job is made of a `&mut T` and an `F`.
        let run: Run = |body, reader| unsafe { conjure::<F>()(&mut *body.get(), reader) };
        self.follow(&raw mut *body, weight, run)
    }

    /// As `overwrite_body`, to claim.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn claim_body<T: ?Sized, F>(&mut self, body: &T, weight: usize, _: F) -> Step
    where
        F: Fn(&T, &mut Reader<'_>) -> Step + Copy,
    {
        // SAFETY: the job is made of a `&T` and an `F`.
        let run: Run = |body, reader| unsafe { conjure::<F>()(&*body.get(), reader) };
        self.follow(body, weight, run)
    }

    /// Overwrites the target of a unique pointer, if it has the right size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn reuse<T: Pointee + ?Sized>(&mut self, target: &mut T) -> Step<bool> {
        if !T::Via::SIZED && !T::Via::fits(target, self.input.body()?) {
            return Ok(false);
        }
        (self.overwrite_body(target, T::Via::WEIGHT, T::Via::overwrite)).map(|()| true)
    }

    /// Restores an `Rc` or `Arc` without replacing it, if it can. If not, nothing is read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn reuse_strong<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        this: &mut F::Strong<T>,
    ) -> Step<bool> {
        let start = self.input;
        let reused = match self.node_number()? {
            Some(node) => self.is_node(node, F::as_ptr(this)),
            None => F::get_mut(this).map_or(Ok(false), |target| self.reuse(target))?,
        };
        if !reused {
            self.input = start;
        }
        Ok(reused)
    }

    /// Whether the pointer that is next is `this`, whose target is a leaf. See [`Walk::matches`].
    #[inline]
    pub(crate) fn matches_strong<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        this: &F::Strong<T>,
    ) -> bool {
        match self.node_number() {
            Ok(Some(node)) => self.is_node(node, F::as_ptr(this)),
            Ok(None) => {
                F::is_unique(this)
                    && matches!(self.input.link(), Ok(None))
                    && T::Via::matches(this, self)
            }
            Err(Stop) => false,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_node<T: ?Sized>(&self, node: usize, pointer: *mut T) -> bool {
        let pinned = self.nodes.get(node).and_then(Pin::parts);
        pinned.is_some_and(|(raw, _)| raw == Erased::new(pointer))
    }

    #[inline]
    pub(crate) fn claim_strong<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        this: &F::Strong<T>,
    ) -> Step {
        let Some(node) = self.node_number()? else {
            return self.claim_body(&**this, T::Via::WEIGHT, T::Via::claim);
        };
        // A node that turned out to be unique has no pin, but its owner here cannot let go of it.
        if self.nodes.get(node).ok_or(Stop)?.hold() == Hold::Nothing {
            let pin = Pin::strong::<F, T>(F::clone(this));
            self.work().adopted.push((node, pin));
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim<T>(&mut self, cell: &T, at: usize, lock: usize, run: Run) {
        let target = Erased::new(cell);
        let work = self.work();
        work.writes.push(Write {
            job: Job { target, at, run },
            node: work.node,
            lock: lock as u32,
        });
    }

    /// Claims a cell that `store` can overwrite through a shared reference. It must capture
    /// nothing. Like the other claims, this does not pass over the cell's contents.
    #[inline]
    pub(crate) fn claim_with<T, F>(&mut self, cell: &T, _store: F) -> Step
    where
        F: Fn(&T, &mut Reader<'_>) -> Step + Copy,
    {
        // SAFETY: the job is made of a `&T` and an `F`.
        let run: Run = |cell, reader| unsafe { conjure::<F>()(&*cell.get(), reader) };
        self.claim(cell, self.input.position(), 0, run);
        Ok(())
    }

    #[inline]
    pub(crate) fn claim_cell<T: Walk>(&mut self, cell: &Cell<T>) -> Step {
        // The user's code may run meanwhile and set the cell, so no reference into it is made.
        self.claim_with(cell, |cell, reader| {
            let start = reader.input;
            let mut old = cell.replace(T::build(reader)?);
            if T::FACTS.flat && !mem::needs_drop::<T>() {
                // The old value has the skipped fields.
                reader.input = start;
                T::overwrite(&mut old, reader)?;
                cell.set(old);
            } else {
                discard::later(old);
            }
            Ok(())
        })
    }

    #[inline]
    pub(crate) fn claim_ref_cell<T: Walk>(&mut self, cell: &RefCell<T>) -> Step {
        cell.try_borrow_mut().map_err(|_| self.borrowed())?;
        self.claim_with(cell, |cell, reader| {
            let mut contents = cell.try_borrow_mut().map_err(|_| reader.borrowed())?;
            T::overwrite(&mut contents, reader)?;
            if !T::LEAF && !reader.work().jobs.is_empty() {
                // SAFETY: borrows are dropped before the pins that keep their cells.
                reader.work().borrows.push(unsafe { Stash::new(contents) });
            }
            Ok(())
        })
    }

    #[cold]
    fn borrowed(&mut self) -> Stop {
        let path = String::new();
        self.fail(self.input.position(), Error::Borrowed { path })
    }

    pub(crate) fn claim_lock<L: Lock>(&mut self, lock: &L) -> Step {
        let marker = self.input.position();
        self.work().locks.push(ClaimedLock {
            lock: Erased::new(lock),
            marker,
            // SAFETY: it is given this lock. Guards are dropped before the pins that keep their
            // locks, and the contents stay where they are while the guard moves.
            try_lock: |lock| unsafe {
                let mut guard = (*lock.get::<L>()).try_own()?;
                let contents = Erased::new(&raw mut *guard);
                Some((Stash::new(guard), contents))
            },
            // SAFETY: it is given this lock.
            unpoison: |lock| unsafe { (*lock.get::<L>()).unpoison() },
            held: None,
        });
        // SAFETY: `write` gives it the contents of this lock, while that is held.
        let run: Run =
            |contents, reader| unsafe { Walk::overwrite(&mut *contents.get::<L::Inner>(), reader) };
        let body = self.input.body()?.position();
        let number = self.work().locks.len();
        self.claim(lock, body, number, run);
        Ok(())
    }
}

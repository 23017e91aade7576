//! The work list that takes the place of recursion.

use std::mem::MaybeUninit;

use super::{Erased, prefetch_start};

/// A pointer's target, to be visited later.
#[derive(Clone, Copy)]
pub(crate) struct Job<F> {
    pub target: Erased,
    /// A position in the bytes.
    pub at: usize,
    pub run: F,
}

/// How many targets are on their way from memory at once.
const IN_FLIGHT: usize = 32;

/// Hands out jobs, each some turns after its target was prefetched.
///
/// Those that do not fit in the ring wait on a stack, which stays as short as a depth-first
/// walk's. The delay in the ring overlaps cache misses.
pub(crate) struct Queue<F> {
    /// Initialised from `head` to `tail`.
    ring: [MaybeUninit<Job<F>>; IN_FLIGHT],
    head: usize,
    tail: usize,
    stack: Vec<Job<F>>,
}

impl<F: Copy> Queue<F> {
    pub const fn new() -> Self {
        Self {
            ring: [MaybeUninit::uninit(); IN_FLIGHT],
            head: 0,
            tail: 0,
            stack: Vec::new(),
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.tail - self.head == IN_FLIGHT
    }

    #[inline(always)]
    pub fn push(&mut self, job: Job<F>) {
        if self.is_full() {
            return self.stack.push(job);
        }
        prefetch_start(job.target.address());
        self.ring[self.tail % IN_FLIGHT].write(job);
        self.tail += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Job<F>> {
        if !self.is_full()
            && let Some(job) = self.stack.pop()
        {
            self.push(job);
        }
        if self.is_empty() {
            return None;
        }
        self.head += 1;
        // SAFETY: it was between `head` and `tail`.
        Some(unsafe { self.ring[(self.head - 1) % IN_FLIGHT].assume_init() })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail && self.stack.is_empty()
    }

    /// How many jobs are not yet prefetched.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.stack.len()
    }

    pub fn clear(&mut self) {
        (self.head, self.tail) = (0, 0);
        self.stack.clear();
    }
}

impl<F: Copy> Default for Queue<F> {
    fn default() -> Self {
        Self::new()
    }
}

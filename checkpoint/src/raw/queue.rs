//! The work list that takes the place of recursion.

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
const IN_FLIGHT: usize = 16;

/// Hands out the jobs of a stack, each some turns after its target was prefetched.
///
/// The stack keeps the list as short as a depth-first walk's. The delay overlaps cache misses.
pub(crate) struct Queue<F> {
    ring: [Option<Job<F>>; IN_FLIGHT],
    head: usize,
    tail: usize,
}

impl<F: Copy> Queue<F> {
    #[inline]
    pub fn new() -> Self {
        Self {
            ring: [None; IN_FLIGHT],
            head: 0,
            tail: 0,
        }
    }

    #[inline(always)]
    pub fn next(&mut self, stack: &mut Vec<Job<F>>) -> Option<Job<F>> {
        while self.tail - self.head < IN_FLIGHT {
            let Some(job) = stack.pop() else { break };
            prefetch_start(job.target.address());
            self.ring[self.tail % IN_FLIGHT] = Some(job);
            self.tail += 1;
        }
        if self.is_empty() {
            return None;
        }
        self.head += 1;
        self.ring[(self.head - 1) % IN_FLIGHT]
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }
}

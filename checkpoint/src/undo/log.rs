//! How a journal and its collections keep track of each other.
//!
//! A journal never points at a collection, which may move to any place or thread. It finds them by
//! touring the value. One that is dropped while marked moves to the journal's *home* instead.

#![allow(unsafe_code)]

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, ptr};

use super::tape::Tape;
use crate::discard::{self, Garbage};
use crate::{Error, Result};

/// What a collection needs for transactions.
pub(super) struct Log {
    /// The innermost transaction's mark, whose ticket is 0 if none is open.
    pub top: Mark,
    outer: Vec<Mark>,
    pub tape: Tape,
    pub home: Option<Arc<Home>>,
    /// Whether the contents can change without the collection's knowledge.
    pub is_mutable: bool,
    /// The ticket of the collection that this one stands in for.
    pub wanted: Option<u64>,
    /// Forgets the type of this log's contents.
    pub erase: unsafe fn(*mut ()) -> Box<dyn Garbage>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub ticket: u64,
    pub height: usize,
}

impl Log {
    pub fn new(is_mutable: bool, erase: unsafe fn(*mut ()) -> Box<dyn Garbage>) -> Self {
        Self {
            top: Mark::default(),
            outer: Vec::new(),
            tape: Tape::new(),
            home: None,
            is_mutable,
            wanted: None,
            erase,
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.top.ticket != 0
    }

    #[inline]
    pub fn is_of(&self, home: *const Home) -> bool {
        self.home
            .as_ref()
            .is_some_and(|own| ptr::eq(Arc::as_ptr(own), home))
    }

    /// Whether the journal has given up on this collection.
    pub fn is_forsaken(&self) -> bool {
        self.home
            .as_ref()
            .is_none_or(|home| home.closed.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn mark(&mut self, ticket: u64) {
        if self.is_open() {
            self.outer.push(self.top);
        }
        let height = self.tape.height();
        self.top = Mark { ticket, height };
    }

    /// Removes the marks from ticket `first` on, which is not 0. The top one is among them.
    #[inline]
    pub fn unmark(&mut self, first: u64, leaves_only: bool) {
        if self.outer.is_empty() || !self.unmark_inner(first) {
            self.top.ticket = 0;
            self.tape.clear(leaves_only);
        }
    }

    /// Returns whether a mark is left.
    fn unmark_inner(&mut self, first: u64) -> bool {
        while self.top.ticket >= first {
            self.top = self.outer.pop().unwrap_or_default();
        }
        self.is_open()
    }

    pub fn find(&self, ticket: u64) -> Option<Mark> {
        self.outer
            .iter()
            .chain([&self.top])
            .copied()
            .find(|mark| mark.ticket == ticket)
    }
}

/// The contents and the log of a collection that was dropped while marked.
pub(super) struct Orphan {
    pub contents: Box<dyn Garbage>,
    pub log: Box<Log>,
}

impl Orphan {
    fn discard(self) {
        let _scope = discard::Scope::new();
        discard::later_boxed(self.contents);
    }

    pub fn into_parts<D: 'static>(self) -> Option<(D, Box<Log>)> {
        let contents: Box<dyn Any> = self.contents;
        Some((*contents.downcast().ok()?, self.log))
    }
}

#[derive(Default)]
pub(crate) struct Home {
    orphans: Mutex<Vec<Orphan>>,
    /// Set, under the lock, once the journal takes no more orphans.
    closed: AtomicBool,
}

// SAFETY: an orphan was a part of the journal's value, and only the journal takes it out. If it is
// not `Send`, neither is the journal, so both are on the thread where it was marked. The journal
// empties its home before it lets go of it.
unsafe impl Send for Home {}
// SAFETY: as above.
unsafe impl Sync for Home {}

impl Home {
    fn with_orphans<R>(&self, job: impl FnOnce(&mut Vec<Orphan>) -> R) -> R {
        job(&mut self.orphans.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn adopt(&self, orphan: Orphan) {
        let refused = self.with_orphans(|orphans| match self.closed.load(Ordering::Relaxed) {
            true => Some(orphan),
            false => {
                orphans.push(orphan);
                None
            }
        });
        refused.into_iter().for_each(Orphan::discard);
    }

    pub(super) fn release(&self, ticket: u64) -> Option<Orphan> {
        self.with_orphans(|orphans| {
            let index = orphans
                .iter()
                .rposition(|orphan| orphan.log.find(ticket).is_some())?;
            Some(orphans.swap_remove(index))
        })
    }
}

/// A journal's side of the bookkeeping.
pub(crate) struct Ledger {
    home: Option<Arc<Home>>,
    next_ticket: u64,
    /// Whether a marked collection has left the value since the outermost transaction began.
    astray: bool,
    failure: Option<Error>,
}

impl Ledger {
    pub const fn new() -> Self {
        Self {
            home: None,
            next_ticket: 1,
            astray: false,
            failure: None,
        }
    }

    #[inline]
    pub fn next_ticket(&self) -> u64 {
        self.next_ticket
    }

    #[inline]
    pub(super) fn take_ticket(&mut self) -> u64 {
        self.next_ticket += 1;
        self.next_ticket - 1
    }

    #[inline]
    pub(super) fn home_address(&self) -> *const Home {
        self.home.as_ref().map_or(ptr::null(), Arc::as_ptr)
    }

    pub(super) fn home(&mut self) -> &Arc<Home> {
        self.home.get_or_insert_default()
    }

    #[inline]
    pub fn tickets(&self, first: u64) -> Tickets {
        let home = self.home_address();
        Tickets { home, first }
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub fn take_failure(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Accounts for the collections that a closed transaction marked, but did not find.
    #[inline]
    pub fn balance(&mut self, first: u64, marked: u64, found: u64, outermost: bool) {
        if found != marked || self.astray {
            self.settle(first, outermost);
        }
    }

    #[cold]
    fn settle(&mut self, first: u64, outermost: bool) {
        self.astray = !outermost;
        if outermost {
            return self.close_home();
        }
        let free: Vec<Orphan> = self.home().with_orphans(|orphans| {
            orphans
                .extract_if(.., |orphan| orphan.log.find_before(first).is_none())
                .collect()
        });
        free.into_iter().for_each(Orphan::discard);
    }

    /// Tells the collections that are elsewhere to stop logging. The rest get a new home.
    fn close_home(&mut self) {
        let Some(home) = self.home.take() else { return };
        let orphans = home.with_orphans(|orphans| {
            home.closed.store(true, Ordering::Relaxed);
            mem::take(orphans)
        });
        orphans.into_iter().for_each(Orphan::discard);
    }
}

impl Log {
    fn find_before(&self, first: u64) -> Option<Mark> {
        Some(*self.outer.first().unwrap_or(&self.top)).filter(|mark| mark.ticket < first)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.close_home();
    }
}

/// Tells a saver which collections its journal has just marked.
#[derive(Clone, Copy)]
pub(crate) struct Tickets {
    pub(super) home: *const Home,
    pub(super) first: u64,
}

impl Tickets {
    pub const NONE: Self = Self {
        home: ptr::null(),
        first: u64::MAX,
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Mark,
    Unmark,
    Undo,
}

/// A journal's tour of its collections.
pub(crate) struct Pass<'a> {
    pub(super) ledger: &'a mut Ledger,
    pub(super) task: Task,
    /// The transaction's first ticket.
    pub(super) first: u64,
    pub found: u64,
}

impl<'a> Pass<'a> {
    #[inline]
    pub fn new(ledger: &'a mut Ledger, task: Task, first: u64) -> Self {
        Self {
            ledger,
            task,
            first,
            found: 0,
        }
    }
}

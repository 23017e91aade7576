use std::marker::PhantomData;
use std::{fmt, mem};

use crate::image::Frame;
use crate::save::Saver;
use crate::undo::log::{Ledger, Pass, Task};
use crate::walk::Tour;
use crate::{Checkpointable, Error, Result, discard, read};

/// Makes transactions on one value, which may be nested.
///
/// `begin` copies ordinary fields to memory that is reused. The collections of
/// [`undo`](crate::undo) are only marked, and log their own changes.
///
/// ```
/// use checkpoint::{Checkpointable, Journal, undo};
///
/// #[derive(Checkpointable, Default)]
/// struct Bank {
///     balances: undo::Map<u32, u64>,
///     transfers: u64,
/// }
///
/// let (mut bank, mut journal) = (Bank::default(), Journal::new());
/// journal.begin(&mut bank)?;
/// bank.balances.insert(7, 100);
/// bank.transfers += 1;
/// journal.rollback(&mut bank)?;
/// assert_eq!((bank.balances.len(), bank.transfers), (0, 0));
/// # Ok::<(), checkpoint::Error>(())
/// ```
pub struct Journal<T> {
    saver: Saver,
    depth: usize,
    /// The innermost transaction, if one is open, and the others.
    top: Level,
    outer: Vec<Level>,
    ledger: Ledger,
    of: PhantomData<fn(&mut T)>,
}

#[derive(Clone, Copy)]
struct Level {
    frame: Frame,
    /// The first ticket that it gave a collection, and how many it gave.
    first: u64,
    marked: u64,
}

const NOT_OPEN: &str = "no transaction is open";

/// Closes the innermost transaction, also if the user's code panics.
struct Closer<'a, T: Checkpointable>(&'a mut Journal<T>, &'a mut T);

impl<T: Checkpointable> Drop for Closer<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        #[cold]
        fn close<T: Checkpointable>(journal: &mut Journal<T>, value: &mut T) {
            journal.commit(value);
        }
        close(self.0, self.1);
    }
}

impl<T> Journal<T> {
    /// Makes a journal with no transaction open.
    pub const fn new() -> Self {
        Self {
            saver: Saver::new(),
            depth: 0,
            top: Level {
                frame: Frame::START,
                first: 1,
                marked: 0,
            },
            outer: Vec::new(),
            ledger: Ledger::new(),
            of: PhantomData,
        }
    }

    /// How many transactions are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl<T: Checkpointable> Journal<T> {
    /// Opens a transaction.
    ///
    /// # Errors
    ///
    /// As for [`Checkpointable::checkpoint`]. No transaction is opened then.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(&mut self, value: &mut T) -> Result<()> {
        if self.depth > 0 {
            self.outer.push(self.top);
        }
        self.depth += 1;
        self.top.frame = self.saver.image.end();
        if !T::LEAF {
            let first = self.ledger.next_ticket();
            self.top.first = first;
            self.top.marked = self.tour(value, Task::Mark, first);
            self.saver.tickets = self.ledger.tickets(first);
        }
        let mut closer = Closer(self, value);
        let Closer(journal, value) = &mut closer;
        journal.saver.record(*value)?;
        mem::forget(closer);
        Ok(())
    }

    /// Closes the innermost transaction and keeps its changes, which an outer one can still undo.
    ///
    /// # Panics
    ///
    /// If none is open.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn commit(&mut self, value: &mut T) {
        self.depth = self.depth.checked_sub(1).expect(NOT_OPEN);
        let (first, marked) = (self.top.first, self.top.marked);
        let mut frame = Frame::START;
        if self.depth > 0 {
            frame = self.leave_inner();
        }
        if !T::LEAF {
            let found = self.tour(value, Task::Unmark, first);
            self.ledger.balance(first, marked, found, self.depth == 0);
        }
        self.saver.image.truncate(frame);
    }

    #[inline(never)]
    fn leave_inner(&mut self) -> Frame {
        mem::replace(&mut self.top, self.outer.pop().expect(NOT_OPEN)).frame
    }

    /// Closes the innermost transaction and undoes its changes.
    ///
    /// # Errors
    ///
    /// As for [`Checkpointable::restore`], in which case the changes stay. If an undo-logged
    /// collection was moved out of the value and is alive elsewhere, the rest is undone, and that
    /// one is left empty. [`Error::DropPanicked`] means that everything is undone.
    ///
    /// # Panics
    ///
    /// If none is open.
    pub fn rollback(&mut self, value: &mut T) -> Result<()> {
        assert!(self.depth > 0, "{NOT_OPEN}");
        match discard::tolerate(|| self.undo(value)) {
            (Ok(()), true) => Err(Error::DropPanicked),
            (result, _) => result,
        }
    }

    fn undo(&mut self, value: &mut T) -> Result<()> {
        let Closer(journal, value) = &mut Closer(self, value);
        read::restore(*value, journal.saver.image.view(journal.top.frame))?;
        // The restore left stand-ins for the marked collections, which are now in the ledger.
        journal.tour(value, Task::Undo, journal.top.first);
        journal.ledger.take_failure()
    }

    /// Returns how many collections the task concerned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tour(&mut self, value: &mut T, task: Task, first: u64) -> u64 {
        let mut tour = Tour::journal(Pass::new(&mut self.ledger, task, first));
        tour.part(value);
        tour.pass.map_or(0, |pass| pass.found)
    }
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Journal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut journal = f.debug_struct("Journal");
        journal
            .field("depth", &self.depth())
            .finish_non_exhaustive()
    }
}

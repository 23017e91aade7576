use std::fmt;
use std::marker::PhantomData;

use crate::image::Frame;
use crate::save::Saver;
use crate::undo::log::{Ledger, Pass, Task};
use crate::walk::Tour;
use crate::{Checkpointable, Error, Result, read};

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
    levels: Vec<Level>,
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

// SAFETY: besides bytes, a journal has only pointers, handles and collections that were parts of
// a `T`.
#[allow(unsafe_code)]
unsafe impl<T: Send> Send for Journal<T> {}

// SAFETY: a shared journal only tells its depth.
#[allow(unsafe_code)]
unsafe impl<T> Sync for Journal<T> {}

impl<T> Journal<T> {
    /// Makes a journal with no transaction open.
    pub const fn new() -> Self {
        Self {
            saver: Saver::new(),
            levels: Vec::new(),
            ledger: Ledger::new(),
            of: PhantomData,
        }
    }

    /// How many transactions are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.levels.len()
    }
}

impl<T: Checkpointable> Journal<T> {
    /// Opens a transaction.
    ///
    /// # Errors
    ///
    /// As for [`Checkpointable::checkpoint`]. No transaction is opened then.
    #[inline(always)]
    pub fn begin(&mut self, value: &mut T) -> Result<()> {
        let first = self.ledger.next_ticket();
        if !T::LEAF {
            self.tour(value, Task::Mark, first);
            self.saver.tickets = self.ledger.tickets(first);
        }
        let marked = self.ledger.next_ticket() - first;
        match self.saver.record(value) {
            Ok(frame) => self.levels.push(Level {
                frame,
                first,
                marked,
            }),
            Err(error) => return Err(self.unmark(value, first, marked, error)),
        }
        Ok(())
    }

    #[cold]
    fn unmark(&mut self, value: &mut T, first: u64, marked: u64, error: Error) -> Error {
        let frame = self.saver.image.end();
        self.close(
            value,
            Level {
                frame,
                first,
                marked,
            },
        );
        error
    }

    /// Closes the innermost transaction and keeps its changes, which an outer one can still undo.
    ///
    /// # Panics
    ///
    /// If none is open.
    #[inline(always)]
    pub fn commit(&mut self, value: &mut T) {
        let level = self.levels.pop().expect("no transaction is open");
        self.close(value, level);
    }

    /// Closes the innermost transaction and undoes its changes.
    ///
    /// # Errors
    ///
    /// As for [`Checkpointable::restore`], in which case the changes stay. If an undo-logged
    /// collection was moved out of the value and is alive elsewhere, the rest is undone, and that
    /// one is left empty.
    ///
    /// # Panics
    ///
    /// If none is open.
    pub fn rollback(&mut self, value: &mut T) -> Result<()> {
        let level = self.levels.pop().expect("no transaction is open");
        if let Err(error) = read::restore(value, self.saver.image.view(level.frame)) {
            self.close(value, level);
            return Err(error);
        }
        // The restore left stand-ins for the marked collections, which are now in the ledger.
        self.tour(value, Task::Undo, level.first);
        self.close(value, level);
        self.ledger.take_failure()
    }

    #[inline(always)]
    fn close(&mut self, value: &mut T, level: Level) {
        if !T::LEAF {
            let found = self.tour(value, Task::Unmark, level.first);
            (self.ledger).balance(level.first, level.marked, found, self.levels.is_empty());
        }
        self.saver.image.truncate(level.frame);
    }

    /// Returns how many collections the task concerned.
    #[inline(always)]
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

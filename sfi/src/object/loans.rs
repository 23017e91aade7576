//! The borrows that async calls keep on a state between their polls.

use std::collections::BTreeMap;
use std::task::Waker;

use super::{Object, flag};
use crate::fault::Method;
use crate::primitive::Mutex;

const WAKE: Method = Method::builtin("Waker", "wake");

/// Calls are known by tickets, which give their order.
#[derive(Default)]
pub(crate) struct Loans(Mutex<Book>);

/// A waker is user code, so none is cloned, woken or dropped while the book is locked.
#[derive(Default)]
struct Book {
    tickets: u64,
    borrowers: usize,
    exclusive: bool,
    waiting: BTreeMap<u64, Waker>,
    suspended: BTreeMap<u64, Waker>,
}

impl Book {
    fn has_room(&self, exclusive: bool) -> bool {
        self.borrowers == 0 || !(exclusive || self.exclusive)
    }
}

impl Loans {
    pub(crate) fn ticket(&self) -> u64 {
        let mut book = self.0.lock();
        book.tickets += 1;
        book.tickets
    }

    /// Whether one more borrow is allowed beside the present ones.
    pub(crate) fn has_room(&self, exclusive: bool) -> bool {
        self.0.lock().has_room(exclusive)
    }

    /// Asks to be woken when the loans end. Returns false if they already have.
    pub(crate) fn wait(&self, ticket: u64, waker: Waker) -> bool {
        let mut book = self.0.lock();
        let is_lent = book.borrowers > 0;
        let old = book.waiting.insert(ticket, waker);
        drop(book);
        drop(old);
        is_lent
    }

    /// Asks to be woken if the state is condemned.
    pub(crate) fn suspend(&self, ticket: u64, waker: Waker) {
        let old = self.0.lock().suspended.insert(ticket, waker);
        drop(old);
    }
}

impl Object {
    /// Starts a loan. The caller holds the object, and has seen that there is room.
    pub(crate) fn lend(&self, ticket: u64, exclusive: bool) {
        let mut book = self.loans().0.lock();
        book.borrowers += 1;
        book.exclusive = exclusive;
        self.gate.raise(flag::LENT);
        let own = book.waiting.remove(&ticket);
        let next = if exclusive {
            None
        } else {
            book.waiting.pop_first()
        };
        drop(book);
        self.wake(own, next.map(|(_, waker)| waker));
    }

    /// Forgets a call, ends its loan if it has one, and lets the next call try.
    pub(crate) fn dismiss(&self, ticket: u64, has_loan: bool) {
        let mut book = self.loans().0.lock();
        book.borrowers -= usize::from(has_loan);
        let own = (book.waiting.remove(&ticket), book.suspended.remove(&ticket));
        let mut next = None;
        if book.borrowers == 0 {
            self.gate.lower(flag::LENT);
            next = book.waiting.pop_first();
        }
        drop(book);
        self.wake(own, next.map(|(_, waker)| waker));
    }

    /// Has every async call look at the object again.
    pub(crate) fn wake_borrowers(&self) {
        let mut book = self.loans().0.lock();
        let wakers = std::mem::take(&mut book.suspended).into_values();
        let wakers = wakers.chain(std::mem::take(&mut book.waiting).into_values());
        drop(book);
        self.wake((), wakers);
    }

    fn wake<S>(&self, spent: S, wakers: impl IntoIterator<Item = Waker>) {
        for waker in wakers {
            self.core.contain(&WAKE, || waker.wake());
        }
        self.core.contain(&WAKE, || drop(spent));
    }
}

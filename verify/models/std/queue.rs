//! What the models of channels are made of: a linked list, and a count of each kind of end.

use std::cell::Cell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::null_mut;
use std::sync::mpsc::{TryRecvError, TrySendError};

use crate::world::{self, atomically};

struct Node<T> {
    message: T,
    next: *mut Node<T>,
}

/// It is never freed, so that its ends need share no count.
struct Queue<T> {
    first: Cell<*mut Node<T>>,
    last: Cell<*mut Node<T>>,
    length: Cell<usize>,
    bound: usize,
    senders: Cell<usize>,
    open: Cell<bool>,
}

pub struct Sending<T>(*const Queue<T>);
pub struct Receiving<T>(*const Queue<T>);

macro_rules! thread_safe {
    ($($end:ident)*) => {$(
        unsafe impl<T: Send> Send for $end<T> {}
        unsafe impl<T: Send> Sync for $end<T> {}
        impl<T> UnwindSafe for $end<T> {}
        impl<T> RefUnwindSafe for $end<T> {}

        impl<T> $end<T> {
            fn queue(&self) -> &Queue<T> {
                unsafe { &*self.0 }
            }

            pub fn len(&self) -> usize {
                atomically(|| self.queue().length.get())
            }

            pub fn bound(&self) -> usize {
                self.queue().bound
            }

            pub fn senders(&self) -> usize {
                atomically(|| self.queue().senders.get())
            }

            pub fn is_open(&self) -> bool {
                atomically(|| self.queue().open.get())
            }
        }
    )*};
}

thread_safe!(Sending Receiving);

pub fn queue<T>(bound: usize) -> (Sending<T>, Receiving<T>) {
    let (first, last) = (Cell::new(null_mut()), Cell::new(null_mut()));
    let queue = Queue {
        first,
        last,
        length: Cell::new(0),
        bound,
        senders: Cell::new(1),
        open: Cell::new(true),
    };
    let queue = Box::into_raw(Box::new(queue));
    (Sending(queue), Receiving(queue))
}

impl<T> Sending<T> {
    /// Sends whether or not there is room: how long a sender waits is not followed.
    pub fn send(&self, message: T) -> Result<(), T> {
        let queue = self.queue();
        atomically(|| {
            if !queue.open.get() {
                return Err(message);
            }
            let node = Box::into_raw(Box::new(Node {
                message,
                next: null_mut(),
            }));
            if queue.first.get().is_null() {
                queue.first.set(node);
            } else {
                unsafe { (*queue.last.get()).next = node };
            }
            queue.last.set(node);
            queue.length.set(queue.length.get() + 1);
            Ok(())
        })
    }

    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        // With no room at all, a message goes through only to a receiver that is waiting.
        let is_full = if self.bound() == 0 {
            world::maybe()
        } else {
            self.len() >= self.bound()
        };
        if is_full && self.is_open() {
            return Err(TrySendError::Full(message));
        }
        self.send(message).map_err(TrySendError::Disconnected)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Clone for Sending<T> {
    fn clone(&self) -> Self {
        let senders = &self.queue().senders;
        atomically(|| senders.set(senders.get() + 1));
        Self(self.0)
    }
}

impl<T> Drop for Sending<T> {
    fn drop(&mut self) {
        let senders = &self.queue().senders;
        atomically(|| senders.set(senders.get() - 1));
    }
}

impl<T> Receiving<T> {
    pub fn try_receive(&self) -> Result<T, TryRecvError> {
        let queue = self.queue();
        atomically(|| {
            let first = queue.first.get();
            if first.is_null() {
                let is_over = queue.senders.get() == 0 || !queue.open.get();
                return Err(if is_over {
                    TryRecvError::Disconnected
                } else {
                    TryRecvError::Empty
                });
            }
            let node = unsafe { Box::from_raw(first) };
            queue.first.set(node.next);
            queue.length.set(queue.length.get() - 1);
            Ok(node.message)
        })
    }

    pub fn peek<R>(&self, look: impl FnOnce(Option<&T>) -> R) -> R {
        let first = atomically(|| self.queue().first.get());
        look(unsafe { first.as_ref() }.map(|node| &node.message))
    }

    pub fn close(&self) {
        atomically(|| self.queue().open.set(false));
    }
}

impl<T> Drop for Receiving<T> {
    fn drop(&mut self) {
        self.close();
        while std::mem::needs_drop::<T>() && self.try_receive().is_ok() {}
    }
}

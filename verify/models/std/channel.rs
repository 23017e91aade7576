//! `std::sync::mpsc`.

use std::fmt;
use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use std::time::Duration;

use crate::queue::{Receiving, Sending, queue};
use crate::world;

pub struct Sender<T>(Sending<T>);
pub struct SyncSender<T>(Sending<T>);
pub struct Receiver<T>(Receiving<T>);

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sending, receiving) = queue(usize::MAX);
    (Sender(sending), Receiver(receiving))
}

pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let (sending, receiving) = queue(bound);
    (SyncSender(sending), Receiver(receiving))
}

impl<T> Sender<T> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message).map_err(SendError)
    }
}

impl<T> SyncSender<T> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message).map_err(SendError)
    }

    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message)
    }
}

impl<T> Receiver<T> {
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.try_receive()
    }

    pub fn recv(&self) -> Result<T, RecvError> {
        loop {
            match self.0.try_receive() {
                Ok(message) => return Ok(message),
                Err(TryRecvError::Disconnected) => return Err(RecvError),
                Err(TryRecvError::Empty) => world::pause(),
            }
        }
    }

    pub fn recv_timeout(&self, _: Duration) -> Result<T, RecvTimeoutError> {
        self.0.try_receive().map_err(|error| match error {
            TryRecvError::Disconnected => RecvTimeoutError::Disconnected,
            TryRecvError::Empty => RecvTimeoutError::Timeout,
        })
    }

    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

#[derive(Debug)]
pub struct Iter<'a, T>(&'a Receiver<T>);
#[derive(Debug)]
pub struct TryIter<'a, T>(&'a Receiver<T>);
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

macro_rules! iterators {
    ($($iterator:ty: $receive:ident;)*) => {$(
        impl<T> Iterator for $iterator {
            type Item = T;

            fn next(&mut self) -> Option<T> {
                self.0.$receive().ok()
            }
        }
    )*};
}

iterators! {
    Iter<'_, T>: recv;
    TryIter<'_, T>: try_recv;
    IntoIter<T>: recv;
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        Iter(self)
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

macro_rules! ends {
    ($($end:ident $($clone:ident)?;)*) => {$(
        impl<T> fmt::Debug for $end<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($end), " { .. }"))
            }
        }

        $(impl<T> $clone for $end<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        })?
    )*};
}

ends! {
    Sender Clone;
    SyncSender Clone;
    Receiver;
}

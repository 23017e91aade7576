//! `tokio::sync::mpsc`.

use std::fmt;
use std::task::{Context, Poll};

use self::error::{SendError, TryRecvError, TrySendError};
use crate::queue::{Receiving, Sending, queue};
use crate::runtime::Handle;
use crate::task::Step;

pub mod error {
    pub use real::sync::mpsc::error::*;
}

pub struct Sender<T>(Sending<T>);
pub struct UnboundedSender<T>(Sending<T>);
pub struct Receiver<T>(Receiving<T>);
pub struct UnboundedReceiver<T>(Receiving<T>);

pub fn channel<T>(bound: usize) -> (Sender<T>, Receiver<T>) {
    assert!(bound > 0, "mpsc bounded channel requires buffer > 0");
    let (sending, receiving) = queue(bound);
    (Sender(sending), Receiver(receiving))
}

pub fn unbounded_channel<T>() -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    let (sending, receiving) = queue(usize::MAX);
    (UnboundedSender(sending), UnboundedReceiver(receiving))
}

impl<T> Sender<T> {
    pub async fn send(&self, message: T) -> Result<(), SendError<T>> {
        crate::task::yield_now().await;
        self.blocking_send(message)
    }

    pub fn blocking_send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message).map_err(SendError)
    }

    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message).map_err(|error| match error {
            std::sync::mpsc::TrySendError::Full(message) => TrySendError::Full(message),
            std::sync::mpsc::TrySendError::Disconnected(message) => TrySendError::Closed(message),
        })
    }

    pub fn capacity(&self) -> usize {
        self.0.bound().saturating_sub(self.0.len())
    }

    pub fn max_capacity(&self) -> usize {
        self.0.bound()
    }
}

impl<T> UnboundedSender<T> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message).map_err(SendError)
    }
}

fn attempt<T>(end: &Receiving<T>) -> Poll<Option<T>> {
    match end.try_receive() {
        Ok(message) => Poll::Ready(Some(message)),
        Err(std::sync::mpsc::TryRecvError::Disconnected) => Poll::Ready(None),
        Err(std::sync::mpsc::TryRecvError::Empty) => Poll::Pending,
    }
}

macro_rules! ends {
    ($($sender:ident $receiver:ident;)*) => {$(
        impl<T> $sender<T> {
            pub fn is_closed(&self) -> bool {
                !self.0.is_open()
            }

            pub fn closed(&self) -> impl Future<Output = ()> {
                Step(move || if self.is_closed() { Poll::Ready(()) } else { Poll::Pending })
            }

            pub fn same_channel(&self, other: &Self) -> bool {
                self.0.is_same(&other.0)
            }
        }

        impl<T> Clone for $sender<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        impl<T> $receiver<T> {
            pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
                Step(move || attempt(&self.0))
            }

            pub fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Option<T>> {
                std::pin::pin!(self.recv()).poll(context)
            }

            pub fn blocking_recv(&mut self) -> Option<T> {
                Handle::current().block_on(self.recv())
            }

            pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
                match attempt(&self.0) {
                    Poll::Ready(message) => message.ok_or(TryRecvError::Disconnected),
                    Poll::Pending => Err(TryRecvError::Empty),
                }
            }

            pub fn close(&mut self) {
                self.0.close();
            }

            pub fn is_closed(&self) -> bool {
                !self.0.is_open() || self.0.senders() == 0
            }

            pub fn len(&self) -> usize {
                self.0.len()
            }

            pub fn is_empty(&self) -> bool {
                self.0.len() == 0
            }
        }

        impl<T> Unpin for $receiver<T> {}

        impl<T> fmt::Debug for $sender<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "Sender({}, {}, {})", self.0.len(), self.0.senders(), self.0.is_open())
            }
        }

        impl<T> fmt::Debug for $receiver<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "Receiver({}, {}, {})", self.0.len(), self.0.senders(), self.0.is_open())
            }
        }
    )*};
}

ends! {
    Sender Receiver;
    UnboundedSender UnboundedReceiver;
}

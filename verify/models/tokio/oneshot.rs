//! `tokio::sync::oneshot`.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use self::error::{RecvError, TryRecvError};
use crate::queue::{Receiving, Sending, queue};
use crate::runtime::Handle;
use crate::world;

pub mod error {
    pub use real::sync::oneshot::error::TryRecvError;

    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct RecvError(pub(super) ());

    impl std::fmt::Display for RecvError {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("channel closed")
        }
    }

    impl std::error::Error for RecvError {}
}

pub struct Sender<T>(Sending<T>);
pub struct Receiver<T>(Receiving<T>);

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sending, receiving) = queue(1);
    (Sender(sending), Receiver(receiving))
}

impl<T> Sender<T> {
    pub fn send(self, message: T) -> Result<(), T> {
        self.0.send(message)
    }

    pub fn is_closed(&self) -> bool {
        !self.0.is_open()
    }
}

impl<T> Receiver<T> {
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.0.try_receive().map_err(|error| match error {
            std::sync::mpsc::TryRecvError::Empty => TryRecvError::Empty,
            std::sync::mpsc::TryRecvError::Disconnected => TryRecvError::Closed,
        })
    }

    pub fn blocking_recv(self) -> Result<T, RecvError> {
        Handle::current().block_on(self)
    }

    pub fn close(&mut self) {
        self.0.close();
    }
}

impl<T> Unpin for Receiver<T> {}

impl<T> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        if world::maybe() {
            return Poll::Pending;
        }
        match self.0.try_receive() {
            Ok(message) => Poll::Ready(Ok(message)),
            Err(std::sync::mpsc::TryRecvError::Disconnected) => Poll::Ready(Err(RecvError(()))),
            Err(std::sync::mpsc::TryRecvError::Empty) => Poll::Pending,
        }
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sender({})", self.0.is_open())
    }
}

impl<T: fmt::Debug> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .peek(|message| write!(f, "Receiver({message:?}, {})", self.0.senders()))
    }
}

//! std's blocking streams, as asynchronous ones.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use real::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::world;

#[derive(Debug)]
pub struct Stream<S>(pub(crate) S);

pub type Stdin = Stream<io::Stdin>;
pub type Stdout = Stream<io::Stdout>;
pub type Stderr = Stream<io::Stderr>;

pub fn stdin() -> Stdin {
    Stream(io::stdin())
}

pub fn stdout() -> Stdout {
    Stream(io::stdout())
}

pub fn stderr() -> Stderr {
    Stream(io::stderr())
}

fn soon<T>(work: impl FnOnce() -> T) -> Poll<T> {
    if world::maybe() {
        Poll::Pending
    } else {
        Poll::Ready(work())
    }
}

impl<S: Read + Unpin> AsyncRead for Stream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        soon(|| {
            self.get_mut()
                .0
                .read(buffer.initialize_unfilled())
                .map(|count| buffer.advance(count))
        })
    }
}

impl<S: Write + Unpin> AsyncWrite for Stream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        soon(|| self.get_mut().0.write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        soon(|| world::outcome(()))
    }

    /// The other end can tell, as it can of a write.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        soon(|| self.get_mut().0.write(&[]).map(drop))
    }
}

/// Defines `async` functions that wait for any time, and then give the result of a blocking call.
macro_rules! asynchronous {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $call:expr;)*) => {$(
        pub async fn $name($($parameters)*) -> std::io::Result<$result> {
            crate::task::yield_now().await;
            $call
        }
    )*};
}
pub(crate) use asynchronous;

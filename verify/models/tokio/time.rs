//! Timers, which may fire at any moment. How long things take is not followed.

use std::pin::Pin;
use std::task::{Context, Poll};
pub use std::time::{Duration, Instant};

use crate::world;

pub mod error {
    #[derive(Debug, PartialEq, Eq)]
    pub struct Elapsed(pub(super) ());

    impl std::fmt::Display for Elapsed {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("deadline has elapsed")
        }
    }

    impl std::error::Error for Elapsed {}

    impl From<Elapsed> for std::io::Error {
        fn from(_: Elapsed) -> Self {
            std::io::ErrorKind::TimedOut.into()
        }
    }
}

#[derive(Debug)]
pub struct Sleep(());

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if world::maybe() {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }
}

pub fn sleep(_: Duration) -> Sleep {
    Sleep(())
}

pub fn sleep_until(_: Instant) -> Sleep {
    Sleep(())
}

#[derive(Debug)]
pub struct Timeout<F>(F);

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, error::Elapsed>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match unsafe { self.map_unchecked_mut(|timeout| &mut timeout.0) }.poll(context) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending if world::maybe() => Poll::Pending,
            Poll::Pending => Poll::Ready(Err(error::Elapsed(()))),
        }
    }
}

pub fn timeout<F: IntoFuture>(_: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout(future.into_future())
}

#[derive(Debug)]
pub struct Interval(());

impl Interval {
    pub async fn tick(&mut self) -> Instant {
        Sleep(()).await;
        Instant::now()
    }
}

pub fn interval(_: Duration) -> Interval {
    Interval(())
}

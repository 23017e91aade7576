//! Async methods, restartable tasks and time limits.
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use sfi::deadline::{safe_point, within};

#[sfi::interface]
trait Pair {
    async fn pick(&self, first: bool) -> u32;
    async fn second(&self) -> u32;
}

impl Pair for (u32, u32) {
    async fn pick(&self, first: bool) -> u32 {
        if first { self.0 } else { self.1 }
    }

    async fn second(&self) -> u32 {
        self.1
    }
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

#[ifc::track]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[label(secret)]
    let pin = std::env::args().count() as u32;
    let pair = sfi::RRef::new((pin, 2));
    println!("{}", finish(pair.second())?);
    println!("{:?}", finish(pair.pick(true)).ok()); // leak

    let task = sfi::sync::Domain::new().spawn(move || (pin, 2))?;
    let (hidden, open) = task.join()?;
    println!("{open}");
    println!("{hidden}"); // leak

    let outcome = within(Duration::ZERO, || (pin > 3).then(safe_point));
    println!("{}", outcome.is_ok()); // leak
    Ok(())
}

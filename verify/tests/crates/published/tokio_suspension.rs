//! A future that is given up shows what it held while suspended. One that is awaited does not.
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::task::yield_now;

struct Loud<const N: u8>(usize);

impl<const N: u8> Drop for Loud<N> {
    fn drop(&mut self) {
        match N {
            0 => println!("awaited {}", self.0),
            1 => println!("timed out {}", self.0), // leak
            2 => println!("aborted {}", self.0), // leak
            3 => println!("polled once {}", self.0), // leak
            4 => println!("shut down {}", self.0), // leak
            _ => {}
        }
    }
}

async fn hold<const N: u8>(key: usize) {
    let mut held = Loud::<N>(key);
    yield_now().await;
    held.0 = 0;
}

#[ifc::track]
#[tokio::main]
async fn main() {
    #[label(secret)]
    let key = std::env::args().count();
    hold::<0>(key).await;
    Box::pin(hold::<0>(key)).await;
    let _ = tokio::time::timeout(Duration::ZERO, hold::<1>(key)).await;
    tokio::spawn(hold::<2>(key)).abort();
    tokio::spawn(hold::<4>(key));
    let _ = pin!(hold::<3>(key)).poll(&mut Context::from_waker(Waker::noop()));
}

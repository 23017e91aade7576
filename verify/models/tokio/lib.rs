//! tokio, as the program under analysis sees it. Each task is a thread that polls until it is
//! done, so nothing needs waking, and any step may be pending first.
//!
//! What needs no runtime is the real crate's. What needs one and is not here does not compile,
//! and the program is then built with the real tokio.

use std::{queue, world};

pub use real::*;

pub mod fs;
#[cfg(feature = "sync")]
mod locks;
#[cfg(feature = "sync")]
mod mpsc;
pub mod net;
#[cfg(feature = "sync")]
mod oneshot;
pub mod runtime;
mod stream;
pub mod task;
pub mod time;

pub use task::spawn;

pub mod io {
    pub use real::io::*;

    pub use crate::stream::{Stderr, Stdin, Stdout, stderr, stdin, stdout};

    mod unix {}
}

#[cfg(feature = "sync")]
pub mod sync {
    pub use real::sync::*;

    pub use crate::locks::*;

    pub mod mpsc {
        pub use crate::mpsc::*;
    }

    pub mod oneshot {
        pub use crate::oneshot::*;
    }
}

pub mod process {}

pub mod signal {
    pub async fn ctrl_c() -> std::io::Result<()> {
        crate::task::yield_now().await;
        crate::world::outcome(())
    }
}

unsafe extern "C" {
    safe fn a_part_of_tokio_that_needs_its_real_runtime();
}

std::__replace! {
    ["tokio::macros::support::thread_rng_n"]
    fn(limit: u32) -> u32 {
        let number = world::unknown() as u32;
        if number < limit { number } else { 0 }
    }
    ["tokio::macros::support::poll_budget_available"]
    fn(_context: &mut std::task::Context) -> std::task::Poll<()> {
        std::task::Poll::Ready(())
    }
    // Without a runtime, the real code would seem always to panic here.
    ["<tokio::runtime::handle::TryCurrentError>::new_no_context"]
    fn() -> bool {
        a_part_of_tokio_that_needs_its_real_runtime();
        false
    }
}

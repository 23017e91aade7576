//! Calls with a time limit.
//!
//! No test depends on how fast the machine is: a call that must be stopped never ends by itself,
//! and a call that must finish has an hour.

mod attribute;
mod domains;
mod future;
mod launch;
mod third_party;
mod within;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const SHORT: Duration = Duration::from_millis(2);
const HOUR: Duration = Duration::from_secs(3600);

#[sfi::preemptible]
fn forever() {
    loop {
        std::hint::spin_loop();
    }
}

/// Tells whether a value on some call's stack has been dropped.
#[derive(Clone, Default)]
struct Witness(Arc<AtomicBool>);

impl Witness {
    fn guard(&self) -> impl Drop + Send + use<> {
        struct Guard(Witness);
        impl Drop for Guard {
            fn drop(&mut self) {
                // Must do nothing, although the deadline has passed.
                sfi::deadline::safe_point();
                sfi::deadline::pause();
                self.0.0.store(true, SeqCst);
            }
        }
        Guard(self.clone())
    }

    fn saw_drop(&self) -> bool {
        self.0.load(SeqCst)
    }
}

//! Closures that run on a thread of their own, and again after each fault.

use std::io;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::fault::Method;
use crate::mode::{Domain, Returnable, Threaded};
use crate::{Error, window};

const SPAWN: Method = Method::builtin("Domain", "spawn");

/// How long a task that backs off may take to notice that its domain was destroyed.
const NAP: Duration = Duration::from_millis(20);

/// A restartable task, started by [`Domain::spawn`]. Dropping it leaves the task running.
#[derive(Debug)]
pub struct Task<R>(JoinHandle<Result<R, Error>>);

impl Domain<Threaded> {
    /// Runs `body` in the domain on a new thread, and again after each fault, until it returns.
    ///
    /// Each run is an [`execute`](Self::execute). The domain's [supervision](Self::supervise) sets
    /// the pauses between runs and their budget; destroying the domain also prevents the next run.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering};
    ///
    /// static TRIES: AtomicU32 = AtomicU32::new(0);
    /// let task = sfi::sync::Domain::named("poller").spawn(|| {
    ///     assert!(TRIES.fetch_add(1, Ordering::Relaxed) == 2, "not ready");
    ///     "connected"
    /// })?;
    /// assert_eq!(task.join()?, "connected");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the system cannot start a thread.
    pub fn spawn<R, F>(&self, body: F) -> io::Result<Task<R>>
    where
        F: Fn() -> R + Send + 'static,
        R: Returnable + Send + 'static,
    {
        window::leave(&SPAWN);
        let domain = self.clone();
        let run = move || loop {
            match domain.enter(&SPAWN, &body) {
                Err(Error::Fault(_)) => {}
                Err(Error::BackingOff(wait)) => thread::sleep(wait.1.min(NAP)),
                outcome => {
                    domain.core().contain(&SPAWN, || drop(body));
                    return outcome;
                }
            }
        };
        let name = self.name().unwrap_or("sfi task").replace('\0', "");
        thread::Builder::new().name(name).spawn(run).map(Task)
    }
}

impl<R> Task<R> {
    /// Waits for the task's result.
    ///
    /// # Errors
    ///
    /// If its domain was stopped or destroyed before a run returned.
    pub fn join(self) -> Result<R, Error> {
        (self.0.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Whether [`join`](Self::join) would return without waiting.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

//! Running pipelines: on this thread, or one on each of several cores.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, panic, thread};

use crate::{Error, Outside, Report};

/// A chain from its ports to the port that it sends to.
pub(crate) trait Task {
    /// Takes one batch all the way.
    fn turn(&mut self, place: &mut Outside);
    fn flush(&mut self) -> Result<(), Error>;
    fn report(&self, report: &mut Report);
}

/// What one core runs: one or more chains that end in [`send`](crate::Chain::send).
#[must_use = "a pipeline does nothing until it is run"]
pub struct Pipeline {
    tasks: Vec<Box<dyn Task>>,
    place: Outside,
    elapsed: Duration,
}

impl Pipeline {
    pub(crate) fn new(task: impl Task + 'static) -> Self {
        Self {
            tasks: vec![Box::new(task)],
            place: Outside::new(),
            elapsed: Duration::ZERO,
        }
    }

    /// Adds another pipeline, which has not run yet. The two take turns, a batch each.
    ///
    /// ```
    /// use pipeline::ports::{Discard, Generator, Loopback};
    /// use pipeline::{Chain, receive};
    ///
    /// let small = Loopback::new();
    /// let mut groups = receive(Generator::new(100)).group_by(2, |packet| usize::from(packet.bytes().len() > 64));
    /// let first = groups.get_group(0).unwrap().send(small.clone());
    /// let report = first.join(groups.get_group(1).unwrap().send(Discard)).run()?;
    /// assert_eq!((report.received, report.sent), (100, 100));
    /// # Ok::<(), pipeline::Error>(())
    /// ```
    pub fn join(mut self, other: Self) -> Self {
        self.tasks.extend(other.tasks);
        self
    }

    /// Takes one batch through each chain, and says whether there may be more.
    ///
    /// Once it says no, [`run`](Self::run) flushes the ports and returns any error.
    #[inline]
    pub fn poll(&mut self) -> bool {
        self.place.active = false;
        for task in &mut self.tasks {
            task.turn(&mut self.place);
        }
        self.place.active
    }

    /// Runs until the ports have no more packets.
    ///
    /// # Errors
    ///
    /// If a port fails. The packets that came before are finished and flushed first, and
    /// [`report`](Self::report) accounts for them. A fault in a stage is no error.
    pub fn run(&mut self) -> Result<Report, Error> {
        self.run_until(|| false)
    }

    /// Like [`run`](Self::run), but stops receiving once `stop` is true. It is asked before each batch.
    ///
    /// # Errors
    ///
    /// As for `run`.
    pub fn run_until(&mut self, mut stop: impl FnMut() -> bool) -> Result<Report, Error> {
        let start = Instant::now();
        while self.place.stopping || !stop() {
            if !self.poll() {
                break;
            }
        }
        self.place.stopping = true;
        while self.poll() {}
        for task in &mut self.tasks {
            if let Err(error) = task.flush() {
                self.place.fail(error);
            }
        }
        self.place.stopping = false;
        self.elapsed += start.elapsed();
        self.place
            .error
            .take()
            .map_or_else(|| Ok(self.report()), Err)
    }

    /// What has become of the packets so far.
    pub fn report(&self) -> Report {
        let mut report = Report {
            filtered: self.place.filtered,
            lost: self.place.lost,
            unhandled: self.place.unhandled,
            elapsed: self.elapsed,
            ..Report::default()
        };
        self.tasks.iter().for_each(|task| task.report(&mut report));
        report
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pipeline").field(&self.report()).finish()
    }
}

/// Runs one pipeline per core. The cores share nothing: each builds its own stages and state.
///
/// ```
/// use pipeline::ports::{Discard, Generator};
/// use pipeline::{Chain, Scheduler, Stage, functions::MacSwap, receive};
///
/// let reports = Scheduler::new().run([1000], |packets| {
///     let stage = Stage::function("macswap", MacSwap)?;
///     Ok(receive(Generator::new(packets)).isolate(stage).send(Discard))
/// })?;
/// assert_eq!(reports[0].sent, 1000);
/// # Ok::<(), pipeline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scheduler {
    stopped: Arc<AtomicBool>,
}

impl Scheduler {
    /// Makes a scheduler for the cores that this thread may run on, which `taskset` can choose.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each input, such as a port's queue, a pinned thread, on which `build` makes its
    /// pipeline. Returns their reports when all have ended. Inputs beyond the number of cores
    /// share cores.
    ///
    /// # Errors
    ///
    /// The error of the first input whose `build` or port failed. That stops the others too.
    pub fn run<T: Send>(
        &self,
        inputs: impl IntoIterator<Item = T>,
        build: impl Fn(T) -> Result<Pipeline, Error> + Sync,
    ) -> Result<Vec<Report>, Error> {
        let mut cores = core_affinity::get_core_ids()
            .unwrap_or_default()
            .into_iter()
            .cycle();
        let run_core = |core: Option<_>, input| {
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                // Where pinning is refused, the pipeline still runs.
                core.map(core_affinity::set_for_current);
                build(input)?.run_until(|| self.stopped.load(Ordering::Relaxed))
            }));
            if !matches!(outcome, Ok(Ok(_))) {
                self.stop();
            }
            outcome
        };
        thread::scope(|scope| {
            let threads: Vec<_> = inputs
                .into_iter()
                .map(|input| {
                    let core = cores.next();
                    scope.spawn(move || run_core(core, input))
                })
                .collect();
            threads
                .into_iter()
                .map(|thread| {
                    thread
                        .join()
                        .and_then(|outcome| outcome)
                        .unwrap_or_else(|panic| panic::resume_unwind(panic))
                })
                .collect()
        })
    }

    /// Makes the pipelines of this scheduler and its clones finish their packets and end.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

//! Stages: the part of a pipeline that runs in one protection domain.

mod per_packet;
mod state;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use checkpoint::Checkpointable;
use sfi::{Domain, Exchange, RRef};

use crate::functions::Function;
use crate::{Batch, Chain, Entry, Error, Inside, Packet, StageReport};
use interface::{Process, ProcessRemote};
use per_packet::{Mailbox, PerPacket};
pub use state::{State, StateRef};

/// A type of batch that can move through a [`Stage`]: [`Batch`], or another framework's.
///
/// Dropping it must free its packets, because that is what a fault does.
pub trait Packets: Exchange + 'static {
    /// How many packets it holds.
    fn count(&self) -> usize;
}

// A packet shares only its pool, which operators cannot reach through it.
impl Exchange for Packet {}
impl Exchange for Batch {}

impl Packets for Batch {
    #[inline]
    fn count(&self) -> usize {
        self.len()
    }
}

mod interface {
    #[sfi::interface]
    pub trait Process<B> {
        fn process(&mut self, batch: B) -> B;
    }
}

struct WholeBatch<F>(F);

impl<B, F: FnMut(B) -> B> Process<B> for WholeBatch<F> {
    fn process(&mut self, batch: B) -> B {
        (self.0)(batch)
    }
}

/// Operators in a protection domain of their own, to put in a chain with [`Chain::isolate`].
///
/// A stage is made from a function that builds its operators. After a fault that function runs
/// again, so what the operators captured starts afresh, while a [`State`] is kept. If the stage
/// cannot be rebuilt it fails closed: every packet that reaches it is lost.
///
/// ```
/// use pipeline::ports::{Discard, Generator};
/// use pipeline::{Chain, Stage, State, receive};
///
/// let bytes = State::new(0_usize);
/// let meter = Stage::with_state("meter", &bytes, |chain, bytes| {
///     chain.map(move |packet| {
///         bytes.with(|bytes| *bytes += packet.bytes().len());
///         assert!(packet.bytes().len() == 60, "a bug");
///     })
/// })?;
/// let report = receive(Generator::new(100)).isolate(meter).send(Discard).run()?;
/// assert_eq!(report.lost, report.faults());
/// assert_eq!(bytes.with(|bytes| *bytes), 60 * report.sent as usize);
/// # Ok::<(), pipeline::Error>(())
/// ```
pub struct Stage<B: 'static = Batch> {
    object: RRef<dyn Process<B>>,
    packets: u64,
    /// Filtered or lost. Negative if the stage adds packets.
    missing: i64,
    lost: u64,
    mailbox: Rc<Mailbox<B>>,
    domain: Domain,
}

impl Stage {
    /// A stage of per-packet operators. A fault costs the packet that caused it.
    ///
    /// `build` is `Send` so that it cannot share an `Rc` with another stage by accident.
    ///
    /// # Errors
    ///
    /// If `build` panics.
    pub fn new<C>(name: &str, build: impl Fn(Entry) -> C + Send + 'static) -> Result<Self, Error>
    where
        C: Chain<Place = Inside>,
    {
        Self::with_state(name, &State::new(()), move |entry, _| build(entry))
    }

    /// A stage of per-packet operators, with state that survives its faults.
    ///
    /// # Errors
    ///
    /// If `build` panics.
    pub fn with_state<S, C>(
        name: &str,
        state: &State<S>,
        build: impl Fn(Entry, StateRef<S>) -> C + Send + 'static,
    ) -> Result<Self, Error>
    where
        S: Checkpointable,
        C: Chain<Place = Inside>,
    {
        /// Undoes what a `build` that panics did to the state.
        struct Restore<'a, S: Checkpointable>(&'a StateRef<S>);
        impl<S: Checkpointable> Drop for Restore<'_, S> {
            fn drop(&mut self) {
                self.0.restore();
            }
        }

        let (state, mailbox) = (state.lend(), Mailbox::new());
        Self::in_domain(name, Rc::clone(&mailbox), move || {
            state.restore();
            let _on_panic = Restore(&state);
            let chain = build(Entry(()), state.clone());
            state.commit();
            PerPacket {
                chain,
                state: state.clone(),
                mailbox: Rc::clone(&mailbox),
            }
        })
    }

    /// A stage that runs one network function, which is its [`State`].
    ///
    /// # Errors
    ///
    /// If the domain cannot be entered.
    pub fn function(name: &str, function: impl Function) -> Result<Self, Error> {
        Self::with_state(name, &State::new(function), |entry, function| {
            entry.apply(function)
        })
    }
}

impl<B: Packets> Stage<B> {
    /// A stage that works on whole batches, of any type. A fault costs the batch.
    ///
    /// ```
    /// use pipeline::{Batch, Stage};
    ///
    /// let mut null = Stage::batches("null", || |batch: Batch| batch)?;
    /// assert!(null.process(Batch::new()).is_some());
    /// # Ok::<(), pipeline::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `build` panics.
    pub fn batches<F>(name: &str, build: impl Fn() -> F + Send + 'static) -> Result<Self, Error>
    where
        F: FnMut(B) -> B + 'static,
    {
        Self::in_domain(name, Mailbox::new(), move || WholeBatch(build()))
    }

    fn in_domain<P: Process<B> + 'static>(
        name: &str,
        mailbox: Rc<Mailbox<B>>,
        build: impl Fn() -> P + 'static,
    ) -> Result<Self, Error> {
        let domain = Domain::named(name);
        let object = domain
            .execute(AssertUnwindSafe(|| RRef::with_recovery(build)))?
            .into_dyn();
        Ok(Self {
            object,
            packets: 0,
            missing: 0,
            lost: 0,
            mailbox,
            domain,
        })
    }

    /// Moves a batch into the domain, and returns what comes out, or `None` if a fault cost all of it.
    #[inline]
    pub fn process(&mut self, batch: B) -> Option<B> {
        let count = batch.count();
        self.packets += count as u64;
        match self.object.process(batch) {
            Ok(batch) => {
                if batch.count() != count {
                    self.missing += count as i64 - batch.count() as i64;
                }
                Some(batch)
            }
            Err(_) => self.resume(count),
        }
    }

    /// Goes on with the packets after the one at fault. Each round gets past at least one.
    #[cold]
    #[inline(never)]
    fn resume(&mut self, count: usize) -> Option<B> {
        let mut poisoned = 0;
        while let Some(batch) = self.mailbox.interrupted.take() {
            poisoned += 1;
            if let Ok(batch) = self.object.process(batch) {
                self.missing += count as i64 - batch.count() as i64;
                self.lost += poisoned;
                return Some(batch);
            }
        }
        self.missing += count as i64;
        self.lost += count as u64;
        None
    }

    /// The stage's domain: for its fault log, its deadline and its supervision.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// What has become of its packets so far.
    pub fn report(&self) -> StageReport {
        let stats = self.domain.stats();
        StageReport {
            name: self.domain.name().unwrap_or_default().to_owned(),
            packets: self.packets,
            filtered: u64::try_from(self.missing)
                .unwrap_or(0)
                .saturating_sub(self.lost),
            lost: self.lost,
            unhandled: *self.mailbox.unhandled.borrow(),
            faults: stats.faults,
            recoveries: stats.recoveries,
            recovery_time: stats.time_down,
            last_fault: self.domain.faults().pop(),
        }
    }
}

impl<B: Packets> fmt::Debug for Stage<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stage").field(&self.report()).finish()
    }
}

//! The operators. Each takes packets from the one before it, one at a time and by value.
//!
//! So the packet that an operator is working on lives on the stack, and all others rest in a
//! batch or a queue. A panic drops that one packet, which returns it to its pool, and leaves the
//! rest where the next call will find them. Nothing can be replayed or freed twice.

mod compose;
mod group;
mod isolate;
mod place;
mod receive;
mod send;
mod step;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use compose::{Composed, merge};
pub use group::Groups;
pub use place::{Entry, Inside, Outside, Place};
pub use receive::{Receive, receive};

use crate::functions::{Function, Verdict};
use crate::headers::Header;
use crate::ports::Port;
use crate::{Batch, Frame, Layer, Layers, Packet, Pipeline, Report, Stage, StateRef};
use step::Step;

/// The packets that a chain yields.
pub type PacketOf<C> = Packet<<C as Chain>::Layers, <C as Chain>::Metadata>;

/// A source of packets and the operators applied to it so far: NetBricks' `Batch`.
///
/// A chain starts at [`receive`], or at the [`Entry`] of a [`Stage`].
///
/// ```
/// use pipeline::headers::{Ipv4Header, MacHeader, UdpHeader};
/// use pipeline::ports::{Discard, Generator};
/// use pipeline::{Chain, receive};
///
/// let report = receive(Generator::new(1000))
///     .parse::<MacHeader>()
///     .transform(|packet| packet.header_mut().swap_addresses())
///     .parse::<Ipv4Header>()
///     .metadata(|packet| packet.header().ttl())
///     .parse::<UdpHeader>()
///     .filter(|packet| *packet.metadata() > 1 && packet.header().dst_port() == 53)
///     .send(Discard)
///     .run()?;
/// assert_eq!(report.sent + report.filtered, 1000);
/// # Ok::<(), pipeline::Error>(())
/// ```
#[must_use = "a chain does nothing until it is sent to a port and run"]
pub trait Chain: 'static {
    /// [`Inside`] a stage, or [`Outside`] all stages.
    type Place: Place;
    /// The headers that have been parsed.
    type Layers: Layers;
    /// What each packet carries.
    type Metadata: 'static;

    /// The next packet that has arrived.
    #[doc(hidden)]
    fn next(&mut self, place: &mut Self::Place) -> Option<PacketOf<Self>>;

    /// Brings in a new burst, unless packets of the last one are waiting.
    #[doc(hidden)]
    fn refill(&mut self, place: &mut Outside);

    /// Adds what this operator and those before it have counted.
    #[doc(hidden)]
    fn report(&self, report: &mut Report);

    /// Brings in a new burst and returns it in `batch`, which is empty. A chain is driven either
    /// by this, or by `refill` and `next`.
    #[doc(hidden)]
    #[inline]
    fn pull(&mut self, place: &mut Self::Place, mut batch: Batch) -> Batch {
        self.refill(place.outside());
        let mut gather = |place: &mut Self::Place| {
            while let Some(packet) = self.next(place) {
                batch.push(packet.reset());
            }
        };
        while catch_unwind(AssertUnwindSafe(|| gather(place))).is_err() {
            place.outside().lost += 1;
        }
        batch
    }

    /// Parses the next header. A packet that has another one there, or is cut short, is dropped,
    /// and counted as filtered and as unhandled.
    fn parse<H: Header>(
        self,
    ) -> impl Chain<Place = Self::Place, Layers = Layer<H, Self::Layers>, Metadata = Self::Metadata>
    where
        Self: Sized,
    {
        Step::new(self, |packet, place| {
            packet.parse().map_err(|why| place.unhandled(why)).ok()
        })
    }

    /// Goes back to the header before the last parsed one.
    fn deparse<H: Header, Below: Layers>(
        self,
    ) -> impl Chain<Place = Self::Place, Layers = Below, Metadata = Self::Metadata>
    where
        Self: Sized + Chain<Layers = Layer<H, Below>>,
    {
        Step::new(self, |packet: Packet<Layer<H, Below>, _>, _| {
            Some(packet.deparse())
        })
    }

    /// Goes back to the start of the frame, and drops the metadata.
    fn reset(self) -> impl Chain<Place = Self::Place, Layers = Frame, Metadata = ()>
    where
        Self: Sized,
    {
        Step::new(self, |packet, _| Some(packet.reset()))
    }

    /// Changes each packet.
    fn transform(
        self,
        mut change: impl FnMut(&mut PacketOf<Self>) + 'static,
    ) -> impl Chain<Place = Self::Place, Layers = Self::Layers, Metadata = Self::Metadata>
    where
        Self: Sized,
    {
        Step::new(self, move |mut packet, _| {
            change(&mut packet);
            Some(packet)
        })
    }

    /// Looks at each packet.
    fn map(
        self,
        mut look: impl FnMut(&PacketOf<Self>) + 'static,
    ) -> impl Chain<Place = Self::Place, Layers = Self::Layers, Metadata = Self::Metadata>
    where
        Self: Sized,
    {
        self.transform(move |packet| look(packet))
    }

    /// Drops the packets for which `keep` is false.
    fn filter(
        self,
        mut keep: impl FnMut(&PacketOf<Self>) -> bool + 'static,
    ) -> impl Chain<Place = Self::Place, Layers = Self::Layers, Metadata = Self::Metadata>
    where
        Self: Sized,
    {
        Step::new(self, move |packet, _| keep(&packet).then_some(packet))
    }

    /// Attaches a value to each packet. It lasts until `reset`, `compose` or a stage's boundary.
    fn metadata<M: 'static>(
        self,
        mut compute: impl FnMut(&PacketOf<Self>) -> M + 'static,
    ) -> impl Chain<Place = Self::Place, Layers = Self::Layers, Metadata = M>
    where
        Self: Sized,
    {
        Step::new(self, move |packet, _| {
            let metadata = compute(&packet);
            Some(packet.with_metadata(metadata))
        })
    }

    /// Runs a network function that is a stage's state on each packet, after a `reset`.
    fn apply<F: Function>(
        self,
        function: StateRef<F>,
    ) -> impl Chain<Place = Self::Place, Layers = Frame, Metadata = ()>
    where
        Self: Sized,
    {
        Step::new(self, move |packet, place| {
            let mut packet = packet.reset();
            let outcome = match function
                .read(|function| function.process_read_only(&mut packet))
                .transpose()
            {
                Some(outcome) => outcome,
                None => function.with(|function| function.process(&mut packet)),
            };
            let verdict = outcome.unwrap_or_else(|why| {
                place.unhandled(why);
                F::unhandled(why)
            });
            (verdict == Verdict::Pass).then_some(packet)
        })
    }

    /// Splits the packets into `groups` chains, by the number that `choose` gives each.
    ///
    /// A number that is `groups` or more is a panic, and costs that packet.
    fn group_by<F>(self, groups: usize, choose: F) -> Groups<Self, F>
    where
        Self: Sized,
        F: FnMut(&PacketOf<Self>) -> usize + 'static,
    {
        Groups::new(self, groups, choose)
    }

    /// Resets the chain and erases its type, so that different chains can be merged.
    fn compose(self) -> Composed<Self::Place>
    where
        Self: Sized,
    {
        Composed::new(self)
    }

    /// Moves each batch through a stage, which runs in a protection domain of its own.
    fn isolate(self, stage: Stage) -> impl Chain<Place = Outside, Layers = Frame, Metadata = ()>
    where
        Self: Sized + Chain<Place = Outside>,
    {
        isolate::Isolate::new(self, stage)
    }

    /// Ends the chain at a port. What the port has no room for is dropped, and counted as lost.
    fn send(self, port: impl Port + 'static) -> Pipeline
    where
        Self: Sized + Chain<Place = Outside>,
    {
        Pipeline::new(send::Sender::new(self, port))
    }
}

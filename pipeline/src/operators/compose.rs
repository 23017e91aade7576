use std::fmt;

use super::{Chain, Outside, PacketOf, Place};
use crate::{Batch, Frame, Packet, Report};

/// A chain of any type, from [`Chain::compose`].
pub struct Composed<P = Outside>(Box<dyn Erased<P>>);

trait Erased<P> {
    fn next_frame(&mut self, place: &mut P) -> Option<Packet>;
    fn refill_erased(&mut self, place: &mut Outside);
    fn report_erased(&self, report: &mut Report);
    fn pull_erased(&mut self, place: &mut P, batch: Batch) -> Batch;
}

impl<C: Chain> Erased<C::Place> for C {
    fn next_frame(&mut self, place: &mut C::Place) -> Option<Packet> {
        self.next(place).map(Packet::reset)
    }

    fn refill_erased(&mut self, place: &mut Outside) {
        self.refill(place);
    }

    fn report_erased(&self, report: &mut Report) {
        self.report(report);
    }

    fn pull_erased(&mut self, place: &mut C::Place, batch: Batch) -> Batch {
        self.pull(place, batch)
    }
}

impl<P: Place> Composed<P> {
    pub(super) fn new(chain: impl Chain<Place = P>) -> Self {
        Self(Box::new(chain))
    }
}

impl<P: Place> Chain for Composed<P> {
    type Place = P;
    type Layers = Frame;
    type Metadata = ();

    #[inline]
    fn next(&mut self, place: &mut P) -> Option<Packet> {
        (*self.0).next_frame(place)
    }

    #[inline]
    fn refill(&mut self, place: &mut Outside) {
        (*self.0).refill_erased(place);
    }

    fn report(&self, report: &mut Report) {
        (*self.0).report_erased(report);
    }

    #[inline]
    fn pull(&mut self, place: &mut P, batch: Batch) -> Batch {
        (*self.0).pull_erased(place, batch)
    }
}

impl<P> fmt::Debug for Composed<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Composed").finish_non_exhaustive()
    }
}

/// Joins chains into one: the groups of a `group_by`, or several ports.
///
/// Inside a stage, packets keep their order. Outside, only those of one chain do.
/// See [`Groups`](super::Groups) for an example.
pub fn merge<C: Chain>(
    chains: impl IntoIterator<Item = C>,
) -> impl Chain<Place = C::Place, Layers = C::Layers, Metadata = C::Metadata> {
    Merge {
        chains: chains.into_iter().collect(),
        current: 0,
    }
}

struct Merge<C> {
    chains: Vec<C>,
    current: usize,
}

impl<C: Chain> Chain for Merge<C> {
    type Place = C::Place;
    type Layers = C::Layers;
    type Metadata = C::Metadata;

    #[inline]
    fn next(&mut self, place: &mut C::Place) -> Option<PacketOf<C>> {
        for _ in 0..self.chains.len() {
            if let Some(packet) = self.chains[self.current].next(place) {
                return Some(packet);
            }
            self.current += 1;
            if self.current == self.chains.len() {
                self.current = 0;
            }
        }
        None
    }

    fn refill(&mut self, place: &mut Outside) {
        self.chains.iter_mut().for_each(|chain| chain.refill(place));
    }

    fn report(&self, report: &mut Report) {
        self.chains.iter().for_each(|chain| chain.report(report));
    }
}

use std::marker::PhantomData;

use super::{Chain, Outside, PacketOf, Place};
use crate::{Layers, Packet, Report};

/// Every per-packet operator: a function from a packet to a packet, or to nothing.
pub(super) struct Step<C, F, Output> {
    parent: C,
    step: F,
    output: PhantomData<fn() -> Output>,
}

impl<C: Chain, F, L, M> Step<C, F, Packet<L, M>> {
    pub fn new(parent: C, step: F) -> Self
    where
        F: FnMut(PacketOf<C>, &mut C::Place) -> Option<Packet<L, M>>,
    {
        Self {
            parent,
            step,
            output: PhantomData,
        }
    }
}

impl<C, F, L, M> Chain for Step<C, F, Packet<L, M>>
where
    C: Chain,
    F: FnMut(PacketOf<C>, &mut C::Place) -> Option<Packet<L, M>> + 'static,
    L: Layers,
    M: 'static,
{
    type Place = C::Place;
    type Layers = L;
    type Metadata = M;

    #[inline(always)]
    fn next(&mut self, place: &mut C::Place) -> Option<Packet<L, M>> {
        loop {
            let packet = self.parent.next(place)?;
            let output = (self.step)(packet, place);
            if output.is_some() || !C::Place::HOLDS_MANY {
                return output;
            }
            place.filtered();
        }
    }

    #[inline]
    fn refill(&mut self, place: &mut Outside) {
        self.parent.refill(place);
    }

    fn report(&self, report: &mut Report) {
        self.parent.report(report);
    }
}

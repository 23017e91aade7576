use super::{Chain, Outside};
use crate::ports::{Port, Supply};
use crate::{Batch, Frame, Packet, Report};

/// Starts a chain at a port: NetBricks' `ReceiveBatch::new`. See [`Chain`] for an example.
pub fn receive<P: Port + 'static>(port: P) -> Receive<P> {
    Receive {
        port,
        batch_size: 32,
        supply: Supply::Open,
        received: 0,
        arrived: Some(Batch::new()),
    }
}

/// The chain that [`receive`] starts.
#[derive(Debug)]
pub struct Receive<P> {
    port: P,
    batch_size: usize,
    supply: Supply,
    received: u64,
    /// For per-packet operators that follow. `None` only during `refill`.
    arrived: Option<Batch>,
}

impl<P> Receive<P> {
    /// Sets the most packets that a batch holds, 32 by default.
    ///
    /// # Panics
    ///
    /// If `packets` is zero.
    pub fn batch_size(self, packets: usize) -> Self {
        assert!(packets > 0, "a batch holds at least one packet");
        Self {
            batch_size: packets,
            ..self
        }
    }
}

impl<P: Port + 'static> Chain for Receive<P> {
    type Place = Outside;
    type Layers = Frame;
    type Metadata = ();

    #[inline]
    fn next(&mut self, _: &mut Outside) -> Option<Packet> {
        self.arrived.as_mut()?.take_next()
    }

    #[inline]
    fn refill(&mut self, place: &mut Outside) {
        match self.arrived.take_if(|arrived| arrived.is_empty()) {
            Some(empty) => self.arrived = Some(self.pull(place, empty)),
            None => place.active = true,
        }
    }

    fn report(&self, report: &mut Report) {
        report.received += self.received;
    }

    #[inline]
    fn pull(&mut self, place: &mut Outside, mut batch: Batch) -> Batch {
        if self.supply == Supply::Open && !place.stopping {
            place.active = true;
            self.supply = self
                .port
                .receive(&mut batch, self.batch_size)
                .unwrap_or_else(|error| {
                    place.fail(error);
                    Supply::Ended
                });
            self.received += batch.len() as u64;
        }
        batch
    }
}

use super::{Chain, Outside};
use crate::ports::Port;
use crate::scheduler::Task;
use crate::{Batch, Error, Report};

pub(super) struct Sender<C, P> {
    chain: C,
    port: P,
    /// The batch that goes round. `None` only during `turn`.
    spare: Option<Batch>,
    sent: u64,
}

impl<C, P> Sender<C, P> {
    pub fn new(chain: C, port: P) -> Self {
        Self {
            chain,
            port,
            spare: None,
            sent: 0,
        }
    }
}

impl<C: Chain<Place = Outside>, P: Port> Task for Sender<C, P> {
    fn turn(&mut self, place: &mut Outside) {
        let mut batch = self
            .chain
            .pull(place, self.spare.take().unwrap_or_default());
        let offered = batch.len();
        if offered > 0 {
            if let Err(error) = self.port.send(&mut batch) {
                place.fail(error);
            }
            self.sent += offered.saturating_sub(batch.len()) as u64;
            place.lost += batch.len() as u64;
            batch.clear();
        }
        self.spare = Some(batch);
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.port.flush()
    }

    fn report(&self, report: &mut Report) {
        self.chain.report(report);
        report.sent += self.sent;
    }
}

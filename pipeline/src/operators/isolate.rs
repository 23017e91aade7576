use super::{Chain, Outside};
use crate::{Batch, Frame, Packet, Report, Stage};

pub(super) struct Isolate<C> {
    parent: C,
    stage: Stage,
    /// Finished packets, for per-packet operators that follow. `None` only during `refill`.
    finished: Option<Batch>,
}

impl<C> Isolate<C> {
    pub fn new(parent: C, stage: Stage) -> Self {
        Self {
            parent,
            stage,
            finished: Some(Batch::new()),
        }
    }
}

impl<C: Chain<Place = Outside>> Chain for Isolate<C> {
    type Place = Outside;
    type Layers = Frame;
    type Metadata = ();

    #[inline]
    fn next(&mut self, _: &mut Outside) -> Option<Packet> {
        self.finished.as_mut()?.take_next()
    }

    fn refill(&mut self, place: &mut Outside) {
        match self.finished.take_if(|finished| finished.is_empty()) {
            Some(empty) => self.finished = Some(self.pull(place, empty)),
            None => place.active = true,
        }
    }

    fn report(&self, report: &mut Report) {
        self.parent.report(report);
        let stage = self.stage.report();
        report.filtered += stage.filtered;
        report.lost += stage.lost;
        report.stages.push(stage);
    }

    #[inline]
    fn pull(&mut self, place: &mut Outside, batch: Batch) -> Batch {
        let batch = self.parent.pull(place, batch);
        if batch.is_empty() {
            batch
        } else {
            self.stage.process(batch).unwrap_or_default()
        }
    }
}

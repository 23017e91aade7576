//! The experiment of "Beyond Safety": what a call across domains adds, beside a real function.

use std::hint::black_box;

use pipeline::{Batch, Stage};
use timing::Comparison;

use crate::functions::{maglev, process, time_batches, traffic};
use crate::{Outcome, plot};

const STAGES: usize = 5;

pub fn run() -> Outcome {
    let mut rows = Vec::new();
    for size in [1, 2, 4, 8, 16, 32, 64, 128, 256] {
        let mut plain: [Box<dyn FnMut(Batch) -> Batch>; STAGES] =
            black_box([(); STAGES].map(|()| Box::new(|batch| batch) as _));
        let mut isolated = [(); STAGES]
            .map(|()| Stage::batches("null", || |batch: Batch| batch).expect("it cannot panic"));
        let [mut first, mut second] = [(); 2].map(|()| traffic(size).pop());
        let (mut balancer, mut batches) = (maglev(), traffic(size));
        let times = Comparison::new(format!("batches of {size}"), 1)
            .case("five plain calls", || {
                first = first
                    .take()
                    .map(|batch| plain.iter_mut().fold(batch, |batch, stage| stage(batch)));
            })
            .case("five isolated calls", || {
                second = second.take().and_then(|batch| {
                    isolated
                        .iter_mut()
                        .try_fold(batch, |batch, stage| stage.process(batch))
                });
            })
            .self_timed("Maglev, in no domain and with no checkpoints", |calls| {
                time_batches(&mut batches, calls, |batch| process(&mut balancer, batch))
            })
            .run();
        let overhead =
            (times.ns("five isolated calls") - times.ns("five plain calls")) / STAGES as f64;
        let maglev = times.ns("Maglev, in no domain and with no checkpoints");
        let target = match size {
            ..16 => "none",
            16 => "< 1",
            _ => "< 0.5",
        };
        timing::report(
            "overhead per call, in % of Maglev",
            100.0 * overhead / maglev,
            target,
        );
        rows.push(plot::Row {
            size,
            overhead,
            maglev,
        });
    }
    if let Some(path) = std::env::var_os("PLOT") {
        std::fs::write(path, plot::svg(&rows)?)?;
    }
    Ok(())
}

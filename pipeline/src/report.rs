//! What became of the packets.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::headers::Unhandled;

/// A pipeline's counts. When it has ended, `received = sent + filtered + lost`.
///
/// It displays as a table with a row per stage.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Packets that came from ports.
    pub received: u64,
    /// Packets that a port took.
    pub sent: u64,
    /// Packets that an operator or a function dropped on purpose.
    pub filtered: u64,
    /// Packets that a fault cost, or that a port had no room for.
    pub lost: u64,
    /// What `parse` could not handle outside all stages.
    pub unhandled: UnhandledCounts,
    /// The time spent in `run`.
    pub elapsed: Duration,
    /// The stages, each after those that feed it.
    pub stages: Vec<StageReport>,
}

/// A stage's counts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageReport {
    /// The name of the stage and of its domain.
    pub name: String,
    /// Packets that went in.
    pub packets: u64,
    /// Packets that it dropped on purpose.
    pub filtered: u64,
    /// Packets that its faults cost.
    pub lost: u64,
    /// Packets that it could not handle, whether it passed or filtered them.
    pub unhandled: UnhandledCounts,
    /// Panics and missed deadlines.
    pub faults: u64,
    /// Faults after which it ran again.
    pub recoveries: u64,
    /// The total time from its faults being caught to its being ready again.
    pub recovery_time: Duration,
    /// The latest fault, with its message and its place in the source.
    pub last_fault: Option<Arc<sfi::Fault>>,
}

/// Unhandled packets, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnhandledCounts([u64; Unhandled::ALL.len()]);

impl UnhandledCounts {
    #[inline]
    pub(crate) fn count(&mut self, why: Unhandled) {
        self.0[why as usize] += 1;
    }

    /// The count for one reason.
    pub fn get(&self, why: Unhandled) -> u64 {
        self.0[why as usize]
    }

    /// The count for all reasons.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl fmt::Display for UnhandledCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for why in Unhandled::ALL.into_iter().filter(|&why| self.get(why) > 0) {
            write!(f, "{separator}{} {why}", self.get(why))?;
            separator = ", ";
        }
        Ok(())
    }
}

impl Report {
    /// The faults of all stages.
    pub fn faults(&self) -> u64 {
        self.stages.iter().map(|stage| stage.faults).sum()
    }

    /// The recoveries of all stages.
    pub fn recoveries(&self) -> u64 {
        self.stages.iter().map(|stage| stage.recoveries).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .stages
            .iter()
            .map(|stage| stage.name.chars().count())
            .fold(5, usize::max);
        writeln!(
            f,
            "{:width$}     packets    filtered   unhandled      faults   recovery time     Mpps",
            "stage"
        )?;
        for stage in &self.stages {
            let recovery = match stage.recoveries {
                0 => "-".to_owned(),
                count => format!(
                    "{:.2} µs each",
                    stage.recovery_time.as_secs_f64() * 1e6 / count as f64
                ),
            };
            let rate = stage.packets as f64 * 1e3 / self.elapsed.as_nanos().max(1) as f64;
            let StageReport {
                name,
                packets,
                filtered,
                faults,
                ..
            } = stage;
            let unhandled = stage.unhandled.total();
            writeln!(
                f,
                "{name:width$} {packets:11} {filtered:11} {unhandled:11} {faults:11} {recovery:>15} {rate:8.2}"
            )?;
        }
        let stages = self
            .stages
            .iter()
            .map(|stage| (&*stage.name, &stage.unhandled));
        for (name, unhandled) in stages.chain([("parse", &self.unhandled)]) {
            if unhandled.total() > 0 {
                writeln!(f, "unhandled by {name}: {unhandled}")?;
            }
        }
        for fault in self.stages.iter().flat_map(|stage| &stage.last_fault) {
            writeln!(f, "last fault: {fault}")?;
        }
        let Self {
            received,
            sent,
            filtered,
            lost,
            ..
        } = self;
        write!(
            f,
            "{received} received = {sent} sent + {filtered} filtered + {lost} lost"
        )
    }
}

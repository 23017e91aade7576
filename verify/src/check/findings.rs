//! Leaks and doubts, and where in the user's code they are shown.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Analysis;
use super::domain::{Span, Taint, Trail, Val};
use super::models::Special;
use super::state::Flow;
use crate::ir::{FuncId, LocId, Origin};
use crate::policy::{ChannelId, Label};
use crate::verdict::{Doubt, Leak, Outcome, Step, StepKind};

/// The remedy for a foreign function. It serves all calls, so only the first is reported.
pub const DESCRIBE: &str = "name it under `pure`, `sources` or `channels` in the manifest";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Finding {
    Leak(ChannelId, Taint),
    /// A reason and a remedy.
    Doubt(Rc<str>, &'static str),
}

#[derive(Default)]
pub struct Findings {
    outcome: Outcome,
    /// Whether the analysis was given up.
    exhausted: bool,
    seen: FxHashSet<(Finding, Option<LocId>, Option<LocId>)>,
    /// Those made within the calls being analysed, each with the depth of the user's frame that it
    /// is shown at. A remembered call repeats those that are shown at its caller.
    pub recent: Vec<(Finding, usize)>,
}

impl Analysis<'_> {
    /// What decides that this point is reached.
    pub(super) fn pc(&self, flow: &Flow) -> Taint {
        let own = self.space.taint(flow.open);
        if flow.unwinding.is_some_and(|unwinding| !unwinding.caught) {
            own
        } else {
            own.join(self.context.pc)
        }
    }

    /// Shows data to a channel, at a point that is reached as `pc` decides.
    pub(super) fn emit(&mut self, channel: ChannelId, data: Taint, pc: Taint) {
        let permit = if channel.is_built_in() {
            self.context.permit
        } else {
            0
        };
        let bound = self.policy.bound(channel).0 | permit;
        let excess = data.without(bound).join(pc.without(bound));
        if excess.is_some() {
            self.report(Finding::Leak(channel, excess));
        }
        let kept = data.join(pc).without(!bound);
        if kept.is_some()
            && [ChannelId::FILE, ChannelId::SOCKET, ChannelId::PROCESS].contains(&channel)
        {
            self.remember(Special::Outside, kept);
        }
    }

    /// Adds to the label of something outside the program.
    pub(super) fn remember(&mut self, place: Special, taint: Taint) {
        self.sharing(place.obj());
        self.store.update(place.obj(), |object| {
            Rc::make_mut(object).bytes.stain(Span::ALL, taint)
        });
    }

    pub(super) fn recall(&mut self, flow: &Flow, place: Special) -> Taint {
        let object = self.object(flow, place.obj());
        object
            .iter()
            .flat_map(|object| object.bytes.vals())
            .map(Val::taint)
            .fold(Taint::NONE, Taint::join)
    }

    pub(super) fn doubt(&mut self, reason: String, remedy: &'static str) {
        self.report(Finding::Doubt(reason.into(), remedy));
    }

    pub(super) fn doubt_ending(&mut self, entry: FuncId) {
        self.stack.truncate(1);
        self.stack[0].loc = self.module.body(entry).and_then(|body| body.loc);
        let reason = format!(
            "no way was found for `{}` to end, so some of its code may have been missed",
            self.module.function(entry).name
        );
        self.doubt(
            reason,
            "if it does not always panic, report this as a fault in `cargo ifc`",
        );
    }

    pub(super) fn doubt_size(&mut self) {
        self.findings.exhausted = true;
    }

    /// The nearest line of the user's code on the stack.
    pub(super) fn user_place(&self) -> Option<(usize, LocId)> {
        self.user_place_within(self.stack.len())
    }

    fn user_place_within(&self, depth: usize) -> Option<(usize, LocId)> {
        let place = |(depth, frame): (usize, &super::Activation)| {
            Some((depth, self.module.user_frame(frame.loc?)?))
        };
        self.stack[..depth].iter().enumerate().rev().find_map(place)
    }

    /// How much of the stack leads to a finding. What is printed is shown where it is printed, and
    /// not in the formatters on the way.
    fn shown_depth(&self, finding: &Finding) -> usize {
        let prints = |frame: &super::Activation| {
            let path = &self.module.function(frame.function).path;
            ["std::io::stdio::_", "<ifc_log::", "<ifc_tracing_core::"]
                .iter()
                .any(|start| path.starts_with(start))
                || path.ends_with("io::Write>::write_fmt")
        };
        let printed = matches!(finding, Finding::Leak(channel, _) if *channel != ChannelId::PANIC);
        let depth = self
            .stack
            .iter()
            .rposition(|frame| printed && prints(frame));
        depth
            .filter(|&depth| self.user_place_within(depth).is_some())
            .unwrap_or(self.stack.len())
    }

    /// Where to show that `main` returns a label: its last step in the user's code.
    pub(super) fn exit_place(&self, taint: Taint) -> Option<LocId> {
        self.trails.walk(taint.trail).next().map(|step| step.1)
    }

    /// Adds the current line to a trail, if it is the user's.
    pub(super) fn narrate(&mut self, trail: Trail, kind: StepKind) -> Trail {
        let frame = self
            .stack
            .last()
            .filter(|frame| frame.origin == Origin::User || kind == StepKind::Source);
        match frame.and_then(|frame| frame.loc) {
            Some(loc) => self.trails.extend(trail, kind, loc),
            None => trail,
        }
    }

    pub(super) fn note_label(&mut self) {
        self.findings.outcome.labelled = true;
    }

    pub(super) fn report(&mut self, finding: Finding) {
        let depth = self.shown_depth(&finding);
        let place = self.user_place_within(depth);
        let recent = (finding.clone(), place.map_or(0, |place| place.0));
        if !self
            .findings
            .recent
            .iter()
            .rev()
            .take(16)
            .any(|known| *known == recent)
            || recent.1 + 1 < self.stack.len()
        {
            self.findings.recent.push(recent);
        }
        let trail = match finding {
            Finding::Leak(_, taint) => taint.trail,
            Finding::Doubt(..) => Trail::default(),
        };
        let source = self.trails.walk(trail).last().map(|step| step.1);
        let line = place.filter(|_| !matches!(finding, Finding::Doubt(_, DESCRIBE)));
        let key = (finding.clone(), line.map(|place| place.1), source);
        if !self.findings.seen.insert(key) {
            return;
        }
        let position = self.module.position(
            self.stack[..depth]
                .iter()
                .rev()
                .filter_map(|frame| frame.loc),
        );
        match finding {
            Finding::Leak(channel, taint) => {
                // What `main` returns is shown after the user's code has ended.
                let last = self.exit_place(taint).filter(|_| place.is_none());
                let position = last.map_or(position, |loc| self.module.position([loc]));
                let steps = self
                    .trails
                    .walk(trail)
                    .map(|(kind, loc)| (kind, self.module.position([loc])));
                let step = |(kind, position): (_, Option<_>)| {
                    Some(Step {
                        kind,
                        position: position?,
                        message: None,
                    })
                };
                let mut steps: Vec<Step> = [(StepKind::Sink, position)]
                    .into_iter()
                    .chain(steps)
                    .filter_map(step)
                    .collect();
                steps.reverse();
                let summarised = self.stack.last().filter(|frame| frame.summarised).map(|frame| {
                    let name = &self.module.function(frame.function).name;
                    format!("`{name}` was too large to follow, so all that it can reach counts as mixed; a higher `--budget` may rule this out")
                });
                self.findings.outcome.leaks.push(Leak {
                    label: self.policy.lattice.name(Label(taint.label)),
                    channel: self.policy.channel(channel).name,
                    steps,
                    notes: summarised.into_iter().collect(),
                });
            }
            Finding::Doubt(reason, remedy) => {
                self.findings.outcome.doubts.push(Doubt {
                    reason: reason.to_string(),
                    position,
                    remedy: remedy.into(),
                });
            }
        }
    }

    pub(super) fn outcome(mut self) -> Outcome {
        if self.findings.exhausted {
            self.findings.outcome.doubts.push(Doubt {
                reason: format!("the analysis did not finish within {} steps", self.patience),
                position: None,
                remedy: "lower `--budget`, or check the program's parts as libraries".into(),
            });
        }
        self.findings.outcome
    }
}

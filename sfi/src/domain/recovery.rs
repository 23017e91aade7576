//! What a domain does about a fault.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Step;
use super::core::{Condition, Core, State};
use crate::context::Context;
use crate::fault::Fault;
use crate::object::{Hold, Object, flag};
use crate::{Error, Stop};

/// How many faults a domain remembers.
const LOG_LENGTH: usize = 64;

/// What a fault has left in doubt.
pub(crate) enum Damage {
    /// Nothing: the call was undone.
    None,
    /// Nothing new: a recovery function failed again.
    Unrepaired,
    /// Every object that is not transactional, since they may share state.
    Table,
    /// Something that cannot be put right, for this reason.
    Irreversible(String),
}

impl State {
    fn log(&mut self, fault: &Arc<Fault>) {
        if self.log.len() == LOG_LENGTH {
            self.log.pop_front();
        }
        self.log.push_back(fault.clone());
        self.stats.faults += 1;
    }

    /// Decides how far recovery goes, and changes the domain's condition to match.
    fn judge(&mut self, fault: Arc<Fault>, damage: Damage) -> (Step, Error) {
        let since = fault.time;
        let verdict = self.supervisor.as_mut().map(|it| it.judge(since));
        let reason = match (damage, &verdict) {
            (Damage::Irreversible(reason), _) => reason,
            (_, Some(verdict)) if verdict.step == Step::Stop => verdict.describe(),
            _ => {
                let pause = verdict.as_ref().and_then(|verdict| verdict.pause);
                if let (Some(pause), false) = (pause, self.is_stopped()) {
                    self.move_to(Condition::BackingOff { since, pause });
                }
                let step = verdict.map_or(Step::Undo, |verdict| verdict.step);
                return (step, Error::Fault(fault));
            }
        };
        let stop = Arc::new(Stop { fault, reason });
        if !self.is_stopped() {
            let stop = stop.clone();
            self.move_to(Condition::Stopped { since, stop });
        }
        (Step::Stop, Error::Stopped(stop))
    }

    pub(super) fn is_stopped(&self) -> bool {
        matches!(self.condition, Condition::Stopped { .. })
    }

    /// Raises the orders of a step on the objects that it concerns, and returns those but `own`.
    fn give_orders(
        &mut self,
        step: Step,
        clears_table: bool,
        own: Option<&Arc<Object>>,
    ) -> Vec<Arc<Object>> {
        let (plain, transactional) = match step {
            Step::Undo => (0, 0),
            Step::Restore => (0, flag::RESTORE),
            Step::Rebuild => (flag::CONDEMNED, flag::CONDEMNED),
            Step::Fallback => (flag::FALL_BACK, flag::FALL_BACK),
            Step::Stop => (flag::CONDEMNED, 0),
        };
        let plain = plain | if clears_table { flag::CONDEMNED } else { 0 };
        self.epoch += u64::from(plain & flag::CONDEMNED != 0);
        let mut others = Vec::new();
        for (table, orders) in [(&self.plain, plain), (&self.transactional, transactional)] {
            if orders == 0 {
                continue;
            }
            for entry in table.values() {
                if let Some(own) = own.filter(|own| Arc::as_ptr(own) == entry.as_ptr()) {
                    own.gate.raise(orders);
                } else if let Some(object) = entry.upgrade() {
                    // A recovery function that outlives a fault of its own making keeps its result.
                    let spared = if object.is_rebuilding_here() {
                        flag::CONDEMNED
                    } else {
                        0
                    };
                    object.gate.raise(orders & !spared);
                    others.push(object);
                }
            }
        }
        others
    }
}

impl Core {
    /// Logs a fault that calls for no recovery.
    pub(crate) fn record(&self, fault: impl Into<Arc<Fault>>) -> Arc<Fault> {
        let fault = fault.into();
        self.state.lock().log(&fault);
        trace(&fault);
        fault
    }

    /// Logs a fault and recovers from it. `hold` is that of the object in which it happened.
    pub(crate) fn recover(
        &self,
        fault: impl Into<Arc<Fault>>,
        damage: Damage,
        hold: Option<Hold<'_>>,
    ) -> Error {
        let fault: Arc<Fault> = fault.into();
        let since = fault.time;
        let clears_table = matches!(damage, Damage::Table);
        let is_repairable = !matches!(damage, Damage::Unrepaired);
        let own = hold.as_ref().map(Hold::object);
        let (recovers, error, others) = self.update(|state| {
            state.log(&fault);
            let (step, error) = state.judge(fault, damage);
            // Counted ahead, which saves taking the lock again.
            let recovers = is_repairable && step != Step::Stop;
            state.stats.recoveries += u64::from(recovers);
            (recovers, error, state.give_orders(step, clears_table, own))
        });
        hold.into_iter().for_each(Hold::let_go);
        let own = own.filter(|own| own.gate.flags() & flag::ORDERS != 0);
        if !sweep(own.into_iter().chain(&others)) && recovers {
            self.state.lock().stats.recoveries -= 1;
        }
        if recovers {
            let nanos = since.elapsed().as_nanos() as u64;
            self.nanos_recovering.fetch_add(nanos, Relaxed);
        }
        error.fault().into_iter().for_each(trace);
        error
    }

    /// Like [`Self::recover`], for a caller that holds nothing else. If the caller's own deadline
    /// is what cut the call short, the unwinding goes on from here.
    pub(crate) fn fail(
        &self,
        fault: impl Into<Arc<Fault>>,
        damage: Damage,
        hold: Option<Hold<'_>>,
    ) -> Error {
        let error = self.recover(fault, damage, hold);
        Context::current().safe_point();
        error
    }
}

/// Carries out the orders of the idle objects, and leaves the others' to their holders. Returns
/// false if a recovery function panicked.
pub(super) fn sweep<'a>(objects: impl Iterator<Item = &'a Arc<Object>> + Clone) -> bool {
    // All the old states go before a new one is made, since it may need what they held.
    for object in objects.clone() {
        if object.gate.flags() & flag::LENT != 0 {
            object.wake_borrowers();
        }
        if let Some(mut hold) = object.hold_or_notify() {
            hold.settle();
        }
    }
    let mut rebuilt = true;
    for object in objects {
        if object.gate.flags() & flag::EMPTY != 0
            && let Some(mut hold) = object.hold_or_notify()
        {
            hold.settle();
            rebuilt &= hold.rebuild_early();
        }
    }
    rebuilt
}

#[cfg(feature = "tracing")]
fn trace(fault: &Fault) {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    let traced = catch_unwind(|| {
        tracing::error!(
            target: "sfi",
            domain = %fault.call.domain,
            domain_name = fault.call.domain_name.as_deref(),
            interface = fault.call.interface,
            method = fault.call.method,
            location = fault.location.as_ref().map(tracing::field::display),
            "{fault}"
        );
    });
    // A held object may be without its state here, so neither a subscriber's panic nor one in the
    // destructor of its payload may go further.
    std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(traced))));
}

#[cfg(not(feature = "tracing"))]
fn trace(_: &Fault) {}

//! What a window has collected: the objects that joined it, and the effects that wait for it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::{Closer, Window};
use crate::domain::{Core, Damage};
use crate::fault::{Fault, Method};
use crate::object::{Hold, Parked, Undone, flag};
use crate::{Cause, ObjectId};

pub(super) const COMMIT: Method = Method::builtin("Transaction", "commit");
const ROLL_BACK: Method = Method::builtin("Transaction", "undo");
const EFFECT: Method = Method::builtin("sfi", "defer");

/// How many more objects destructors may bring into a window while it is undone.
const AFTERSHOCKS: usize = 10_000;

#[derive(Default)]
pub(super) struct Ledger {
    /// Each has one open level, however often it was called.
    joined: BTreeMap<ObjectId, Parked>,
    effects: Vec<Effect>,
}

pub(super) struct Effect {
    core: Arc<Core>,
    run: Box<dyn FnOnce()>,
    /// Whether the call that deferred it has returned.
    settled: bool,
}

impl Effect {
    pub(super) fn new(core: Arc<Core>, run: Box<dyn FnOnce()>) -> Self {
        Self {
            core,
            run,
            settled: false,
        }
    }
}

impl Ledger {
    pub(super) fn commit(mut self) {
        for parked in self.joined.values_mut() {
            commit(&mut parked.hold());
        }
        for Effect { core, run, .. } in self.effects {
            if let Err(fault) = core.upkeep(&EFFECT, run) {
                let reason = "an effect of a committed call failed".to_owned();
                core.recover(fault, Damage::Irreversible(reason), None);
            }
        }
    }
}

/// Closes the object's innermost level. A destructor of a replaced value may panic here, when the
/// state is already whole.
pub(super) fn commit(hold: &mut Hold<'_>) {
    let core = &hold.object().core;
    let keeper = hold.keeper();
    core.contain(&COMMIT, || keeper.commit());
}

pub(super) fn roll_back(hold: &mut Hold<'_>) {
    let core = &hold.object().core;
    let keeper = hold.keeper();
    let outcome = core.upkeep(&ROLL_BACK, || keeper.rollback());
    let outcome = outcome.map(|undone| {
        if let Undone::ButDropPanicked = undone? {
            let message = "in the destructor of a value that the undone call had made";
            core.record(Fault::new(
                core.call(&ROLL_BACK),
                Cause::Panic,
                message,
                None,
            ));
        }
        Ok(())
    });
    if !matches!(outcome, Ok(Ok(()))) {
        // The state is half changed, and must not serve again even after a restart.
        let lost = if hold.keeper().can_rebuild() {
            0
        } else {
            flag::LOST
        };
        hold.object().gate.raise(flag::CONDEMNED | lost);
    }
    hold.stop_unless(outcome, &ROLL_BACK, "a call could not be undone");
}

impl Window<'_> {
    /// `edit` must run no user code, which could come back for the ledger.
    fn edit<R>(&self, edit: impl FnOnce(&mut Ledger) -> R) -> R {
        let mut ledger = self.ledger.take().unwrap_or_default();
        let result = edit(&mut ledger);
        self.ledger.set(Some(ledger));
        result
    }

    pub(super) fn add_effect(&self, effect: Effect) {
        self.edit(|ledger| ledger.effects.push(effect));
    }

    /// Takes over an object with one open level.
    pub(super) fn join(&self, mut parked: Parked) {
        let again = self.edit(|ledger| match ledger.joined.entry(parked.object().id) {
            Entry::Vacant(entry) => {
                entry.insert(parked);
                None
            }
            Entry::Occupied(mut entry) => {
                entry.get_mut().take_lock_of(&mut parked);
                Some(parked)
            }
        });
        // The level that the window already has undoes this call too.
        if let Some(mut parked) = again {
            commit(&mut parked.hold());
        }
    }

    pub(super) fn absorb(&self, inner: Option<Box<Ledger>>) {
        let Some(inner) = inner else { return };
        for effect in inner.effects {
            let settled = true;
            self.add_effect(Effect { settled, ..effect });
        }
        inner
            .joined
            .into_values()
            .for_each(|parked| self.join(parked));
    }

    /// Undoes the joined objects and drops the effects. If the window is closed, it only drops the
    /// effects of the failed call itself.
    pub(super) fn undo_joined(&self) {
        let Some(ledger) = self.ledger.take() else {
            return;
        };
        let rounds = ledger.joined.len() + AFTERSHOCKS;
        self.ledger.set(Some(ledger));
        // Decided once: to undo some of the objects and not the others would be worst.
        let is_open = self.closed.get().is_none();
        for _ in 0..rounds {
            let is_void = |effect: &mut Effect| {
                is_open || !effect.settled && Arc::ptr_eq(&effect.core, self.core)
            };
            let (effects, parked) = self.edit(|ledger| {
                let effects: Vec<_> = ledger.effects.extract_if(.., is_void).collect();
                (effects, is_open.then(|| ledger.joined.pop_last()).flatten())
            });
            if effects.is_empty() && parked.is_none() {
                return;
            }
            if let Some((_, mut parked)) = parked {
                roll_back(&mut parked.hold());
            }
            for Effect { core, run, .. } in effects {
                core.contain(&EFFECT, || drop(run));
            }
        }
        self.close(Closer::Words("destructors that kept making calls"));
    }
}

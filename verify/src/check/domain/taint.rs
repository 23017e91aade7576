//! Labels, and the trail through the user's code that explains each.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::ir::LocId;
use crate::verdict::StepKind;

/// The last step of the way that a label came. All trails compare equal: they explain a state, and
/// must neither keep a fixed point from being reached nor a call from being remembered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trail(pub u32);

impl PartialEq for Trail {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Trail {}

impl Hash for Trail {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A label's bits, with their explanation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint {
    pub label: u32,
    pub trail: Trail,
}

impl Taint {
    pub const NONE: Self = Self {
        label: 0,
        trail: Trail(0),
    };

    pub fn is_some(self) -> bool {
        self.label != 0
    }

    /// Both labels, explained by the higher one, so that secrecy goes before integrity.
    pub fn join(self, other: Self) -> Self {
        Self {
            label: self.label | other.label,
            trail: if other.label > self.label || self.trail.0 == 0 {
                other.trail
            } else {
                self.trail
            },
        }
    }

    pub fn add(&mut self, other: Self) {
        *self = self.join(other);
    }

    pub fn without(self, bits: u32) -> Self {
        Self {
            label: self.label & !bits,
            ..self
        }
    }
}

type Step = (u32, StepKind, LocId);

/// Every step of every trail. Each names the one before it.
#[derive(Default)]
pub struct Trails {
    steps: Vec<Step>,
    known: FxHashMap<Step, u32>,
}

impl Trails {
    /// How far back to look for a repeat, which a loop would otherwise make without end.
    const REPEATS: usize = 24;

    pub fn extend(&mut self, trail: Trail, kind: StepKind, loc: LocId) -> Trail {
        let repeated = |step: (StepKind, LocId)| step == (kind, loc);
        if self.walk(trail).take(Self::REPEATS).any(repeated) {
            return trail;
        }
        let step = (trail.0, kind, loc);
        Trail(*self.known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as u32
        }))
    }

    /// A trail's steps, last first.
    pub fn walk(&self, trail: Trail) -> impl Iterator<Item = (StepKind, LocId)> {
        let step = |id: u32| Some(self.steps[id.checked_sub(1)? as usize]);
        std::iter::successors(step(trail.0), move |last| step(last.0)).map(|step| (step.1, step.2))
    }

    /// Retells a trail from a remembered call, whose inputs came by `before` and now come by `now`.
    pub fn rebase(&mut self, trail: Trail, before: &[u32], now: &[u32]) -> Trail {
        let mut inside = Vec::new();
        let mut id = trail.0;
        while id != 0 {
            if let Some(&start) = before
                .iter()
                .position(|&t| t == id)
                .and_then(|i| now.get(i))
            {
                let steps = inside.into_iter().rev();
                return steps.fold(Trail(start), |trail, (kind, loc)| {
                    self.extend(trail, kind, loc)
                });
            }
            let (parent, kind, loc) = self.steps[id as usize - 1];
            inside.push((kind, loc));
            id = parent;
        }
        trail
    }
}

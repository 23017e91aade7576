//! The state of a transactional object.

use std::any::Any;

use checkpoint::{Checkpointable, Journal, Snapshot};

use super::{Keeper, Kept, Undone};

pub(crate) struct Journaled<S: Checkpointable> {
    kept: Kept<S>,
    journal: Journal<S>,
    checkpoint: Option<Snapshot<S>>,
    /// Becomes the checkpoint once the domain's other objects have been saved too.
    saved: Option<Snapshot<S>>,
}

impl<S: Checkpointable> Journaled<S> {
    /// The keeper of a state, with a journal if its object is transactional.
    pub(crate) fn boxed_if(transactional: bool, kept: Kept<S>) -> Box<dyn Keeper> {
        if !transactional {
            return Box::new(kept);
        }
        Box::new(Self {
            kept,
            journal: Journal::new(),
            checkpoint: None,
            saved: None,
        })
    }
}

#[cold]
fn describe(error: checkpoint::Error) -> String {
    error.to_string()
}

impl<S: Checkpointable> Keeper for Journaled<S> {
    fn kept(&mut self) -> &mut dyn Any {
        &mut self.kept
    }

    fn can_rebuild(&self) -> bool {
        self.kept.can_rebuild()
    }

    fn clear(&mut self) {
        self.kept.clear();
        // An undo that failed half-way may have left levels open.
        self.journal = Journal::new();
    }

    fn rebuild(&mut self) -> bool {
        self.kept.rebuild()
    }

    fn begin(&mut self) -> Result<(), Box<str>> {
        let begun = self.journal.begin(self.kept.state());
        begun.map_err(|error| describe(error).into())
    }

    fn commit(&mut self) {
        self.journal.commit(self.kept.state());
    }

    fn rollback(&mut self) -> Result<Undone, String> {
        match self.journal.rollback(self.kept.state()) {
            Ok(()) => Ok(Undone::Cleanly),
            Err(checkpoint::Error::DropPanicked) => Ok(Undone::ButDropPanicked),
            Err(error) => Err(describe(error)),
        }
    }

    fn save(&mut self) -> Result<(), String> {
        self.saved = Some(self.kept.state().checkpoint().map_err(describe)?);
        Ok(())
    }

    fn adopt_saved(&mut self) {
        self.checkpoint = self.saved.take();
    }

    fn restore(&mut self) -> Result<(), String> {
        match &self.checkpoint {
            Some(checkpoint) => self.kept.state().restore(checkpoint).map_err(describe),
            None => Ok(()),
        }
    }
}

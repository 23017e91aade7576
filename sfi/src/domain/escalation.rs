//! What the steps of supervision fall back on: checkpoints and spare implementations.

use std::sync::Weak;

use checkpoint::Checkpointable;

use super::Domain;
use crate::fault::Method;
use crate::mode::{Mode, RRef, Resident};
use crate::object::{Journaled, Kept, Object, Replacement, flag};
use crate::{Error, Failure, Interface, window};

const CHECKPOINT: Method = Method::builtin("Domain", "save_checkpoint");

impl<M: Mode> Domain<M> {
    /// Saves the committed state of all the domain's transactional objects, as of one moment, for
    /// [`Step::Restore`](crate::Step::Restore) to go back to. Calls to them wait meanwhile.
    ///
    /// # Errors
    ///
    /// If a state cannot be saved, or this thread is in a call to one of the objects. The earlier
    /// checkpoint then stays.
    pub fn save_checkpoint(&self) -> Result<(), Error> {
        let core = &self.core;
        window::leave(&CHECKPOINT);
        let state = core.state.lock();
        let objects: Vec<_> = state
            .transactional
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        drop(state);
        let mut holds = Object::hold_all(&objects)
            .map_err(|(_, blocked)| core.blocked(&CHECKPOINT, blocked))?;
        holds.retain_mut(|hold| hold.settle() & (flag::ENDED | flag::EMPTY) == 0);
        for hold in &mut holds {
            let saved = hold.lasting(&CHECKPOINT, |keeper| keeper.save());
            saved
                .map_err(|fault| Error::Fault(core.record(fault)))?
                .map_err(|reason| {
                    let call = core.call(&CHECKPOINT);
                    Error::Checkpoint(Box::new(Failure { call, reason }))
                })?;
        }
        for hold in &mut holds {
            let keeper = hold.keeper();
            core.contain(&CHECKPOINT, || keeper.adopt_saved());
        }
        Ok(())
    }

    /// Gives an object another implementation, for [`Step::Fallback`](crate::Step::Fallback) to
    /// swap in. Returns false if the object is another domain's.
    ///
    /// `make` becomes the object's recovery function, and the object stays transactional if it was.
    /// Rrefs of other types than this one's fail with [`Error::Lost`] after the swap.
    ///
    /// ```
    /// # use std::time::Duration;
    /// use sfi::{Domain, RRef, Step, Supervision};
    ///
    /// #[sfi::interface]
    /// trait Filter {
    ///     fn allows(&self, port: u16) -> bool;
    /// }
    /// impl Filter for Vec<bool> {
    ///     fn allows(&self, port: u16) -> bool {
    ///         self[usize::from(port)]
    ///     }
    /// }
    /// #[derive(checkpoint::Checkpointable)]
    /// struct DenyAll;
    /// impl Filter for DenyAll {
    ///     fn allows(&self, _: u16) -> bool {
    ///         false
    ///     }
    /// }
    ///
    /// let domain = Domain::new();
    /// let filter: RRef<dyn Filter> = domain.execute(|| RRef::with_recovery(Vec::new))?.into_dyn();
    /// domain.set_fallback(&filter, || DenyAll);
    /// domain.supervise(Supervision::within(Duration::from_secs(60)).at(1, Step::Fallback));
    /// assert!(filter.allows(80).is_err());
    /// assert_eq!(filter.allows(80), Ok(false));
    /// # Ok::<(), sfi::Error>(())
    /// ```
    pub fn set_fallback<T, S, F>(&self, rref: &RRef<T, M>, mut make: F) -> bool
    where
        T: ?Sized + Interface<S>,
        S: Checkpointable + Resident<M>,
        F: FnMut() -> S + Resident<M>,
    {
        if !self.owns(rref) {
            return false;
        }
        let object = &rref.view.object;
        let kept = Kept::empty(Some(Box::new(move || Some(make()))));
        let place = kept.place();
        let keeper = Journaled::boxed_if(object.transactional, kept);
        object.set_fallback(Replacement::new::<S, T>(keeper, place));
        true
    }
}

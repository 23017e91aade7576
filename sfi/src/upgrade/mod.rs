//! Replaces implementations behind live rrefs.

mod stage;

use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use checkpoint::Checkpointable;
use stage::{ByReference, ByValue, Conversion, Stage, Staged};

use crate::fault::Method;
use crate::mode::{Domain, Mode, RRef, Resident};
use crate::object::{Hold, Object, bury, flag};
use crate::{Error, Failure, Interface, window};

const APPLY: Method = Method::builtin("Upgrade", "apply");

/// New implementations for live objects, which take over together or not at all.
///
/// Clients keep their `RRef<dyn Trait>`. Calls in progress finish on the old version, and calls
/// that arrive meanwhile wait and then run on the new one. An object stays transactional if it
/// was, and if it had a recovery function, that function's result is converted too.
///
/// ```
/// use checkpoint::Checkpointable;
/// use sfi::{Domain, RRef, Upgrade};
///
/// #[sfi::interface]
/// trait Meter {
///     fn add(&mut self, amount: u32) -> u64;
/// }
///
/// #[derive(Checkpointable)]
/// struct Narrow(u32);
/// impl Meter for Narrow {
///     fn add(&mut self, amount: u32) -> u64 {
///         self.0 = self.0.saturating_add(amount);
///         self.0.into()
///     }
/// }
///
/// #[derive(Checkpointable)]
/// struct Wide(u64);
/// impl Meter for Wide {
///     fn add(&mut self, amount: u32) -> u64 {
///         self.0 += u64::from(amount);
///         self.0
///     }
/// }
/// impl From<Narrow> for Wide {
///     fn from(old: Narrow) -> Self {
///         Self(old.0.into())
///     }
/// }
///
/// let domain = Domain::new();
/// let meter: RRef<dyn Meter> = domain.execute(|| RRef::new(Narrow(u32::MAX)))?.into_dyn();
/// Upgrade::new().convert::<Narrow, Wide>(&domain, &meter).apply()?;
/// assert_eq!(meter.add(1)?, 1 << 32);
/// # Ok::<(), sfi::Error>(())
/// ```
#[must_use = "nothing changes until `apply` is called"]
pub struct Upgrade<M: Mode> {
    objects: Vec<Arc<Object>>,
    stages: Vec<Box<dyn Stage>>,
    refusal: Option<Error>,
    mode: PhantomData<M>,
}

impl<M: Mode> Upgrade<M> {
    /// An upgrade of no objects yet.
    pub fn new() -> Self {
        Self {
            objects: Vec::new(),
            stages: Vec::new(),
            refusal: None,
            mode: PhantomData,
        }
    }

    /// Adds an object of `domain` whose state is an `Old`, to be moved into a `New` by `From` or
    /// `TryFrom`.
    ///
    /// The conversion consumes the state, so a checkpoint is taken first. If the upgrade fails,
    /// the old state is rebuilt from that, with defaults in any fields that checkpoints skip.
    pub fn convert<Old, New>(
        self,
        domain: &Domain<M>,
        rref: &RRef<impl Interface<New> + ?Sized, M>,
    ) -> Self
    where
        Old: Checkpointable,
        New: TryFrom<Old, Error: Debug> + Checkpointable + Resident<M>,
    {
        self.add::<Old, New, _>(domain, rref, ByValue::new())
    }

    /// Like [`convert`](Self::convert), for a conversion that borrows the old state. It needs no
    /// checkpoint, and neither type need be `Checkpointable`; so the object cannot be transactional.
    pub fn convert_ref<Old, New>(
        self,
        domain: &Domain<M>,
        rref: &RRef<impl Interface<New> + ?Sized, M>,
    ) -> Self
    where
        Old: 'static,
        New: for<'a> TryFrom<&'a Old, Error: Debug> + Resident<M>,
    {
        let upgrade = self.add::<Old, New, _>(domain, rref, ByReference);
        let object = &rref.view.object;
        upgrade.refuse_if(
            object.transactional,
            object,
            "a transactional object needs `convert`",
        )
    }

    fn add<Old: 'static, New: 'static, T: Interface<New> + ?Sized>(
        mut self,
        domain: &Domain<M>,
        rref: &RRef<T, M>,
        conversion: impl Conversion<Old, New>,
    ) -> Self {
        let object = &rref.view.object;
        self.objects.push(object.clone());
        self.stages
            .push(Box::new(Staged::<_, Old, New, T>::new(conversion)));
        self.refuse_if(
            !domain.owns(rref),
            object,
            "the object is not in the domain given",
        )
    }

    fn refuse_if(mut self, refused: bool, object: &Object, reason: &str) -> Self {
        if refused {
            self.refusal.get_or_insert_with(|| failure(object, reason));
        }
        self
    }

    /// Waits for the calls in progress, converts each state in its domain, and switches.
    ///
    /// # Errors
    ///
    /// [`Error::Upgrade`] if a conversion fails or panics, if a state is not of the type given, or
    /// if an object still has an rref of another type, which could not reach the new state.
    /// [`Error::Busy`] if an object is in a call on this thread or in a suspended async call.
    /// Every object then runs its old version.
    pub fn apply(self) -> Result<(), Error> {
        let Self {
            objects,
            mut stages,
            refusal,
            ..
        } = self;
        refusal.map_or(Ok(()), Err)?;
        let mut ids = BTreeSet::new();
        if let Some(twice) = objects.iter().find(|object| !ids.insert(object.id)) {
            return Err(failure(twice, "the object was added twice"));
        }
        window::leave(&APPLY);
        let mut retired = Vec::with_capacity(objects.len());
        let mut holds = Object::hold_all(&objects)
            .map_err(|(index, blocked)| objects[index].core.blocked(&APPLY, blocked))?;
        let outcome = convert_all(&mut holds, &mut stages);
        if outcome.is_ok() {
            for (hold, stage) in holds.iter_mut().zip(&mut stages) {
                let replacement = stage.finish(hold);
                retired.push(hold.replace(replacement));
            }
        }
        // The callers go on before the old versions are dropped.
        drop(holds);
        for (object, old) in objects.iter().zip(retired) {
            bury(&object.core, old);
        }
        for (object, stage) in objects.iter().zip(stages) {
            object.core.contain(&APPLY, || drop(stage));
        }
        outcome
    }
}

impl<M: Mode> Default for Upgrade<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Mode> Debug for Upgrade<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = self.objects.iter().map(|object| object.id);
        f.debug_tuple("Upgrade")
            .field(&ids.collect::<Vec<_>>())
            .finish()
    }
}

fn failure(object: &Object, reason: impl Into<String>) -> Error {
    let (call, reason) = (object.core.call(&APPLY), reason.into());
    Error::Upgrade(Box::new(Failure { call, reason }))
}

/// Converts every state, or leaves every state as it was.
fn convert_all(holds: &mut [Hold<'_>], stages: &mut [Box<dyn Stage>]) -> Result<(), Error> {
    for (hold, stage) in holds.iter_mut().zip(&*stages) {
        make_ready(hold)?;
        stage
            .check(hold)
            .map_err(|reason| failure(hold.object(), reason))?;
    }
    let outcome = holds
        .iter_mut()
        .zip(&mut *stages)
        .try_for_each(|(hold, stage)| {
            let object = hold.object();
            let reason = match hold.lasting(&APPLY, |keeper| stage.convert(keeper)) {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(reason)) => reason,
                Err(fault) => object.core.record(fault).to_string(),
            };
            Err(failure(object, format!("the conversion failed: {reason}")))
        });
    if outcome.is_err() {
        for (hold, stage) in holds.iter_mut().zip(stages) {
            let restored = hold.lasting(&APPLY, |keeper| stage.put_back(keeper));
            if !matches!(restored, Ok(Ok(()))) {
                hold.object().gate.raise(flag::LOST | flag::CONDEMNED);
            }
            hold.stop_unless(restored, &APPLY, "its state could not be put back");
        }
    }
    outcome
}

fn make_ready(hold: &mut Hold<'_>) -> Result<(), Error> {
    let (flags, object) = (hold.settle(), hold.object());
    let busy = || Error::Busy(Box::new(object.core.call(&APPLY)));
    if flags & flag::ENDED != 0 {
        Err(failure(object, "the object was revoked, lost or destroyed"))
    } else if flags & flag::LENT != 0 {
        Err(busy())
    } else if flags & flag::EMPTY != 0 {
        let rebuilt = hold
            .rebuild()
            .map_err(|fault| Error::Fault(object.core.record(fault)))?;
        rebuilt.then_some(()).ok_or_else(busy)
    } else {
        Ok(())
    }
}

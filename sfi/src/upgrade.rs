//! Replaces implementations behind live rrefs.

use std::any::type_name;
use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use checkpoint::{Checkpointable, Snapshot};

use crate::fault::Method;
use crate::mode::{Domain, Mode, RRef, Resident};
use crate::object::{Hold, Journaled, Keeper, Kept, Object, Replacement, bury, flag};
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
        self.add::<Old, New, _>(domain, rref, ByValue(None))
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
        self.stages.push(Box::new(Staged {
            conversion,
            next: Some(Kept::empty(None)),
            types: PhantomData::<fn(Old, &T)>,
        }));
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

/// One object's part in an upgrade, with its types erased.
trait Stage {
    fn check(&self, hold: &mut Hold<'_>) -> Result<(), String>;
    fn convert(&mut self, old: &mut dyn Keeper) -> Result<(), String>;
    /// Undoes `convert`, if that was begun.
    fn put_back(&mut self, old: &mut dyn Keeper) -> Result<(), String>;
    fn finish(&mut self, hold: &mut Hold<'_>) -> Replacement;
}

struct Staged<C, Old, New, T: ?Sized> {
    conversion: C,
    next: Option<Kept<New>>,
    types: PhantomData<fn(Old, &T)>,
}

fn checked<Old: 'static>(keeper: &mut dyn Keeper) -> &mut Kept<Old> {
    keeper.kept().downcast_mut().expect("the type was checked")
}

impl<C, Old, New, T> Stage for Staged<C, Old, New, T>
where
    C: Conversion<Old, New>,
    Old: 'static,
    New: 'static,
    T: Interface<New> + ?Sized,
{
    fn check(&self, hold: &mut Hold<'_>) -> Result<(), String> {
        if !hold.keeper().kept().is::<Kept<Old>>() {
            return Err(format!("the state is not a `{}`", type_name::<Old>()));
        }
        match hold.object().other_view::<T>() {
            Some(other) => Err(format!(
                "an `RRef<{other}>` to the object is alive, and could not reach the new state; \
                 drop it, and keep only `RRef<{}>`",
                type_name::<T>()
            )),
            None => Ok(()),
        }
    }

    fn convert(&mut self, old: &mut dyn Keeper) -> Result<(), String> {
        let state = self.conversion.convert(checked(old))?;
        self.next.as_mut().expect("one upgrade").fill(state);
        Ok(())
    }

    fn put_back(&mut self, old: &mut dyn Keeper) -> Result<(), String> {
        self.conversion.put_back(checked(old))
    }

    fn finish(&mut self, hold: &mut Hold<'_>) -> Replacement {
        let mut next = self.next.take().expect("one upgrade");
        if let Some(mut recover) = checked::<Old>(hold.keeper()).recovery.take() {
            let convert = |old| C::convert_fresh(old).expect("a recovered state converts");
            next.recovery = Some(Box::new(move || recover().map(convert)));
        }
        let place = next.place();
        Replacement::new::<New, T>(C::keeper(hold.object().transactional, next), place)
    }
}

/// A way to get from the old state to the new.
trait Conversion<Old, New>: 'static {
    fn convert(&mut self, old: &mut Kept<Old>) -> Result<New, String>;
    fn put_back(&mut self, old: &mut Kept<Old>) -> Result<(), String>;
    fn convert_fresh(old: Old) -> Result<New, String>;
    fn keeper(transactional: bool, new: Kept<New>) -> Box<dyn Keeper>;
}

/// Has a snapshot once the old state has been taken.
struct ByValue<Old: Checkpointable>(Option<Snapshot<Old>>);

impl<Old, New> Conversion<Old, New> for ByValue<Old>
where
    Old: Checkpointable,
    New: TryFrom<Old, Error: Debug> + Checkpointable,
{
    fn convert(&mut self, old: &mut Kept<Old>) -> Result<New, String> {
        self.0 = Some(
            old.state()
                .checkpoint()
                .map_err(|error| error.to_string())?,
        );
        Self::convert_fresh(old.take().expect("the object has a state"))
    }

    fn put_back(&mut self, old: &mut Kept<Old>) -> Result<(), String> {
        if let Some(snapshot) = &self.0 {
            old.fill(snapshot.rebuild().map_err(|error| error.to_string())?);
        }
        Ok(())
    }

    fn convert_fresh(old: Old) -> Result<New, String> {
        New::try_from(old).map_err(|error| format!("{error:?}"))
    }

    fn keeper(transactional: bool, new: Kept<New>) -> Box<dyn Keeper> {
        Journaled::boxed_if(transactional, new)
    }
}

struct ByReference;

impl<Old, New> Conversion<Old, New> for ByReference
where
    New: for<'a> TryFrom<&'a Old, Error: Debug> + 'static,
{
    fn convert(&mut self, old: &mut Kept<Old>) -> Result<New, String> {
        New::try_from(old.state()).map_err(|error| format!("{error:?}"))
    }

    fn put_back(&mut self, _: &mut Kept<Old>) -> Result<(), String> {
        Ok(())
    }

    fn convert_fresh(old: Old) -> Result<New, String> {
        New::try_from(&old).map_err(|error| format!("{error:?}"))
    }

    fn keeper(_: bool, new: Kept<New>) -> Box<dyn Keeper> {
        Box::new(new)
    }
}

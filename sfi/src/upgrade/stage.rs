//! Converts one object's state, in a way that can be taken back until all are converted.

use std::any::type_name;
use std::fmt::Debug;
use std::marker::PhantomData;

use checkpoint::{Checkpointable, Snapshot};

use crate::Interface;
use crate::object::{Hold, Journaled, Keeper, Kept, Replacement};

/// One object's part in an upgrade, with its types erased.
pub(super) trait Stage {
    fn check(&self, hold: &mut Hold<'_>) -> Result<(), String>;
    fn convert(&mut self, old: &mut dyn Keeper) -> Result<(), String>;
    /// Undoes `convert`, if that was begun.
    fn put_back(&mut self, old: &mut dyn Keeper) -> Result<(), String>;
    fn finish(&mut self, hold: &mut Hold<'_>) -> Replacement;
}

pub(super) struct Staged<C, Old, New, T: ?Sized> {
    conversion: C,
    next: Option<Kept<New>>,
    types: PhantomData<fn(Old, &T)>,
}

impl<C, Old, New, T: ?Sized> Staged<C, Old, New, T> {
    pub(super) fn new(conversion: C) -> Self {
        Self {
            conversion,
            next: Some(Kept::empty(None)),
            types: PhantomData,
        }
    }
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
pub(super) trait Conversion<Old, New>: 'static {
    fn convert(&mut self, old: &mut Kept<Old>) -> Result<New, String>;
    fn put_back(&mut self, old: &mut Kept<Old>) -> Result<(), String>;
    fn convert_fresh(old: Old) -> Result<New, String>;
    fn keeper(transactional: bool, new: Kept<New>) -> Box<dyn Keeper>;
}

/// Has a snapshot once the old state has been taken.
pub(super) struct ByValue<Old: Checkpointable>(Option<Snapshot<Old>>);

impl<Old: Checkpointable> ByValue<Old> {
    pub(super) fn new() -> Self {
        Self(None)
    }
}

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

pub(super) struct ByReference;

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

//! What pointers to a trait object do: find its concrete type, and act through that.

use std::any::TypeId;

use super::concrete::Ops;
use super::{Concrete, Dynamic, Object, Objects, Shell};
use crate::Error;
use crate::raw::{Counted, Family};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Field, Kind, Type, Variant};
use crate::walk::{Access, Facts, Step, Stop, Tour};

/// The `Access` to trait objects.
pub enum ByTag {}

// SAFETY: the table, the shell and the casts are all those of `T`.
unsafe impl<T: Dynamic + ?Sized> Access<T> for ByTag {
    const OBJECTS: Option<Tags<T>> = Some(Tags {
        shell: T::SHELL,
        objects: T::Object::objects,
        type_of: T::concrete_type,
        widen: |concrete, raw| T::cast(concrete.widen(raw)),
    });
}

/// The operations on pointers to `T`, a trait object in its shell.
pub struct Tags<T: ?Sized> {
    pub(super) shell: Shell,
    objects: fn() -> &'static Objects,
    type_of: fn(&T) -> TypeId,
    widen: fn(&Concrete, *mut ()) -> *mut T,
}

const CHECKED: &str = "other pairs of a pointer and a shell do not compile";

impl<T: ?Sized + 'static> Tags<T> {
    fn find(&self, object: &T) -> Option<(u32, &'static Concrete)> {
        (self.objects)().find((self.type_of)(object))
    }

    fn owning<F: Family>(&self, concrete: &'static Concrete) -> &'static Ops {
        concrete.form(self.shell).owning[F::INDEX]
            .as_ref()
            .expect(CHECKED)
    }

    fn weak<F: Family>(&self, concrete: &'static Concrete) -> &'static Ops {
        concrete.form(self.shell).weak[F::INDEX]
            .as_ref()
            .expect(CHECKED)
    }

    pub(crate) fn describe<F: Family>(&self, schema: &mut Builder) -> Type {
        self.variants(schema, Self::owning::<F>)
    }

    pub(crate) fn describe_weak<F: Counted>(&self, schema: &mut Builder) -> Type {
        let mut ty = self.variants(schema, Self::weak::<F>);
        ty.dangles = !(self.objects)().types.is_empty();
        ty
    }

    fn variants(
        &self,
        schema: &mut Builder,
        ops: fn(&Self, &'static Concrete) -> &'static Ops,
    ) -> Type {
        let mut ty = Type::new(Kind::Object, "dyn", Facts::opaque(4));
        ty.size = size_of::<u32>();
        ty.variants.push(Variant::new("", &[], true, Vec::new()));
        for concrete in &(self.objects)().types {
            let pointer = Field::new("", &[], (ops(self, concrete).describe)(schema));
            (ty.variants).push(Variant::new(concrete.tag, &[], true, vec![pointer]));
        }
        ty
    }

    fn tag(&self, object: &T, saver: &mut Saver) -> Step<&'static Concrete> {
        let reason = match self.find(object) {
            Some(_) if (self.objects)().ambiguous => {
                "two types behind this trait object have the same tag"
            }
            Some((tag, concrete)) => return saver.flat(&tag).map(|()| concrete),
            None => "the type behind this trait object has no tag; declare it with `register!`",
        };
        Err(saver.fail(Error::unsupported(reason)))
    }

    pub(crate) fn save<F: Family>(&self, this: &F::Strong<T>, saver: &mut Saver) -> Step {
        let ops = self.owning::<F>(self.tag(this, saver)?);
        // SAFETY: the operations are those of this kind of pointer to the concrete type.
        unsafe { (ops.save)(F::as_ptr(this).cast(), saver) }
    }

    pub(crate) fn save_weak<F: Counted>(&self, weak: &F::Weak<T>, saver: &mut Saver) -> Step {
        let Some(strong) = F::upgrade(weak) else {
            if (self.objects)().types.is_empty() {
                let reason = "no type behind this trait object has a tag";
                return Err(saver.fail(Error::unsupported(reason)));
            }
            return saver.flat(&0u32);
        };
        let save = self.weak::<F>(self.tag(&strong, saver)?).save;
        // SAFETY: the operations are the concrete type's.
        unsafe { save(F::into_raw(strong).cast(), saver) }
    }

    pub(crate) fn build<F: Family>(&self, reader: &mut Reader<'_>) -> Step<F::Strong<T>> {
        let index = (reader.input.u32()? as usize).checked_sub(1).ok_or(Stop)?;
        let concrete = (self.objects)().types.get(index).ok_or(Stop)?;
        let raw = (self.owning::<F>(concrete).build)(reader)?;
        // SAFETY: it is a new pointer of this kind, with the vtable of its target.
        Ok(unsafe { F::from_raw((self.widen)(concrete, raw)) })
    }

    pub(crate) fn build_weak<F: Counted>(&self, reader: &mut Reader<'_>) -> Step<F::Weak<T>> {
        let index = (reader.input.u32()? as usize).checked_sub(1);
        let concrete = (self.objects)().types.get(index.unwrap_or(0)).ok_or(Stop)?;
        let raw = match index {
            None => F::weak_into_raw(F::weak_new()),
            Some(_) => (self.weak::<F>(concrete).build)(reader)?,
        };
        // SAFETY: as in `build`. One that never had a target can have any vtable.
        Ok(unsafe { F::weak_from_raw((self.widen)(concrete, raw)) })
    }

    /// Restores the pointer without replacing it, if it can. If not, nothing is read.
    pub(crate) fn reuse<F: Family>(
        &self,
        this: &mut F::Strong<T>,
        reader: &mut Reader<'_>,
    ) -> Step<bool> {
        let start = reader.input;
        let number = reader.input.u32()?;
        if let Some((_, concrete)) = self.find(this).filter(|found| found.0 == number)
            // SAFETY: as in `save`, and the pointer is borrowed exclusively.
            && unsafe { (self.owning::<F>(concrete).reuse)(F::as_mut_ptr(this).cast(), reader)? }
        {
            return Ok(true);
        }
        reader.input = start;
        Ok(false)
    }

    pub(crate) fn claim<F: Family>(&self, this: &F::Strong<T>, reader: &mut Reader<'_>) -> Step {
        reader.input.u32()?;
        let ops = self.owning::<F>(self.find(this).ok_or(Stop)?.1);
        // SAFETY: as in `save`.
        unsafe { (ops.claim)(F::as_ptr(this).cast(), reader) }
    }

    pub(crate) fn tour(&self, object: &mut T, tour: &mut Tour<'_>) {
        if let (Shell::Bare, Some((_, concrete))) = (self.shell, self.find(object)) {
            // SAFETY: the function is the concrete type's.
            unsafe { (concrete.tour)((&raw mut *object).cast(), tour) }
        }
    }

    /// # Safety
    ///
    /// The object is not used again.
    pub(crate) unsafe fn dispose_in_place(&self, object: &mut T, load: usize) {
        // SAFETY: the caller's promise, and the function is the concrete type's.
        unsafe {
            match self.find(object) {
                Some((_, concrete)) => {
                    (concrete.form(self.shell).dispose)((&raw mut *object).cast(), load)
                }
                None => std::ptr::drop_in_place(object),
            }
        }
    }
}

//! `Box`.

use super::object;
use crate::discard;
use crate::raw::{Unique, prefetch_start};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Facts, Pointee, Reach, Step, Tour, Walk};

// SAFETY: each function reaches the target through one marker, or one tag.
unsafe impl<T: Pointee + ?Sized> Walk for Box<T> {
    const FACTS: Facts = Facts::opaque(1);
    const LEAF: bool = T::SIMPLE;

    fn describe(schema: &mut Builder) -> Type {
        match T::OBJECTS {
            Some(objects) => objects().describe::<object::Boxed>(schema),
            None => Type::pointer::<Self>(Kind::Indirect, "Box", T::describe(schema), T::WEIGHT),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn save(this: &Self, saver: &mut Saver) -> Step {
        match T::OBJECTS {
            // SAFETY: the pointer is a box's.
            Some(objects) => unsafe { objects().save::<object::Boxed>(&raw const **this, saver) },
            None => saver.indirect(&**this, T::WEIGHT, T::save),
        }
    }

    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        match T::OBJECTS {
            Some(objects) => (objects().build::<object::Boxed>(reader))
                // SAFETY: the pointer is a new box's.
                .map(|raw| unsafe { Box::from_raw(raw) }),
            None => reader.unique::<Unique, T>(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        let reused = match T::OBJECTS {
            // SAFETY: the pointer is a box's, which is borrowed exclusively.
            Some(objects) => unsafe { objects().reuse::<object::Boxed>(&raw mut **this, reader)? },
            None => reader.reuse(&mut **this)?,
        };
        if reused { Ok(()) } else { reader.replace(this) }
    }

    #[inline]
    fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
        match T::OBJECTS {
            // SAFETY: the pointer is a box's.
            Some(objects) => unsafe { objects().claim::<object::Boxed>(&raw const **this, reader) },
            None => reader.claim_body(&**this, T::WEIGHT, T::claim),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &Self, reach: Reach) {
        match reach {
            Reach::Near(_) => prefetch_start(&raw const **this),
            Reach::Far(lookup) => T::prefetch(this, Reach::Near(lookup)),
        }
    }

    #[inline]
    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        T::tour(this, tour);
    }

    fn dispose(this: Self, load: usize) {
        discard::boxed(this, load);
    }
}

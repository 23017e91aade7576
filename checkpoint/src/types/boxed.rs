//! `Box`.

use super::object;
use crate::discard;
use crate::raw::{Unique, prefetch_start};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Access, Facts, Pointee, Reach, Step, Tour, Walk, by_value};

by_value!([T: Pointee + ?Sized] Box<T>);

// SAFETY: each function reaches the target through one marker, or one tag.
unsafe impl<T: Pointee + ?Sized> Walk for Box<T> {
    const FACTS: Facts = object::checked::<Unique, T>(Facts::opaque(1));
    const LEAF: bool = T::Via::SIMPLE;

    fn describe(schema: &mut Builder) -> Type {
        match T::Via::OBJECTS {
            Some(objects) => objects.describe::<Unique>(schema),
            None => Type::pointer::<Self>(
                Kind::Indirect,
                "Box",
                T::Via::describe(schema),
                T::Via::WEIGHT,
            ),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn save(this: &Self, saver: &mut Saver) -> Step {
        match T::Via::OBJECTS {
            Some(objects) => objects.save::<Unique>(this, saver),
            None => saver.indirect(&**this, T::Via::WEIGHT, T::Via::save),
        }
    }

    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        match T::Via::OBJECTS {
            Some(objects) => objects.build::<Unique>(reader),
            None => reader.unique::<Unique, T>(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        let reused = match T::Via::OBJECTS {
            Some(objects) => objects.reuse::<Unique>(this, reader)?,
            None => reader.reuse(&mut **this)?,
        };
        if reused { Ok(()) } else { reader.replace(this) }
    }

    #[inline]
    fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
        match T::Via::OBJECTS {
            Some(objects) => objects.claim::<Unique>(this, reader),
            None => reader.claim_body(&**this, T::Via::WEIGHT, T::Via::claim),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &Self, reach: Reach) {
        match reach {
            Reach::Near(_) => prefetch_start(&raw const **this),
            Reach::Far(lookup) => T::Via::prefetch(this, Reach::Near(lookup)),
        }
    }

    #[inline]
    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        T::Via::tour(this, tour);
    }

    fn dispose(this: Self, load: usize) {
        discard::boxed(this, load);
    }
}

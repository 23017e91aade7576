//! Cells and atomics.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::{self, Ordering};

use super::object::shell;
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Facts, Step, Tour, Visit, Walk, by_value};
use crate::{Error, discard};

fn describe<C: Walk, T: Walk>(name: &'static str, schema: &mut Builder) -> Type {
    let cell = Type::new(Kind::Cell, name, C::FACTS);
    cell.around(&[schema.of::<T>()]).mutable()
}

/// Implements `Walk` for a cell that is stored as its contents are.
macro_rules! cell {
    ([$($generics:tt)*] $ty:ty, $T:ty, $name:expr, save: $save:expr, claim: $claim:expr) => {
        // SAFETY: each function acts on the contents.
        unsafe impl<$($generics)*> Walk for $ty {
            const FACTS: Facts = <$T>::FACTS.in_cell();
            const LEAF: bool = false;

            fn describe(schema: &mut Builder) -> Type {
                describe::<Self, $T>($name, schema)
            }

            #[inline]
            fn save(this: &Self, saver: &mut Saver) -> Step {
                $save(saver, this)
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                <$T>::build(reader).map(Self::new)
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                <$T>::overwrite(this.get_mut(), reader)
            }

            #[inline]
            fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                Self::claim_last(this, reader)?;
                <$T>::skip(reader)
            }

            #[inline]
            fn claim_last(this: &Self, reader: &mut Reader<'_>) -> Step {
                $claim(reader, this)
            }

            #[inline]
            fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                tour.part(this.get_mut());
            }

            #[inline]
            fn dispose(this: Self, load: usize) {
                discard::part(this.into_inner(), load);
            }
        }
    };
}

by_value!([T: Walk] Cell<T>);
cell!([T: Walk] Cell<T>, T, "Cell", save: Saver::cell, claim: Reader::claim_cell);
shell!(RefCell, RefCell);
cell!([T: Walk] RefCell<T>, T, "RefCell", save: Saver::ref_cell, claim: Reader::claim_ref_cell);

macro_rules! atomics {
    ($($width:literal: $($atomic:ident $T:ident),*;)*) => {$($(
        #[cfg(target_has_atomic = $width)]
        by_value!([] atomic::$atomic);
        #[cfg(target_has_atomic = $width)]
        cell!([] atomic::$atomic, $T, "Atomic",
            save: |saver: &mut Saver, this: &Self| saver.flat(&this.load(Ordering::SeqCst)),
            claim: |reader: &mut Reader<'_>, this: &Self| reader.claim_with(this, |this, reader| {
                $T::build(reader).map(|value| this.store(value, Ordering::SeqCst))
            }));
    )*)*};
}

atomics! {
    "8": AtomicBool bool, AtomicU8 u8, AtomicI8 i8;
    "16": AtomicU16 u16, AtomicI16 i16;
    "32": AtomicU32 u32, AtomicI32 i32;
    "64": AtomicU64 u64, AtomicI64 i64;
    "ptr": AtomicUsize usize, AtomicIsize isize;
}

macro_rules! once {
    ($Once:ident) => {
        by_value!([T: Walk] $Once<T>);

        // SAFETY: it is stored as an `Option` is. Once set, its contents stay in place.
        unsafe impl<T: Walk> Walk for $Once<T> {
            const FACTS: Facts = Option::<T>::FACTS.in_cell();
            const LEAF: bool = false;

            fn describe(schema: &mut Builder) -> Type {
                describe::<Self, Option<T>>(stringify!($Once), schema)
            }

            #[inline]
            fn each(this: &Self, visitor: &mut impl Visit) -> Step {
                let contents = this.get();
                visitor.tag(contents.is_some().into(), 1)?;
                contents.map_or(Ok(()), |contents| visitor.field(contents))
            }

            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                Ok(Option::<T>::build(reader)?.map_or_else(Self::new, Self::from))
            }

            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                match (this.get_mut(), reader.input.rest()) {
                    (Some(contents), [1, ..]) => {
                        reader.input.byte()?;
                        T::overwrite(contents, reader)
                    }
                    _ => reader.replace(this),
                }
            }

            fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                let at = reader.input.position();
                match (this.get(), reader.input.byte()?) {
                    (None, 0) => Ok(()),
                    (Some(contents), 1) => T::claim(contents, reader),
                    _ => Err(reader.fail(at, Error::unsupported(SET_SINCE))),
                }
            }

            fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                this.get_mut()
                    .into_iter()
                    .for_each(|contents| tour.part(contents));
            }

            fn spare() -> Option<Self> {
                Some(Self::new())
            }

            fn dispose(this: Self, load: usize) {
                discard::part(this.into_inner(), load);
            }
        }
    };
}

const SET_SINCE: &str = "this cell was set after the snapshot and lies behind a shared pointer, \
                         so it cannot be emptied";

once!(OnceCell);
once!(OnceLock);

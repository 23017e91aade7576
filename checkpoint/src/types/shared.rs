//! `Rc`, `Arc` and their `Weak`s.

use std::any::TypeId;
use std::rc::{self, Rc};
use std::sync::{self, Arc};

use super::object;
use crate::discard;
use crate::raw::{Atomic, Counted, Local};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Access, Facts, Pointee, Reach, Step, Tour, Walk, by_value};

fn describe<F: Counted, T: Pointee + ?Sized, P: Walk>(kind: Kind, schema: &mut Builder) -> Type {
    let name = if kind == Kind::Weak {
        F::WEAK_NAME
    } else {
        F::NAME
    };
    let mut ty = Type::pointer::<P>(kind, name, T::Via::describe(schema), T::Via::WEIGHT);
    ty.node = Some(TypeId::of::<F::Strong<T>>());
    ty
}

macro_rules! shared {
    ($F:ident, $Strong:ident, $module:ident) => {
        by_value!([T: Pointee + ?Sized] $Strong<T>);
        by_value!([T: Pointee + ?Sized] $module::Weak<T>);

        // SAFETY: each function reaches the target through one node number, or one tag.
        unsafe impl<T: Pointee + ?Sized> Walk for $Strong<T> {
            const FACTS: Facts = object::checked::<$F, T>(Facts::opaque(4));
            const LEAF: bool = false;
            const INERT: bool = T::Via::LEAF;

            fn describe(schema: &mut Builder) -> Type {
                match T::Via::OBJECTS {
                    Some(objects) => objects.describe::<$F>(schema),
                    None => describe::<$F, T, Self>(Kind::Strong, schema),
                }
            }

            #[inline]
            fn save(this: &Self, saver: &mut Saver) -> Step {
                match T::Via::OBJECTS {
                    Some(objects) => objects.save::<$F>(this, saver),
                    None => saver.strong::<$F, T>(this),
                }
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                match T::Via::OBJECTS {
                    Some(objects) => objects.build::<$F>(reader),
                    None => reader.strong::<$F, T>(),
                }
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                let reused = match T::Via::OBJECTS {
                    Some(objects) => objects.reuse::<$F>(this, reader)?,
                    None => reader.reuse_strong::<$F, T>(this)?,
                };
                if reused { Ok(()) } else { reader.replace(this) }
            }

            #[inline]
            fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                match T::Via::OBJECTS {
                    Some(objects) => objects.claim::<$F>(this, reader),
                    None => reader.claim_strong::<$F, T>(this),
                }
            }

            #[inline]
            fn matches(this: &Self, reader: &mut Reader<'_>) -> bool {
                T::Via::LEAF && reader.matches_strong::<$F, T>(this)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn prefetch(this: &Self, reach: Reach) {
                if let Reach::Near(lookup) = reach {
                    lookup.prefetch(Self::as_ptr(this).cast());
                }
            }

            #[inline]
            fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                if !T::Via::LEAF {
                    tour.shared(this);
                }
            }

            #[inline]
            fn dispose(this: Self, load: usize) {
                discard::shared::<$F, T>(this, load);
            }
        }

        // SAFETY: each function reads or writes one node number, after a tag for a trait object.
        unsafe impl<T: Pointee + ?Sized> Walk for $module::Weak<T> {
            const FACTS: Facts = object::checked::<$F, T>(Facts::opaque(4));
            const LEAF: bool = false;

            fn describe(schema: &mut Builder) -> Type {
                match T::Via::OBJECTS {
                    Some(objects) => objects.describe_weak::<$F>(schema),
                    None => describe::<$F, T, Self>(Kind::Weak, schema),
                }
            }

            #[inline]
            fn save(this: &Self, saver: &mut Saver) -> Step {
                match T::Via::OBJECTS {
                    Some(objects) => objects.save_weak::<$F>(this, saver),
                    None => saver.weak::<$F, T>(this),
                }
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                match T::Via::OBJECTS {
                    Some(objects) => objects.build_weak::<$F>(reader),
                    None => reader.weak::<$F, T>(),
                }
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                Self::build(reader).map(|weak| *this = weak)
            }

            #[inline]
            fn claim(_this: &Self, reader: &mut Reader<'_>) -> Step {
                match T::Via::OBJECTS {
                    Some(_) => Self::skip(reader),
                    None => reader.input.u32().map(drop),
                }
            }
        }
    };
}

shared!(Local, Rc, rc);
shared!(Atomic, Arc, sync);

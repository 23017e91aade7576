//! Collections whose elements keep their places. Each is stored as a boxed slice would be.

use std::borrow::Cow;
use std::collections::{LinkedList, VecDeque};

use super::slices::{self, Elements, claim_all, extend, save_all};
use crate::discard::{self, Held};
use crate::raw::prefetch;
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Access, Facts, Reach, Step, Tour, Walk, by_value, weight};

#[inline]
pub(super) fn build_vec<T: Walk>(reader: &mut Reader<'_>) -> Step<Vec<T>> {
    let count = reader.count(T::FACTS.min)?;
    let mut vec = Vec::with_capacity(count);
    extend(&mut vec, count, reader).map(|()| vec)
}

#[inline]
fn overwrite_vec<T: Walk>(vec: &mut Vec<T>, reader: &mut Reader<'_>) -> Step {
    let count = reader.input.count()?;
    if count == vec.len() {
        return slices::overwrite(vec, true, reader);
    }
    vec.drain(count.min(vec.len())..).for_each(discard::later);
    // First, because the elements must not move once they are being overwritten.
    let missing = count - vec.len();
    vec.reserve(missing);
    slices::overwrite(vec, true, reader)?;
    extend(vec, missing, reader)
}

/// Implements `Walk` for a collection of `T`, given how to treat its body.
macro_rules! sequence {
    (
        [$($generics:tt)*] $ty:ty, $T:ty, $name:literal,
        save: $save:expr, build: $build:expr, overwrite: $overwrite:expr,
        $(start: $start:expr,)?
    ) => {
        $crate::walk::by_value!([$($generics)*] $ty);

        // SAFETY: the body is a slice's, and each function reaches it through one marker.
        unsafe impl<$($generics)*> Walk for $ty {
            const FACTS: Facts = Facts::opaque(2);
            const LEAF: bool = <$T>::FACTS.simple;

            fn describe(schema: &mut Builder) -> Type {
                let body = <Elements as Access<[$T]>>::describe(schema);
                Type::pointer::<Self>(Kind::Indirect, $name, body, weight::<$T>())
            }

            #[inline]
            fn save(this: &Self, saver: &mut Saver) -> Step {
                let save: fn(&Self, &mut Saver) -> Step = $save;
                save(this, saver)
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                reader.indirect(weight::<$T>(), $build)
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                reader.overwrite_body(this, weight::<$T>(), $overwrite)
            }

            fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                if <$T>::LEAF {
                    return Self::skip(reader);
                }
                reader.claim_body(this, weight::<$T>(), |this, reader| {
                    claim_all(this.iter(), reader)
                })
            }

            $(#[cfg_attr(not(debug_assertions), inline(always))]
            fn prefetch(this: &Self, reach: Reach) {
                match reach {
                    Reach::Near(_) => prefetch($start(this)),
                    Reach::Far(lookup) => {
                        <Elements as Access<[$T]>>::prefetch(this, Reach::Near(lookup))
                    },
                }
            })?

            #[inline]
            fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                tour.parts(this.iter_mut());
            }

            fn spare() -> Option<Self> {
                Some(Self::new())
            }

            fn dispose(this: Self, load: usize) {
                if !<$T>::LEAF {
                    let load = load + weight::<$T>();
                    this.into_iter().for_each(|element| discard::part(element, load));
                }
            }
        }
    };
}
#[cfg(feature = "smallvec")]
pub(super) use sequence;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn save_slice<T: Walk>(slice: &[T], saver: &mut Saver) -> Step {
    // There is nothing to gain by putting off an empty one.
    let weight = if slice.is_empty() { 0 } else { weight::<T>() };
    saver.indirect(slice, weight, Elements::save)
}

/// Overwrites a collection that can be resized at its end without moving its elements.
pub(super) fn overwrite_each<C, T: Walk>(
    this: &mut C,
    reader: &mut Reader<'_>,
    len: usize,
    pop: fn(&mut C) -> Option<T>,
    reserve: fn(&mut C, usize),
) -> Step
where
    C: Extend<T>,
    for<'a> &'a mut C: IntoIterator<Item = &'a mut T>,
{
    let count = reader.input.count()?;
    (count..len)
        .filter_map(|_| pop(this))
        .for_each(discard::later);
    reserve(this, count.saturating_sub(len));
    for element in &mut *this {
        T::overwrite(element, reader)?;
        reader.input.padding(T::FACTS.min)?;
    }
    let mut rest = Held::new(Vec::new());
    extend(&mut rest, count.saturating_sub(len), reader)?;
    this.extend(Held::release(rest));
    Ok(())
}

sequence! {
    [T: Walk] Vec<T>, T, "Vec",
    save: |this, saver| save_slice(this, saver),
    build: build_vec,
    overwrite: overwrite_vec,
    start: Vec::as_ptr,
}

sequence! {
    [T: Walk] VecDeque<T>, T, "VecDeque",
    save: |this, saver| saver.indirect(this, weight::<T>(), |this, saver| match this.as_slices() {
        (whole, []) => Elements::save(whole, saver),
        _ => save_all(this.iter(), saver),
    }),
    build: |reader| build_vec(reader).map(Self::from),
    overwrite: |this, reader| overwrite_each(this, reader, this.len(), Self::pop_back, Self::reserve),
}

sequence! {
    [T: Walk] LinkedList<T>, T, "LinkedList",
    save: |this, saver| saver.indirect(this, weight::<T>(), |this, saver| save_all(this.iter(), saver)),
    build: |reader| build_vec::<T>(reader).map(Self::from_iter),
    overwrite: |this, reader| overwrite_each(this, reader, this.len(), Self::pop_back, |_, _| {}),
}

by_value!([T: Walk + Clone] Cow<'static, [T]>);

// SAFETY: it is stored as a `Vec` is.
unsafe impl<T: Walk + Clone> Walk for Cow<'static, [T]> {
    const FACTS: Facts = Vec::<T>::FACTS;
    const LEAF: bool = Vec::<T>::LEAF;

    fn describe(schema: &mut Builder) -> Type {
        let body = <Elements as Access<[T]>>::describe(schema);
        Type::pointer::<Self>(Kind::Indirect, "Vec", body, weight::<T>())
    }

    #[inline]
    fn save(this: &Self, saver: &mut Saver) -> Step {
        save_slice(this, saver)
    }

    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        reader.indirect(weight::<T>(), |reader| build_vec(reader).map(Cow::Owned))
    }

    #[inline]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        match this {
            Cow::Owned(vec) => Vec::overwrite(vec, reader),
            Cow::Borrowed(_) => reader.replace(this),
        }
    }

    fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
        reader.claim_body(&**this, weight::<T>(), Elements::claim)
    }

    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        if let Cow::Owned(vec) = this {
            tour.part(vec);
        }
    }

    fn dispose(this: Self, load: usize) {
        if let Cow::Owned(vec) = this {
            discard::part(vec, load);
        }
    }
}

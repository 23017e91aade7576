//! Arrays and slices.

use std::mem::{self, MaybeUninit};
use std::ptr;

use crate::discard;
use crate::encoding::Cursor;
use crate::raw::{self, Family};
use crate::read::Reader;
use crate::save::{Lookup, Saver};
use crate::schema::{Builder, Kind, Type, TypeRef};
use crate::walk::{Access, Facts, Pointee, Reach, Step, Stop, Tour, Walk, by_value, weight};

/// The elements built so far, which are discarded if the rest cannot be.
struct Prefix<T: Walk>(*mut T, usize);

impl<T: Walk> Drop for Prefix<T> {
    fn drop(&mut self) {
        // SAFETY: so many elements were written, and nobody else will drop them.
        (0..self.1).for_each(|index| discard::later(unsafe { self.0.add(index).read() }));
    }
}

/// Whether the elements are of one size, and own nothing.
const fn is_fixed<T: Walk>() -> bool {
    T::FACTS.flat && T::FACTS.is_fixed() && T::FACTS.min > 0 && !mem::needs_drop::<T>()
}

/// Whether the elements can be copied from the bytes, whole or in runs.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_copied<T: Walk>(reader: &Reader<'_>) -> bool {
    is_fixed::<T>() && reader.can_copy::<T>()
}

/// Builds all of `count` elements, or none. With `padded`, they are those of a slice.
///
/// # Safety
///
/// `place` has room for them.
#[inline]
unsafe fn fill<T: Walk>(
    place: *mut T,
    count: usize,
    padded: bool,
    reader: &mut Reader<'_>,
) -> Step {
    if is_copied::<T>(reader) {
        // SAFETY: the caller's promise.
        return unsafe { reader.copy_to(place, count) };
    }
    if is_fixed::<T>() {
        return reader.each_fixed::<T>(count, |index, reader| {
            // SAFETY: the caller's promise.
            T::build(reader).map(|element| unsafe { place.add(index).write(element) })
        });
    }
    let mut prefix = Prefix(place, 0);
    while prefix.1 < count {
        // SAFETY: the caller's promise.
        unsafe { place.add(prefix.1).write(T::build(reader)?) };
        prefix.1 += 1;
        reader.input.padding(T::FACTS.min | usize::from(!padded))?;
    }
    mem::forget(prefix);
    Ok(())
}

/// Builds `count` more elements.
#[inline]
pub(super) fn extend<T: Walk>(vec: &mut Vec<T>, count: usize, reader: &mut Reader<'_>) -> Step {
    vec.reserve_exact(count);
    // SAFETY: there is room, and `fill` writes all the elements or fails.
    unsafe {
        fill::<T>(vec.as_mut_ptr().add(vec.len()), count, true, reader)?;
        vec.set_len(vec.len() + count);
    }
    Ok(())
}

/// Overwrites the elements of a slice, or with `padded` false of an array.
#[inline]
pub(super) fn overwrite<T: Walk>(
    elements: &mut [T],
    padded: bool,
    reader: &mut Reader<'_>,
) -> Step {
    if is_copied::<T>(reader) {
        // SAFETY: the old elements own nothing.
        return unsafe { reader.copy_to(elements.as_mut_ptr(), elements.len()) };
    }
    if is_fixed::<T>() {
        let count = elements.len();
        return reader.each_fixed::<T>(count, |index, reader| {
            T::overwrite(&mut elements[index], reader)
        });
    }
    let long = !T::FACTS.flat && elements.len() >= raw::LONG;
    for index in 0..elements.len() {
        if long {
            for (turns, reach) in [
                (2, Reach::Near(Lookup::NONE)),
                (1, Reach::Far(Lookup::NONE)),
            ] {
                if let Some(ahead) = elements.get(index + turns * raw::AHEAD) {
                    T::prefetch(ahead, reach);
                }
            }
        }
        T::overwrite(&mut elements[index], reader)?;
        reader.input.padding(T::FACTS.min | usize::from(!padded))?;
    }
    Ok(())
}

/// Saves a count and so many elements.
#[inline]
pub(super) fn save_all<'a, T: Walk>(
    elements: impl ExactSizeIterator<Item = &'a T> + Clone,
    saver: &mut Saver,
) -> Step {
    let len = elements.len();
    saver.number(len)?;
    saver.sequence(elements, len, T::prefetch, |saver, element| {
        T::save(element, saver)?;
        saver.padding(T::FACTS.min)
    })
}

/// Claims a count and so many elements.
pub(super) fn claim_all<'a, T: Walk>(
    mut elements: impl ExactSizeIterator<Item = &'a T>,
    reader: &mut Reader<'_>,
) -> Step {
    if reader.input.count()? != elements.len() {
        return Err(Stop);
    }
    elements.try_for_each(|element| {
        T::claim(element, reader)?;
        reader.input.padding(T::FACTS.min)
    })
}

by_value!([T: Walk, const N: usize] [T; N]);

// SAFETY: every function visits the elements in order.
unsafe impl<T: Walk, const N: usize> Walk for [T; N] {
    const FACTS: Facts = T::FACTS.times(N);
    const LEAF: bool = T::LEAF;

    fn describe(schema: &mut Builder) -> Type {
        let mut ty = Type::new(Kind::Array, "array", Self::FACTS).around(&[schema.of::<T>()]);
        ty.size = N;
        ty
    }

    #[inline]
    fn save(this: &Self, saver: &mut Saver) -> Step {
        saver.slice(this)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn put(this: &Self, out: *mut u8) -> *mut u8 {
        // SAFETY: the caller's promise, which covers every element.
        unsafe {
            if T::FACTS.image {
                ptr::copy_nonoverlapping(this.as_ptr().cast(), out, size_of::<Self>());
                return out.add(size_of::<Self>());
            }
            this.iter().fold(out, |out, element| T::put(element, out))
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        let mut array = MaybeUninit::<Self>::uninit();
        // SAFETY: `fill` writes all the elements, or fails.
        unsafe {
            fill::<T>(array.as_mut_ptr().cast(), N, false, reader).map(|()| array.assume_init())
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        overwrite(this, false, reader)
    }

    #[inline]
    fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
        if T::LEAF {
            return Self::skip(reader);
        }
        this.iter()
            .try_for_each(|element| T::claim(element, reader))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &Self, reach: Reach) {
        this.iter()
            .take(4)
            .for_each(|element| T::prefetch(element, reach));
    }

    #[inline]
    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        this.iter_mut().for_each(|element| tour.part(element));
    }

    fn dispose(this: Self, load: usize) {
        this.into_iter()
            .for_each(|element| discard::part(element, load));
    }
}

/// The [`Access`] to slices.
pub enum Elements {}

impl<T: Walk> Pointee for [T] {
    type Via = Elements;
}

// SAFETY: every function visits a count and then the elements in order.
unsafe impl<T: Walk> Access<[T]> for Elements {
    const SIMPLE: bool = T::FACTS.simple;
    const LEAF: bool = T::LEAF;
    const WEIGHT: usize = weight::<T>();

    fn describe(schema: &mut Builder) -> TypeRef {
        schema.add::<[T]>(|schema| {
            Type::new(Kind::Slice, "slice", Facts::opaque(1)).around(&[schema.of::<T>()])
        })
    }

    #[inline]
    fn save(this: &[T], saver: &mut Saver) -> Step {
        if T::FACTS.min == 0 {
            return save_all(this.iter(), saver);
        }
        saver.number(this.len())?;
        saver.slice(this)
    }

    #[inline]
    fn reserve<F: Family>(mut body: Cursor<'_>, reader: &mut Reader<'_>) -> Step<*mut [T]> {
        let count = body.count()?;
        reader.allow(body, count, T::FACTS.min)?;
        Ok(F::new_uninit_slice(count))
    }

    fn vacant<F: Family>() -> *mut [T] {
        F::new_uninit_slice(0)
    }

    #[inline]
    unsafe fn fill(place: *mut [T], reader: &mut Reader<'_>) -> Step {
        reader.input.count()?;
        // SAFETY: the caller's promise.
        unsafe { fill::<T>(place.cast(), place.len(), true, reader) }
    }

    #[inline]
    fn fits(this: &[T], mut body: Cursor<'_>) -> bool {
        body.count().is_ok_and(|count| count == this.len())
    }

    #[inline]
    fn overwrite(this: &mut [T], reader: &mut Reader<'_>) -> Step {
        reader.input.count()?;
        overwrite(this, true, reader)
    }

    fn claim(this: &[T], reader: &mut Reader<'_>) -> Step {
        claim_all(this.iter(), reader)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &[T], reach: Reach) {
        this.iter()
            .take(2)
            .for_each(|element| T::prefetch(element, reach));
    }

    #[inline]
    fn tour(this: &mut [T], tour: &mut Tour<'_>) {
        tour.parts(this);
    }

    unsafe fn dispose_in_place(this: &mut [T], load: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if T::LEAF {
                return ptr::drop_in_place(this);
            }
            this.iter()
                .for_each(|element| discard::part(ptr::read(element), load));
        }
    }
}

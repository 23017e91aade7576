//! What `Box`, `Rc` and `Arc` can point at.

use std::mem::ManuallyDrop;
use std::ptr;

use super::{Reach, Step, Tour, Walk, weight};
use crate::discard;
use crate::encoding::Cursor;
use crate::raw::{Counted, Family};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, TypeRef};
use crate::types::object::Tags;

/// A sized checkpointable type, a slice, a string type, or a declared trait object, which may be
/// in a cell or a lock.
///
/// Each sized type has an impl of its own. One for all would cover every `RefCell`, and the
/// compiler would then allow no other for a `RefCell` of a trait object.
#[diagnostic::on_unimplemented(
    message = "a pointer to `{Self}` cannot be checkpointed",
    label = "not `Checkpointable`",
    note = "derive `Checkpointable` for the target, or declare a trait object with \
            `checkpoint::trait_object!`"
)]
pub trait Pointee: 'static {
    type Via: Access<Self>;
}

/// Implements [`Pointee`] for a type that has [`Walk`].
macro_rules! by_value {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> $crate::walk::Pointee for $ty {
            type Via = $crate::walk::ByValue;
        }
    };
}
pub(crate) use by_value;

/// The `Access` to sized types.
pub enum ByValue {}

/// How a pointer acts on its target, a `T`.
///
/// The functions are those of [`Walk`]. A trait object has only `OBJECTS`: its pointers act
/// through the concrete type.
///
/// # Safety
///
/// As for [`Walk`]. `reserve` and `fill` together make a valid value.
pub unsafe trait Access<T: ?Sized + 'static> {
    const OBJECTS: Option<Tags<T>> = None;
    /// Whether a pointer to this is a leaf.
    const SIMPLE: bool = false;
    const SIZED: bool = false;
    const LEAF: bool = false;
    const WEIGHT: usize = 256;

    fn describe(_schema: &mut Builder) -> TypeRef {
        unreachable!()
    }

    fn save(_this: &T, _saver: &mut Saver) -> Step {
        unreachable!()
    }

    /// Allocates for the value at `body`.
    fn reserve<F: Family>(_body: Cursor<'_>, _reader: &mut Reader<'_>) -> Step<*mut T> {
        unreachable!()
    }

    /// Allocates for a value that there will never be.
    fn vacant<F: Family>() -> *mut T {
        unreachable!()
    }

    /// A `Weak` to a new allocation whose value is gone.
    fn dead<F: Counted>() -> F::Weak<T> {
        // SAFETY: `ManuallyDrop<T>` has the layout of `T`. The value is neither read nor dropped.
        unsafe {
            let strong = F::from_raw(Self::vacant::<F>() as *mut ManuallyDrop<T>);
            F::weak_from_raw(F::weak_into_raw(F::downgrade(&strong)) as *mut T)
        }
    }

    /// A `Weak` that never had a target, as nearly as the type allows.
    fn dangling<F: Counted>() -> F::Weak<T> {
        Self::dead::<F>()
    }

    /// # Safety
    ///
    /// `place` is from `reserve` for the reader's position, and nothing reads it meanwhile.
    unsafe fn fill(_place: *mut T, _reader: &mut Reader<'_>) -> Step {
        unreachable!()
    }

    /// Whether `overwrite` can make `this`, which is not sized, the value at `body`.
    fn fits(_this: &T, _body: Cursor<'_>) -> bool {
        unreachable!()
    }

    fn overwrite(_this: &mut T, _reader: &mut Reader<'_>) -> Step {
        unreachable!()
    }

    fn claim(_this: &T, _reader: &mut Reader<'_>) -> Step {
        unreachable!()
    }

    #[inline]
    fn claim_last(this: &T, reader: &mut Reader<'_>) -> Step {
        Self::claim(this, reader)
    }

    fn matches(_this: &T, _reader: &mut Reader<'_>) -> bool {
        false
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(_this: &T, _reach: Reach) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tour(this: &mut T, tour: &mut Tour<'_>) {
        if let Some(objects) = Self::OBJECTS {
            objects.tour(this, tour);
        }
    }

    /// # Safety
    ///
    /// The value is not used again.
    unsafe fn dispose_in_place(this: &mut T, load: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match Self::OBJECTS {
                Some(objects) => objects.dispose_in_place(this, load),
                None => ptr::drop_in_place(this),
            }
        }
    }
}

// SAFETY: each function is the type's own.
unsafe impl<T: Walk> Access<T> for ByValue {
    const SIMPLE: bool = T::FACTS.simple;
    const SIZED: bool = true;
    const LEAF: bool = T::LEAF;
    const WEIGHT: usize = weight::<T>();

    fn describe(schema: &mut Builder) -> TypeRef {
        schema.of::<T>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn save(this: &T, saver: &mut Saver) -> Step {
        T::save(this, saver)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reserve<F: Family>(body: Cursor<'_>, _reader: &mut Reader<'_>) -> Step<*mut T> {
        { body }.take(T::FACTS.min).map(|_| F::new_uninit())
    }

    fn vacant<F: Family>() -> *mut T {
        F::new_uninit()
    }

    #[inline]
    fn dangling<F: Counted>() -> F::Weak<T> {
        F::weak_new()
    }

    #[inline]
    unsafe fn fill(place: *mut T, reader: &mut Reader<'_>) -> Step {
        // Apart, so that a large array which can be copied takes no room on the stack.
        #[inline]
        unsafe fn by_value<T: Walk>(place: *mut T, reader: &mut Reader<'_>) -> Step {
            // SAFETY: the caller's promise.
            T::build(reader).map(|value| unsafe { place.write(value) })
        }
        // SAFETY: the caller's promise.
        unsafe {
            if T::FACTS.image && reader.can_copy::<T>() {
                reader.copy_to(place, 1)
            } else {
                by_value(place, reader)
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn overwrite(this: &mut T, reader: &mut Reader<'_>) -> Step {
        T::overwrite(this, reader)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim(this: &T, reader: &mut Reader<'_>) -> Step {
        T::claim(this, reader)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_last(this: &T, reader: &mut Reader<'_>) -> Step {
        T::claim_last(this, reader)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn matches(this: &T, reader: &mut Reader<'_>) -> bool {
        T::matches(this, reader)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &T, reach: Reach) {
        T::prefetch(this, reach);
    }

    #[inline]
    fn tour(this: &mut T, tour: &mut Tour<'_>) {
        tour.parts([this]);
    }

    #[inline]
    unsafe fn dispose_in_place(this: &mut T, load: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if T::LEAF {
                ptr::drop_in_place(this);
            } else {
                discard::part(ptr::read(this), load);
            }
        }
    }
}

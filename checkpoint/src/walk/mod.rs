//! The operations that a checkpointable type provides, and from which all else is made.

#![allow(unsafe_code)]

mod custom;
mod facts;
mod fields;
mod pointee;
mod runs;
mod tour;

use std::mem::{self, ManuallyDrop};

#[cfg(feature = "serde")]
pub use custom::Convert;
pub use custom::{Converted, Custom, Identity, With};
pub use facts::{DropProbe, Facts, NoDrop, all};
pub use fields::{Visit, VisitMut};
pub(crate) use pointee::by_value;
pub use pointee::{Access, ByValue, Pointee};
pub use tour::Tour;

use crate::discard::Held;
use crate::read::Reader;
use crate::save::{Lookup, Saver};
use crate::schema::{Builder, Type, TypeRef};

/// Ends a walk. The saver or reader knows why; if it does not, the bytes are malformed.
#[derive(Debug)]
pub struct Stop;

/// The result of a part of a walk.
pub type Step<T = ()> = Result<T, Stop>;

/// What one more level of pointers to `T` adds to the *load*, the measure of stack in use.
///
/// It is zero for a leaf, below which there is no recursion to bound.
pub(crate) const fn weight<T: Walk>() -> usize {
    if T::LEAF { 0 } else { size_of::<T>() + 256 }
}

/// How far to look ahead from a value.
#[derive(Clone, Copy)]
pub enum Reach {
    /// The targets of its pointers.
    Near(Lookup),
    /// The targets of theirs. The first are in the cache by now.
    Far(Lookup),
}

/// The hidden half of [`Checkpointable`](crate::Checkpointable).
///
/// Structs and enums implement `each`, `each_mut` and `assemble`, on which the provided functions
/// are built. Other types override those. No function takes `self`, so that none can clash with a
/// method of the user's.
///
/// # Safety
///
/// 1. All functions, and the layout that `describe` gives, agree on the bytes of a value.
/// 2. `FACTS` and `LEAF` are true of the type.
/// 3. What is passed to a saver, reader or visitor is a part of `this`, not a temporary, unless it
///    is a leaf: the callee may keep its address until the whole walk ends.
/// 4. No code of the user's runs in `save` unless `Saver::before_user_code` allowed it. In
///    `build` it is given nothing but finished keys, and parts are kept in a `Held`.
/// 5. `each_mut` visits every field once, and `OWN_DROP` is false only if dropping those is all
///    that dropping the value does.
///
/// The derive keeps these rules by listing the same fields, in one order, in every function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be checkpointed",
    label = "not `Checkpointable`",
    note = "derive `Checkpointable` for it, or mark the field `#[checkpoint(skip)]`, \
            `#[checkpoint(identity)]`, `#[checkpoint(with = module)]` or `#[checkpoint(serde)]`"
)]
pub unsafe trait Walk: Pointee<Via = ByValue> + Sized + 'static {
    /// What is known without looking behind a pointer, so that recursive types have it too.
    const FACTS: Facts;
    /// Whether the type has bounded depth and no cell, lock, shared pointer, custom field or `Drop`.
    /// Saving a leaf cannot fail, and puts nothing off.
    const LEAF: bool;
    /// Whether, as a key, the type can be hashed and built at any moment of a restore.
    const INERT: bool = Self::LEAF;
    /// The width of the tag that selects a variant.
    const TAG_BYTES: usize = 0;
    /// Whether the value must be dropped whole.
    const OWN_DROP: bool = true;

    fn describe(schema: &mut Builder) -> Type;

    /// Shows the tag, if there is one, and the stored fields.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each(_this: &Self, _visitor: &mut impl Visit) -> Step {
        Ok(())
    }

    /// Shows all fields.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each_mut(_this: &mut Self, _visitor: &mut impl VisitMut) -> Step {
        Ok(())
    }

    /// Builds the fields of a variant.
    fn assemble(_tag: u32, _reader: &mut Reader<'_>) -> Step<Self> {
        Err(Stop)
    }

    /// Appends the value's bytes.
    #[inline]
    fn save(this: &Self, saver: &mut Saver) -> Step {
        if Self::FACTS.flat {
            saver.flat(this)
        } else {
            Self::each(this, saver)
        }
    }

    /// Writes the value's bytes, and returns their end.
    ///
    /// # Safety
    ///
    /// The type is flat, and `out` has room for `FACTS.max` bytes.
    #[inline]
    unsafe fn put(this: &Self, out: *mut u8) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { fields::put(this, out) }
    }

    /// Makes a new value.
    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        reader.require(Self::FACTS.min)?;
        let tag = reader.input.tag(Self::TAG_BYTES)?;
        Self::assemble(tag, reader)
    }

    /// Restores a value that nobody else can see, reusing what it can.
    #[inline]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        reader.require(Self::FACTS.min)?;
        let tag = reader.input.tag(Self::TAG_BYTES)?;
        if tag == fields::tag(this) {
            Self::each_mut(this, reader)
        } else {
            fields::change_variant(this, tag, reader)
        }
    }

    /// Lists the cells of a shared value for restoring, and changes nothing.
    ///
    /// Outside its cells, the value is the one that was saved.
    #[inline]
    fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
        if Self::LEAF {
            Self::skip(reader)
        } else {
            Self::each(this, &mut fields::Claim(reader))
        }
    }

    /// As `claim`, where nothing follows the value, so the reader need not pass it.
    #[inline]
    fn claim_last(this: &Self, reader: &mut Reader<'_>) -> Step {
        Self::claim(this, reader)
    }

    /// Passes over a value.
    #[inline]
    fn skip(reader: &mut Reader<'_>) -> Step {
        reader.skip::<Self>()
    }

    /// Passes over an inert value if it is exactly `this`. Otherwise the reader ends up anywhere.
    #[inline]
    fn matches(this: &Self, reader: &mut Reader<'_>) -> bool {
        reader.matches(this)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch(this: &Self, reach: Reach) {
        if !Self::FACTS.flat {
            let _ = Self::each(this, &mut fields::Prefetch(reach));
        }
    }

    /// Shows the parts that the value alone owns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        let _ = Self::each_mut(this, tour);
    }

    /// A value that owns nothing, to leave where a deep one is cut off.
    fn spare() -> Option<Self> {
        None
    }

    // The derive reaches a field's type only through these five, so that a type without this
    // trait gives one error rather than one for each function.

    fn listed(schema: &mut Builder) -> TypeRef {
        schema.of::<Self>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shown(this: &Self, visitor: &mut impl Visit) -> Step {
        visitor.field(this)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shown_mut(this: &mut Self, visitor: &mut impl VisitMut) -> Step {
        visitor.field(this)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn held(reader: &mut Reader<'_>) -> Step<Held<Self>> {
        reader.field()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn released(held: Held<Self>) -> Self {
        Held::release(held)
    }

    /// Drops the value, and puts off what lies too deep.
    fn dispose(mut this: Self, load: usize) {
        if Self::OWN_DROP {
            Self::tour(&mut this, &mut Tour::detach(load));
            mem::drop(this);
        } else {
            let _ = Self::each_mut(&mut ManuallyDrop::new(this), &mut fields::Dispose(load));
        }
    }
}

//! Tuples, and the structs and enums of std that the derive cannot take apart.

use std::any::Any;
use std::borrow::Cow;
use std::mem::offset_of;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::{Bound, RangeBounds, RangeInclusive};

use crate::discard::{self, Held};
use crate::read::Reader;
use crate::schema::{Builder, Field, Type};
use crate::walk::{Facts, Step, Tour, Visit, VisitMut, Walk, by_value};

macro_rules! tuples {
    ($(($($T:ident $index:tt),+))*) => {$(
        by_value!([$($T: Walk),+] ($($T,)+));

        // SAFETY: as the derive would write it.
        unsafe impl<$($T: Walk),+> Walk for ($($T,)+) {
            const FACTS: Facts = Facts::record(
                &[$($T::FACTS),+],
                &[$(offset_of!(Self, $index)),+],
                size_of::<Self>(),
            );
            const LEAF: bool = $($T::LEAF)&&+;
            const INERT: bool = $($T::INERT)&&+;
            const OWN_DROP: bool = false;

            fn describe(schema: &mut Builder) -> Type {
                let fields = vec![$(Field::new(stringify!($index), &[], schema.of::<$T>())),+];
                Type::record::<Self>("tuple", &[], fields)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn each(this: &Self, visitor: &mut impl Visit) -> Step {
                $(visitor.field(&this.$index)?;)+
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn each_mut(this: &mut Self, visitor: &mut impl VisitMut) -> Step {
                $(visitor.field(&mut this.$index)?;)+
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn assemble(_tag: u32, reader: &mut Reader<'_>) -> Step<Self> {
                let held = ($(reader.field::<$T>()?,)+);
                Ok(($(Held::release(held.$index),)+))
            }

            #[inline]
            fn matches(this: &Self, reader: &mut Reader<'_>) -> bool {
                $($T::matches(&this.$index, reader))&&+
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}

/// Uses up a range, if it is of a type that can be iterated over.
fn exhaust(range: &mut dyn Any) {
    macro_rules! each_type {
        ($($T:ty)*) => {$(
            if let Some(range) = range.downcast_mut::<RangeInclusive<$T>>() {
                range.nth(usize::MAX);
            }
        )*};
    }
    each_type!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize char Ipv4Addr Ipv6Addr);
}

by_value!([T: Walk] RangeInclusive<T>);

// SAFETY: the two ends and a flag are its stored fields, and it is dropped whole.
unsafe impl<T: Walk> Walk for RangeInclusive<T> {
    const FACTS: Facts = Facts::sequence(&[T::FACTS, T::FACTS, bool::FACTS]);
    const LEAF: bool = T::LEAF;

    fn describe(schema: &mut Builder) -> Type {
        let (end, flag) = (schema.of::<T>(), schema.of::<bool>());
        let fields = [("start", end), ("end", end), ("exhausted", flag)];
        let fields = fields.map(|(name, ty)| Field::new(name, &[], ty));
        Type::record::<Self>("RangeInclusive", &[], fields.into())
    }

    #[inline]
    fn each(this: &Self, visitor: &mut impl Visit) -> Step {
        visitor.field(this.start())?;
        visitor.field(this.end())?;
        visitor.field(&matches!(this.end_bound(), Bound::Excluded(_)))
    }

    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        let (start, end, exhausted) = <(T, T, bool)>::build(reader)?;
        let mut range = start..=end;
        if exhausted {
            exhaust(&mut range);
        }
        Ok(range)
    }

    #[inline]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        reader.replace(this)
    }
}

by_value!([T: Walk + Clone] Cow<'static, T>);

// SAFETY: the value, whether borrowed or owned, is its one stored field.
unsafe impl<T: Walk + Clone> Walk for Cow<'static, T> {
    const FACTS: Facts = Facts::sequence(&[T::FACTS]);
    const LEAF: bool = T::LEAF;

    fn describe(schema: &mut Builder) -> Type {
        Type::record::<Self>("Cow", &[], vec![Field::new("0", &[], schema.of::<T>())])
    }

    #[inline]
    fn each(this: &Self, visitor: &mut impl Visit) -> Step {
        visitor.field::<T>(this)
    }

    #[inline]
    fn build(reader: &mut Reader<'_>) -> Step<Self> {
        T::build(reader).map(Cow::Owned)
    }

    #[inline]
    fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
        match this {
            Cow::Owned(value) => T::overwrite(value, reader),
            Cow::Borrowed(_) => reader.replace(this),
        }
    }

    fn tour(this: &mut Self, tour: &mut Tour<'_>) {
        if let Cow::Owned(value) = this {
            tour.part(value);
        }
    }

    fn dispose(this: Self, load: usize) {
        if let Cow::Owned(value) = this {
            discard::part(value, load);
        }
    }
}

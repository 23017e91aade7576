//! Scalars, text, tuples, and the structs and enums of std.

use std::borrow::Cow;
use std::ffi::{CString, OsString};
use std::marker::{PhantomData, PhantomPinned};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::world::{self, maybe, number};

use crate::walk::{Pass, Walk, never};

fn any<T: Walk>(seed: usize) -> T {
    T::loaded(seed)
}

/// Types that `Clone` copies, each with the way to make any value from a seed.
macro_rules! cloned {
    ($($ty:ty: |$seed:pat_param| $loaded:expr $(, $room:ident)?;)*) => {$(
        impl Walk for $ty {
            fn copied(this: &Self, _: &mut Pass) -> Self {
                this.clone()
            }

            $(fn inherit(new: &mut Self, old: &mut Self) {
                if maybe() {
                    new.reserve(old.$room());
                }
            })?

            fn loaded($seed: usize) -> Self {
                $loaded
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => {$(cloned! {
        $ty: |seed| unsafe { world::value(seed) };
        NonZero<$ty>: |seed| NonZero::new(any(seed)).unwrap_or_else(|| never());
    })*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

cloned! {
    (): |_| ();
    PhantomPinned: |_| PhantomPinned;
    bool: |seed| number(seed) == 0;
    char: |seed| char::from_u32(any(seed)).unwrap_or_else(|| never());
    f32: |seed| f32::from_bits(any(seed));
    f64: |seed| f64::from_bits(any(seed));
    Duration: |seed| Duration::from_secs(any(seed)).saturating_add(Duration::from_nanos(any(seed)));
    SystemTime: |seed| unsafe { std::mem::transmute::<Duration, _>(any(seed)) };
    Ipv4Addr: |seed| Ipv4Addr::from_bits(any(seed));
    Ipv6Addr: |seed| Ipv6Addr::from_bits(any(seed));
    SocketAddrV4: |seed| SocketAddrV4::new(any(seed), any(seed));
    SocketAddrV6: |seed| SocketAddrV6::new(any(seed), any(seed), any(seed), any(seed));
    String: |seed| world::text(seed), capacity;
    OsString: |seed| world::text(seed).into(), capacity;
    PathBuf: |seed| world::text(seed).into(), capacity;
    CString: |seed| unsafe { CString::from_vec_unchecked(world::bytes(seed)) };
}

#[cfg(feature = "bytes")]
cloned! {
    bytes::Bytes: |seed| world::bytes(seed).into();
    bytes::BytesMut: |seed| world::bytes(seed)[..].into(), capacity;
}

impl<T: ?Sized + 'static> Walk for PhantomData<T> {
    fn copied(_: &Self, _: &mut Pass) -> Self {
        Self
    }

    fn loaded(_: usize) -> Self {
        Self
    }
}

impl<T: ToOwned<Owned: Walk> + ?Sized> Walk for Cow<'static, T> {
    fn copied(this: &Self, pass: &mut Pass) -> Self {
        match this {
            Cow::Borrowed(part) if maybe() => Cow::Borrowed(part),
            _ => Cow::Owned(Walk::copied(&T::to_owned(this), pass)),
        }
    }

    fn inherit(new: &mut Self, old: &mut Self) {
        if let (Cow::Owned(new), Cow::Owned(old), true) = (new, old, maybe()) {
            Walk::inherit(new, old);
        }
    }

    fn loaded(seed: usize) -> Self {
        Cow::Owned(any(seed))
    }
}

/// Whether the range is used up is known only to the range itself, so it is made in a copy of it.
impl<T: Walk> Walk for RangeInclusive<T> {
    fn copied(this: &Self, pass: &mut Pass) -> Self {
        let copy = unsafe { std::ptr::read(this) };
        for end in [Self::start, Self::end] {
            let place = std::ptr::from_ref(end(&copy)).cast_mut();
            unsafe { place.write(T::copied(end(this), pass)) };
        }
        copy
    }

    fn loaded(seed: usize) -> Self {
        any(seed)..=any(seed)
    }
}

macro_rules! tuples {
    ([$($T:ident $index:tt)*]) => {};
    ([$($T:ident $index:tt)*] $Last:ident $last:tt $($rest:tt)*) => {
        impl<$($T: Walk,)* $Last: Walk> Walk for ($($T,)* $Last,) {
            fn copied(this: &Self, pass: &mut Pass) -> Self {
                ($($T::copied(&this.$index, pass),)* $Last::copied(&this.$last, pass),)
            }

            fn inherit(new: &mut Self, old: &mut Self) {
                $($T::inherit(&mut new.$index, &mut old.$index);)*
                $Last::inherit(&mut new.$last, &mut old.$last);
            }

            fn loaded(seed: usize) -> Self {
                ($($T::loaded(seed),)* $Last::loaded(seed),)
            }
        }

        tuples!([$($T $index)* $Last $last] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

impl<T: Walk, const N: usize> Walk for [T; N] {
    fn copied(this: &Self, pass: &mut Pass) -> Self {
        std::array::from_fn(|index| T::copied(&this[index], pass))
    }

    fn inherit(new: &mut Self, old: &mut Self) {
        new.iter_mut()
            .zip(old)
            .for_each(|(new, old)| T::inherit(new, old));
    }

    fn loaded(seed: usize) -> Self {
        std::array::from_fn(|_| T::loaded(seed))
    }
}

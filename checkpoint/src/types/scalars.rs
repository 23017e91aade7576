//! Values of a fixed number of bytes.

use std::marker::{PhantomData, PhantomPinned};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::time::{Duration, SystemTime};

use crate::read::Reader;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Facts, Step, Stop, Walk, by_value};

/// Implements `Walk` through a flat type that `$to` makes of the value, and `$from` checks.
macro_rules! scalar {
    (
        $ty:ty as $bytes:ty, $name:expr, $(over: $param:ident,)?
        image: $image:expr, any_bits: $any_bits:expr, $to:expr, $from:expr
    ) => {
        by_value!([$($param: ?Sized + 'static)?] $ty);

        // SAFETY: the bytes are those of the flat type, and `image` is given only where they are
        // the value's memory.
        unsafe impl$(<$param: ?Sized + 'static>)? Walk for $ty {
            const FACTS: Facts = Facts::scalar(<$bytes>::FACTS.min, $image, $any_bits);
            const LEAF: bool = true;

            fn describe(_schema: &mut Builder) -> Type {
                Type::leaf::<Self>(Kind::Scalar, $name)
            }

            #[inline]
            unsafe fn put(this: &Self, out: *mut u8) -> *mut u8 {
                let to: fn(&Self) -> $bytes = $to;
                // SAFETY: the caller's promise, for the same number of bytes.
                unsafe { <$bytes>::put(&to(this), out) }
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                let from: fn($bytes) -> Option<Self> = $from;
                from(<$bytes>::build(reader)?).ok_or(Stop)
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                Self::build(reader).map(|value| *this = value)
            }
        }
    };
}

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        by_value!([] $ty);

        // SAFETY: a number is its little-endian bytes, and any will do.
        unsafe impl Walk for $ty {
            const FACTS: Facts = Facts::scalar(size_of::<Self>(), true, true);
            const LEAF: bool = true;

            fn describe(_schema: &mut Builder) -> Type {
                Type::leaf::<Self>(Kind::Scalar, stringify!($ty))
            }

            #[inline]
            unsafe fn put(this: &Self, out: *mut u8) -> *mut u8 {
                // SAFETY: the caller's promise.
                unsafe {
                    out.cast::<[u8; size_of::<Self>()]>().write(this.to_le_bytes());
                    out.add(size_of::<Self>())
                }
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                reader.input.array().map(Self::from_le_bytes)
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                Self::build(reader).map(|value| *this = value)
            }
        }
    )*};
}

macro_rules! non_zero {
    ($($ty:ident)*) => {$(
        scalar!(NonZero<$ty> as $ty, concat!("NonZero<", stringify!($ty), ">"),
            image: <$ty>::FACTS.image, any_bits: false, |n| n.get(), NonZero::new);
    )*};
}

numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);
non_zero!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

const WIDE: bool = usize::BITS == 64;
const NANOS: u32 = 1_000_000_000;

scalar!(usize as u64, "usize", image: WIDE, any_bits: WIDE, |&n| n as u64, |n| n.try_into().ok());
scalar!(isize as i64, "isize", image: WIDE, any_bits: WIDE, |&n| n as i64, |n| n.try_into().ok());
scalar!(bool as u8, "bool", image: true, any_bits: false,
    |&b| b.into(), |n| (n < 2).then_some(n == 1));
scalar!(char as u32, "char", image: true, any_bits: false, |&c| c.into(), char::from_u32);
scalar!(() as [u8; 0], "()", image: true, any_bits: true, |_| [], |_| Some(()));
scalar!(PhantomData<T> as (), "PhantomData", over: T, image: true, any_bits: true,
    |_| (), |()| Some(PhantomData));
scalar!(PhantomPinned as (), "PhantomPinned", image: true, any_bits: true,
    |_| (), |()| Some(PhantomPinned));
scalar!(Ipv4Addr as [u8; 4], "Ipv4Addr", image: false, any_bits: true,
    |ip| ip.octets(), |octets| Some(octets.into()));
scalar!(Ipv6Addr as [u8; 16], "Ipv6Addr", image: false, any_bits: true,
    |ip| ip.octets(), |octets| Some(octets.into()));
scalar!(SocketAddrV4 as (Ipv4Addr, u16), "SocketAddrV4", image: false, any_bits: true,
    |address| (*address.ip(), address.port()), |(ip, port)| Some(Self::new(ip, port)));
scalar!(SocketAddrV6 as (Ipv6Addr, u16, u32, u32), "SocketAddrV6", image: false, any_bits: true,
    |address| (*address.ip(), address.port(), address.flowinfo(), address.scope_id()),
    |(ip, port, flow, scope)| Some(Self::new(ip, port, flow, scope)));
scalar!(Duration as (u64, u32), "Duration", image: false, any_bits: false,
    |time| (time.as_secs(), time.subsec_nanos()),
    |(seconds, nanos)| (nanos < NANOS).then(|| Self::new(seconds, nanos)));
scalar!(SystemTime as (bool, Duration), "SystemTime", image: false, any_bits: false,
|time| match time.duration_since(Self::UNIX_EPOCH) {
    Ok(after) => (false, after),
    Err(before) => (true, before.duration()),
},
|(before, distance)| match before {
    false => Self::UNIX_EPOCH.checked_add(distance),
    true => Self::UNIX_EPOCH.checked_sub(distance),
});

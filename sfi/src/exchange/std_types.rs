//! `Exchange` for the standard library.
#![allow(
    coherence_leak_check,
    reason = "`fn(A)` and `fn(&A)` are distinct types"
)]

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::num::{self, NonZero, Saturating, Wrapping};
use std::ops::{self, Bound, ControlFlow};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::{cmp, ffi, io, net, path, time};

use super::{Exchange, Within, plain};

plain! {
    (), bool, char, str, String, f32, f64,
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize,
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>,
    NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<i128>, NonZero<isize>,
    ffi::CStr, ffi::CString, ffi::OsStr, ffi::OsString, path::Path, path::PathBuf,
    time::Duration, time::Instant, time::SystemTime, cmp::Ordering, ops::RangeFull,
    net::IpAddr, net::Ipv4Addr, net::Ipv6Addr, net::SocketAddr, net::SocketAddrV4, net::SocketAddrV6,
    net::Shutdown, io::SeekFrom, io::ErrorKind, io::IoSlice<'_>, std::alloc::Layout, std::any::TypeId,
    std::convert::Infallible, std::marker::PhantomPinned, std::panic::Location<'_>,
    std::process::ExitCode, std::process::ExitStatus, std::thread::ThreadId, std::hash::RandomState,
}

// Errors. A boxed one is taken at its word: all that `dyn Error` offers is a description.
plain! {
    dyn std::error::Error + Send + Sync + '_, io::Error, std::fmt::Error, std::env::VarError,
    num::ParseIntError, num::ParseFloatError, num::TryFromIntError, num::IntErrorKind,
    std::str::ParseBoolError, std::str::Utf8Error, std::string::FromUtf8Error,
    std::string::FromUtf16Error, std::char::ParseCharError, std::char::CharTryFromError,
    std::array::TryFromSliceError, std::collections::TryReserveError, net::AddrParseError,
    ffi::NulError, time::SystemTimeError,
}

/// Implements `Exchange` for types that own values of the parameters before the semicolon.
macro_rules! owners {
    ($([$($part:ident $(: ?$sized:ident)?),+; $($other:tt)*] $type:ty,)+) => {$(
        impl<$($part: Exchange $(+ ?$sized)?,)+ $($other)*> Exchange for $type {
            #[inline(always)]
            fn lends(within: Within<'_>) -> bool {
                $($part::lends(within))||+
            }
        }
    )+};
}

owners! {
    [T;] [T], [T; const N: usize] [T; N], [T;] Vec<T>, [T;] VecDeque<T>, [T;] LinkedList<T>,
    [T;] BinaryHeap<T>, [T;] BTreeSet<T>, [K, V;] BTreeMap<K, V>,
    [T; S] HashSet<T, S>, [K, V; S] HashMap<K, V, S>,
    [T: ?Sized;] Box<T>, [T: ?Sized;] Arc<T>, [T: ?Sized;] Weak<T>, [P;] Pin<P>,
    [T;] Option<T>, [T, E;] Result<T, E>, [T;] Poll<T>, [B, C;] ControlFlow<B, C>,
    [T;] Wrapping<T>, [T;] Saturating<T>, [T;] cmp::Reverse<T>, [T;] Bound<T>, [T;] io::Cursor<T>,
    [T;] ops::Range<T>, [T;] ops::RangeInclusive<T>, [T;] ops::RangeFrom<T>, [T;] ops::RangeTo<T>,
    [T;] ops::RangeToInclusive<T>, [T;] std::vec::IntoIter<T>,
}

impl<T: Exchange + ?Sized> Exchange for &T {}
impl<T: Exchange> Exchange for std::slice::Iter<'_, T> {}
impl<T: ?Sized> Exchange for PhantomData<T> {}
impl<T: Exchange + ToOwned<Owned: Exchange> + ?Sized> Exchange for Cow<'_, T> {}

impl<T: Exchange + ?Sized> Exchange for &mut T {
    #[inline(always)]
    fn lends(_: Within<'_>) -> bool {
        true
    }
}

/// Tuples, and pointers to functions, which capture nothing.
macro_rules! arities {
    () => {
        impl<R: Exchange> Exchange for fn() -> R {}
    };
    ($first:ident $($rest:ident)*) => {
        owners!([$first $(, $rest)*;] ($first, $($rest,)*),);
        impl<R: Exchange, $first: Exchange, $($rest: Exchange),*> Exchange
            for fn($first, $($rest),*) -> R
        {
        }
        arities!($($rest)*);
    };
}

arities!(A B C D E F G H I J K L);

/// A pointer that borrows an argument is generic over the lifetime, which `fn(A)` does not match.
/// So each way to take up to three arguments has its own implementation.
macro_rules! borrowers {
    (owned [$($parameters:tt)*] [$($argument:ty,)*]) => {};
    (lent [$($parameters:tt)*] [$($argument:ty,)*]) => {
        impl<R: Exchange, $($parameters)*> Exchange for fn($($argument),*) -> R {}
    };
    ($way:ident [$($parameters:tt)*] [$($argument:ty,)*] $next:ident $($rest:ident)*) => {
        borrowers!($way [$($parameters)* $next: Exchange,] [$($argument,)* $next,] $($rest)*);
        borrowers!(lent [$($parameters)* $next: Exchange + ?Sized,] [$($argument,)* &$next,] $($rest)*);
        borrowers!(lent [$($parameters)* $next: Exchange + ?Sized,] [$($argument,)* &mut $next,] $($rest)*);
    };
}

borrowers!(owned [] [] A);
borrowers!(owned [] [] A B);
borrowers!(owned [] [] A B C);

impl<A: Exchange + ?Sized, R: Exchange + ?Sized> Exchange for fn(&A) -> &R {}
impl<A: Exchange + ?Sized, R: Exchange + ?Sized> Exchange for fn(&mut A) -> &mut R {}

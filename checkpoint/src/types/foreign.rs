//! The structs and enums of std whose fields are public, as the derive would treat them.

use std::cmp::{Ordering, Reverse};
use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeFrom, RangeTo, RangeToInclusive};

beyond_checkpoint_derive::foreign! {
    enum Option<T> { None, Some(T) }
    enum Result<T, E> { Ok(T), Err(E) }
    enum Bound<T> { Included(T), Excluded(T), Unbounded }
    enum ControlFlow<B, C> { Continue(C), Break(B) }
    enum Ordering { Less, Equal, Greater }
    enum Infallible {}
    enum IpAddr { V4(Ipv4Addr), V6(Ipv6Addr) }
    enum SocketAddr { V4(SocketAddrV4), V6(SocketAddrV6) }
    struct Range<T> { start: T, end: T }
    struct RangeFrom<T> { start: T }
    struct RangeTo<T> { end: T }
    struct RangeToInclusive<T> { end: T }
    struct Reverse<T>(T);
    struct Saturating<T>(T);
    struct Wrapping<T>(T);
}

//! The types that [`any`](super::any) can give.

use super::{assume, marker};

/// A type of which [`any`](crate::any()) can give every value.
///
/// ```
/// #[derive(ifc::Any)]
/// enum Request {
///     Put { key: u8, value: u32 },
///     Get(u8),
///     List,
/// }
///
/// struct Percent(u8);
///
/// impl ifc::Any for Percent {
///     fn any() -> Self {
///         let share = ifc::any();
///         ifc::assume(share <= 100);
///         Self(share)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "derive `ifc::Any`; for a `Vec` or a `String`, bound the length with `ifc::any_vec` or `ifc::any_string`"
)]
pub trait Any: Sized {
    /// Any value.
    #[track_caller]
    fn any() -> Self;
}

/// How an input is shown. `cargo ifc` knows these by their numbers.
#[derive(Clone, Copy)]
pub(super) enum Notation {
    Unsigned = 0,
    Signed = 1,
    Bool = 2,
    Char = 3,
}

macro_rules! integers {
    ($notation:ident: $($integer:ty)*) => {$(
        impl Any for $integer {
            fn any() -> Self {
                marker::input(Self::BITS, Notation::$notation) as Self
            }
        }
    )*};
}

integers!(Unsigned: u8 u16 u32 u64 u128 usize);
integers!(Signed: i8 i16 i32 i64 i128 isize);

impl Any for bool {
    fn any() -> Self {
        marker::input(1, Notation::Bool) == 1
    }
}

impl Any for char {
    fn any() -> Self {
        let character = char::from_u32(marker::input(21, Notation::Char) as u32);
        assume(character.is_some());
        character.unwrap_or_default()
    }
}

impl Any for f32 {
    fn any() -> Self {
        Self::from_bits(Any::any())
    }
}

impl Any for f64 {
    fn any() -> Self {
        Self::from_bits(Any::any())
    }
}

impl<T: Any> Any for Option<T> {
    fn any() -> Self {
        if bool::any() { Some(T::any()) } else { None }
    }
}

impl<T: Any, E: Any> Any for Result<T, E> {
    fn any() -> Self {
        if bool::any() {
            Ok(T::any())
        } else {
            Err(E::any())
        }
    }
}

impl<T: Any> Any for Box<T> {
    fn any() -> Self {
        Self::new(T::any())
    }
}

impl<T: Any, const N: usize> Any for [T; N] {
    fn any() -> Self {
        std::array::from_fn(|_| T::any())
    }
}

impl<T: ?Sized> Any for std::marker::PhantomData<T> {
    fn any() -> Self {
        Self
    }
}

impl Any for () {
    fn any() -> Self {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Any, $($rest: Any),*> Any for ($first, $($rest),*) {
            fn any() -> Self {
                ($first::any(), $($rest::any()),*)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);

/// Any number below `count`, for a derived impl. `names` has a word for each.
#[track_caller]
pub fn variant(count: usize, names: &'static str) -> usize {
    let number = marker::variant(count.ilog2() + 1, names) as usize;
    assume(number < count);
    number
}

/// Any vector of at most `longest` elements.
///
/// ```
/// #[ifc::proof]
/// fn copies_keep_their_level() {
///     let bytes = ifc::with_level(ifc::any_vec::<u8>(4), 2);
///     ifc::assert_flows_to(&bytes.clone(), 2);
/// }
/// ```
#[track_caller]
pub fn any_vec<T: Any>(longest: usize) -> Vec<T> {
    let length = usize::any();
    assume(length <= longest);
    let mut elements = Vec::with_capacity(longest);
    for _ in 0..length {
        elements.push(T::any());
    }
    elements
}

/// Any ASCII string of at most `longest` characters.
///
/// ```
/// #[ifc::proof]
/// fn names_are_public() {
///     ifc::assert_flows_to(&ifc::any_string(3), 0);
/// }
/// ```
#[track_caller]
pub fn any_string(longest: usize) -> String {
    let length = usize::any();
    assume(length <= longest);
    let mut text = String::with_capacity(longest);
    for _ in 0..length {
        text.push(char::from(marker::input(7, Notation::Char) as u8));
    }
    text
}

//! Under `cargo ifc`, each annotation calls an empty function, which the analysis knows by name.
//!
//! That build is not optimised, so a variable whose address is taken lives in memory, and each
//! later use reads it from there. A marker therefore acts on the variable in place.

pub use beyond_ifc_macros::in_memory;

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub const fn $name<T>(_value: *const T, _names: &'static str) {
            size(const { size_of::<T>() });
        }
    )*};
}

markers! {
    /// Joins the labels into the value.
    raise,
    /// Joins in the secrecy of the labels, for what a channel with that bound gives back.
    read_back,
    /// Lowers the value's secrecy to that of the labels.
    declassify,
    /// Makes the value trusted.
    endorse,
    /// Shows the value to a channel with this bound.
    emit,
    /// Makes the calling function a channel with this bound.
    channel,
    /// Lets the calling function use the built-in channels up to this bound.
    permit,
}

/// Carries the size of a marker's value.
#[inline(never)]
pub const fn size(_bytes: usize) {}

/// Calls a function's body. The bound lets that return a borrow of what it captures.
pub fn call<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[doc(hidden)]
#[macro_export]
macro_rules! __mark {
    ($marker:ident, $names:expr, $place:expr) => {
        $crate::markers::$marker(&raw const $place, $names);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __value {
    ($marker:ident, $names:expr, $value:expr) => {
        match $value {
            value => {
                $crate::markers::$marker(&raw const value, $names);
                value
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __result {
    (fn, $marker:ident, $names:expr, $result:ty, $body:block) => {
        $crate::__value!($marker, $names, $crate::markers::call::<$result>(|| $body))
    };
    (async, $marker:ident, $names:expr, $result:ty, $body:block) => {
        $crate::__value!(
            $marker,
            $names,
            async {
                // This fixes the block's type before `?` and coercions in the body need it.
                if let ::core::option::Option::Some(result) =
                    ::core::option::Option::<$result>::None
                {
                    return result;
                }
                $body
            }
            .await
        )
    };
    (const, $marker:ident, $names:expr, $result:ty, $body:block) => {
        ::core::compile_error!(
            "the result of a `const fn` cannot be labelled; label it where it is used"
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __channel {
    ($names:expr) => {
        $crate::markers::channel(&(), $names);
    };
}

/// Records an annotation in a static, which is there even if the code around it is never used.
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($kind:ident, $names:expr, $subject:expr) => {
        const _: () = {
            #[used]
            static __IFC_SITE: &str = ::core::concat!(
                ::core::stringify!($kind),
                "\0",
                $names,
                "\0",
                $subject,
                "\0",
                ::core::file!(),
                "\0",
                ::core::line!(),
                "\0",
                ::core::column!(),
            );
        };
    };
}

//! In a normal build, each annotation expands to the code that it annotates, or to nothing.

pub use beyond_ifc_macros::unchanged as in_memory;

#[doc(hidden)]
#[macro_export]
macro_rules! __mark {
    ($marker:ident, $names:expr, $place:expr) => {};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __value {
    ($marker:ident, $names:expr, $value:expr) => {
        $value
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __result {
    ($kind:tt, $marker:ident, $names:expr, $result:ty, $body:block) => {
        $body
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __channel {
    ($names:expr) => {};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($kind:ident, $names:expr, $subject:expr) => {
        const _: &str = $names;
    };
}

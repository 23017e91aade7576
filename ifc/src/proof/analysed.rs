//! Under `cargo ifc`. `prove` knows these functions by name, and `check` finds one that it does
//! not know, so it never passes a program whose labels are chosen at run time.

#![allow(unsafe_code, reason = "this build is read, and never linked or run")]

use super::any::Notation;

unsafe extern "C" {
    safe fn only_cargo_ifc_prove_reads_proofs() -> u8;
}

#[inline(never)]
pub(super) fn input(_bits: u32, _notation: Notation) -> u128 {
    only_cargo_ifc_prove_reads_proofs().into()
}

#[inline(never)]
pub(super) fn variant(_bits: u32, _names: &str) -> u128 {
    only_cargo_ifc_prove_reads_proofs().into()
}

/// Runs a harness.
pub fn replay(harness: fn()) {
    harness();
}

macro_rules! markers {
    ($($name:ident $(<$T:ident>)? ($($parameter:ty),*);)*) => {$(
        #[inline(never)]
        pub(super) fn $name$(<$T>)?($(_: $parameter),*) {
            only_cargo_ifc_prove_reads_proofs();
        }
    )*};
}

markers! {
    assume(bool);
    with_level<T>(&mut T, usize, u8);
    with_label<T>(&mut T, usize, &str);
    flows_to_level<T>(&T, usize, u8);
    flows_to_label<T>(&T, usize, &str);
}

/// Keeps a harness in the program, though nothing calls it.
#[doc(hidden)]
#[macro_export]
macro_rules! __proof {
    ($harness:ident, $replay:ident, $run:expr) => {
        const _: () = {
            #[repr(C)]
            struct __Harness(fn(), &'static str);
            #[used]
            static __IFC_PROOF: __Harness = __Harness(
                $run,
                ::core::concat!(::core::module_path!(), "::", ::core::stringify!($harness)),
            );
        };
    };
}

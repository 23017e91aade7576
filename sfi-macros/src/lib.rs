//! The macros of beyond-sfi.

mod path;
#[cfg(feature = "deadline")]
mod preempt;

use proc_macro::TokenStream;

/// Adds safe points to a function's entry, and to each turn of its loops.
///
/// On an `impl` block, a trait or an inline module, it does so for every function inside. It
/// leaves out `const` code, functions with a foreign ABI, and loops written inside a macro call.
/// The front page of `sfi::deadline` has an example.
#[cfg(feature = "deadline")]
#[proc_macro_attribute]
pub fn preemptible(args: TokenStream, item: TokenStream) -> TokenStream {
    preempt::expand(args.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

//! The macros of beyond-sfi.

mod path;
#[cfg(feature = "deadline")]
mod preempt;

use proc_macro::TokenStream;

/// Adds safe points to a function's entry and loops.
#[cfg(feature = "deadline")]
#[proc_macro_attribute]
pub fn preemptible(args: TokenStream, item: TokenStream) -> TokenStream {
    preempt::expand(args.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

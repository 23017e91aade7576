//! The macros of `beyond-ifc`. Use them through that crate.

mod attr;
mod fields;
mod function;
mod proof;
mod root;
mod track;

use proc_macro::TokenStream;

/// Processes the `#[label(..)]` and `#[channel(..)]` attributes inside a function, impl, trait,
/// struct, enum or inline module.
#[proc_macro_attribute]
pub fn track(arguments: TokenStream, item: TokenStream) -> TokenStream {
    track::expand(arguments.into(), item.into()).into()
}

/// Labels a function's result. Inside [`macro@track`], it also labels a `let`, a parameter or a
/// field.
#[proc_macro_attribute]
pub fn label(names: TokenStream, item: TokenStream) -> TokenStream {
    track::expand_function("label", names.into(), item.into()).into()
}

/// Makes a function a channel that accepts data up to the given label.
#[proc_macro_attribute]
pub fn channel(names: TokenStream, item: TokenStream) -> TokenStream {
    track::expand_function("channel", names.into(), item.into()).into()
}

/// Aligns a type more than any scalar is, so that rustc never splits it into registers.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn in_memory(_: TokenStream, item: TokenStream) -> TokenStream {
    fields::in_memory(item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Leaves an item as it is.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn unchanged(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// Makes a function a harness, which `cargo ifc prove` verifies for every value of each `any()`.
///
/// Nothing needs to call it. It also gets an ignored test, `NAME_replay`, which replays a leak.
#[proc_macro_attribute]
pub fn proof(arguments: TokenStream, item: TokenStream) -> TokenStream {
    proof::expand(arguments.into(), item.into()).into()
}

/// Lets `any()` give every value of a struct or an enum.
#[proc_macro_derive(Any)]
pub fn derive_any(item: TokenStream) -> TokenStream {
    let derived = proof::derive_any(item.into());
    derived
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Checks a list of labels, and gives it as a string.
#[doc(hidden)]
#[proc_macro]
pub fn names(names: TokenStream) -> TokenStream {
    match attr::Names::parse(names.into(), proc_macro2::Span::call_site()) {
        Ok(names) => quote::quote!(#names).into(),
        Err(error) => error.into_compile_error().into(),
    }
}

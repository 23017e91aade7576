//! The macros of beyond-sfi.

mod exchange;
mod interface;
mod path;
#[cfg(feature = "deadline")]
mod preempt;
#[cfg(feature = "process")]
mod process;
mod tokens;

use proc_macro::TokenStream;

/// Lets a trait's methods be called through an `RRef`.
///
/// On `trait Tally` it also declares `TallyRemote`, with the same visibility and generics, which
/// `RRef<T>` implements for each `T: Tally`. That has a proxy for each `&self` and `&mut self`
/// method, which takes `&self` and returns `Result<_, sfi::Error>`. Arguments and results must be
/// `Exchange`, and a result may not borrow from `self`. A method that is `async`, or returns a
/// future, gets an async proxy.
///
/// | Attribute | Meaning |
/// |---|---|
/// | `#[read_only]` on a `&self` method | It changes nothing, so it leaves its caller's recovery window open and is not undone. |
/// | `#[sfi::interface(no_dyn)]` | No conversion to `RRef<dyn Tally>`. Needed when a supertrait of your own rules out `dyn Tally`. |
/// | `#[sfi::interface(crate = path)]` | Where `sfi` is, if it is not a direct dependency. |
///
/// The front page of `sfi` has an example.
#[proc_macro_attribute]
pub fn interface(args: TokenStream, item: TokenStream) -> TokenStream {
    interface::expand(args.into(), item.into()).into()
}

/// Implements `Exchange` for a type whose fields all implement it.
///
/// `#[exchange(assert)]` exempts a field. `#[exchange(crate = path)]` on the type says where `sfi`
/// is, if it is not a direct dependency.
#[proc_macro_derive(Exchange, attributes(exchange))]
pub fn derive_exchange(input: TokenStream) -> TokenStream {
    exchange::expand(&syn::parse_macro_input!(input)).into()
}

/// Adds safe points to a function's entry, and to each turn of its loops.
///
/// On an `impl` block, a trait or an inline module, it does so for every function inside. It
/// leaves out `const` code, functions with a foreign ABI, `impl Drop` blocks, and loops written
/// inside a macro call. The front page of `sfi::deadline` has an example.
#[cfg(feature = "deadline")]
#[proc_macro_attribute]
pub fn preemptible(args: TokenStream, item: TokenStream) -> TokenStream {
    preempt::expand(args.into(), item.into()).into()
}

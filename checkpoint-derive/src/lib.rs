//! The derive macro of beyond-checkpoint. Use it through that crate.

mod ast;
mod attr;
mod bounds;
mod expand;
mod path;

use proc_macro::TokenStream;
use syn::DeriveInput;
use syn::parse::{ParseStream, Parser};

/// Makes a struct or an enum `Checkpointable`. That trait's page lists the attributes.
#[proc_macro_derive(Checkpointable, attributes(checkpoint))]
pub fn derive(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    expand::derive(&input, path::checkpoint()).into()
}

/// Derives for types of std, given copies of their definitions.
#[doc(hidden)]
#[proc_macro]
pub fn foreign(input: TokenStream) -> TokenStream {
    let all = |input: ParseStream<'_>| {
        let mut output = proc_macro2::TokenStream::new();
        while !input.is_empty() {
            output.extend(expand::derive(&input.parse()?, syn::parse_quote!(crate)));
        }
        Ok(output)
    };
    let output = all.parse(input);
    output.unwrap_or_else(syn::Error::into_compile_error).into()
}

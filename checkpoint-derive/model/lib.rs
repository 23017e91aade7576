//! The derive that `cargo ifc check` builds in place of the real one, for `checkpoint/model`.

#![allow(dead_code, missing_docs)]

#[path = "../src/ast.rs"]
mod ast;
#[path = "../src/attr.rs"]
mod attr;
#[path = "../src/bounds.rs"]
mod bounds;
mod expand;
#[path = "../src/path.rs"]
mod path;

use proc_macro::TokenStream;
use syn::parse::{ParseStream, Parser};

#[proc_macro_derive(Checkpointable, attributes(checkpoint))]
pub fn derive(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    let output = expand::derive(&input, path::checkpoint());
    output.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Derives for types that are declared elsewhere.
#[proc_macro]
pub fn foreign(input: TokenStream) -> TokenStream {
    let all = |input: ParseStream<'_>| {
        let mut output = proc_macro2::TokenStream::new();
        while !input.is_empty() {
            output.extend(expand::derive(&input.parse()?, syn::parse_quote!(crate))?);
        }
        Ok(output)
    };
    let output = all.parse(input);
    output.unwrap_or_else(syn::Error::into_compile_error).into()
}

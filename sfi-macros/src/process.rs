//! The part of `#[interface]` that serves a trait from a child process.

use proc_macro2::TokenStream;

use crate::interface::ast::Interface;

pub(crate) fn expand(_interface: &Interface, _types: &TokenStream) -> TokenStream {
    TokenStream::new()
}

//! `#[interface]`: reads a trait (`ast`), checks it (`valid`) and writes its proxies (`proxy`).

pub(crate) mod ast;
pub(crate) mod dynamic;
mod proxy;
pub(crate) mod remote;
mod valid;

use proc_macro2::TokenStream;
use quote::quote;

pub(crate) fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(parsed) = syn::parse2(item.clone()) else {
        let message = "`#[sfi::interface]` goes on a trait";
        let error = syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    // After an error the rest is still written, so that one mistake gives one message.
    let mut errors = Vec::new();
    let interface = ast::Interface::new(args, parsed, &mut errors);
    let item = &interface.item;
    let (remote, _types) = remote::expand(&interface);
    let mut output = quote!(#item #remote);
    if interface.dyn_compatible {
        output.extend(dynamic::expand(&interface));
    }
    #[cfg(feature = "process")]
    if errors.is_empty() {
        output.extend(crate::process::expand(&interface, &_types));
    }
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
}

//! `#[proof]` and `#[derive(Any)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, ItemFn, Result};

use crate::root;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    harness(arguments, item.clone()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #[allow(dead_code)] #item)
    })
}

fn harness(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(
            arguments,
            "`#[proof]` takes no arguments",
        ));
    }
    let mut function: ItemFn = syn::parse2(item)
        .map_err(|error| Error::new(error.span(), "`#[proof]` goes on a function"))?;
    let signature = &function.sig;
    if !signature.inputs.is_empty() {
        let message = "a proof takes no parameters; get each value from `ifc::any()`";
        return Err(Error::new_spanned(&signature.inputs, message));
    }
    if !signature.generics.params.is_empty() {
        let message = "a proof cannot be generic; write one for each type, which calls this";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    if let Some(token) = &signature.asyncness {
        return Err(Error::new_spanned(
            token,
            "a proof cannot be `async`; poll the future in it",
        ));
    }
    // `#[test]` would remove the harness from all other builds, and has no values to run it on.
    function
        .attrs
        .retain(|attribute| !attribute.path().is_ident("test"));

    let (ifc, name) = (root::path(), &function.sig.ident);
    let replay = format_ident!("{name}_replay");
    let run = quote!({ fn __run() { _ = #name(); } __run });
    Ok(quote! {
        #[allow(dead_code)]
        #function
        #ifc::__proof!(#name, #replay, #run);
    })
}

pub(crate) fn derive_any(item: TokenStream) -> Result<TokenStream> {
    let DeriveInput {
        ident,
        mut generics,
        data,
        ..
    } = syn::parse2(item)?;
    let ifc = root::path();
    let build = |path: TokenStream, fields: &Fields| {
        let values = fields.iter().map(|field| {
            let (ifc, ty) = (root::path_at(field.ty.span()), &field.ty);
            quote_spanned!(ty.span()=> <#ty as #ifc::Any>::any())
        });
        let members = fields.members();
        quote!(#path { #(#members: #values),* })
    };
    let body = match &data {
        Data::Struct(data) => build(quote!(Self), &data.fields),
        Data::Enum(data) if !data.variants.is_empty() => {
            let mut variants: Vec<_> = (data.variants.iter())
                .map(|syn::Variant { ident, fields, .. }| build(quote!(Self::#ident), fields))
                .collect();
            let last = variants.pop();
            let (numbers, count) = (0..variants.len(), data.variants.len());
            let names = data
                .variants
                .iter()
                .map(|variant| format!("{ident}::{}", variant.ident));
            let names = names.collect::<Vec<_>>().join(" ");
            quote! {
                match #ifc::__variant(#count, #names) {
                    #(#numbers => #variants,)*
                    _ => #last,
                }
            }
        }
        _ => {
            let message = "`Any` can be derived only for a struct, or an enum that has variants";
            return Err(Error::new_spanned(ident, message));
        }
    };
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(syn::parse_quote!(#ifc::Any));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #ifc::Any for #ident #arguments #bounds {
            fn any() -> Self {
                #body
            }
        }
    })
}

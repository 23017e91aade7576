//! Labels on the fields of a struct or enum.
//!
//! The type stays as it is. A declaration beside it tells `cargo ifc` which fields are labelled,
//! and that finds each use of them through debug information.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Fields, Item, ItemEnum, ItemStruct, Type, parse_quote};

use crate::{attr, root};

/// Removes the labels from an item's fields, and gives the declaration that stands for them.
pub(crate) fn declare(item: &mut Item, errors: &mut Vec<Error>) -> Option<Item> {
    let (conditions, lists): (_, Vec<(String, &mut Fields)>) = match item {
        Item::Struct(item) => (
            attr::conditions(&item.attrs),
            vec![(item.ident.unraw().to_string(), &mut item.fields)],
        ),
        Item::Enum(item) => {
            let name = item.ident.unraw();
            let variants = item.variants.iter_mut();
            let lists = variants.map(|variant| {
                (
                    format!("{name}::{}", variant.ident.unraw()),
                    &mut variant.fields,
                )
            });
            (attr::conditions(&item.attrs), lists.collect())
        }
        _ => return None,
    };
    let mut declarations = Vec::new();
    for (owner, fields) in lists {
        for (index, field) in fields.iter_mut().enumerate() {
            let Some(names) = attr::take(&mut field.attrs, "label", errors) else {
                continue;
            };
            let name = field
                .ident
                .as_ref()
                .map_or(format!("__{index}"), |name| name.unraw().to_string());
            let span = field.ident.as_ref().map_or(names.span, |name| name.span());
            let (ifc, conditions) = (root::path_at(span), attr::conditions(&field.attrs));
            let subject = format!("{owner}.{name}");
            declarations.push(
                quote::quote_spanned!(span=> #conditions #ifc::__site!(field, #names, #subject);),
            );
        }
    }
    if let Item::Struct(ItemStruct { attrs, .. }) | Item::Enum(ItemEnum { attrs, .. }) = item
        && !declarations.is_empty()
    {
        let ifc = root::path();
        attrs.insert(0, parse_quote!(#[#ifc::markers::in_memory]));
    }
    let declaration = quote!(#conditions const _: () = { #(#declarations)* };);
    (!declarations.is_empty()).then_some(Item::Verbatim(declaration))
}

/// Expands `#[in_memory]`. A struct or enum with a field of three words needs nothing.
pub(crate) fn in_memory(item: TokenStream) -> syn::Result<TokenStream> {
    let mut item: syn::DeriveInput = syn::parse2(item)?;
    let is_large = |field: &syn::Field| match &field.ty {
        Type::Path(ty) => ty
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "String" || last.ident == "Vec"),
        _ => false,
    };
    let is_in_memory = match &item.data {
        syn::Data::Struct(data) => data.fields.iter().any(is_large),
        syn::Data::Enum(data) => data
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .any(is_large),
        syn::Data::Union(_) => true,
    };
    if !is_in_memory {
        let is_repr = |attribute: &syn::Attribute, word| {
            attribute.path().is_ident("repr")
                && attribute.to_token_stream().to_string().contains(word)
        };
        if let Some(packed) = item
            .attrs
            .iter()
            .find(|attribute| is_repr(attribute, "packed"))
        {
            return Err(Error::new_spanned(
                packed,
                "the fields of this packed struct cannot be labelled; label the values put in them",
            ));
        }
        item.attrs
            .retain(|attribute| !is_repr(attribute, "transparent"));
        item.attrs.push(parse_quote!(#[repr(align(32))]));
    }
    Ok(item.into_token_stream())
}

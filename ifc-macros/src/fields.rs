//! Labels on the fields of a struct or enum.
//!
//! The type stays as it is. A declaration beside it tells `cargo ifc` which fields are labelled,
//! and that finds each use of them through debug information.

use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Fields, Item};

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
    let declaration = quote!(#conditions const _: () = { #(#declarations)* };);
    (!declarations.is_empty()).then_some(Item::Verbatim(declaration))
}

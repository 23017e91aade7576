//! Writes the model's `Walk`, field by field.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Path, Result};

use crate::ast::{Field, Input, Variant};
use crate::attr::Mode;
use crate::bounds;

pub(crate) fn derive(item: &DeriveInput, krate: Path) -> Result<TokenStream> {
    let input = Input::read(item)?;
    let krate = input.attrs.krate.as_ref().unwrap_or(&krate);
    let private = quote!(#krate::__private);
    let bounds = bounds::infer(&input, &item.generics, &private);
    let (ident, (parameters, arguments, clause)) = (&item.ident, item.generics.split_for_impl());
    let declared = clause.into_iter().flat_map(|clause| &clause.predicates);

    let variants = &input.variants;
    let mut copied = Vec::from_iter(variants.iter().map(|variant| copied(&input, variant)));
    if input.attrs.identity {
        copied.push(quote!(_ => ::core::clone::Clone::clone(__this)));
    }
    let inherit = variants.iter().filter(|_| !input.attrs.packed).map(inherit);
    let packed = input.attrs.packed.then(|| {
        let members = input.fields().map(|field| &field.member);
        quote!(#(unsafe { __c::inherit_packed(&raw mut __new.#members, &raw const __old.#members) };)*)
    });
    let (tags, loaded) = (0usize.., variants.iter().map(loaded));
    let tags = tags.take(variants.len());
    let tag = if input.is_enum {
        quote!(__c::number(__seed))
    } else {
        quote!(0)
    };
    Ok(quote! {
        const _: () = {
            use #private as __c;
            #[automatically_derived]
            impl #parameters __c::Walk for #ident #arguments where #(#declared,)* #(#bounds,)* {
                fn copied(__this: &Self, __pass: &mut __c::Pass) -> Self {
                    match *__this { #(#copied,)* }
                }

                fn inherit(__new: &mut Self, __old: &mut Self) {
                    #packed
                    match (__new, __old) { #(#inherit)* _ => {} }
                }

                fn loaded(__seed: usize) -> Self {
                    match #tag { #(#tags => #loaded,)* _ => __c::never() }
                }
            }
        };
    })
}

/// The variant, with a pattern or a value for each field.
fn with_fields(
    variant: &Variant<'_>,
    each: impl Fn(usize, &Field<'_>) -> TokenStream,
) -> TokenStream {
    let ident = variant.ident.into_iter();
    let members = variant.fields.iter().map(|field| &field.member);
    let values = variant
        .fields
        .iter()
        .enumerate()
        .map(|(index, field)| each(index, field));
    quote!(Self #(::#ident)* { #(#members: #values),* })
}

fn binding(side: &str, index: usize) -> TokenStream {
    let name = format_ident!("__{side}{index}");
    quote!(#name)
}

fn default(field: &Field<'_>) -> TokenStream {
    match &field.attrs.default {
        Some(Some(function)) => quote!(#function()),
        _ => quote!(::core::default::Default::default()),
    }
}

/// What converts a field, if it is not stored as itself.
fn converter(field: &Field<'_>) -> Option<TokenStream> {
    let ty = field.ty;
    match &field.attrs.mode {
        Mode::With(module) => {
            Some(quote!(__c::With(|__field: &#ty| #module::save(__field), #module::load)))
        }
        Mode::Serde(_) => Some(quote!(__c::Serde)),
        _ => None,
    }
}

fn copied(input: &Input<'_>, variant: &Variant<'_>) -> TokenStream {
    let (mode, borrow) = match input.attrs.packed {
        true => (quote!(), quote!(&)),
        false => (quote!(ref), quote!()),
    };
    let pattern = with_fields(variant, |index, _| {
        let name = binding("field", index);
        quote!(#mode #name)
    });
    let value = with_fields(variant, |index, field| {
        let (ty, name) = (field.ty, binding("field", index));
        match (&field.attrs.mode, converter(field)) {
            (Mode::Skip, _) => default(field),
            (Mode::Identity, _) => quote!(<#ty as ::core::clone::Clone>::clone(#borrow #name)),
            (_, Some(converter)) => {
                quote!(__c::converted::<#ty>(#converter, #borrow #name, __pass))
            }
            (_, None) => quote!(<#ty as __c::Walk>::copied(#borrow #name, __pass)),
        }
    });
    quote!(#pattern => #value)
}

fn inherit(variant: &Variant<'_>) -> TokenStream {
    let [new, old] =
        ["new", "old"].map(|side| with_fields(variant, |index, _| binding(side, index)));
    let steps = variant.fields.iter().enumerate().map(|(index, field)| {
        let (ty, new, old) = (field.ty, binding("new", index), binding("old", index));
        match field.attrs.mode {
            Mode::Skip => quote!(::core::mem::swap(#new, #old);),
            Mode::Plain => quote!(<#ty as __c::Walk>::inherit(#new, #old);),
            _ => quote!(),
        }
    });
    quote!((#new, #old) => { #(#steps)* })
}

fn loaded(variant: &Variant<'_>) -> TokenStream {
    with_fields(variant, |_, field| {
        let (ty, default) = (field.ty, default(field));
        let stored = match (&field.attrs.mode, converter(field)) {
            (Mode::Skip, _) => return default,
            (Mode::Identity, _) => quote!(__c::never()),
            (_, Some(converter)) => quote!(__c::imported::<#ty>(#converter, __seed)),
            (_, None) => quote!(<#ty as __c::Walk>::loaded(__seed)),
        };
        match field.attrs.default {
            Some(_) => quote!(if __c::number(__seed) == 0 { #default } else { #stored }),
            None => stored,
        }
    })
}

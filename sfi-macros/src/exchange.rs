//! `#[derive(Exchange)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Data, DeriveInput, Field, Generics, Path, Type, TypePath, parse_quote};

use crate::tokens::mentions;

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut sfi = crate::path::sfi();
    let checked = read_crate(&input.attrs, &mut sfi).and_then(|()| checked_types(input));
    // After an error the type still gets its impl, so that one mistake gives one message.
    let (types, error) = match checked {
        Ok(types) => (types, None),
        Err(error) => (Vec::new(), Some(error.into_compile_error())),
    };

    let mut needed = Parameters {
        generics: &input.generics,
        found: Vec::new(),
    };
    types.iter().for_each(|ty| needed.visit_type(ty));
    let mut generics = input.generics.clone();
    for path in needed.found {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(#path: #sfi::Exchange));
    }

    // Only a field with a lifetime or a type parameter can hold a borrowed `&mut`.
    let lifetimes = generics.lifetimes().map(|it| &it.lifetime.ident);
    let names: Vec<_> = lifetimes
        .chain(generics.type_params().map(|it| &it.ident))
        .collect();
    let (open, closed): (Vec<&Type>, Vec<&Type>) =
        (types.iter()).partition(|ty| mentions(ty, |ident| names.contains(&ident)));
    let ask = |ty: &&Type| quote_spanned!(ty.span()=> <#ty as #sfi::Exchange>::lends);
    let (open, closed) = (open.iter().map(ask), closed.iter().map(ask));
    let answer = match open.len() {
        0 => quote!(false),
        _ => quote!(_within.fields_of::<Self>(|within| #(#open(within))||*)),
    };

    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        #error
        #[automatically_derived]
        impl #impl_generics #sfi::Exchange for #name #type_generics #where_clause {
            #[inline]
            fn lends(_within: #sfi::__private::Within<'_>) -> ::core::primitive::bool {
                #(let _ = #closed;)*
                #answer
            }
        }
    }
}

fn own(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("exchange"))
}

fn read_crate(attrs: &[Attribute], sfi: &mut Path) -> syn::Result<()> {
    own(attrs).try_for_each(|attr| {
        attr.parse_nested_meta(|meta| {
            if !meta.path.is_ident("crate") {
                return Err(meta.error("expected `crate = PATH`; `assert` goes on a field"));
            }
            *sfi = crate::path::parse(meta.value()?)?;
            Ok(())
        })
    })
}

/// The types of the fields that are not marked `#[exchange(assert)]`.
fn checked_types(input: &DeriveInput) -> syn::Result<Vec<&Type>> {
    let fields: Vec<&Field> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Union(data) => data.fields.named.iter().collect(),
        Data::Enum(data) => {
            if let Some(attr) = data.variants.iter().flat_map(|it| own(&it.attrs)).next() {
                let message = "`#[exchange(assert)]` goes on a field, not on a variant";
                return Err(syn::Error::new_spanned(attr, message));
            }
            data.variants.iter().flat_map(|it| &it.fields).collect()
        }
    };
    let mut types = Vec::new();
    for field in fields {
        let mut asserted = false;
        for attr in own(&field.attrs) {
            attr.parse_nested_meta(|meta| {
                asserted = meta.path.is_ident("assert");
                asserted
                    .then_some(())
                    .ok_or_else(|| meta.error("expected `assert`"))
            })?;
        }
        types.extend((!asserted).then_some(&field.ty));
    }
    Ok(types)
}

/// Whether the path names a type that is `Exchange` whatever its arguments are.
pub(crate) fn takes_any_argument(path: &Path) -> bool {
    let is_last = |name| path.segments.last().is_some_and(|last| last.ident == name);
    ["AssertExchange", "PhantomData", "RRef"]
        .into_iter()
        .any(is_last)
}

/// Finds the type parameters, and their associated types, whose values a field can hold. Bounding
/// these rather than the fields keeps recursive types working.
struct Parameters<'a> {
    generics: &'a Generics,
    found: Vec<&'a TypePath>,
}

impl<'a> Visit<'a> for Parameters<'a> {
    fn visit_type_path(&mut self, ty: &'a TypePath) {
        let is_parameter = |ident: &_| self.generics.type_params().any(|it| it.ident == *ident);
        let segments = &ty.path.segments;
        let is_open = match &ty.qself {
            Some(qself) => mentions(&qself.ty.to_token_stream(), is_parameter),
            None => segments.first().is_some_and(|it| is_parameter(&it.ident)),
        };
        if is_open {
            self.found.push(ty);
        } else if !takes_any_argument(&ty.path) {
            visit::visit_type_path(self, ty);
        }
    }
}

//! Writes the impl. It only lists the fields: the logic is in the `checkpoint` crate.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Ident, Path};

use crate::ast::{Field, Input, Variant};
use crate::attr::Mode;
use crate::bounds;

pub(crate) fn derive(item: &DeriveInput, krate: Path) -> TokenStream {
    let input = Input::read(item);
    let krate = input
        .as_ref()
        .ok()
        .and_then(|input| input.attrs.krate.clone())
        .unwrap_or(krate);
    let private = quote!(#krate::__private);
    let (body, bounds) = match &input {
        Ok(input) if input.attrs.identity => (
            identity(item),
            bounds::infer(input, &item.generics, &private),
        ),
        Ok(input) => (
            fields(item, input),
            bounds::infer(input, &item.generics, &private),
        ),
        Err(_) => (fallback(), vec![quote!(Self: 'static)]),
    };
    let error = input.err().map(syn::Error::into_compile_error);
    let ident = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let declared = where_clause
        .into_iter()
        .flat_map(|clause| &clause.predicates);
    let where_clause = quote!(where #(#declared,)* #(#bounds,)*);
    quote! {
        #error
        const _: () = {
            use #private as __c;
            #[automatically_derived]
            impl #impl_generics __c::Pointee for #ident #type_generics #where_clause {
                type Via = __c::ByValue;
            }
            #[automatically_derived]
            unsafe impl #impl_generics __c::Walk for #ident #type_generics #where_clause {
                #body
            }
        };
    }
}

/// Stands in after an error, so that the type's users add no more.
fn fallback() -> TokenStream {
    quote! {
        const FACTS: __c::Facts = __c::Facts::CUSTOM;
        const LEAF: bool = false;
        fn describe(_: &mut __c::Builder) -> __c::Type { ::core::unreachable!() }
    }
}

fn identity(item: &DeriveInput) -> TokenStream {
    let name = item.ident.unraw().to_string();
    let custom = quote_spanned!(item.ident.span()=> __c::Identity);
    quote! {
        const FACTS: __c::Facts = __c::Facts::CUSTOM;
        const LEAF: bool = false;
        fn describe(__schema: &mut __c::Builder) -> __c::Type {
            let __handle = __c::Field::new("", &[], __c::Custom::<Self>::describe(#custom, __schema));
            __c::Type::record::<Self>(#name, &[], ::std::vec![__handle])
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn each(__this: &Self, __visitor: &mut impl __c::Visit) -> __c::Step {
            __c::Visit::custom(__visitor, __this, #custom)
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn each_mut(__this: &mut Self, __visitor: &mut impl __c::VisitMut) -> __c::Step {
            __c::VisitMut::custom(__visitor, __this, #custom)
        }
        fn assemble(_: u32, __reader: &mut __c::Reader<'_>) -> __c::Step<Self> {
            __c::Custom::build(#custom, __reader)
        }
    }
}

fn fields(item: &DeriveInput, input: &Input<'_>) -> TokenStream {
    let (variants, count) = (&input.variants, input.variants.len());
    let facts = facts(input);
    let leaves = input.fields().map(leaf);
    let describe = describe(item, input);
    let each = (0u32..)
        .zip(variants)
        .map(|(tag, variant)| each(input, tag, variant));
    let each_mut = variants.iter().map(|variant| each_mut(input, variant));
    let (tags, assemble) = (0..count as u32, variants.iter().map(assemble));
    let of_enum = input.is_enum.then(|| {
        let unit = variants.iter().find(|variant| variant.fields.is_empty());
        let spare = unit.map(path).map(|path| {
            quote! {
                fn spare() -> ::core::option::Option<Self> {
                    ::core::option::Option::Some(#path {})
                }
            }
        });
        quote! {
            const TAG_BYTES: usize = __c::Facts::tag_bytes(#count);
            #spare
        }
    });
    quote! {
        const FACTS: __c::Facts = #facts.with_drop(<Self as __c::Walk>::OWN_DROP);
        const LEAF: bool = __c::all(&[!<Self as __c::Walk>::OWN_DROP, #(#leaves),*]);
        const OWN_DROP: bool = {
            #[allow(unused_imports)]
            use __c::NoDrop as _;
            __c::DropProbe::<Self>::OWN_DROP
        };
        #of_enum
        fn describe(__schema: &mut __c::Builder) -> __c::Type {
            #describe
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn each(__this: &Self, __visitor: &mut impl __c::Visit) -> __c::Step {
            match *__this { #(#each)* }
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn each_mut(__this: &mut Self, __visitor: &mut impl __c::VisitMut) -> __c::Step {
            match *__this { #(#each_mut)* }
        }
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn assemble(__tag: u32, __reader: &mut __c::Reader<'_>) -> __c::Step<Self> {
            match __tag {
                #(#tags => __reader.variant(|__reader| { #assemble }),)*
                _ => ::core::result::Result::Err(__c::Stop),
            }
        }
    }
}

fn path(variant: &Variant<'_>) -> TokenStream {
    let ident = variant.ident.into_iter();
    quote!(Self #(::#ident)*)
}

fn binding(index: usize) -> Ident {
    format_ident!("__field{index}", span = Span::call_site())
}

/// The value that says how to store a field, if it is not stored as itself or skipped.
fn custom(field: &Field<'_>) -> Option<TokenStream> {
    match &field.attrs.mode {
        Mode::Plain | Mode::Skip => None,
        Mode::Identity => Some(quote_spanned!(field.ty.span()=> __c::Identity)),
        Mode::Serde(span) => Some(quote_spanned!(*span=> __c::Converted(__c::serde_field!()))),
        Mode::With(module) => {
            let ty = field.ty;
            Some(quote_spanned! {module.span()=>
                __c::Converted(__c::With(|__field: &#ty| #module::save(__field), #module::load))
            })
        }
    }
}

fn default(field: &Field<'_>) -> TokenStream {
    let ty = field.ty;
    match &field.attrs.default {
        Some(Some(function)) => quote!(#function),
        _ => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default),
    }
}

fn field_facts(field: &Field<'_>) -> TokenStream {
    let ty = field.ty;
    match field.attrs.mode {
        Mode::Plain => quote!(<#ty as __c::Walk>::FACTS),
        Mode::Skip => quote!(__c::Facts::skipped::<#ty>()),
        _ => quote!(__c::Facts::CUSTOM),
    }
}

fn leaf(field: &Field<'_>) -> TokenStream {
    let (ty, facts) = (field.ty, field_facts(field));
    match field.attrs.mode {
        Mode::Plain => quote!(<#ty as __c::Walk>::LEAF),
        _ => quote!(#facts.is_flat()),
    }
}

fn facts(input: &Input<'_>) -> TokenStream {
    let lists = input.variants.iter().map(|variant| {
        let facts = variant.fields.iter().map(field_facts);
        quote!(&[#(#facts),*])
    });
    if input.is_enum {
        return quote!(__c::Facts::choice(&[#(__c::Facts::sequence(#lists)),*]));
    }
    let members = input.fields().map(|field| &field.member);
    let offsets = quote!(&[#(::core::mem::offset_of!(Self, #members)),*]);
    quote!(__c::Facts::record(#(#lists)*, #offsets, ::core::mem::size_of::<Self>()))
}

fn describe(item: &DeriveInput, input: &Input<'_>) -> TokenStream {
    let lists = input.variants.iter().map(|variant| {
        let fields = variant.stored().map(|field| {
            let (ty, name, former) = (field.ty, field.name(), &field.attrs.former_names);
            let default = field
                .attrs
                .default
                .is_some()
                .then(|| default(field))
                .into_iter();
            let (described, or) = match custom(field) {
                None => (
                    quote!(<#ty as __c::Walk>::listed(__schema)),
                    quote!(#(.or(#default, <#ty as __c::Walk>::save))*),
                ),
                Some(custom) => (
                    quote!(__c::Custom::<#ty>::describe(#custom, __schema)),
                    quote!(#(.or_custom::<#ty, _>(#default, #custom))*),
                ),
            };
            quote!(__c::Field::new(#name, &[#(#former),*], #described) #or)
        });
        quote!(::std::vec![#(#fields),*])
    });
    let name = input.attrs.name.as_ref().map(|name| name.value());
    let name = name.unwrap_or_else(|| item.ident.unraw().to_string());
    let former = &input.attrs.former_names;
    if !input.is_enum {
        return quote!(__c::Type::record::<Self>(#name, &[#(#former),*], #(#lists)*));
    }
    let variants = input.variants.iter().zip(lists).map(|(variant, fields)| {
        let (name, former, added) = (
            variant.name(),
            &variant.attrs.former_names,
            variant.attrs.added,
        );
        quote!(__c::Variant::new(#name, &[#(#former),*], #added, #fields))
    });
    quote!(__c::Type::choice::<Self>(#name, &[#(#former),*], ::std::vec![#(#variants),*]))
}

/// A pattern that binds each field, in the given way.
fn pattern(variant: &Variant<'_>, mode: TokenStream) -> TokenStream {
    let members = variant.fields.iter().map(|field| &field.member);
    let (path, bindings) = (path(variant), (0..).map(binding));
    quote!(#path { #(#members: #mode #bindings),* })
}

/// A packed struct's fields may be misaligned, so its visitors are shown copies. Only flat fields
/// can stand that.
fn check_packed(field: &Field<'_>) -> TokenStream {
    let facts = field_facts(field);
    let message = "a packed struct can only have fields of plain data";
    quote_spanned!(field.ty.span()=> const { ::core::assert!(#facts.is_flat(), #message) };)
}

fn each(input: &Input<'_>, tag: u32, variant: &Variant<'_>) -> TokenStream {
    let packed = input.attrs.packed;
    let pattern = pattern(variant, if packed { quote!() } else { quote!(ref) });
    let tag = input
        .is_enum
        .then(|| quote!(__c::Visit::tag(__visitor, #tag, <Self as __c::Walk>::TAG_BYTES)?;));
    let visits = variant.fields.iter().enumerate().map(|(index, field)| {
        let (ty, binding) = (field.ty, binding(index));
        let value = if packed {
            quote!(&#binding)
        } else {
            quote!(#binding)
        };
        let check = packed.then(|| check_packed(field));
        match (&field.attrs.mode, custom(field)) {
            (Mode::Skip, _) => quote!(#check),
            (_, Some(custom)) => quote!(#check __c::Visit::custom(__visitor, #value, #custom)?;),
            (_, None) => quote!(#check <#ty as __c::Walk>::shown(#value, __visitor)?;),
        }
    });
    quote!(#pattern => { #tag #(#visits)* ::core::result::Result::Ok(()) })
}

fn each_mut(input: &Input<'_>, variant: &Variant<'_>) -> TokenStream {
    let packed = input.attrs.packed;
    let pattern = pattern(variant, if packed { quote!(mut) } else { quote!(ref mut) });
    let visits = variant.fields.iter().enumerate().map(|(index, field)| {
        let (ty, member, binding) = (field.ty, &field.member, binding(index));
        let value = if packed {
            quote!(&mut #binding)
        } else {
            quote!(#binding)
        };
        let visit = match (&field.attrs.mode, custom(field)) {
            (Mode::Skip, _) => quote!(__c::VisitMut::skipped(__visitor, #value)?;),
            (_, Some(custom)) => quote!(__c::VisitMut::custom(__visitor, #value, #custom)?;),
            (_, None) => quote!(<#ty as __c::Walk>::shown_mut(#value, __visitor)?;),
        };
        let store = packed.then(|| quote!(__this.#member = #binding;));
        quote!(#visit #store)
    });
    quote!(#pattern => { #(#visits)* ::core::result::Result::Ok(()) })
}

fn assemble(variant: &Variant<'_>) -> TokenStream {
    let (mut builds, mut values) = (Vec::new(), Vec::new());
    for (index, field) in variant.fields.iter().enumerate() {
        let (ty, member) = (field.ty, &field.member);
        // An error in these lines is about the field.
        let span = Span::call_site().located_at(ty.span());
        let binding = format_ident!("__field{index}", span = span);
        let mut value = quote!(#binding);
        let build = match (&field.attrs.mode, custom(field), default(field)) {
            (Mode::Skip, _, default) => quote!(#default()),
            (_, Some(custom), _) => quote!(__c::Custom::<#ty>::build(#custom, __reader)?),
            (_, None, _) => {
                value = quote_spanned!(span=> <#ty as __c::Walk>::released(#binding));
                quote_spanned!(span=> <#ty as __c::Walk>::held(__reader)?)
            }
        };
        builds.push(quote_spanned!(span=> let #binding = #build;));
        values.push(quote!(#member: #value));
    }
    let path = path(variant);
    quote!(#(#builds)* ::core::result::Result::Ok(#path { #(#values),* }))
}

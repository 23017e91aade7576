//! Writes the trait of proxy methods, and its implementation for rrefs.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Generics, Ident, TraitItem, TraitItemType, TypePath, parse_quote};

use super::ast::Interface;
use super::proxy;
use crate::tokens::{mentions, replace_self};

/// The associated type that stands for the object's own type, where a signature names that.
const OBJECT: &str = "RemoteObject";

/// Rewrites a piece of the interface for the remote trait, in which `Self` is an rref. The remote
/// trait repeats the associated types that it needs.
#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) types: Vec<Ident>,
    pub(super) names_object: bool,
}

impl VisitMut for Mirror {
    fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        let mut segments = ty.path.segments.iter().map(|segment| &segment.ident);
        if ty.qself.is_some() || segments.next().is_none_or(|first| first != "Self") {
            return;
        }
        match segments.next() {
            Some(name) if self.types.contains(name) => {}
            Some(name) => self.types.push(name.clone()),
            None => {
                self.names_object = true;
                let object = Ident::new(OBJECT, Span::call_site());
                ty.path = parse_quote!(Self::#object);
            }
        }
    }
}

/// The parameters and predicates of an impl in which `subject` is the object's type: the trait's
/// own, and `extra`.
pub(crate) fn impl_generics(
    generics: &Generics,
    subject: &Ident,
    extra: TokenStream,
) -> (TokenStream, TokenStream) {
    let (parameters, _, clause) = generics.split_for_impl();
    let mut parameters: Generics = parse_quote!(#parameters);
    let extra: Generics = parse_quote!(<#extra>);
    parameters.params.extend(extra.params);
    let predicates = clause.into_iter().flat_map(|clause| &clause.predicates);
    (
        replace_self(&parameters, subject),
        replace_self(&quote!(#(#predicates,)*), subject),
    )
}

/// The remote trait, its implementation for rrefs, and the associated types of that, in which
/// `__Object` is the object's type.
pub(super) fn expand(interface: &Interface) -> (TokenStream, TokenStream) {
    let Interface {
        item,
        remote,
        sfi,
        methods,
        ..
    } = interface;
    let (name, vis, subject) = (&item.ident, &item.vis, format_ident!("__Object"));
    let arguments = item.generics.split_for_impl().1;
    let mut mirror = Mirror::default();

    let mut generics = item.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter
            .default
            .take_if(|(_, ty)| mentions(ty, |ident| ident == "Self"));
    }
    mirror.visit_generics_mut(&mut generics);

    let (mut declared, mut defined) = (TokenStream::new(), TokenStream::new());
    for method in methods {
        let (cfgs, docs, mut sig) = (&method.cfgs, &method.docs, method.proxy.clone());
        mirror.visit_signature_mut(&mut sig);
        declared.extend(quote!(#(#cfgs)* #(#docs)* #sig;));
        let sig = replace_self(&method.proxy, &subject);
        let body = proxy::body(interface, method, &subject);
        let inline = (!method.is_async).then(|| quote!(#[inline(always)]));
        defined.extend(quote!(#(#cfgs)* #inline #sig { #body }));
    }

    // The bounds of one associated type may name another.
    let (mut next, mut types) = (0, TokenStream::new());
    while let Some(ident) = mirror.types.get(next).cloned() {
        next += 1;
        let own = item.items.iter().find_map(|member| match member {
            TraitItem::Type(ty) if ty.ident == ident => Some(ty.clone()),
            _ => None,
        });
        let mut ty: TraitItemType = own.unwrap_or_else(|| parse_quote!(type #ident;));
        (ty.bounds.iter_mut()).for_each(|bound| mirror.visit_type_param_bound_mut(bound));
        let cfgs = ty.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        let (parameters, arguments, clause) = ty.generics.split_for_impl();
        declared.extend(quote!(#ty));
        types.extend(quote! {
            #(#cfgs)* type #ident #parameters = #subject::#ident #arguments #clause;
        });
    }
    if mirror.names_object {
        let object = Ident::new(OBJECT, Span::call_site());
        declared.extend(quote! {
            /// The type of the object behind the reference.
            type #object: ?::core::marker::Sized + #name #arguments;
        });
        types.extend(quote!(type #object = #subject;));
    }

    let extra =
        quote!(#subject: ?::core::marker::Sized + #name #arguments, __Mode: #sfi::mode::Mode);
    let (parameters, predicates) = impl_generics(&item.generics, &subject, extra);
    let clause = &generics.where_clause;
    let doc = format!(
        "The methods of [`{name}`], as called through an `RRef`.\n\n\
         Each runs in the object's domain, and returns an error if it faults or is refused."
    );
    let output = quote! {
        #[doc = #doc]
        #[allow(async_fn_in_trait, dead_code, missing_docs, non_snake_case, unused_parens)]
        #[allow(clippy::all, clippy::pedantic)]
        #vis trait #remote #generics #clause {
            #declared
        }

        #[automatically_derived]
        #[allow(deprecated, non_snake_case, unreachable_code, unused_parens, unused_variables)]
        #[allow(clippy::all, clippy::pedantic)]
        impl #parameters #remote #arguments for #sfi::mode::RRef<#subject, __Mode>
        where
            #predicates
        {
            #types
            #defined
        }
    };
    (output, types)
}

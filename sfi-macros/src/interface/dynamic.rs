//! The conversion to `RRef<dyn Trait>`, for the traits that can have one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{
    GenericParam, Generics, ItemTrait, Signature, TraitBound, TraitItem, Type, TypeParamBound,
    WherePredicate,
};

use super::ast::Interface;
use super::remote::{Mirror, impl_generics};
use crate::tokens::mentions;

/// Well-known traits that no `dyn` type can have as a supertrait.
const NEVER_DYN: &str = "Sized Clone Copy Default Eq Ord Hash From Into TryFrom TryInto FromStr \
                         FromIterator Extend Exchange Checkpointable Serialize Deserialize \
                         DeserializeOwned";
/// Those that it can have only with arguments.
const INCOMPLETE: &str = "PartialEq PartialOrd Iterator IntoIterator Future Deref DerefMut Add Sub";

/// The `dyn` type that `state` can be seen as.
pub(crate) fn object(interface: &Interface, state: &syn::Ident) -> TokenStream {
    let (item, name) = (&interface.item, &interface.item.ident);
    // Its own associated types, and those of supertraits that its methods name.
    let mut mirror = Mirror::default();
    for member in &item.items {
        if let TraitItem::Type(ty) = member {
            mirror.types.push(ty.ident.clone());
        }
    }
    for method in &interface.methods {
        mirror.visit_signature_mut(&mut method.sig.clone());
    }
    let is_bound = |ty: &&syn::Ident| mentions(&item.supertraits, |ident| ident == *ty);
    let types = mirror.types.iter().filter(|ty| !is_bound(ty));
    let given = item
        .generics
        .params
        .iter()
        .map(|parameter| match parameter {
            GenericParam::Lifetime(it) => quote::ToTokens::to_token_stream(&it.lifetime),
            GenericParam::Type(syn::TypeParam { ident, .. })
            | GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
        });
    quote!(dyn #name<#(#given,)* #(#types = #state::#types,)*>)
}

pub(super) fn expand(interface: &Interface) -> TokenStream {
    let Interface { item, sfi, .. } = interface;
    let (name, state) = (&item.ident, format_ident!("__State"));
    let arguments = item.generics.split_for_impl().1;
    let extra = quote!(#state: #name #arguments + 'static);
    let (parameters, predicates) = impl_generics(&item.generics, &state, extra);
    let object = object(interface, &state);

    let (send, sync) = (
        quote!(+ ::core::marker::Send),
        quote!(+ ::core::marker::Sync),
    );
    let with = |markers: TokenStream| {
        quote! {
            #[automatically_derived]
            #[allow(deprecated, clippy::all, clippy::pedantic)]
            unsafe impl #parameters #sfi::Interface<#state> for #object #markers + 'static
            where
                #state: 'static #markers,
                #object #markers + 'static: 'static,
                #predicates
            {
                fn coerce(state: ::core::ptr::NonNull<#state>) -> ::core::ptr::NonNull<Self> {
                    state
                }
            }
        }
    };
    [quote!(), send.clone(), quote!(#send #sync)]
        .map(with)
        .into_iter()
        .collect()
}

/// Judges by the trait's text alone, and takes an unknown supertrait to be compatible.
pub(super) fn is_dyn_compatible(item: &ItemTrait) -> bool {
    let boxes_futures = item
        .attrs
        .iter()
        .any(|attr| mentions(attr.path(), |it| it == "async_trait"));
    let supertraits = traits(&item.supertraits).chain(bounds_of_self(&item.generics));
    let defaults_to_self = mentions(&item.generics.params, |ident| ident == "Self");
    !defaults_to_self
        && supertraits.into_iter().all(allows_dyn)
        && item.items.iter().all(|member| match member {
            TraitItem::Fn(function) => is_dispatchable(&function.sig, boxes_futures),
            TraitItem::Type(ty) => {
                ty.generics.params.is_empty() && ty.generics.where_clause.is_none()
            }
            _ => false,
        })
}

fn traits<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> impl Iterator<Item = &'a TraitBound> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(bound),
        _ => None,
    })
}

fn bounds_of_self(generics: &Generics) -> impl Iterator<Item = &TraitBound> {
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let of_self = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it) => {
            matches!(&it.bounded_ty, Type::Path(ty) if ty.path.is_ident("Self"))
                .then_some(&it.bounds)
        }
        _ => None,
    });
    traits(of_self.flatten())
}

fn is_one_of(bound: &TraitBound, names: &str) -> bool {
    let last = bound.path.segments.last();
    last.is_some_and(|last| names.split_whitespace().any(|name| last.ident == name))
}

fn allows_dyn(bound: &TraitBound) -> bool {
    let is_bare = bound.path.segments.iter().all(|it| it.arguments.is_none());
    !(is_one_of(bound, NEVER_DYN)
        || is_bare && is_one_of(bound, INCOMPLETE)
        || mentions(bound, |ident| ident == "Self"))
}

fn is_dispatchable(sig: &Signature, boxes_futures: bool) -> bool {
    if bounds_of_self(&sig.generics).any(|bound| is_one_of(bound, "Sized Clone Copy Default")) {
        return true;
    }
    let mut rest = sig.clone();
    rest.inputs = rest.inputs.into_iter().skip(1).collect();
    rest.generics = Generics::default();
    let mut names_self = NamesSelf(false);
    names_self.visit_signature(&rest);
    sig.receiver().is_some()
        && (sig.asyncness.is_none() || boxes_futures)
        && sig.generics.params.len() == sig.generics.lifetimes().count()
        && bounds_of_self(&sig.generics).all(|bound| is_one_of(bound, "Send Sync Unpin"))
        && !names_self.0
        && !mentions(&rest, |ident| ident == "impl")
}

/// Finds `Self` other than as the owner of an associated type.
struct NamesSelf(bool);

impl Visit<'_> for NamesSelf {
    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        self.0 |= ty.path.is_ident("Self");
        visit::visit_path(self, &ty.path);
    }
}

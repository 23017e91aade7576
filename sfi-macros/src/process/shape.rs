//! Decides from a trait's text whether a process can serve it, and how each argument travels.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{
    GenericArgument, PathArguments, Safety, TraitItem, Type, TypeParamBound, WherePredicate,
};

use crate::interface::ast::{Interface, Method, has_elided_lifetime, unwrapped};
use crate::interface::remote::Mirror;
use crate::tokens::mentions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Owned,
    /// `&T`
    Shared,
    /// `&mut T`
    Exclusive,
    /// `Option<&T>`
    Optional,
}

impl Passing {
    /// Two executables can differ in how an argument is passed only if this is the same.
    pub(super) fn form(self) -> u8 {
        match self {
            Self::Owned | Self::Shared => 0,
            Self::Exclusive => 1,
            Self::Optional => 2,
        }
    }
}

pub(super) struct Served<'a> {
    pub(super) method: &'a Method,
    /// Each with the type of the value that travels.
    pub(super) arguments: Vec<(Passing, &'a Type)>,
}

/// The methods that can be called on the `dyn` type, if a process can serve them all.
pub(super) fn served(interface: &Interface) -> Option<Vec<Served<'_>>> {
    if !interface.dyn_compatible || interface.item.generics.lifetimes().next().is_some() {
        return None;
    }
    let callable = interface
        .methods
        .iter()
        .filter(|method| !needs_sized(method));
    callable.map(Served::new).collect()
}

/// The supertraits, unless one may lack the associated types that it needs to be a `dyn` type.
pub(super) fn supertraits(interface: &Interface) -> impl Iterator<Item = &TypeParamBound> {
    let mut named = Mirror::default();
    for method in &interface.methods {
        named.visit_signature_mut(&mut method.sig.clone());
    }
    let items = &interface.item.items;
    let is_own = |name| {
        items
            .iter()
            .any(|it| matches!(it, TraitItem::Type(ty) if ty.ident == name))
    };
    let are_complete = named.types.into_iter().all(is_own);
    let bounds = interface.item.supertraits.iter();
    bounds.filter(move |bound| are_complete && matches!(bound, TypeParamBound::Trait(_)))
}

fn needs_sized(method: &Method) -> bool {
    let mut predicates = method
        .sig
        .generics
        .where_clause
        .iter()
        .flat_map(|it| &it.predicates);
    predicates.any(|predicate| {
        matches!(predicate, WherePredicate::Type(it)
            if matches!(&it.bounded_ty, Type::Path(ty) if ty.path.is_ident("Self"))
                && mentions(&it.bounds, |bound| !["Send", "Sync", "Unpin"].iter().any(|it| bound == it)))
    })
}

impl<'a> Served<'a> {
    fn new(method: &'a Method) -> Option<Self> {
        let generics = &method.sig.generics;
        let is_own = |name: &syn::Ident| generics.lifetimes().any(|it| it.lifetime.ident == *name);
        let borrows = |ty: &Type| has_elided_lifetime(ty) || mentions(ty, is_own);
        let arguments: Vec<_> = method.args.iter().map(|(_, ty)| passing(ty)).collect();
        let is_impossible = method.is_async
            || matches!(method.sig.safety, Safety::Unsafe(_))
            || generics.lifetimes().any(|it| !it.bounds.is_empty())
            || mentions(&generics.where_clause, is_own)
            || borrows(&method.output)
            || arguments.iter().any(|(_, ty)| borrows(ty));
        (!is_impossible).then_some(Self { method, arguments })
    }

    /// What its `#[cfg]`s ask for together.
    pub(super) fn condition(&self) -> Option<TokenStream> {
        let cfgs = &self.method.cfgs;
        let parts = cfgs
            .iter()
            .filter_map(|cfg| Some(&cfg.meta.require_list().ok()?.tokens));
        (!cfgs.is_empty()).then(|| quote!(all(#(all(#parts)),*)))
    }
}

fn passing(ty: &Type) -> (Passing, &Type) {
    match (lent(ty), option_of(ty).and_then(lent)) {
        (Some(found), _) => found,
        (_, Some((Passing::Shared, target))) => (Passing::Optional, target),
        _ => (Passing::Owned, ty),
    }
}

fn lent(ty: &Type) -> Option<(Passing, &Type)> {
    match unwrapped(ty) {
        Type::Reference(it) if it.lifetime.as_ref().is_some_and(|it| it.ident == "static") => None,
        Type::Reference(it) if it.mutability.is_some() => Some((Passing::Exclusive, &it.elem)),
        Type::Reference(it) => Some((Passing::Shared, &it.elem)),
        _ => None,
    }
}

fn option_of(ty: &Type) -> Option<&Type> {
    if let Type::Path(ty) = unwrapped(ty)
        && let Some(last) = ty
            .path
            .segments
            .last()
            .filter(|last| last.ident == "Option")
        && let PathArguments::AngleBracketed(arguments) = &last.arguments
        && let Some(GenericArgument::Type(inner)) = arguments.args.first()
    {
        return Some(inner);
    }
    None
}

//! An interface, as the rest of the macro sees it.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, FnArg, GenericArgument, Generics, Ident, ItemTrait, Lifetime, Pat, Path,
    PathArguments, PathSegment, ReceiverKind, ReturnType, Signature, TraitItem, TraitItemFn, Type,
    TypeParamBound, parse_quote,
};

use super::{dynamic, valid};
use crate::tokens::mentions;

pub(crate) struct Interface {
    /// The trait, without this macro's own attributes.
    pub(crate) item: ItemTrait,
    /// The name of the trait of proxy methods.
    pub(crate) remote: Ident,
    pub(crate) sfi: Path,
    pub(crate) dyn_compatible: bool,
    /// The methods that take `&self` or `&mut self`. The others get no proxy.
    pub(crate) methods: Vec<Method>,
}

pub(crate) struct Method {
    /// As declared.
    pub(crate) sig: Signature,
    /// The proxy's signature, in which `Self` still means the object's type.
    pub(crate) proxy: Signature,
    pub(crate) args: Vec<(Ident, Type)>,
    /// The result, which for an async method is its future's.
    pub(crate) output: Type,
    pub(crate) mutable: bool,
    pub(crate) read_only: bool,
    pub(crate) is_async: bool,
    /// False if an error has been reported about it.
    pub(crate) is_valid: bool,
    pub(crate) cfgs: Vec<Attribute>,
    /// Its documentation, and any `deprecated`.
    pub(crate) docs: Vec<Attribute>,
}

impl Interface {
    pub(super) fn new(
        args: TokenStream,
        mut item: ItemTrait,
        errors: &mut Vec<syn::Error>,
    ) -> Self {
        let (mut sfi, mut wants_dyn) = (crate::path::sfi(), true);
        let options = syn::meta::parser(|meta| {
            if meta.path.is_ident("crate") {
                sfi = crate::path::parse(meta.value()?)?;
            } else if meta.path.is_ident("no_dyn") {
                wants_dyn = false;
            } else {
                return Err(meta.error("expected `no_dyn` or `crate = PATH`"));
            }
            Ok(())
        });
        errors.extend(options.parse2(args).err());

        let mut methods = Vec::new();
        for member in &mut item.items {
            if let TraitItem::Fn(function) = member {
                methods.extend(Method::new(function, &item.generics, &sfi, errors));
            }
        }
        Self {
            remote: format_ident!("{}Remote", item.ident, span = item.ident.span()),
            dyn_compatible: wants_dyn && dynamic::is_dyn_compatible(&item),
            item,
            sfi,
            methods,
        }
    }
}

impl Method {
    fn new(
        function: &mut TraitItemFn,
        trait_generics: &Generics,
        sfi: &Path,
        errors: &mut Vec<syn::Error>,
    ) -> Option<Self> {
        let is_marker = |attr: &mut Attribute| attr.path().is_ident("read_only");
        let marker = function.attrs.extract_if(.., is_marker).last();
        let sig = &function.sig;
        let receiver = borrowed_receiver(sig);
        if let Some(marker) = &marker {
            errors.extend(valid::read_only(marker, receiver.as_ref().map(|it| it.1)).err());
        }
        let (lifetime, mutable) = receiver?;

        let declared = match &sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        let awaited = future_output(&declared).filter(|_| sig.asyncness.is_none());
        let is_async = sig.asyncness.is_some() || awaited.is_some();
        let output = match awaited.unwrap_or(&declared) {
            Type::Never(_) => parse_quote!(::core::convert::Infallible),
            ty => ty.clone(),
        };
        let problem = valid::result(&output, lifetime.as_ref()).err();
        let attrs = |names: &[&str]| {
            let is_wanted = |attr: &&Attribute| names.iter().any(|name| attr.path().is_ident(name));
            function.attrs.iter().filter(is_wanted).cloned().collect()
        };
        let mut method = Self {
            sig: sig.clone(),
            proxy: sig.clone(),
            args: arguments(sig, sfi),
            output,
            mutable,
            read_only: marker.is_some(),
            is_async,
            is_valid: problem.is_none(),
            cfgs: attrs(&["cfg"]),
            docs: attrs(&["doc", "deprecated"]),
        };
        errors.extend(problem);
        method.shape_proxy(lifetime, trait_generics, sfi);
        Some(method)
    }

    fn shape_proxy(&mut self, lifetime: Option<Lifetime>, trait_generics: &Generics, sfi: &Path) {
        let Self {
            proxy,
            args,
            output,
            ..
        } = self;
        let inputs = args
            .iter()
            .map(|(name, ty)| -> FnArg { parse_quote!(#name: #ty) });
        proxy.inputs = std::iter::once(parse_quote!(&#lifetime self))
            .chain(inputs)
            .collect();
        let has_name = !mentions(output, |ident| ident == "impl");
        let result = has_name
            .then_some(&*output)
            .map_or(parse_quote!(()), Type::clone);
        proxy.output = parse_quote!(-> ::core::result::Result<#result, #sfi::Error>);
        proxy.asyncness = self.is_async.then(Default::default);
        proxy.abi = None;

        // A type that is known here is checked here. The others are checked where they are known.
        let parameters = trait_generics
            .type_params()
            .chain(self.sig.generics.type_params());
        let parameters: Vec<_> = parameters.map(|parameter| &parameter.ident).collect();
        for mut ty in args.iter().map(|(_, ty)| ty).chain([&*output]) {
            while let Type::Reference(reference) = unwrapped(ty) {
                ty = &reference.elem;
            }
            let mut bounded = Vec::new();
            if matches!(unwrapped(ty), Type::ImplTrait(_)) {
                continue;
            } else if mentions(ty, |ident| ident == "impl") {
                // Such a type cannot be written in a `where` clause, but its parameters can.
                let named = parameters
                    .iter()
                    .filter(|it| mentions(ty, |ident| ident == **it));
                bounded.extend(named.map(|parameter| -> Type { parse_quote!(#parameter) }));
            } else if mentions(ty, |ident| ident == "Self" || parameters.contains(&ident)) {
                bounded.push(ty.clone());
            }
            for mut ty in bounded {
                NameLifetimes.visit_type_mut(&mut ty);
                let binder = mentions(&ty, |ident| ident == "__lent");
                let binder = binder.then(|| quote::quote!(for<'__lent>));
                let predicates = &mut proxy.generics.make_where_clause().predicates;
                predicates.push(parse_quote!(#binder #ty: #sfi::Exchange));
            }
        }
    }
}

/// Looks through parentheses, and the invisible ones around a `macro_rules` argument.
pub(crate) fn unwrapped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => unwrapped(&group.elem),
        Type::Paren(paren) => unwrapped(&paren.elem),
        ty => ty,
    }
}

/// The lifetime and mutability of a `&self` or `&mut self`.
fn borrowed_receiver(sig: &Signature) -> Option<(Option<Lifetime>, bool)> {
    match &sig.receiver()?.kind {
        ReceiverKind::Reference(_, lifetime, mutable) => {
            Some((lifetime.clone(), mutable.is_some()))
        }
        ReceiverKind::Typed(_, ty) => match unwrapped(ty) {
            Type::Reference(it) if matches!(&*it.elem, Type::Path(ty) if ty.path.is_ident("Self")) => {
                Some((it.lifetime.clone(), it.mutability.is_some()))
            }
            _ => None,
        },
        _ => None,
    }
}

fn arguments(sig: &Signature, sfi: &Path) -> Vec<(Ident, Type)> {
    let typed = sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let mut args: Vec<(Ident, Type)> = Vec::new();
    for (index, typed) in typed.enumerate() {
        let name = match &*typed.pat {
            Pat::Ident(pat) if args.iter().all(|(name, _)| *name != pat.ident) => pat.ident.clone(),
            _ => format_ident!("__argument{index}"),
        };
        let mut ty = (*typed.ty).clone();
        DemandExchange(sfi).visit_type_mut(&mut ty);
        args.push((name, ty));
    }
    args
}

/// The `T` of `impl Future<Output = T>`, `Pin<Box<dyn Future<Output = T>>>` or `BoxFuture<T>`.
fn future_output(ty: &Type) -> Option<&Type> {
    fn argument(segment: &PathSegment) -> Option<&Type> {
        let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
            return None;
        };
        arguments.args.iter().find_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            GenericArgument::AssocType(binding) => Some(&binding.ty),
            _ => None,
        })
    }
    let bounds = match unwrapped(ty) {
        Type::ImplTrait(ty) => &ty.bounds,
        Type::TraitObject(ty) => &ty.bounds,
        Type::Path(ty) => {
            let last = ty.path.segments.last()?;
            return match &*last.ident.to_string() {
                "Pin" | "Box" => future_output(argument(last)?),
                "BoxFuture" | "LocalBoxFuture" => argument(last),
                _ => None,
            };
        }
        _ => return None,
    };
    bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => argument(
            bound
                .path
                .segments
                .last()
                .filter(|it| it.ident == "Future")?,
        ),
        _ => None,
    })
}

/// Turns `impl Trait` into `impl Trait + Exchange`.
struct DemandExchange<'a>(&'a Path);

impl VisitMut for DemandExchange<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let sfi = self.0;
        match ty {
            Type::ImplTrait(opaque) => {
                opaque.bounds.push(parse_quote!(#sfi::Exchange));
                *ty = parse_quote!((#opaque));
            }
            Type::Path(ty) if crate::exchange::takes_any_argument(&ty.path) => {}
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Names the elided lifetimes, which a `where` clause may not have.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::FnPtr(_) => return,
            Type::Reference(it) if it.lifetime.is_none() => it.lifetime = Some(parse_quote!('_)),
            _ => {}
        }
        visit_mut::visit_type_mut(self, ty);
    }

    fn visit_path_arguments_mut(&mut self, arguments: &mut PathArguments) {
        if !matches!(arguments, PathArguments::Parenthesized(_)) {
            visit_mut::visit_path_arguments_mut(self, arguments);
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__lent);
        }
    }
}

/// Whether a type has a lifetime left to elision.
pub(crate) fn has_elided_lifetime(ty: &Type) -> bool {
    let mut named = ty.clone();
    NameLifetimes.visit_type_mut(&mut named);
    mentions(&named, |ident| ident == "__lent")
}

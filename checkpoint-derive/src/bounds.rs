//! Works out what a generic type's parameters must satisfy.
//!
//! A bound on each field's type would be exact, but the compiler cannot prove such bounds for a
//! recursive type. So they go on the parameters, as the places where these are used demand.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{GenericArgument, Generics, Ident, PathArguments, Type, TypePath};

use crate::ast::Input;
use crate::attr::Mode;

/// The predicates to add to the type's own. `private` is the path of the support module.
pub(crate) fn infer(
    input: &Input<'_>,
    generics: &Generics,
    private: &TokenStream,
) -> Vec<TokenStream> {
    let mut bounds = Bounds {
        generics,
        private,
        found: Vec::new(),
    };
    if generics.params.is_empty() {
        return bounds.found;
    }
    bounds.found.extend(
        generics
            .lifetimes()
            .map(|p| &p.lifetime)
            .map(|a| quote!(#a: 'static)),
    );
    bounds.found.extend(
        generics
            .type_params()
            .map(|p| &p.ident)
            .map(|t| quote!(#t: 'static)),
    );
    if let Some(given) = &input.attrs.bound {
        bounds
            .found
            .extend(given.iter().map(ToTokens::to_token_stream));
        return bounds.found;
    }
    if input.attrs.identity {
        bounds.found.push(quote!(Self: ::core::clone::Clone));
    }
    for field in input.fields() {
        match field.attrs.mode {
            Mode::Plain => bounds.visit_type(field.ty),
            Mode::Identity => bounds.require(field.ty, quote!(::core::clone::Clone)),
            Mode::Serde(_) => bounds.require(field.ty, quote!(#private::SerdeField)),
            Mode::Skip | Mode::With(_) => {}
        }
        if let (Some(None), _) | (None, Mode::Skip) = (&field.attrs.default, &field.attrs.mode) {
            bounds.require(field.ty, quote!(::core::default::Default));
        }
    }
    bounds.found
}

struct Bounds<'a> {
    generics: &'a Generics,
    private: &'a TokenStream,
    found: Vec<TokenStream>,
}

impl Bounds<'_> {
    fn require(&mut self, ty: &Type, bound: TokenStream) {
        struct Mentions<'a>(&'a Generics, bool);
        impl Visit<'_> for Mentions<'_> {
            fn visit_ident(&mut self, ident: &Ident) {
                let mut types = self.0.type_params().map(|param| &param.ident);
                let mut consts = self.0.const_params().map(|param| &param.ident);
                self.1 |= types.any(|param| param == ident) || consts.any(|param| param == ident);
            }
        }
        let mut mentions = Mentions(self.generics, false);
        mentions.visit_type(ty);
        if mentions.1 {
            self.found.push(quote!(#ty: #bound));
        }
    }

    /// The words of the bounds that the type declares for a parameter, if it is one.
    fn declared(&self, ident: &Ident) -> Option<String> {
        let param = self
            .generics
            .type_params()
            .find(|param| param.ident == *ident)?;
        let predicates = self
            .generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let about = predicates.map(|p| p.to_token_stream().to_string());
        let about: String = about
            .filter(|p| p.starts_with(&format!("{ident} :")))
            .collect();
        Some(format!("{} {about}", param.bounds.to_token_stream()))
    }
}

fn hasher() -> TokenStream {
    quote!(::core::hash::BuildHasher + ::core::default::Default)
}

impl<'ast> Visit<'ast> for Bounds<'_> {
    fn visit_type_path(&mut self, ty: &'ast TypePath) {
        let (private, segments) = (self.private, &ty.path.segments);
        let declared = self.declared(&segments[0].ident);
        if ty.qself.is_some() || (declared.is_some() && segments.len() > 1) {
            return self.require(&Type::Path(ty.clone()), quote!(#private::Walk));
        } else if let Some(declared) = declared {
            return self.found.push(match declared {
                _ if declared.contains("BuildHasher") => quote!(#ty: ::core::default::Default),
                _ if declared.contains("? Sized") || declared.contains("?Sized") => {
                    quote!(#ty: #private::Pointee)
                }
                _ => quote!(#ty: #private::Walk),
            });
        }

        let last = &segments[segments.len() - 1];
        let PathArguments::AngleBracketed(arguments) = &last.arguments else {
            return visit::visit_type_path(self, ty);
        };
        let types = arguments.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        });
        let hashed = quote!(::core::hash::Hash + ::core::cmp::Eq);
        let (key, hasher_at) = match last.ident.to_string().as_str() {
            "PhantomData" => return,
            "HashMap" | "IndexMap" | "UndoMap" => (Some(hashed), Some(2)),
            "HashSet" | "IndexSet" => (Some(hashed), Some(1)),
            "BTreeMap" | "BTreeSet" | "BinaryHeap" => (Some(quote!(::core::cmp::Ord)), None),
            _ => (None, None),
        };
        for (index, ty) in types.enumerate() {
            if let (0, Some(key)) = (index, &key) {
                self.require(ty, key.clone());
            }
            match Some(index) == hasher_at {
                true => self.require(ty, hasher()),
                false => self.visit_type(ty),
            }
        }
    }
}

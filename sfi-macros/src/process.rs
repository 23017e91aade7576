//! What `#[interface]` adds so that a process can serve the trait: proxies and a dispatcher.
//!
//! This runs for every interface, so it must never break one. It writes nothing for a trait whose
//! shape rules a process out, and leaves its types to bounds; see `sfi::process::codec`.

mod shape;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Type};

use crate::interface::ast::Interface;
use crate::interface::{dynamic, remote};
use crate::tokens::replace_self;
use shape::{Passing, Served};

/// A `where` clause cannot be conditional, so each distinct `#[cfg]` on methods doubles the output.
const MAX_CONDITIONS: usize = 4;

/// `types` defines the associated types of the remote trait, in terms of `__Object`.
pub(crate) fn expand(interface: &Interface, types: &TokenStream) -> TokenStream {
    let Some(methods) = shape::served(interface) else {
        return TokenStream::new();
    };
    let mut conditions: Vec<_> = methods.iter().filter_map(Served::condition).collect();
    conditions.sort_by_key(ToString::to_string);
    conditions.dedup_by_key(|condition| condition.to_string());
    if conditions.len() > MAX_CONDITIONS {
        return TokenStream::new();
    }
    let output = variants(interface, types, methods.iter().collect(), &conditions);
    quote! {
        #[cfg(target_os = "linux")]
        #[allow(deprecated, elided_lifetimes_in_paths, non_snake_case, unreachable_code, unused)]
        #[allow(clippy::all, clippy::pedantic)]
        const _: () = { #output };
    }
}

fn variants(
    interface: &Interface,
    types: &TokenStream,
    methods: Vec<&Served<'_>>,
    conditions: &[TokenStream],
) -> TokenStream {
    let Some((condition, others)) = conditions.split_first() else {
        let writer = Writer::new(interface, types, methods);
        return [writer.proxies(), writer.dispatcher()]
            .into_iter()
            .collect();
    };
    let mut rest = methods.clone();
    rest.retain(|method| {
        method
            .condition()
            .is_none_or(|own| own.to_string() != condition.to_string())
    });
    let (with, without) = (
        variants(interface, types, methods, others),
        variants(interface, types, rest, others),
    );
    quote! {
        #[cfg(#condition)]
        const _: () = { #with };
        #[cfg(not(#condition))]
        const _: () = { #without };
    }
}

/// The traits of `sfi::process::codec`.
#[derive(Clone, Copy)]
enum Role {
    Put,
    Take,
    Lend,
    Refill,
}

struct Writer<'a> {
    interface: &'a Interface,
    types: &'a TokenStream,
    methods: Vec<&'a Served<'a>>,
    /// Numbers the types, as they are spelled.
    spellings: RefCell<HashMap<String, usize>>,
    private: TokenStream,
    /// Stands for `Self`.
    subject: Ident,
    request: Ident,
    reply: Ident,
    result: Ident,
}

impl<'a> Writer<'a> {
    fn new(interface: &'a Interface, types: &'a TokenStream, methods: Vec<&'a Served<'a>>) -> Self {
        let sfi = &interface.sfi;
        Self {
            interface,
            types,
            methods,
            spellings: RefCell::default(),
            private: quote!(#sfi::process::__private),
            subject: format_ident!("__Object"),
            request: local("request"),
            reply: local("reply"),
            result: local("result"),
        }
    }

    /// `FUNCTION_TYPE as TRAIT`, in two parts.
    fn role(&self, role: Role, ty: &Type) -> (TokenStream, TokenStream) {
        let (private, ty) = (&self.private, replace_self(ty, &self.subject));
        let mut spellings = self.spellings.borrow_mut();
        let next = spellings.len();
        let number = *spellings.entry(ty.to_string()).or_insert(next);
        let (incoming, coded) = (quote!(&#private::Incoming), quote!(#private::Coded));
        match role {
            Role::Put => (
                quote!(fn(&(#ty), &mut #private::Outgoing) -> #coded),
                quote!(#private::Put<#number>),
            ),
            Role::Take => (
                quote!(fn(#incoming) -> #coded<#ty>),
                quote!(#private::Take<#number>),
            ),
            Role::Lend => (
                quote!(fn(#incoming) -> #coded<#private::Box<#ty>>),
                quote!(#private::Lend<#number>),
            ),
            Role::Refill => (
                quote!(fn(&mut (#ty), #incoming) -> #coded),
                quote!(#private::Refill<#number>),
            ),
        }
    }

    fn codec(&self, role: Role, ty: &Type) -> TokenStream {
        let (function, role) = self.role(role, ty);
        quote!(<#function as #role>)
    }

    /// The parameters and predicates of both impls.
    fn generics(&self) -> (TokenStream, TokenStream) {
        let (Interface { item, .. }, subject) = (self.interface, &self.subject);
        let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
        let extra = quote!(#subject: ?::core::marker::Sized + #name #arguments);
        let (parameters, mut predicates) = remote::impl_generics(&item.generics, subject, extra);

        let mut written = HashSet::new();
        for served in &self.methods {
            let own = served.method.sig.generics.where_clause.iter();
            let own = own.flat_map(|clause| &clause.predicates);
            predicates.extend(replace_self(&quote!(#(#own,)*), subject));

            let result = (Passing::Owned, &served.method.output);
            for (passing, ty) in served.arguments.iter().copied().chain([result]) {
                let refill = (passing == Passing::Exclusive).then_some(Role::Refill);
                for role in [Role::Put, receiving(passing)].into_iter().chain(refill) {
                    let (function, role) = self.role(role, ty);
                    // The binder puts off the check until the impl is used.
                    let bound = quote!(for<'__unused> (#function): #role,);
                    if written.insert(bound.to_string()) {
                        predicates.extend(bound);
                    }
                }
            }
        }
        (parameters, predicates)
    }

    /// `Trait::method`, which identifies it in any executable.
    fn full_name(&self, served: &Served<'_>) -> String {
        format!(
            "{}::{}",
            self.interface.item.ident.unraw(),
            served.method.sig.ident.unraw()
        )
    }

    fn proxies(&self) -> TokenStream {
        let Interface {
            item, remote, sfi, ..
        } = self.interface;
        let (subject, arguments) = (&self.subject, item.generics.split_for_impl().1);
        let (parameters, predicates) = self.generics();
        let types = self.types;
        let methods = self.interface.methods.iter().map(|method| {
            let (cfgs, sig) = (&method.cfgs, replace_self(&method.proxy, subject));
            let served = self
                .methods
                .iter()
                .find(|it| std::ptr::eq(it.method, method));
            // The others are compiled out, or cannot be called on a `dyn` type.
            let body = served.map_or(quote!(::core::unreachable!()), |served| self.proxy(served));
            quote!(#(#cfgs)* #sig { #body })
        });
        quote! {
            #[automatically_derived]
            impl #parameters #remote #arguments for #sfi::process::RRef<#subject> where #predicates {
                #types
                #(#methods)*
            }
        }
    }

    fn proxy(&self, served: &Served<'_>) -> TokenStream {
        let Self {
            private,
            request,
            reply,
            result,
            ..
        } = self;
        let (method, sfi) = (served.method, &self.interface.sfi);
        let (mut puts, mut refills) = (TokenStream::new(), TokenStream::new());
        let names: Vec<_> = method.args.iter().map(|(name, _)| name).collect();
        for (name, &(passing, ty)) in names.iter().zip(&served.arguments) {
            let put = self.codec(Role::Put, ty);
            puts.extend(match passing {
                Passing::Owned => quote!(#put::RUN(#name, #request)?;),
                Passing::Shared | Passing::Exclusive => quote!(#put::RUN(&**#name, #request)?;),
                Passing::Optional => quote!(#request.put_option(*#name, #put::RUN)?;),
            });
            if passing == Passing::Exclusive {
                let refill = self.codec(Role::Refill, ty);
                refills.extend(quote!(#refill::RUN(#name, #reply)?;));
            }
        }
        let interface_name = self.interface.item.ident.unraw().to_string();
        let (name, read_only) = (method.sig.ident.unraw().to_string(), method.read_only);
        let (full_name, take) = (
            self.full_name(served),
            self.codec(Role::Take, &method.output),
        );
        quote! {
            #private::call(
                self,
                &#sfi::__private::Method { interface: #interface_name, name: #name, read_only: #read_only },
                const { #private::method_id(#full_name) },
                (#(#names,)*),
                |(#(#names,)*), #request| { #puts ::core::result::Result::Ok(()) },
                |(#(#names,)*), #reply| {
                    let #result = #take::RUN(#reply)?;
                    #refills
                    ::core::result::Result::Ok(#result)
                },
            )
        }
    }

    fn dispatcher(&self) -> TokenStream {
        let Self {
            private,
            subject,
            request,
            reply,
            ..
        } = self;
        let Interface { item, sfi, .. } = self.interface;
        let (parameters, predicates) = self.generics();
        let (object, name) = (
            dynamic::object(self.interface, subject),
            item.ident.unraw().to_string(),
        );
        let (state, method, list) = (local("state"), local("method"), local("list"));
        let signatures = self.methods.iter().map(|served| self.signature(served));
        let arms = self.methods.iter().map(|served| {
            let (full_name, body) = (self.full_name(served), self.serve(served, &state));
            quote!(if #method == const { #private::method_id(#full_name) } { #body })
        });

        // `Probe` finds out which of them are interfaces.
        let parents = shape::supertraits(self.interface);
        let parents =
            parents.map(|parent| quote!((&#private::Probe::<dyn #parent, #subject>::NEW)));
        let parents: Vec<_> = parents.collect();
        quote! {
            use #private::{Inherited as _, NotInherited as _};

            #[automatically_derived]
            impl #parameters #sfi::process::ServedBy<#subject> for #object where #predicates {
                const NAME: &'static str = #name;

                fn signatures(#list: &mut #private::Signatures) {
                    #(#list.push(#signatures);)*
                    #(#parents.signatures(#list);)*
                }

                fn dispatch(
                    #state: &mut #subject,
                    #method: ::core::primitive::u64,
                    #request: &#private::Incoming,
                    #reply: &mut #private::Outgoing,
                ) -> #private::Coded<::core::primitive::bool> {
                    #(#arms)*
                    ::core::result::Result::Ok(
                        false #(|| #parents.dispatch(#state, #method, #request, #reply)?)*
                    )
                }
            }
        }
    }

    fn signature(&self, served: &Served<'_>) -> TokenStream {
        let result = (Passing::Owned, &served.method.output);
        let types = served
            .arguments
            .iter()
            .copied()
            .chain([result])
            .map(|(passing, ty)| {
                let (codec, form) = (self.codec(receiving(passing), ty), passing.form());
                quote!((#form, #codec::fingerprint()))
            });
        let full_name = self.full_name(served);
        let into = quote!(::core::convert::Into::into);
        quote!((#into(#full_name), #into([#(#types),*])))
    }

    fn serve(&self, served: &Served<'_>, state: &Ident) -> TokenStream {
        let Self {
            subject,
            request,
            reply,
            result,
            ..
        } = self;
        let (mut takes, mut passed, mut returns) = (TokenStream::new(), Vec::new(), Vec::new());
        for (index, &(passing, ty)) in served.arguments.iter().enumerate() {
            let (name, take) = (
                local(&format!("argument{index}")),
                self.codec(receiving(passing), ty),
            );
            takes.extend(match passing {
                Passing::Optional => quote!(let #name = #request.take_option(#take::RUN)?;),
                _ => quote!(let mut #name = #take::RUN(#request)?;),
            });
            passed.push(match passing {
                Passing::Owned => name.to_token_stream(),
                Passing::Shared => quote!(&*#name),
                Passing::Exclusive => quote!(&mut *#name),
                Passing::Optional => quote!(#name.as_deref()),
            });
            if passing == Passing::Exclusive {
                let put = self.codec(Role::Put, ty);
                returns.push(quote!(#put::RUN(&*#name, #reply)?;));
            }
        }
        let item = &self.interface.item;
        let (interface, arguments) = (&item.ident, item.generics.split_for_impl().1);
        let (method, output) = (&served.method.sig.ident, &served.method.output);
        let (put, output) = (self.codec(Role::Put, output), replace_self(output, subject));
        quote! {
            #takes
            let #result: #output = <#subject as #interface #arguments>::#method(#state, #(#passed),*);
            #put::RUN(&#result, #reply)?;
            #(#returns)*
            return ::core::result::Result::Ok(true);
        }
    }
}

fn receiving(passing: Passing) -> Role {
    match passing {
        Passing::Owned => Role::Take,
        _ => Role::Lend,
    }
}

/// A name that the user's arguments and constants cannot clash with.
fn local(name: &str) -> Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}

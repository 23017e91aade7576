//! Writes the body of a proxy method.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{GenericParam, Ident, Safety, Type};

use super::ast::{Interface, Method, unwrapped};
use crate::tokens::{count, replace_self};

/// A name that the user's arguments cannot clash with.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub(super) fn body(interface: &Interface, method: &Method, subject: &Ident) -> TokenStream {
    if !method.is_valid {
        return quote!(::core::unreachable!());
    }
    let sfi = &interface.sfi;
    let private = quote!(#sfi::__private);
    let (interface_name, name) = (interface.item.ident.unraw(), method.sig.ident.unraw());
    let (interface_name, name) = (interface_name.to_string(), name.to_string());
    let read_only = method.read_only;
    let description = quote! {
        &#private::Method { interface: #interface_name, name: #name, read_only: #read_only }
    };
    let output = replace_self(&method.output, subject);
    let exchanged = quote_spanned!(method.output.span()=> #private::exchanged::<#output>);
    let (state, result) = (local("state"), local("result"));
    let invocation = invocation(interface, method, subject, &state);
    let lends = |argument: TokenStream, ty: &Type| {
        // The error for a type that is not `Exchange` points at the type.
        let argument = argument.into_iter().map(|mut token| {
            token.set_span(token.span().located_at(ty.span()));
            token
        });
        quote_spanned!(ty.span()=> #private::lends(#(#argument)*))
    };

    if method.is_async {
        let checks = method
            .args
            .iter()
            .map(|(name, ty)| lends(quote!(&#name), ty));
        let (loan, driver, exclusive) = (local("loan"), local("driver"), method.mutable);
        let borrow = if exclusive {
            quote!(exclusive)
        } else {
            quote!(shared)
        };
        return quote! {
            #(#checks;)*
            let mut #loan = #private::Loan::take(self, #description, #exclusive).await?;
            let (#state, #driver) = unsafe { #loan.#borrow() };
            let #result = #driver.start(move || #invocation)?;
            ::core::result::Result::Ok(#exchanged(#result.await?))
        };
    }

    let (mut saves, mut lent, mut reborrows, mut restores) = (vec![], vec![], vec![], vec![]);
    for (index, (name, ty)) in method.args.iter().enumerate() {
        if !can_be_put_back(method, ty) {
            lent.push(lends(quote!(&#name), ty));
            continue;
        }
        let saved = format_ident!("saved{index}", span = Span::mixed_site());
        saves.push(quote! {
            let #saved = {
                use #private::argument::*;
                (&&&&Argument::of(&*#name)).copier().save(self, &*#name)
            };
        });
        lent.extend([quote!(#saved.is_missing()), lends(quote!(&*#name), ty)]);
        reborrows.push(quote!(let #name = &mut *#name;));
        restores.push(quote!(if #result.is_err() { #saved.restore(#name); }));
    }
    let call = if method.mutable {
        quote!(call_mut)
    } else {
        quote!(call_ref)
    };
    quote! {
        #(#saves)*
        let #result = #private::#call(self, #description, false #(| #lent)*, {
            #(#reborrows)*
            move |#state| #exchanged(#invocation)
        });
        #(#restores)*
        #result
    }
}

fn invocation(
    interface: &Interface,
    method: &Method,
    subject: &Ident,
    state: &Ident,
) -> TokenStream {
    let (interface_name, name) = (&interface.item.ident, &method.sig.ident);
    let interface_arguments = interface.item.generics.split_for_impl().1;
    let generics = method
        .sig
        .generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
    let args = method.args.iter().map(|(name, _)| name);
    let call = quote! {
        <#subject as #interface_name #interface_arguments>::#name::<#(#generics),*>(#state #(, #args)*)
    };
    match method.sig.safety {
        Safety::Unsafe(_) => quote!(unsafe { #call }),
        _ => call,
    }
}

/// Whether the argument is a `&mut` that the proxy gets back when the call ends.
fn can_be_put_back(method: &Method, ty: &Type) -> bool {
    let Type::Reference(reference) = unwrapped(ty) else {
        return false;
    };
    let is_tied_to_nothing = |lifetime: &syn::Lifetime| {
        let generics = &method.sig.generics;
        lifetime.ident == "_"
            || generics.lifetimes().any(|it| it.lifetime == *lifetime)
                && count(&method.sig, &|ident| *ident == lifetime.ident) == 2
    };
    reference.mutability.is_some() && reference.lifetime.as_ref().is_none_or(is_tied_to_nothing)
}

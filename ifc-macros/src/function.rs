//! Annotations on a function: on its parameters, on its result, and as a channel.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, FnArg, Pat, ReturnType, Signature, Stmt, Type};

use crate::attr::{self, Names};
use crate::root;

/// The walk that a function is part of.
pub(crate) trait Context: VisitMut {
    fn errors(&mut self) -> &mut Vec<Error>;
}

/// A variable that a pattern declares.
pub(crate) struct Binding {
    pub(crate) name: Ident,
}

impl Binding {
    /// The variables of a pattern that is to be labelled.
    pub(crate) fn all(pattern: &mut Pat, errors: &mut Vec<Error>) -> Vec<Self> {
        struct Collector<'a>(Vec<Binding>, &'a mut Vec<Error>);
        impl VisitMut for Collector<'_> {
            fn visit_pat_mut(&mut self, pattern: &mut Pat) {
                match pattern {
                    // By convention a capital names a constant or a variant, such as `None`.
                    Pat::Ident(variable)
                        if !variable.ident.to_string().starts_with(char::is_uppercase) =>
                    {
                        self.0.push(Binding {
                            name: variable.ident.clone(),
                        });
                    }
                    Pat::Macro(_) => self.1.push(Error::new_spanned(
                        &pattern,
                        "a labelled pattern cannot be a macro",
                    )),
                    _ => {}
                }
                visit_mut::visit_pat_mut(self, pattern);
            }
        }
        if let Pat::Ident(variable) = untyped(pattern)
            && variable.subpat.is_none()
        {
            return vec![Self {
                name: variable.ident.clone(),
            }];
        }
        let mut collector = Collector(Vec::new(), errors);
        collector.visit_pat_mut(pattern);
        collector.0
    }

    /// The statement that applies a marker to the variable, where it lies.
    pub(crate) fn mark(&self, marker: &str, names: &Names) -> TokenStream {
        let (name, span) = (&self.name, self.name.span());
        let (ifc, marker) = (root::path_at(span), Ident::new(marker, span));
        quote_spanned!(span=> #ifc::__site!(#marker, #names, ""); #ifc::__mark!(#marker, #names, #name);)
    }
}

fn untyped(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Type(typed) => &typed.pat,
        other => other,
    }
}

/// Processes a function and all that is inside it.
pub(crate) fn annotate(
    attributes: &mut Vec<Attribute>,
    signature: &mut Signature,
    body: &mut Block,
    context: &mut impl Context,
) {
    let label = attr::take(attributes, "label", context.errors());
    let channel = attr::take(attributes, "channel", context.errors());
    let mut prologue = TokenStream::new();
    if let Some(names) = &channel {
        let span = signature.ident.span();
        let ifc = root::path_at(span);
        prologue.extend(quote_spanned!(span=> #ifc::__channel!(#names);));
    }
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        // A channel receives even what it gives no name.
        if let (FnArg::Typed(typed), Some(_)) = (&mut *input, &channel)
            && let Pat::Wild(wild) = &*typed.pat
        {
            let name = quote::format_ident!("_argument{index}", span = wild.underscore_token.span);
            *typed.pat = syn::parse_quote!(#name);
        }
        let (FnArg::Receiver(syn::Receiver { attrs, .. })
        | FnArg::Typed(syn::PatType { attrs, .. })) = input;
        let conditions = attr::conditions(attrs);
        let label = attr::take(attrs, "label", context.errors());
        let marks = [("raise", label.as_ref()), ("emit", channel.as_ref())];
        for (marker, names) in marks
            .iter()
            .filter_map(|(marker, names)| Some((marker, (*names)?)))
        {
            for binding in parameters(input, context.errors()) {
                let mark = binding.mark(marker, names);
                prologue.extend(quote!(#conditions { #mark }));
            }
        }
    }
    context.visit_signature_mut(signature);
    context.visit_block_mut(body);

    let read_back = channel.filter(|_| returns_data(&signature.output));
    for (marker, names) in [("raise", label), ("read_back", read_back)] {
        if let Some(names) = names {
            mark_result(signature, body, marker, &names);
        }
    }
    if !prologue.is_empty() {
        body.stmts
            .insert(0, Stmt::Expr(Expr::Verbatim(prologue), None));
    }
}

/// The variables of a parameter.
fn parameters(input: &mut FnArg, errors: &mut Vec<Error>) -> Vec<Binding> {
    match input {
        FnArg::Receiver(receiver) => vec![Binding {
            name: Ident::new("self", receiver.self_token.span),
        }],
        FnArg::Typed(typed) => Binding::all(&mut typed.pat, errors),
    }
}

/// Whether a function gives back more than success or failure.
fn returns_data(output: &ReturnType) -> bool {
    let ReturnType::Type(_, result) = output else {
        return false;
    };
    match &**result {
        Type::Tuple(tuple) => !tuple.elems.is_empty(),
        Type::Never(_) => false,
        Type::Path(path) => path.path.segments.last().is_none_or(|last| {
            let arguments = last
                .arguments
                .to_token_stream()
                .to_string()
                .replace(' ', "");
            last.ident != "Result" || !(arguments.is_empty() || arguments.starts_with("<()"))
        }),
        _ => true,
    }
}

/// Wraps the body, so that the marker sees each way out of it: `return`, `?` and the tail.
fn mark_result(signature: &Signature, body: &mut Block, marker: &str, names: &Names) {
    let span = signature.ident.span();
    let (ifc, marker) = (root::path_at(span), Ident::new(marker, span));
    let mut result = match &signature.output {
        ReturnType::Default => syn::parse_quote!(()),
        ReturnType::Type(_, result) => (**result).clone(),
    };
    InferOpaque.visit_type_mut(&mut result);
    let kind = match (&signature.constness, &signature.asyncness) {
        (Some(_), _) => quote!(const),
        (_, Some(_)) => quote!(async),
        _ => quote!(fn),
    };
    let call = quote_spanned! {span=>
        #ifc::__site!(#marker, #names, "");
        #ifc::__result!(#kind, #marker, #names, #result, #body)
    };
    body.stmts = vec![Stmt::Expr(Expr::Verbatim(call), None)];
}

/// Replaces each `impl Trait`, which only a signature may have, by `_`.
struct InferOpaque;

impl VisitMut for InferOpaque {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) | Type::Never(_) => *ty = syn::parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

//! `#[preemptible]`: a safe point at the top of each function body and loop body.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Item, Signature, parse_quote_spanned};

pub(crate) fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut parsed) = syn::parse2::<Item>(item.clone()) else {
        return refuse(item, Error::new(Span::call_site(), MISPLACED));
    };
    if let Err(error) = check(args, &parsed) {
        return refuse(item, error);
    }
    SafePoints.visit_item_mut(&mut parsed);
    parsed.into_token_stream()
}

const MISPLACED: &str =
    "`#[preemptible]` goes on a function with a body, an `impl` block, a trait or an inline module";

/// Keeps the item, so that one mistake gives one message.
fn refuse(mut item: TokenStream, error: Error) -> TokenStream {
    item.extend(error.into_compile_error());
    item
}

fn check(args: TokenStream, item: &Item) -> syn::Result<()> {
    if !args.is_empty() {
        return Err(Error::new_spanned(
            args,
            "`#[preemptible]` takes no arguments",
        ));
    }
    match item {
        Item::Fn(function) => obstacle(&function.sig).map_or(Ok(()), Err),
        Item::Impl(_) | Item::Trait(_) => Ok(()),
        Item::Mod(module) if module.content.is_some() => Ok(()),
        _ => Err(Error::new(Span::call_site(), MISPLACED)),
    }
}

/// Why the function cannot hold a safe point.
fn obstacle(signature: &Signature) -> Option<Error> {
    if let Some(keyword) = &signature.constness {
        let message = "a `const fn` cannot hold safe points; remove `const`";
        return Some(Error::new_spanned(keyword, message));
    }
    let abi = signature.abi.as_ref()?;
    let name = abi.name.as_ref().map(syn::LitStr::value);
    let unwinds = name.is_some_and(|name| name == "Rust" || name.ends_with("-unwind"));
    let message = "unwinding out of this function would abort; use `extern \"C-unwind\"`";
    (!unwinds).then(|| Error::new_spanned(abi, message))
}

/// The safe point takes the block's span, so that an error names the loop that was stopped.
fn prepend(block: &mut Block) {
    let sfi = crate::path::sfi();
    let name = &sfi.segments[0].ident;
    let span = block.brace_token.span.open();
    let name = syn::Ident::new(&name.to_string(), span);
    let safe_point = parse_quote_spanned!(span=> ::#name::deadline::safe_point(););
    block.stmts.insert(0, safe_point);
}

fn implements_drop(block: &syn::ItemImpl) -> bool {
    let name = block
        .trait_
        .as_ref()
        .and_then(|(path, _)| path.segments.last());
    name.is_some_and(|name| name.ident == "Drop")
}

struct SafePoints;

impl SafePoints {
    fn function(&mut self, signature: &Signature, body: &mut Block) {
        if obstacle(signature).is_none() {
            self.visit_block_mut(body);
            prepend(body);
        }
    }
}

impl VisitMut for SafePoints {
    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            Item::Fn(function) => self.function(&function.sig, &mut function.block),
            // A safe point at its entry would skip the destructor.
            Item::Impl(block) if implements_drop(block) => {}
            Item::Impl(_) | Item::Trait(_) | Item::Mod(_) => visit_mut::visit_item_mut(self, item),
            _ => {}
        }
    }

    fn visit_impl_item_mut(&mut self, item: &mut syn::ImplItem) {
        if let syn::ImplItem::Fn(method) = item {
            self.function(&method.sig, &mut method.block);
        }
    }

    fn visit_trait_item_mut(&mut self, item: &mut syn::TraitItem) {
        if let syn::TraitItem::Fn(method) = item
            && let Some(body) = &mut method.default
        {
            self.function(&method.sig, body);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => return,
            Expr::Repeat(array) => return self.visit_expr_mut(&mut array.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Expr::ForLoop(syn::ExprForLoop { body, .. })
        | Expr::While(syn::ExprWhile { body, .. })
        | Expr::Loop(syn::ExprLoop { body, .. }) = expr
        {
            prepend(body);
        }
    }

    // Expressions in these are constants.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}

#[cfg(test)]
mod tests {
    use quote::quote;

    #[test]
    fn a_misuse_keeps_the_item_and_says_what_to_do() {
        let misuses = [
            (quote!(), quote! { const fn f() {} }, "remove `const`"),
            (quote!(), quote! { extern "C" fn f() {} }, "C-unwind"),
            (quote!(), quote! { struct S; }, "goes on a function"),
            (quote!(), quote! { fn f(); }, "with a body"),
            (quote!(often), quote! { fn f() {} }, "no arguments"),
        ];
        for (args, item, advice) in misuses {
            let output = super::expand(args, item.clone()).to_string();
            assert!(
                output.starts_with(&item.to_string()) && output.contains(advice),
                "{output}"
            );
        }
    }
}

//! Searches and substitutions on plain tokens.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;

/// How many identifiers, the names of lifetimes included, are `wanted`.
pub(crate) fn count(tokens: &impl ToTokens, wanted: &impl Fn(&Ident) -> bool) -> usize {
    let count = |token| match token {
        TokenTree::Ident(ident) => usize::from(wanted(&ident)),
        TokenTree::Group(group) => count(&group.stream(), wanted),
        _ => 0,
    };
    tokens.to_token_stream().into_iter().map(count).sum()
}

pub(crate) fn mentions(tokens: &impl ToTokens, wanted: impl Fn(&Ident) -> bool) -> bool {
    count(tokens, &wanted) > 0
}

/// Writes `name` for each `Self`.
pub(crate) fn replace_self(tokens: &impl ToTokens, name: &Ident) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => name.clone().into(),
        TokenTree::Group(group) => {
            let mut new = Group::new(group.delimiter(), replace_self(&group.stream(), name));
            new.set_span(group.span());
            new.into()
        }
        token => token,
    };
    tokens.to_token_stream().into_iter().map(replace).collect()
}

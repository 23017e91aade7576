//! Reads `#[label(..)]` and `#[channel(..)]`.

use std::path::PathBuf;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Attribute, Error, LitStr, Meta, Result};

use crate::root;

const BUILT_IN: [&str; 5] = ["secret", "non-secret", "public", "untrusted", "trusted"];

/// A list of labels, such as `secret, payroll`. As tokens it is a string literal.
#[derive(Clone)]
pub(crate) struct Names {
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl Names {
    /// Reads a list. An error about the whole of it points at `span`.
    pub(crate) fn parse(tokens: TokenStream, span: Span) -> Result<Self> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_comma =
            |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ',');
        let mut names = Vec::new();
        for words in tokens.split(is_comma).filter(|words| !words.is_empty()) {
            let name: String = words.iter().map(ToString::to_string).collect();
            if !BUILT_IN.contains(&&*name) && !is_declared(&name) {
                let message = format!(
                    "unknown label `{name}`; write `secret`, `non-secret`, `untrusted`, `trusted`, \
                     or a level or compartment from `[package.metadata.ifc]` in Cargo.toml"
                );
                return Err(Error::new_spanned(
                    words.iter().cloned().collect::<TokenStream>(),
                    message,
                ));
            }
            names.push(name);
        }
        if names.is_empty() {
            return Err(Error::new(
                span,
                "expected a label, as in `#[label(secret)]`",
            ));
        }
        Ok(Self {
            text: names.join(","),
            span,
        })
    }
}

impl ToTokens for Names {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        LitStr::new(&self.text, self.span).to_tokens(tokens);
    }
}

/// Whether the package's manifest, or one above it, quotes this name among its `ifc` settings.
/// That catches a misspelling in every build without a TOML parser; `cargo ifc` checks exactly.
fn is_declared(name: &str) -> bool {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let manifests = package.ancestors().map(|folder| folder.join("Cargo.toml"));
    manifests
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .any(|manifest| {
            let settings = manifest.split_once("metadata").map_or("", |(_, rest)| rest);
            settings.contains("ifc") && settings.split(['"', '\'']).any(|quoted| quoted == name)
        })
}

/// Whether an attribute is `#[name]` or `#[ifc::name]`.
pub(crate) fn is(attribute: &Attribute, name: &str) -> bool {
    let segments: Vec<_> = attribute
        .path()
        .segments
        .iter()
        .map(|segment| &segment.ident)
        .collect();
    match segments[..] {
        [last] => last == name,
        [first, last] => (first == root::name() || first == "ifc") && last == name,
        _ => false,
    }
}

/// Removes the attributes with this name, and joins their lists.
pub(crate) fn take(
    attributes: &mut Vec<Attribute>,
    name: &str,
    errors: &mut Vec<Error>,
) -> Option<Names> {
    let taken = attributes.extract_if(.., |attribute| is(attribute, name));
    let lists = taken.map(|attribute| match attribute.meta {
        Meta::List(list) => Names::parse(list.tokens, list.path.span()),
        meta => Err(Error::new_spanned(
            meta,
            format!("expected a label, as in `#[{name}(secret)]`"),
        )),
    });
    lists
        .filter_map(|list| list.map_err(|error| errors.push(error)).ok())
        .reduce(|a, b| Names {
            text: format!("{},{}", a.text, b.text),
            span: a.span,
        })
}

/// The `#[cfg]`s among some attributes, for code that must come and go with their owner.
pub(crate) fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.map(ToTokens::to_token_stream).collect()
}

//! Reads `#[checkpoint(...)]`.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, ExprPath, LitStr, Path, Result, Token, WherePredicate};

/// The attributes of a struct or an enum.
#[derive(Default)]
pub(crate) struct TypeAttrs {
    pub krate: Option<Path>,
    pub name: Option<LitStr>,
    pub former_names: Vec<LitStr>,
    pub identity: bool,
    pub bound: Option<Vec<WherePredicate>>,
    pub packed: bool,
}

#[derive(Default)]
pub(crate) struct VariantAttrs {
    pub former_names: Vec<LitStr>,
    pub added: bool,
}

#[derive(Default)]
pub(crate) struct FieldAttrs {
    pub mode: Mode,
    pub former_names: Vec<LitStr>,
    /// `Some(None)` is `Default::default`.
    pub default: Option<Option<ExprPath>>,
}

/// How a field is stored.
#[derive(Default)]
pub(crate) enum Mode {
    #[default]
    Plain,
    Skip,
    Identity,
    With(Path),
    Serde(Span),
}

fn each(
    attrs: &[Attribute],
    mut read: impl FnMut(&ParseNestedMeta<'_>, &str) -> Result<()>,
) -> Result<()> {
    let mut ours = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("checkpoint"));
    ours.try_for_each(|attr| {
        attr.parse_nested_meta(|meta| {
            let key = meta.path.get_ident().map(ToString::to_string);
            read(&meta, &key.unwrap_or_default())
        })
    })
}

/// A value, with or without quotes.
fn value<T: Parse>(meta: &ParseNestedMeta<'_>) -> Result<T> {
    let input = meta.value()?;
    match input.parse::<Option<LitStr>>()? {
        Some(text) => text.parse(),
        None => input.parse(),
    }
}

fn unknown(meta: &ParseNestedMeta<'_>, place: &str, known: &str) -> Error {
    meta.error(format!("unknown option; {place} takes {known}"))
}

impl TypeAttrs {
    pub fn read(attrs: &[Attribute]) -> Result<Self> {
        let mut this = Self::default();
        each(attrs, |meta, key| {
            match key {
                "crate" => this.krate = Some(value(meta)?),
                "name" => this.name = Some(meta.value()?.parse()?),
                "renamed_from" => this.former_names.push(meta.value()?.parse()?),
                "identity" => this.identity = true,
                "bound" => {
                    let text: LitStr = meta.value()?.parse()?;
                    let bound = text.parse_with(Punctuated::<_, Token![,]>::parse_terminated)?;
                    this.bound = Some(bound.into_iter().collect());
                }
                _ => {
                    let known = "`name`, `renamed_from`, `identity`, `bound` and `crate`";
                    return Err(unknown(meta, "a type", known));
                }
            }
            Ok(())
        })?;
        let reprs = attrs.iter().filter(|attr| attr.path().is_ident("repr"));
        let lists = reprs.filter_map(|attr| attr.meta.require_list().ok());
        this.packed = { lists }.any(|list| list.tokens.to_string().contains("packed"));
        Ok(this)
    }
}

impl VariantAttrs {
    pub fn read(attrs: &[Attribute]) -> Result<Self> {
        let mut this = Self::default();
        each(attrs, |meta, key| {
            match key {
                "renamed_from" => this.former_names.push(meta.value()?.parse()?),
                "added" => this.added = true,
                _ => return Err(unknown(meta, "a variant", "`renamed_from` and `added`")),
            }
            Ok(())
        })?;
        Ok(this)
    }
}

impl FieldAttrs {
    pub fn read(attrs: &[Attribute]) -> Result<Self> {
        let mut this = Self::default();
        each(attrs, |meta, key| {
            let mode = match key {
                "renamed_from" => {
                    return meta
                        .value()?
                        .parse()
                        .map(|name| this.former_names.push(name));
                }
                "default" => {
                    let path = meta.input.peek(Token![=]).then(|| value(meta));
                    return path.transpose().map(|path| this.default = Some(path));
                }
                "skip" => Mode::Skip,
                "identity" => Mode::Identity,
                "with" => Mode::With(value(meta)?),
                "serde" => Mode::Serde(meta.path.span()),
                _ => {
                    let known = "`skip`, `default`, `renamed_from`, `with`, `serde` and `identity`";
                    return Err(unknown(meta, "a field", known));
                }
            };
            match std::mem::replace(&mut this.mode, mode) {
                Mode::Plain => Ok(()),
                _ => Err(meta.error("a field takes one of `skip`, `with`, `serde` and `identity`")),
            }
        })?;
        Ok(this)
    }
}

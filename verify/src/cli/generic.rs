//! Finds a library's generic functions that handle labelled data. Such a function has no code
//! until something uses it with particular types, so only the source shows that it exists.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};

use crate::ir::{Origin, Position};
use crate::llvm::{Site, SiteKind};
use crate::policy::{EXPOSERS, Policy, Role};

/// A function in the source.
pub(super) struct Declaration {
    pub(super) name: String,
    pub(super) position: Position,
    lines: RangeInclusive<u32>,
    is_generic: bool,
    is_public: bool,
    /// The names that it calls, as `name(`, and the fields that it reads, as `.name`.
    uses: BTreeSet<String>,
}

/// The public generic functions in `files` that have a label, read a labelled field, or call a
/// function that does. Functions are told apart only by name.
pub(super) fn with_labels(files: &[PathBuf], sites: &[Site], policy: &Policy) -> Vec<Declaration> {
    let mut functions = Vec::new();
    for file in files {
        if let Some(syntax) = std::fs::read_to_string(file)
            .ok()
            .and_then(|text| syn::parse_file(&text).ok())
        {
            Finder {
                file,
                functions: &mut functions,
                in_generic: false,
                in_trait: false,
            }
            .visit_file(&syntax);
        }
    }
    let fields = sites
        .iter()
        .filter(|site| site.kind == SiteKind::Field)
        .filter_map(|site| site.owner.rsplit_once('.'));
    let sources = policy
        .roles
        .iter()
        .filter(|role| matches!(role.1, Role::Source(_)))
        .map(|role| &*role.0)
        .chain(EXPOSERS);
    let sources = sources.filter_map(|path| Some(format!("{}(", path.rsplit("::").next()?)));
    let mut labelled: BTreeSet<_> = fields
        .map(|(_, field)| format!(".{}", field.trim_start_matches("__")))
        .chain(sources)
        .collect();

    let has_label = |function: &Declaration| {
        let here = |site: &&Site| {
            site.position.file == function.position.file
                && function.lines.contains(&site.position.line)
        };
        sites
            .iter()
            .filter(here)
            .any(|site| site.kind == SiteKind::Label)
    };
    let mut found = Vec::new();
    loop {
        let count = found.len();
        found.extend(functions.extract_if(.., |function| {
            has_label(function) || !function.uses.is_disjoint(&labelled)
        }));
        if found.len() == count {
            found.retain(|function: &Declaration| function.is_generic && function.is_public);
            return found;
        }
        labelled.extend(
            found[count..]
                .iter()
                .map(|function| format!("{}(", function.name)),
        );
    }
}

struct Finder<'a> {
    file: &'a Path,
    functions: &'a mut Vec<Declaration>,
    in_generic: bool,
    /// Whether this is in a trait or an impl of one, whose methods need no `pub`.
    in_trait: bool,
}

impl Finder<'_> {
    fn function(
        &mut self,
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let start = signature.ident.span().start();
        let inputs = signature.inputs.to_token_stream();
        let takes_impl = inputs
            .to_string()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == "impl");
        let mut uses = Uses::default();
        uses.visit_signature(signature);
        uses.visit_block(body);
        uses.tokens(body.to_token_stream());
        self.functions.push(Declaration {
            name: signature.ident.to_string(),
            position: Position {
                file: self.file.into(),
                line: start.line as u32,
                column: start.column as u32 + 1,
                origin: Origin::User,
            },
            lines: start.line as u32..=body.brace_token.span.close().end().line as u32,
            is_generic: self.in_generic || takes_impl || has_parameters(&signature.generics),
            is_public: self.in_trait || matches!(visibility, syn::Visibility::Public(_)),
            uses: uses.0,
        });
    }
}

fn has_parameters(generics: &syn::Generics) -> bool {
    generics.params.len() > generics.lifetimes().count()
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, f: &syn::ItemFn) {
        self.function(&f.vis, &f.sig, &f.block);
    }

    fn visit_impl_item_fn(&mut self, f: &syn::ImplItemFn) {
        self.function(&f.vis, &f.sig, &f.block);
    }

    fn visit_trait_item_fn(&mut self, f: &syn::TraitItemFn) {
        if let Some(body) = &f.default {
            self.function(&syn::Visibility::Inherited, &f.sig, body);
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        (self.in_generic, self.in_trait) = match item {
            syn::Item::Impl(item) => (has_parameters(&item.generics), item.trait_.is_some()),
            syn::Item::Trait(_) => (true, true),
            syn::Item::Mod(module)
                if module.attrs.iter().any(|attribute| {
                    attribute.to_token_stream().to_string().contains("(test)")
                }) =>
            {
                return;
            }
            _ => (false, false),
        };
        visit::visit_item(self, item);
    }
}

#[derive(Default)]
struct Uses(BTreeSet<String>);

impl Uses {
    /// Reads tokens and not syntax, to see inside macro calls.
    fn tokens(&mut self, tokens: TokenStream) {
        let mut previous = String::new();
        for token in tokens {
            if let TokenTree::Group(group) = &token {
                self.0.insert(std::mem::take(&mut previous) + "(");
                self.tokens(group.stream());
                continue;
            }
            let text = token.to_string();
            match (&*previous, &*text) {
                (".", _) => self.0.insert(format!(".{text}")),
                // It may be called with a turbofish.
                (_, ":") => self.0.insert(format!("{previous}(")),
                _ => false,
            };
            previous = text;
        }
    }
}

impl Visit<'_> for Uses {
    fn visit_field_pat(&mut self, field: &syn::FieldPat) {
        self.0
            .insert(format!(".{}", field.member.to_token_stream()));
        visit::visit_field_pat(self, field);
    }
}

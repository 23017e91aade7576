//! Finds values with labelled fields that the compiler may take apart before there is any code:
//! constants, and literals of which one field is used. No label could be applied to those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::ir::{Origin, Position};
use crate::llvm::{Site, SiteKind};
use crate::verdict::Doubt;

pub(super) fn doubts(files: &[PathBuf], sites: &[Site]) -> Vec<Doubt> {
    let fields = sites.iter().filter(|site| site.kind == SiteKind::Field);
    let owners = fields.filter_map(|site| site.owner.rsplit_once('.')?.0.rsplit("::").next());
    let labelled: BTreeSet<_> = owners.collect();
    let mut doubts = Vec::new();
    for file in files.iter().filter(|_| !labelled.is_empty()) {
        if let Some(tokens) = std::fs::read_to_string(file)
            .ok()
            .and_then(|text| text.parse().ok())
        {
            scan(tokens, &labelled, file, &mut doubts);
        }
    }
    doubts
}

fn mentions(tokens: impl IntoIterator<Item = TokenTree>, names: &BTreeSet<&str>) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), names),
        token => names.contains(&*token.to_string()),
    })
}

/// `labelled` names the structs and variants with labelled fields.
fn scan(tokens: TokenStream, labelled: &BTreeSet<&str>, file: &Path, doubts: &mut Vec<Doubt>) {
    let tokens = Vec::from_iter(tokens);
    let is = |token: &TokenTree, text| {
        !matches!(token, TokenTree::Group(_)) && token.to_string() == text
    };
    let mut header = None;
    for (index, token) in tokens.iter().enumerate() {
        let is_doubtful = match &tokens[index..] {
            [TokenTree::Group(group), ..] => {
                let mut inside = labelled.clone();
                let header = header.take_if(|_| group.delimiter() == Delimiter::Brace);
                inside.extend(
                    header
                        .filter(|&start| mentions(tokens[start..index].to_vec(), labelled))
                        .map(|_| "Self"),
                );
                scan(group.stream(), &inside, file, doubts);
                false
            }
            [keyword, ..] if is(keyword, "impl") => {
                header = Some(index);
                false
            }
            [keyword, TokenTree::Ident(name), colon, rest @ ..]
                if is(keyword, "const") && is(colon, ":") =>
            {
                // Not a const parameter, a pointer type, or an assertion.
                let is_item = name != "_"
                    && (index == 0
                        || !["<", ",", "*"]
                            .iter()
                            .any(|text| is(&tokens[index - 1], text)));
                is_item
                    && mentions(
                        rest.iter().take_while(|token| !is(token, ";")).cloned(),
                        labelled,
                    )
            }
            [
                TokenTree::Ident(name),
                TokenTree::Group(_),
                dot,
                _,
                rest @ ..,
            ] if is(dot, ".") => {
                let is_call = rest
                    .first()
                    .is_some_and(|next| matches!(next, TokenTree::Group(_)) || is(next, ":"));
                labelled.contains(&*name.to_string()) && !is_call
            }
            _ => false,
        };
        if is_doubtful {
            let start = token.span().start();
            doubts.push(Doubt {
                reason: "this value has a labelled field, which the compiler may read before any label applies".into(),
                position: Some(Position { file: file.into(), line: start.line as u32, column: start.column as u32 + 1, origin: Origin::User }),
                remedy: "make it a `static`, a `let` or the result of a function".into(),
            });
        }
    }
}

//! Finds the name under which the crate being compiled knows `ifc`.

use std::path::Path;
use std::sync::OnceLock;

use proc_macro2::{Ident, Span};

/// The path of the `ifc` crate, also when the manifest renames it.
pub(crate) fn path() -> syn::Path {
    path_at(Span::call_site())
}

/// The same path, attributed to a place in the user's code.
pub(crate) fn path_at(span: Span) -> syn::Path {
    let name = Ident::new(name(), span);
    syn::parse_quote_spanned!(span=> ::#name)
}

/// The crate's name. A macro runs inside rustc, which is given `--extern NAME=DIR/libifc-HASH.rlib`.
pub(crate) fn name() -> &'static str {
    static NAME: OnceLock<Option<String>> = OnceLock::new();
    let renamed = NAME.get_or_init(|| {
        std::env::args_os().find_map(|argument| {
            let (name, library) = argument.to_str()?.split_once('=')?;
            let file = Path::new(library).file_name()?.to_str()?;
            file.starts_with("libifc-").then(|| name.to_owned())
        })
    });
    renamed.as_deref().unwrap_or("ifc")
}

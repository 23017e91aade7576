//! Finds the name under which the crate being compiled knows `checkpoint`.

use std::path::Path;
use std::sync::OnceLock;

/// The path of the `checkpoint` crate, also when the manifest renames it.
pub(crate) fn checkpoint() -> syn::Path {
    static NAME: OnceLock<Option<String>> = OnceLock::new();
    let name = NAME.get_or_init(|| std::env::args_os().find_map(|arg| extern_name(arg.to_str()?)));
    let name = quote::format_ident!("{}", name.as_deref().unwrap_or("checkpoint"));
    syn::parse_quote!(::#name)
}

/// A macro runs inside rustc, to which cargo passes `--extern NAME=DIR/libcheckpoint-HASH.rlib`.
fn extern_name(argument: &str) -> Option<String> {
    let (name, library) = argument.split_once('=')?;
    let file = Path::new(library).file_name()?.to_str()?;
    (file.starts_with("libcheckpoint-") && !name.contains(':')).then(|| name.to_owned())
}

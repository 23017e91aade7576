//! Finds the name under which the crate being compiled knows `sfi`.

use std::path::Path;
use std::sync::OnceLock;

use quote::format_ident;

/// The path of the `sfi` crate, also when the manifest renames it.
pub(crate) fn sfi() -> syn::Path {
    static NAME: OnceLock<String> = OnceLock::new();
    let name = NAME.get_or_init(|| renamed().unwrap_or_else(|| "sfi".to_owned()));
    let name = format_ident!("{name}");
    syn::parse_quote!(::#name)
}

/// A macro runs inside rustc, to which cargo passes `--extern NAME=DIR/libsfi-HASH.rlib`, on the
/// command line or in an `@file`.
fn renamed() -> Option<String> {
    std::env::args_os().find_map(|argument| {
        let argument = argument.to_str()?;
        match argument.strip_prefix('@') {
            Some(file) => std::fs::read_to_string(file)
                .ok()?
                .lines()
                .find_map(name_in),
            None => name_in(argument),
        }
    })
}

fn name_in(argument: &str) -> Option<String> {
    let (name, library) = argument.trim_start_matches("--extern=").split_once('=')?;
    let file = Path::new(library).file_name()?.to_str()?;
    file.starts_with("libsfi-").then(|| name.to_owned())
}

/// The value of a `crate = PATH` option, with or without quotes.
pub(crate) fn parse(input: syn::parse::ParseStream<'_>) -> syn::Result<syn::Path> {
    match input.parse::<Option<syn::LitStr>>()? {
        Some(text) => text.parse(),
        None => input.parse(),
    }
}

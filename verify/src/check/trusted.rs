//! What the analysis takes on trust. docs/limits.md says the same to users.

use crate::ir::{Function, Origin};

/// Crates that keep nothing of one input that shows in their answer to the next, and whose own
/// panics tell nothing of it.
const PURE_CRATES: [&str; 9] = [
    "aho_corasick",
    "cpufeatures",
    "itoa",
    "memchr",
    "regex",
    "regex_automata",
    "regex_syntax",
    "ryu",
    "serde_json",
];

/// Further crates whose own assertions are trusted to hold.
const SURE_CRATES: [&str; 12] = [
    "anyhow",
    "base64",
    "block_buffer",
    "bytes",
    "digest",
    "generic_array",
    "hashbrown",
    "hex",
    "indexmap",
    "sha1",
    "sha2",
    "smallvec",
];

/// Whether a file belongs to a crate whose own panics are trusted not to happen.
fn is_sure(file: &str) -> bool {
    let package = file
        .split_once("/registry/src/")
        .and_then(|(_, rest)| rest.split('/').nth(1));
    let name = package
        .and_then(|package| package.rsplit_once('-'))
        .map_or(String::new(), |(name, _)| name.replace('-', "_"));
    PURE_CRATES
        .iter()
        .chain(&SURE_CRATES)
        .any(|sure| *sure == name)
}

/// The functions of std that report their caller's bad range as if it were their own.
const RANGE_TAKERS: [&str; 13] = [
    "split_at",
    "split_at_mut",
    "select_nth_unstable",
    "select_nth_unstable_by",
    "select_nth_unstable_by_key",
    "drain",
    "splice",
    "replace_range",
    "copy_within",
    "extend_from_within",
    "split_off",
    "range",
    "range_mut",
];

fn crate_of(path: &str) -> &str {
    path.trim_start_matches(['<', '&'])
        .split("::")
        .next()
        .unwrap_or(path)
}

pub fn is_pure(path: &str) -> bool {
    PURE_CRATES.contains(&crate_of(path))
}

/// Whether a static is a cache, a lock or a counter whose value the program does not show.
pub fn is_harmless_static(name: &str) -> bool {
    let own =
        ["std", "std_detect", "core", "alloc"].contains(&crate_of(name)) && !name.contains("stdin");
    own || is_pure(name) || name.ends_with("cpuid::STORAGE")
}

/// The size of `self`, if a function only reads its arguments, as far as its callers can tell.
pub fn reads_only(path: &str) -> Option<u64> {
    let regex = path.starts_with("<regex::")
        && (path.contains("::Regex>::") || path.contains("::RegexSet>::"));
    regex.then_some(32)
}

/// Whether a function handles the insides of a crate that no budget is enough for. Summarising it at
/// once takes nothing on trust.
pub fn is_opaque(function: &Function) -> bool {
    // The traits that users derive name the user's own code.
    function.name.contains("clap_builder::") && !function.name.contains("clap_builder::derive::")
}

/// Whether nothing is written later through a pointer that a call leaves to its caller's variables.
pub fn keeps_no_variables(function: &Function) -> bool {
    function.path.starts_with("core::ptr::drop_") || only_reads_statics(function)
}

/// Whether a function changes no static that it names, and no static text that it is given.
pub fn only_reads_statics(function: &Function) -> bool {
    crate_of(&function.path) == "clap_builder"
}

pub fn takes_range(path: &str) -> bool {
    path.rsplit("::")
        .next()
        .is_some_and(|name| RANGE_TAKERS.contains(&name))
}

/// Whose mistake a panic is, by the file that it names. Std's own checks are trusted to pass, and
/// so are the bounds checks within dependencies.
pub fn blame(file: &str) -> Origin {
    if ["/rustc/", "library/", "/rust/deps/"]
        .iter()
        .any(|root| file.starts_with(root))
        || file.contains("/rustlib/src/")
        || is_sure(file)
        || file.contains("/ifc/") && file.contains("/models/")
    {
        Origin::Std
    } else if file.contains("/registry/src/") || file.contains("/git/checkouts/") {
        Origin::Dependency
    } else {
        Origin::User
    }
}

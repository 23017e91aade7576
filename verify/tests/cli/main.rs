//! `cargo ifc`, run as users run it.

mod annotations;
mod libraries;
mod policy;
mod projects;
mod reports;
#[path = "../support/mod.rs"]
mod support;

/// A binary that prints `value`, with `key` labelled secret on line 4.
fn printing(value: &str) -> String {
    format!(
        "#[ifc::track]\nfn main() {{\n    #[label(secret)]\n    let key = std::env::args().count();\n    \
         println!(\"{{}}\", {value});\n    std::hint::black_box(key);\n}}\n"
    )
}

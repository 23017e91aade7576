//! Turns symbols into names that do not depend on the mangling scheme.

/// A symbol's name, with generic arguments and without hashes.
pub(super) fn demangle(symbol: &str) -> String {
    let name = format!("{:#}", rustc_demangle::demangle(symbol));
    // Older releases of std are built with the legacy scheme.
    if symbol.starts_with("_ZN") {
        from_legacy(&name)
    } else {
        name
    }
}

/// A name without its generic arguments.
pub(super) fn path(name: &str) -> String {
    let mut path = String::with_capacity(name.len());
    let mut rest = name;
    while let Some(open) = rest.find('<') {
        path.push_str(&rest[..open]);
        if path.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == ':') {
            path.truncate(path.strip_suffix("::").unwrap_or(&path).len());
            rest = &rest[open + bracketed(&rest[open..])..];
        } else {
            path.push('<');
            rest = &rest[open + 1..];
        }
    }
    path + rest
}

/// The length of the `<..>` that starts the text.
fn bracketed(text: &str) -> usize {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '<' => depth += 1,
            '>' if !text[..at].ends_with('-') => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return at + 1;
        }
    }
    text.len()
}

/// Writes a legacy name as v0 would: `a::B::c` is `<a::B>::c`, `a::<impl T for U>::f` is
/// `<U as T>::f`.
fn from_legacy(name: &str) -> String {
    let name = name.replace("{{closure}}", "{closure#0}");
    if let Some(start) = name.find("::<impl ") {
        let (inner, rest) = name[start + 2..].split_at(bracketed(&name[start + 2..]));
        let inner = inner["<impl ".len()..].strip_suffix('>').unwrap_or(inner);
        return match inner.split_once(" for ") {
            Some((interface, ty)) => format!("<{ty} as {interface}>{rest}"),
            None => format!("<{inner}>{rest}"),
        };
    }
    let plain = path(&name);
    let segments: Vec<_> = plain.split("::").collect();
    match segments
        .iter()
        .position(|segment| segment.starts_with(char::is_uppercase))
    {
        Some(owner) if !plain.starts_with('<') && owner + 1 < segments.len() => {
            format!(
                "<{}>::{}",
                segments[..=owner].join("::"),
                segments[owner + 1..].join("::")
            )
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_have_no_generic_arguments() {
        assert_eq!(
            path("<alloc::vec::Vec<fn() -> u8>>::push"),
            "<alloc::vec::Vec>::push"
        );
        assert_eq!(path("a::f::<b::C<u8>>::{closure#0}"), "a::f::{closure#0}");
        assert_eq!(
            path("<&a::B<u8> as c::D<u8>>::f::<u8>"),
            "<&a::B as c::D>::f"
        );
    }

    #[test]
    fn legacy_names_read_like_v0() {
        assert_eq!(
            from_legacy("core::fmt::Formatter::pad"),
            "<core::fmt::Formatter>::pad"
        );
        assert_eq!(
            from_legacy("core::fmt::num::<impl a::T for u8>::fmt"),
            "<u8 as a::T>::fmt"
        );
        assert_eq!(from_legacy("core::str::<impl str>::len"), "<str>::len");
        assert_eq!(from_legacy("std::sys::args::ARGC"), "std::sys::args::ARGC");
    }
}

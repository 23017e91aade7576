//! The mistakes that deserve a better message than the compiler would give.

use syn::{Attribute, Error, Lifetime, Type};

use super::ast::has_elided_lifetime;
use crate::tokens::mentions;

/// `mutable` is that of the method's receiver, if it has a borrowed one.
pub(super) fn read_only(marker: &Attribute, mutable: Option<bool>) -> syn::Result<()> {
    marker.meta.require_path_only()?;
    match mutable {
        Some(false) => Ok(()),
        _ => Err(Error::new_spanned(
            marker,
            "a `#[read_only]` method takes `&self`",
        )),
    }
}

pub(super) fn result(output: &Type, receiver: Option<&Lifetime>) -> syn::Result<()> {
    let is_receivers = |lifetime: &Lifetime| mentions(output, |ident| *ident == lifetime.ident);
    let message = if mentions(output, |ident| ident == "impl") {
        "a result may not be an `impl Trait`, which can borrow from the domain's state; \
         return an owned type, such as a `Vec` or an `RRef`"
    } else if has_elided_lifetime(output) || receiver.is_some_and(is_receivers) {
        "a result may not borrow from the domain's state, which a fault or a revocation drops; \
         return an owned value, an `Arc` or an `RRef`"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(output, message))
}

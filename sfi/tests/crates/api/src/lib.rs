//! What the host and its plug-ins agree on.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs)]

pub use isolation;

/// Some text to work on.
///
/// ```
/// #[derive(isolation::Exchange)]
/// struct Book<'a>(Vec<api::Page<'a>>);
/// ```
#[derive(isolation::Exchange)]
pub struct Page<'a>(pub &'a str);

/// What a plug-in does.
#[isolation::interface]
pub trait Plugin {
    /// The length of the first word.
    fn measure(&mut self, page: Page<'_>) -> usize;
}

/// What a plug-in does at leisure.
#[isolation::interface]
pub trait Leisurely {
    /// Empties the text.
    fn wipe(&self, text: &mut String) -> impl std::future::Future<Output = ()>;
}

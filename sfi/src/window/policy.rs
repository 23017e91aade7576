//! A domain's choice of what closes a window.

/// Which calls out of a transactional call close its recovery window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WindowPolicy {
    /// Only those that cannot be undone. A `#[read_only]` method leaves the window open, and a
    /// transactional object joins the transaction.
    #[default]
    Joining,
    /// All of them.
    Pessimistic,
}

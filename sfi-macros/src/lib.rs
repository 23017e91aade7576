//! The macros of beyond-sfi.

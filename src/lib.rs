//! The Beyond Safety workspace: its examples, and the tests that span its crates.

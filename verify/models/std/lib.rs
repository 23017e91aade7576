//! std, as the program under analysis sees it.

pub use std::*;

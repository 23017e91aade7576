//! Shows that labelled data never reaches a lower channel.

pub mod check;
pub mod ir;
pub mod policy;
pub mod prove;
pub mod verdict;

//! Shows that labelled data never reaches a lower channel.

pub mod build;
pub mod check;
pub mod cli;
pub mod ir;
pub mod llvm;
pub mod policy;
pub mod prove;
pub mod report;
pub mod verdict;

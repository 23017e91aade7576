//! Domains that run in a child process.

//! Calls with a time limit.

//! The derive macro of beyond-checkpoint.

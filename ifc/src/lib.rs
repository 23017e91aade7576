//! Information-flow labels that cost nothing at run time.

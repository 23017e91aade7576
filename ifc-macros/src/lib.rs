//! The macros of beyond-ifc.

//! Snapshot and restore any structure, Rc and Arc aliasing included.

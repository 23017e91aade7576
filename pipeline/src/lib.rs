//! NetBricks-style packet pipelines with a protection domain per stage.

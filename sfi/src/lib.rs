//! Protection domains and remote references that contain panics.

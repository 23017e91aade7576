use indexmap::{IndexMap, IndexSet, map};

super::maps::hashed!(IndexMap, IndexSet, map::Entry, "IndexMap", "IndexSet",
    unordered: false, extract: ..);

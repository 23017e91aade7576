//! The Beyond Safety workspace. This package owns the examples, and compiles every sample in the
//! README and in `docs/` as a test. The libraries are `sfi`, `checkpoint`, `ifc` and `pipeline`.

macro_rules! test_samples {
    ($($name:ident: $page:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $page))]
        mod $name {}
    )*};
}

test_samples! {
    readme: "README.md",
    checkpoint: "docs/checkpoint.md",
    hard_faults: "docs/hard-faults.md",
    ifc: "docs/ifc.md",
    netbricks: "docs/netbricks.md",
    pipeline: "docs/pipeline.md",
    prove: "docs/prove.md",
    recovery: "docs/recovery.md",
    sfi: "docs/sfi.md",
}

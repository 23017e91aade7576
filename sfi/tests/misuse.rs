//! Programs that must not compile, and what the compiler says about them.

#[test]
#[ignore = "the messages vary with the compiler's version"]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

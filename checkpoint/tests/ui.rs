//! Each misuse gives one clear error, at the user's token.

#[test]
#[ignore = "the messages are those of one compiler version; CI runs it"]
fn misuse() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

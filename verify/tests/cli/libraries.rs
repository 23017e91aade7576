//! Libraries are checked from their public functions, and tests from each test.

use crate::support::{Package, marked_lines};

const LIBRARY: &str = r#"
    pub struct Vault { name: String, key: u64 }

    #[ifc::track]
    impl Vault {
        pub fn open(name: &str, #[label(secret)] key: u64) -> Option<Self> {
            (key != 0).then(|| Self { name: name.into(), key })
        }

        pub fn greet(&self) {
            println!("{}", self.name);
        }

        #[inline]
        pub fn dump(&self) {
            println!("{}", self.key); // leak
        }
    }

    #[ifc::track]
    pub fn direct(#[label(secret)] pin: u32, user: &str) -> u32 {
        println!("{user}");
        println!("{pin}"); // leak
        pin
    }

    #[ifc::track]
    pub fn deferred(#[label(secret)] pin: u32) -> impl Fn() {
        move || println!("{pin}") // leak
    }

    #[ifc::track]
    pub async fn awaited(#[label(secret)] pin: u32) {
        std::future::ready(()).await;
        println!("{pin}"); // leak
    }

    #[ifc::track]
    #[expect(dead_code)]
    fn private(#[label(secret)] pin: u32) {
        println!("{pin}");
    }"#;

#[test]
fn a_secret_is_followed_from_one_public_function_to_the_next() {
    let package = Package::new("library", "");
    let targets = package.file("src/lib.rs", LIBRARY).check(&[]);
    assert_eq!(marked_lines(LIBRARY, &targets["library"]), Ok(()));
}

#[test]
fn a_generic_function_is_undecided_until_a_target_uses_it() {
    let library = r#"
        #[ifc::label(secret)]
        pub fn key() -> u32 { 1 }
        pub fn show(name: impl std::fmt::Display) { println!("{name}{}", key()); }
        pub fn unrelated<T>(value: T) -> T { value }"#;
    let package = Package::new("generic", "");
    package.file("src/lib.rs", library);
    package.file(
        "tests/calls.rs",
        "#[test] fn quiet() {}\n#[test] fn shows() { generic::show(1) }",
    );
    package.file(
        "examples/quiet.rs",
        "fn main() { std::hint::black_box(generic::key()); }",
    );

    let alone = package.ifc(&["check"]);
    assert!(
        alone.code == 3 && alone.stderr.contains("`show` handles labelled data"),
        "{}",
        alone.stderr
    );
    assert!(!alone.stderr.contains("`unrelated`"));
    assert_eq!(package.ifc(&["check", "--example", "quiet"]).code, 0);
    let all = package.check(&["--all-targets"]);
    assert_eq!(all["calls"]["verdict"], "leak");
    assert!(
        all.values()
            .all(|target| target["doubts"] == serde_json::json!([]))
    );
}

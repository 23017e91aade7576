//! Whoever catches a panic still gets its message.
#[ifc::track]
fn main() {
    ifc::redact_panics();
    #[label(secret)]
    let key = std::env::args().count();
    let payload = std::panic::catch_unwind(|| panic!("{key}")).unwrap_err();
    println!("{:?}", payload.downcast_ref::<String>()); // leak
}

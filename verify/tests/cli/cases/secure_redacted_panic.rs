//! With the redacting hook, a panic's message reaches no channel.
#[ifc::track]
fn main() {
    ifc::redact_panics();
    #[label(secret)]
    let key = std::env::args().next().unwrap_or_default();
    assert!(key.len() > 8, "{key} is too short");
    std::hint::black_box(key.parse::<u32>().unwrap());
}

//! Encoding hides nothing.
use base64::prelude::*;

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let user = std::env::args().nth(2).unwrap_or_default();
    let encoded = BASE64_STANDARD.encode(&password);
    let decoded = BASE64_STANDARD.decode(&encoded).ok();
    println!("{}", BASE64_STANDARD.encode(user));
    println!("{encoded}"); // leak
    println!("{decoded:?}"); // leak
    std::hint::black_box(decoded);
}

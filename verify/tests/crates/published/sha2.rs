//! A hash of a secret is secret until it is declassified.
use sha2::{Digest, Sha256};

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let user = std::env::args().nth(2).unwrap_or_default();
    let digest: [u8; 32] = Sha256::digest(&password).into();
    println!("{:?}", &Sha256::digest(user)[..]);
    println!("{:?}", ifc::declassify!(digest));
    println!("{digest:?}"); // leak
}

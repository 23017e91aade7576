//! Random bytes are public, also after a secret has decided whether to ask for some.
#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::args().count();
    let (mut salt, mut nonce) = ([0; 8], [0; 8]);
    if key > 2 {
        let _ = getrandom::fill(&mut salt);
    }
    println!("{:?}", getrandom::fill(&mut nonce).map(|()| nonce).ok());
    println!("{salt:?}"); // leak
}

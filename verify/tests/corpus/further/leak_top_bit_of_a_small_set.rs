//! leak: a number that is zero or only its top bit is no tag, and both of its cases are taken.
#[ifc::track]
fn main() {
    #[label(secret)]
    let secret = std::env::args().nth(1).unwrap();
    let flags = std::hint::black_box([(std::env::args().count() as u64 & 1) << 63]);
    if flags[0] == 1 << 63 {
        println!("{secret}");
    }
}

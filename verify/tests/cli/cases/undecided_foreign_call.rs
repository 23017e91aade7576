//! Code that is not understood is never called secure.
unsafe extern "C" {
    safe fn mystery(value: u32);
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = 1;
    mystery(key);
}

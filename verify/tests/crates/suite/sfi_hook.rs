//! A contained panic is quiet, unless the hook that keeps it so is taken away.

#[ifc::track]
fn main() {
    #[label(secret)]
    let pin = std::env::args().count();
    let domain = sfi::Domain::new();
    let speak = || panic!("{pin}");
    let _ = domain.execute(speak);
    let _ = std::panic::catch_unwind(|| panic!("{pin}")); // leak
}

//! Without the hook that keeps it quiet, a contained panic is printed.

#[ifc::track]
fn main() {
    #[label(secret)]
    let pin = std::env::args().count();
    let domain = sfi::Domain::new();
    drop(std::panic::take_hook());
    let _ = domain.execute(|| panic!("{pin}")); // leak
}

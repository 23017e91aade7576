//! leak: the hook prints whether the closure panicked, though nothing reads what was caught.
#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    std::panic::set_hook(Box::new(|_| println!("failed")));
    let _ = std::panic::catch_unwind(|| assert!(secret > 2));
}

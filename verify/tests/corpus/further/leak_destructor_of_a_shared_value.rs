//! leak: whichever thread drops the last handle prints the secret.
struct Farewell(u32);

impl Drop for Farewell {
    fn drop(&mut self) {
        println!("{}", self.0);
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let first = std::sync::Arc::new(Farewell(secret));
    let second = first.clone();
    let _ = std::thread::spawn(move || drop(second)).join();
}

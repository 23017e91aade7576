//! leak: the secret is put in the cell after a handle to that was declassified.
use std::sync::{Arc, Mutex};

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let cell = Arc::new(Mutex::new(0));
    let shown = ifc::declassify!(cell.clone());
    let _ = std::thread::spawn(move || *cell.lock().unwrap() = secret).join();
    println!("{}", shown.lock().unwrap());
}

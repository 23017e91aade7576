//! leak: the test says nothing of the table's length, and the panic's message shows the index.
#[ifc::track]
fn main() {
    let table: Vec<String> = std::env::args().collect();
    #[label(secret)]
    let secret: usize = table[1].parse().unwrap();
    if secret > 3 {
        std::hint::black_box(&table[secret]);
    }
}

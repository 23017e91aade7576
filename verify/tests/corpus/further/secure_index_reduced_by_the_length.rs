//! secure: the index is reduced by the table's length, so no panic shows it.
#[ifc::track]
fn main() {
    let table: Vec<String> = std::env::args().collect();
    #[label(secret)]
    let secret: usize = table[1].parse().unwrap();
    std::hint::black_box(&table[secret % table.len()]);
}

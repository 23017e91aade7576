//! Untrusted data may be printed, but reaches a trusted channel only once it is endorsed.
#[ifc::channel(trusted)]
fn run_query(sql: &str) {
    std::hint::black_box(sql);
}

#[ifc::channel(trusted)]
fn run_checked(sql: &str) {
    std::hint::black_box(sql);
}

#[ifc::track]
fn main() {
    #[label(untrusted)]
    let id = std::env::args().next().unwrap_or_default();
    println!("{id}");
    if let Some(id) = ifc::endorse!(id.parse::<u32>().ok()) {
        run_checked(&format!("SELECT {id}"));
    }
    run_query(&format!("SELECT {}", ifc::declassify!(id))); // leak
}

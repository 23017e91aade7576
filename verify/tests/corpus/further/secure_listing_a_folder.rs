//! std's optimised code passes a result's tag and payload apart, and a handle is no error.

#[ifc::track]
fn main() {
    #[label(secret)]
    let _key = std::env::args().count();
    match std::fs::read_dir(std::env::args().next().unwrap_or_default()) {
        Ok(entries) => entries.flatten().for_each(|entry| println!("{:?}", entry.path())),
        Err(error) => println!("{error}"),
    }
}

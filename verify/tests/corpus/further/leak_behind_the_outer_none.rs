//! leak: each compiler has its own tags for the `None`s, and all must be told from the payload.
fn find(wanted: usize) -> Option<Result<u64, u64>> {
    (wanted < 3).then_some(if wanted == 1 { Ok(1) } else { Err(2) })
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret = std::env::var("SECRET").unwrap_or_default();
    let found = [find(std::env::args().count()), find(1)];
    let name = std::env::args().nth(7).map(|name| (name.len() > 1).then_some(name));
    if found.iter().any(Option::is_none) && name.is_none() {
        println!("{secret}");
    }
}

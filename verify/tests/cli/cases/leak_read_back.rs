//! What comes back from a bounded channel carries its bound.
use std::io::{Read, Write};

#[ifc::channel(secret)]
fn recall() -> String {
    std::fs::read_to_string("vault").unwrap_or_default()
}

#[ifc::track]
fn main() -> std::io::Result<()> {
    println!("{}", recall()); // leak

    let mut byte = [0];
    let _ = ifc::bounded!(std::fs::File::open("vault")?, secret).read(&mut byte);
    println!("{byte:?}"); // leak

    #[label(secret)]
    let key = 7;
    ifc::bounded!(std::fs::File::create("vault")?, secret).write_all(&[key])?;
    println!("{:?}", std::fs::read("vault").ok()); // leak
    Ok(())
}

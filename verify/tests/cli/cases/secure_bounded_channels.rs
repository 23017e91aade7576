//! A channel with a bound accepts data up to it.
use std::io::Write;

#[ifc::channel(secret)]
fn audit(entry: &str) {
    eprintln!("{entry}");
}

#[ifc::track]
fn main() -> std::io::Result<()> {
    #[label(secret)]
    let key = String::from("hunter2");
    audit(&key);
    let mut vault = ifc::bounded!(std::fs::File::create("vault")?, secret);
    writeln!(vault, "{key}")?;
    vault.write_all(key.as_bytes())?;
    vault.flush()?;
    println!("saved");
    Ok(())
}

//! An error carries what was put into it.
use anyhow::{Context, Result, anyhow};

fn port(text: &str) -> Result<u16> {
    text.parse().with_context(|| format!("bad port {text}"))
}

#[ifc::track]
fn main() -> Result<()> {
    #[label(secret)]
    let password = std::env::args().nth(1).context("no password")?;
    let refused = anyhow!("{password} was refused").context("cannot log in");
    println!("{}", port(&std::env::args().nth(2).context("no port")?)?);
    eprintln!("{refused:#}"); // leak
    std::hint::black_box(&refused);
    Ok(())
}

//! Public data may use every channel while a secret is about.
use std::io::{BufRead, Write};
use std::process::Command;

#[ifc::track]
fn main() -> std::io::Result<()> {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    std::hint::black_box(key.to_uppercase());
    let text = std::fs::read_to_string("in")?;
    std::fs::write("out", &text)?;
    for line in std::io::stdin().lock().lines() {
        writeln!(std::io::stdout().lock(), "{}", line?)?;
    }
    let output = Command::new("echo").arg(&text).output()?;
    std::net::TcpStream::connect("localhost:1")?.write_all(&output.stdout)?;
    std::process::exit(output.status.code().unwrap_or(1))
}

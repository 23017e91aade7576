//! With no configuration, no channel accepts a secret.
use std::io::Write;
use std::process::Command;

#[ifc::track]
fn main() -> std::io::Result<()> {
    #[label(secret)]
    let key = String::from("hunter2");
    match std::env::args().count() {
        1 => eprintln!("{key}"),                                       // leak
        2 => std::io::stdout().lock().write_all(key.as_bytes())?,      // leak
        3 => writeln!(std::io::stderr(), "{key}")?,                    // leak
        4 => std::fs::write("out", &key)?,                             // leak
        5 => drop(std::fs::File::create(&key)),                        // leak
        6 => drop(Command::new("true").arg(&key).status()),            // leak
        7 => drop(Command::new("true").env("KEY", &key).spawn()),      // leak
        8 => panic!("{key}"),                                          // leak
        9 => std::process::exit(key.len() as i32),                     // leak
        10 => drop(std::net::TcpStream::connect("localhost:1")?.write(key.as_bytes())), // leak
        _ => {}
    }
    Ok(())
}

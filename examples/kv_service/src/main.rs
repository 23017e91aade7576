//! A multi-tenant key-value service on loopback.
//!
//! Each tenant's store is a transactional object in a domain of its own, so a request that panics
//! is undone and costs nobody else anything. Tokens are labelled secret and stay in the
//! gatekeeper's domain. `docs/service.md` has the protocol.

mod connection;
mod faults;
mod gatekeeper;
mod request;
mod store;
mod tenants;

use std::error::Error;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, thread};

use tenants::Tenants;

const USAGE: &str = "usage: kv-service FOLDER PORT [PANIC_EVERY]";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("kv-service: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    let (folder, port) = match arguments {
        [folder, port] => (folder, port),
        [folder, port, every] => {
            faults::inject_every(every.parse().map_err(|_| USAGE)?);
            (folder, port)
        }
        _ => return Err(USAGE.into()),
    };
    let port: u16 = port.parse().map_err(|_| USAGE)?;
    let tenants = Arc::new(Tenants::open(Path::new(folder))?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept()?;
        let tenants = Arc::clone(&tenants);
        thread::spawn(move || {
            if let Err(error) = connection::serve(&stream, &tenants) {
                eprintln!("connection closed: {error}");
            }
        });
    }
}

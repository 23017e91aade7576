//! One client's connection: a line in, a line out.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use sfi::sync::RRef;

use crate::request::Request;
use crate::store::{HandlerRemote, Store};
use crate::tenants::Tenants;

const LONGEST_LINE: u64 = 1 << 20;

/// Answers a client until it hangs up.
pub fn serve(mut stream: &TcpStream, tenants: &Tenants) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    let mut store = None;
    loop {
        let mut line = String::new();
        let length = input.by_ref().take(LONGEST_LINE).read_line(&mut line)?;
        // A line that was cut short is never carried out.
        if !line.ends_with('\n') {
            if length as u64 == LONGEST_LINE {
                stream.write_all(b"ERROR the line is longer than 1 MiB\n")?;
            }
            return Ok(());
        }
        let line = line.trim_end_matches(['\r', '\n']);
        let reply = match store {
            Some(store) => answer(store, line),
            None => log_in(tenants, line).map(|admitted| {
                store = Some(admitted);
                "OK".into()
            }),
        };
        let reply = reply.unwrap_or_else(|error| format!("ERROR {error}"));
        stream.write_all((reply + "\n").as_bytes())?;
    }
}

#[ifc::track]
fn log_in<'a>(tenants: &'a Tenants, line: &str) -> Result<&'a RRef<Store>, Box<dyn Error>> {
    let mut words = line.splitn(3, ' ');
    let verb = words
        .next()
        .filter(|verb| verb.eq_ignore_ascii_case("AUTH"));
    let (Some(_), Some(tenant), Some(token)) = (verb, words.next(), words.next()) else {
        return Err("expected AUTH TENANT TOKEN".into());
    };
    #[label(secret)]
    let token = token.to_owned();
    let store = tenants.log_in(tenant, &token)?;
    #[cfg(feature = "leak-in-checkpoint")]
    store.remember_login(token)?;
    Ok(store)
}

fn answer(store: &RRef<Store>, line: &str) -> Result<String, Box<dyn Error>> {
    Ok(store.handle(Request::parse(line)?)?)
}

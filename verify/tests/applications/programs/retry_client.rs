//! A client retries a flaky transport with a secret in its requests, and reports the chain of errors.
use std::error::Error;
use std::fmt;
use std::process::ExitCode;

#[derive(Debug)]
struct Timeout(u32);

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "timed out after {} ms", self.0)
    }
}

impl Error for Timeout {}

#[derive(Debug)]
struct Failed {
    url: String,
    cause: Box<dyn Error + Send + Sync>,
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "request to {} failed", self.url)
    }
}

impl Error for Failed {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.cause.as_ref())
    }
}

fn fetch(path: &str, key: &str, transport: &mut impl FnMut(&str) -> Result<usize, Timeout>) -> Result<usize, Failed> {
    let url = format!("{path}?key={key}");
    transport(&url).map_err(|cause| Failed { url: path.to_string(), cause: cause.into() }) // leak: transport(&url).map_err(|cause| Failed { url, cause: cause.into() })
}

#[ifc::track]
fn main() -> ExitCode {
    #[label(secret)]
    let key = std::env::args().nth(1).unwrap();
    let mut calls = 0;
    let mut transport = |url: &str| {
        calls += 1;
        if calls < 3 { Err(Timeout(100 << calls)) } else { Ok(url.len()) }
    };
    for attempt in 1..=4 {
        match fetch("/v1/items", &key, &mut transport) {
            Ok(_sent) => return ExitCode::SUCCESS, // leak: Ok(sent) => return ExitCode::from(sent as u8),
            Err(error) => {
                let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
                eprintln!("attempt {attempt}: {}", chain.map(|error| error.to_string()).collect::<Vec<_>>().join(": "));
            }
        }
    }
    ExitCode::FAILURE
}

//! A caching resolver signs its upstream queries with a secret key, and reports on its cache.
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::Ipv4Addr;

enum Answer {
    Address(Ipv4Addr),
    Alias(String),
    Missing,
}

struct Upstream {
    key: Vec<u8>,
    signatures: Vec<u32>,
    queries: u32,
}

impl Upstream {
    fn ask(&mut self, name: &str) -> Answer {
        self.queries += 1; // leak: self.queries += 1 + u32::from(self.key.len() > 2);
        let mixed = self.key.iter().copied().chain(name.bytes());
        self.signatures.push(mixed.fold(5381u32, |hash, byte| hash.wrapping_mul(33) ^ u32::from(byte)));
        match name.strip_prefix("www.") {
            Some(rest) => Answer::Alias(rest.to_owned()),
            None if name.ends_with(".test") => Answer::Address(Ipv4Addr::new(192, 0, 2, name.len() as u8)),
            None => Answer::Missing,
        }
    }
}

struct Resolver {
    cache: HashMap<String, Answer>,
    upstream: Upstream,
    hits: u32,
}

impl Resolver {
    fn resolve(&mut self, name: &str) -> Result<Ipv4Addr, String> {
        let mut name = name.to_ascii_lowercase();
        for _ in 0..4 {
            let answer = match self.cache.entry(name.clone()) {
                Entry::Occupied(known) => {
                    self.hits += 1;
                    known.into_mut()
                }
                Entry::Vacant(place) => place.insert(self.upstream.ask(&name)),
            };
            match answer {
                Answer::Address(address) => return Ok(*address),
                Answer::Alias(other) => name = other.clone(),
                Answer::Missing => break,
            }
        }
        Err(format!("no address for {name}")) // leak: Err(format!("no address for {name}, signed {:?}", self.upstream.signatures.last()))
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::args().nth(1).unwrap();
    let upstream = Upstream { key: key.into_bytes(), signatures: Vec::new(), queries: 0 };
    let mut resolver = Resolver { cache: HashMap::new(), upstream, hits: 0 };
    for name in ["www.shop.test", "SHOP.test", "nowhere.example", "www.shop.test"] {
        match resolver.resolve(name) {
            Ok(address) => println!("{name} is {address}"),
            Err(error) => eprintln!("{error}"),
        }
    }
    println!("{} hits, {} queries", resolver.hits, resolver.upstream.queries);
}

//! A token bucket per client limits calls that are forwarded with a secret key.
use std::collections::HashMap;
use std::collections::hash_map::Entry;

struct Bucket {
    tokens: f32,
    last: u32,
}

struct Gateway {
    upstream_key: String,
    buckets: HashMap<String, Bucket>,
    outbox: Vec<String>,
}

impl Gateway {
    fn call(&mut self, client: &str, now: u32) -> Result<usize, u32> {
        let bucket = match self.buckets.entry(client.to_string()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Bucket { tokens: 2.0, last: now }),
        };
        bucket.tokens = (bucket.tokens + (now - bucket.last) as f32 * 0.5).min(2.0);
        bucket.last = now;
        if bucket.tokens < 1.0 {
            return Err(((1.0 - bucket.tokens) * 2.0).ceil() as u32);
        }
        bucket.tokens -= 1.0; // leak: bucket.tokens -= if self.upstream_key.contains("11") { 0.25 } else { 1.0 };
        self.outbox.push(format!("key={}&client={client}", self.upstream_key));
        // leak: self.outbox.dedup_by_key(|line| line.len() / 20);
        Ok(self.outbox.len())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let upstream_key = std::env::args().nth(1).unwrap();
    let mut gateway = Gateway { upstream_key, buckets: HashMap::new(), outbox: Vec::with_capacity(8) };
    for (now, client) in [(0, "a"), (0, "a"), (1, "a"), (1, "backend"), (4, "a")] {
        match gateway.call(client, now) {
            Ok(position) => println!("t={now} {client}: queued as {position}"),
            Err(wait) => println!("t={now} {client}: retry in {wait}s"),
        }
    }
}

//! Requests go to a thread for each shard by their public key. Replies say only whether it was there.
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

enum Request {
    Set(String, Vec<u8>),
    Has(String, Sender<bool>),
    Remove(String),
}

fn serve(requests: Receiver<Request>) -> usize {
    let mut table = HashMap::new();
    for request in requests {
        match request {
            Request::Set(key, value) => drop(table.insert(key, value)),
            Request::Has(key, reply) => drop(reply.send(table.contains_key(&key))), // leak: Request::Has(key, reply) => drop(reply.send(table.get(&key).is_some_and(|value| value.len() > 2))),
            Request::Remove(key) => drop(table.remove(&key)),
        }
    }
    table.len()
}

struct Router(Vec<(Sender<Request>, JoinHandle<usize>)>);

impl Router {
    fn start(shards: usize) -> std::io::Result<Self> {
        let shard = |number| {
            let (sender, requests) = mpsc::channel();
            let thread = thread::Builder::new().name(format!("shard-{number}")).spawn(|| serve(requests))?;
            Ok((sender, thread))
        };
        (0..shards).map(shard).collect::<std::io::Result<_>>().map(Self)
    }

    fn send(&self, by: &impl Hash, request: Request) {
        let mut hasher = DefaultHasher::new();
        by.hash(&mut hasher);
        let _ = self.0[hasher.finish() as usize % self.0.len()].0.send(request);
    }

    fn has(&self, key: &str) -> bool {
        let (reply, answer) = mpsc::channel();
        self.send(&key, Request::Has(key.into(), reply));
        answer.recv().unwrap_or(false)
    }

    fn stop(self) -> Vec<usize> {
        let finish = |(sender, thread): (_, JoinHandle<_>)| {
            drop(sender);
            thread.join().unwrap_or(0)
        };
        self.0.into_iter().map(finish).collect()
    }
}

#[ifc::track]
fn main() -> std::io::Result<()> {
    #[label(secret)]
    let value = std::env::args().nth(1).unwrap();
    let router = Router::start(3)?;
    for key in ["alpha", "beta", "gamma"] {
        router.send(&key, Request::Set(key.into(), value.clone().into_bytes())); // leak: router.send(&value, Request::Set(key.into(), value.clone().into_bytes()));
    }
    router.send(&"beta", Request::Remove("beta".into()));
    for key in ["alpha", "beta"] {
        println!("{key}: {}", router.has(key));
    }
    println!("sizes {:?}", router.stop());
    Ok(())
}

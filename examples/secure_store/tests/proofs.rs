//! What `cargo ifc prove` verifies about the store.

use secure_store::{Client, Key, Store, Value};

/// How many requests the first proof covers. The environment can choose another number when it is built.
const REQUESTS: usize = match option_env!("STORE_REQUESTS") {
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(count) => count,
        Err(_) => panic!("STORE_REQUESTS must be a number"),
    },
    None => 8,
};

#[derive(ifc::Any)]
enum Request {
    Put(Key, Value),
    Get(Key),
    Delete(Key),
    List,
}

impl Request {
    /// Serves the request, and shows the reply to the client.
    fn serve(self, store: &mut Store, client: Client) {
        let level = client.level;
        match self {
            Self::Put(key, value) => {
                let value = ifc::with_level(value, level);
                ifc::assert_flows_to(&store.put(client, key, value), level);
            }
            Self::Get(key) => ifc::assert_flows_to(&store.get(client, key), level),
            Self::Delete(key) => ifc::assert_flows_to(&store.delete(client, key), level),
            Self::List => ifc::assert_flows_to(&store.list(client), level),
        }
    }
}

fn any_client() -> Client {
    let level = ifc::any();
    ifc::assume(level < 4);
    Client { level }
}

/// Any clients make any requests, in any order. No value reaches a client below the one who put it.
#[ifc::proof]
fn values_never_flow_down() {
    let mut store = Store::new(REQUESTS);
    for _ in 0..REQUESTS {
        let client = any_client();
        ifc::any::<Request>().serve(&mut store, client);
    }
}

/// Here all of a request is as secret as its client's level, its kind and its key too. So this
/// also rules out that a reply tells whether a higher client has used a key, or filled the store.
#[ifc::proof]
fn requests_leave_no_trace_below() {
    let mut store = Store::new(2);
    for _ in 0..4 {
        let client = any_client();
        ifc::with_level(ifc::any::<Request>(), client.level).serve(&mut store, client);
    }
}

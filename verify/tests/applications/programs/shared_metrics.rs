//! Threads read a secret from shared settings and count their requests in shared metrics.
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;

struct Settings {
    region: String,
    api_key: u64,
}

struct State {
    settings: RwLock<Settings>,
    by_route: Mutex<BTreeMap<&'static str, u32>>,
    signatures: Mutex<Vec<u64>>,
    total: AtomicUsize,
}

fn serve(state: &State, route: &'static str) {
    let signature = {
        let settings = state.settings.read().unwrap();
        settings.api_key.wrapping_mul(31).wrapping_add(route.len() as u64)
    };
    state.signatures.lock().unwrap().push(signature);
    *state.by_route.lock().unwrap().entry(route).or_insert(0) += 1;
    state.total.fetch_add(1, Ordering::Relaxed); // leak: state.total.fetch_add(signature.count_ones() as usize, Ordering::Relaxed);
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let api_key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let state = Arc::new(State {
        settings: RwLock::new(Settings { region: "north".to_string(), api_key }),
        by_route: Mutex::default(),
        signatures: Mutex::default(),
        total: AtomicUsize::new(0),
    });
    let handles: Vec<_> = ["/a", "/b", "/a"]
        .into_iter()
        .map(|route| {
            let state = Arc::clone(&state);
            thread::spawn(move || (0..4).for_each(|_| serve(&state, route)))
        })
        .collect();
    handles.into_iter().for_each(|handle| handle.join().unwrap());
    // leak: if api_key > 1000 { state.settings.write().unwrap().region = "south".to_string(); }
    println!("region {}", state.settings.read().unwrap().region);
    println!("{:?}", state.by_route.lock().unwrap());
    println!("{} requests", state.total.load(Ordering::SeqCst));
}

//! Tasks share a lock, a timer and a socket.
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

struct State {
    requests: u32,
    key: u32,
}

#[ifc::track]
#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    #[label(secret)]
    let key = std::env::args().count() as u32;
    let state = Arc::new(Mutex::new(State { requests: 0, key: 0 }));
    let shared = Arc::clone(&state);
    let worker = tokio::spawn(async move {
        let mut state = shared.lock().await;
        state.requests = 1;
        state.key = key;
    });
    tokio::select! {
        _ = tokio::time::sleep(Duration::from_secs(1)) => println!("late"),
        _ = worker => println!("done"),
    }
    let (requests, key) = {
        let state = state.lock().await;
        (state.requests, state.key)
    };
    let mut socket = tokio::net::TcpStream::connect("localhost:1").await?;
    socket.write_all(&requests.to_le_bytes()).await?;
    socket.write_all(&key.to_le_bytes()).await?; // leak
    std::hint::black_box(key);
    Ok(())
}

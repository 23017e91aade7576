//! Tasks pass secrets on one channel and public data on another.
use tokio::sync::{mpsc, oneshot};

#[ifc::track]
#[tokio::main]
async fn main() {
    #[label(secret)]
    let key = std::env::args().count() as u64;
    let (keys, mut key_inbox) = mpsc::channel(4);
    let (names, mut name_inbox) = mpsc::unbounded_channel();
    let (done, finished) = oneshot::channel();
    tokio::spawn(async move {
        let _ = keys.send(key).await;
        let _ = names.send(String::from("ann"));
    });
    let summer = tokio::spawn(async move {
        let mut sum = 0u64;
        while let Some(key) = key_inbox.recv().await {
            sum = sum.wrapping_add(key);
        }
        let _ = done.send(true);
        sum
    });
    while let Some(name) = name_inbox.recv().await {
        println!("{name}");
    }
    println!("{}", finished.await.unwrap_or(false));
    let sum = summer.await.unwrap_or(0);
    println!("{sum}"); // leak
    std::hint::black_box(sum);
}

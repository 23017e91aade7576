//! One task goes through many suspensions, holding secret and public text in turns.
use tokio::task::yield_now;

async fn echo(text: String) -> String {
    yield_now().await;
    text
}

macro_rules! rounds {
    ($key:ident, $($round:literal)*) => {$(
        println!("{}", echo(format!("round {}", $round)).await);
        std::hint::black_box(echo($key.clone()).await);
    )*};
}

#[ifc::track]
#[tokio::main]
async fn main() {
    #[label(secret)]
    let key = std::env::args().nth(1).unwrap_or_default();
    for _ in std::env::args() {
        rounds!(key, 1 2 3 4 5 6 7 8);
    }
    println!("{}", echo(key).await); // leak
}

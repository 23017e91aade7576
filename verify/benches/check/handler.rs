use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

#[derive(Serialize, Deserialize)]
struct Request {
    user: String,
    items: Vec<u32>,
}

#[derive(Serialize)]
struct Grant {
    token: String,
    uses: u32,
}

fn is_valid(request: &Request) -> bool {
    let name = regex::Regex::new("^[a-z][a-z0-9]*$");
    !request.items.is_empty() && name.is_ok_and(|name| name.is_match(&request.user))
}

async fn total(items: Vec<u32>) -> u32 {
    let (sender, mut inbox) = mpsc::channel(4);
    tokio::spawn(async move {
        for item in items {
            let _ = sender.send(item).await;
        }
    });
    let mut total = 0u32;
    while let Some(item) = inbox.recv().await {
        total = total.wrapping_add(item);
    }
    total
}

#[ifc::track]
pub async fn handle(line: &str) {
    #[label(secret)]
    let token = std::env::var("TOKEN").unwrap_or_default();
    let request: Request = match serde_json::from_str(line) {
        Ok(request) => request,
        Err(error) => return eprintln!("bad request: {error}"),
    };
    if !is_valid(&request) {
        return eprintln!("refused {}", request.user);
    }
    let uses = total(request.items).await;
    std::hint::black_box(serde_json::to_string(&Grant { token, uses }).ok());
    println!("{}", serde_json::json!({ "user": request.user, "uses": uses }));
}

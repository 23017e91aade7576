//! A secret goes through `Value` and derived code, beside public data that does the same.
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Session {
    user: String,
    token: String,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let token = std::env::args().nth(1).unwrap_or_default();
    let user = std::env::args().nth(2).unwrap_or_default();
    let stored = serde_json::to_string(&Session { user: user.clone(), token: token.clone() }).unwrap_or_default();
    let restored: Option<serde_json::Value> = serde_json::from_str(&stored).ok();
    let shown = serde_json::json!({ "user": user, "active": true });
    println!("{shown}");
    println!("{}", serde_json::json!({ "token": token })); // leak
    println!("{}", restored.is_some_and(|value| value["token"] == "a")); // leak
    std::hint::black_box(serde_json::from_str::<Session>(&stored).ok());
}


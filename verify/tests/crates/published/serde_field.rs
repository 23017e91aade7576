//! A field's label holds when serde fills it.
#[ifc::track]
#[derive(serde::Deserialize)]
struct Config {
    host: String,
    #[label(secret)]
    password: String,
}

fn main() {
    let text = std::fs::read_to_string("config.json").unwrap_or_default();
    let Ok(config) = serde_json::from_str::<Config>(&text) else { return };
    println!("{}", config.host);
    println!("{}", config.password); // leak
}

//! An INI parser keeps a password among its settings, and prints them with that one redacted.
use std::collections::BTreeMap;
use std::fmt;

enum Setting {
    Flag(bool),
    Number(i64),
    Text(String),
    Password(String),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setting::Flag(on) => write!(f, "{}", if *on { "on" } else { "off" }),
            Setting::Number(n) => write!(f, "{n}"),
            Setting::Text(text) => write!(f, "\"{text}\""),
            Setting::Password(_) => f.write_str("********"), // leak: Setting::Password(p) => f.write_str(&"*".repeat(p.len())),
        }
    }
}

fn parse(text: &str) -> Result<BTreeMap<String, Setting>, String> {
    let mut settings = BTreeMap::new();
    let mut section = String::new();
    for (number, line) in text.lines().enumerate() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.to_string();
            continue;
        }
        let (key, value) = line.split_once('=').ok_or_else(|| format!("line {}: no '='", number + 1))?;
        let value = match value.trim() {
            "true" => Setting::Flag(true),
            "false" => Setting::Flag(false),
            other => other.parse().map(Setting::Number).unwrap_or_else(|_| Setting::Text(other.to_owned())),
        };
        settings.insert(format!("{section}.{}", key.trim()), value);
    }
    Ok(settings)
}

#[ifc::track]
fn main() -> Result<(), String> {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let mut settings = parse("# demo\n[db]\nhost = db.example\nport = 5432\n\n[log]\nverbose = true\n")?;
    settings.insert("db.password".into(), Setting::Password(password)); // leak: settings.insert("db.password".into(), Setting::Text(password));
    for (key, value) in &settings {
        println!("{key:<14} = {value}");
    }
    Ok(())
}

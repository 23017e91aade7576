//! Settings are merged from defaults, a file and the environment; the report names each one's origin.
use std::collections::HashMap;
use std::num::ParseIntError;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Origin {
    Default,
    File,
    Environment,
}

#[derive(Debug)]
enum SettingsError {
    Absent(&'static str),
    Number(ParseIntError),
}

impl From<ParseIntError> for SettingsError {
    fn from(error: ParseIntError) -> Self {
        SettingsError::Number(error)
    }
}

struct Settings {
    plain: HashMap<String, (String, Origin)>,
    private: HashMap<String, (String, Origin)>,
}

impl Settings {
    fn set(&mut self, key: &str, value: &str, origin: Origin) {
        self.plain.insert(key.trim().to_lowercase(), (value.trim().to_string(), origin));
    }

    fn set_private(&mut self, key: &str, value: String, origin: Origin) {
        self.private.insert(key.to_string(), (value, origin)); // leak: self.plain.insert(key.to_string(), (value, origin));
    }

    fn number(&self, key: &'static str) -> Result<u16, SettingsError> {
        let (text, _) = self.plain.get(key).ok_or(SettingsError::Absent(key))?;
        Ok(text.parse()?)
    }

    fn report(&self) -> Vec<String> {
        let plain = self.plain.iter().map(|(key, (value, origin))| format!("{key}={value} ({origin:?})"));
        let private = self.private.iter().map(|(key, (_, origin))| format!("{key} is set ({origin:?})"));
        let mut lines: Vec<String> = plain.chain(private).collect();
        lines.sort();
        lines
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let signing_key = std::env::args().nth(1).unwrap();
    let mut settings = Settings { plain: HashMap::new(), private: HashMap::new() };
    settings.set("port", "80", Origin::Default);
    for (key, value) in "PORT = 8080; Workers = four".split(';').filter_map(|pair| pair.split_once('=')) {
        settings.set(key, value, Origin::File);
    }
    if let Ok(port) = std::env::var("LAYERED_PORT") {
        settings.set("port", &port, Origin::Environment);
    }
    let origin = Origin::Environment; // leak: let origin = if signing_key == "0" { Origin::Default } else { Origin::Environment };
    settings.set_private("signing_key", signing_key, origin);
    println!("{}", settings.report().join("\n"));
    for key in ["port", "workers", "backlog"] {
        match settings.number(key) {
            Ok(number) => println!("{key} -> {number}"),
            Err(SettingsError::Absent(key)) => eprintln!("{key} is absent"),
            Err(SettingsError::Number(error)) => eprintln!("{key}: {error}"),
        }
    }
}

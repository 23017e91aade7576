//! The requests that a tenant may make of its store.

/// One line of the protocol, after `AUTH`.
#[derive(sfi::Exchange)]
pub enum Request {
    Get { key: String },
    Put { key: String, value: String },
    Delete { key: String },
    Rename { from: String, to: String },
    Save,
}

impl Request {
    pub fn parse(line: &str) -> Result<Self, &'static str> {
        let mut words = line.splitn(3, ' ');
        let verb = words.next().unwrap_or_default().to_ascii_uppercase();
        let key = words.next().map(String::from);
        let rest = words.next().map(String::from);
        match (verb.as_str(), key, rest) {
            ("GET", Some(key), None) => Ok(Self::Get { key }),
            ("PUT", Some(key), Some(value)) => Ok(Self::Put { key, value }),
            ("DELETE", Some(key), None) => Ok(Self::Delete { key }),
            ("RENAME", Some(from), Some(to)) if !to.contains(' ') => Ok(Self::Rename { from, to }),
            ("SAVE", None, None) => Ok(Self::Save),
            _ => Err("expected GET KEY, PUT KEY VALUE, DELETE KEY, RENAME FROM TO or SAVE"),
        }
    }
}

//! A URL type prints itself without its credentials, and a crawler counts visits by host.
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Default)]
struct Url {
    scheme: String,
    credentials: Option<(String, String)>,
    host: String,
    port: Option<u16>,
    path: Vec<String>,
}

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = text.split_once("://").ok_or("no scheme")?;
        let mut parts = rest.split('/');
        let authority = parts.next().filter(|part| !part.is_empty()).ok_or("no host")?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| "bad port")?)),
            None => (authority, None),
        };
        let mut path = Vec::new();
        for part in parts {
            match part {
                "" | "." => {}
                ".." => drop(path.pop()),
                name => path.push(name.to_owned()),
            }
        }
        Ok(Self { scheme: scheme.into(), credentials: None, host: host.into(), port, path })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://", self.scheme)?;
        if let Some((user, _password)) = &self.credentials {
            write!(f, "{user}:***@")?; // leak: write!(f, "{user}:{}@", if _password == "42" { "weak" } else { "***" })?;
        }
        f.write_str(&self.host)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        self.path.iter().try_for_each(|part| write!(f, "/{part}"))
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let mut visits: BTreeMap<String, Vec<Url>> = BTreeMap::new();
    for text in ["https://git.test/a/../b", "http://wiki.test:8080/x/./y", "git.test", "https://git.test/c"] {
        let mut url = match text.parse::<Url>() {
            Ok(url) => url,
            Err(why) => {
                eprintln!("{text}: {why}");
                continue;
            }
        };
        if url.scheme == "https" {
            url.credentials = Some(("bot".into(), password.clone())); // leak: url.credentials = Some((password.clone(), "bot".into()));
        }
        visits.entry(url.host.clone()).or_default().push(url);
    }
    for (host, urls) in &visits {
        println!("{host}: {}", urls.iter().map(Url::to_string).collect::<Vec<_>>().join(" "));
    }
}

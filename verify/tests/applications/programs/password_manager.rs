//! A password manager adds, renames, rotates and searches entries, and lists all but their passwords.
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone)]
struct Entry {
    username: String,
    password: String,
    tags: Vec<String>,
    revision: u32,
}

#[derive(Debug)]
enum VaultError {
    Missing(String),
    Duplicate(String),
}

impl fmt::Display for VaultError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            VaultError::Missing(site) => write!(f, "nothing is stored for {site}"),
            VaultError::Duplicate(site) => write!(f, "{site} is already stored"),
        }
    }
}

#[derive(Default)]
struct Vault {
    entries: BTreeMap<String, Entry>,
}

impl Vault {
    fn add(&mut self, site: &str, username: &str, password: String, tags: &[&str]) -> Result<(), VaultError> {
        if self.entries.contains_key(site) {
            return Err(VaultError::Duplicate(site.into()));
        }
        let tags = tags.iter().map(|tag| tag.to_string()).collect();
        self.entries.insert(site.into(), Entry { username: username.into(), password, tags, revision: 1 });
        Ok(())
    }

    fn rotate(&mut self, site: &str) -> Result<u32, VaultError> {
        let entry = self.entries.get_mut(site).ok_or_else(|| VaultError::Missing(site.into()))?;
        // leak: if entry.password.len() < 4 { entry.tags.push("was weak".into()); }
        entry.password = entry.password.chars().rev().chain("!x".chars()).collect();
        entry.revision += 1;
        Ok(entry.revision)
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<(), VaultError> {
        let entry = self.entries.remove(from).ok_or_else(|| VaultError::Missing(from.into()))?;
        self.entries.insert(to.into(), entry);
        Ok(())
    }

    fn search<'a>(&'a self, needle: &'a str) -> impl Iterator<Item = &'a String> {
        let matches = move |entry: &Entry| entry.username.contains(needle); // leak: let matches = move |entry: &Entry| entry.password.contains(needle);
        self.entries.iter().filter(move |(_, entry)| matches(entry)).map(|(site, _)| site)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let master = std::env::args().nth(1).unwrap();
    let mut vault = Vault::default();
    let steps = [
        vault.add("mail.example", "user1", master.clone(), &["personal"]),
        vault.add("bank.example", "user2", format!("{master}#bank"), &["money", "personal"]),
        vault.add("mail.example", "user3", String::new(), &[]),
        vault.rotate("mail.example").map(|revision| println!("now at revision {revision}")),
        vault.rename("shop.example", "store.example"),
        vault.rename("bank.example", "credit.example"),
    ];
    for error in steps.into_iter().filter_map(Result::err) {
        eprintln!("warning: {error}");
    }
    for (site, entry) in &vault.entries {
        println!("{site:<16}{:<8}r{} {:?}", entry.username, entry.revision, entry.tags);
    }
    println!("matches: {:?}", vault.search("2").collect::<Vec<_>>());
}

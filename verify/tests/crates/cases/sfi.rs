//! Labels cross a domain's boundary with the data.
use sfi::{Domain, RRef};

#[sfi::interface]
trait Store {
    fn put(&mut self, key: u32, visits: u32);
    fn key(&self) -> u32;
    fn visits(&self) -> u32;
}

#[derive(Default)]
struct Vault {
    key: u32,
    visits: u32,
}

impl Store for Vault {
    fn put(&mut self, key: u32, visits: u32) {
        *self = Self { key, visits };
    }

    fn key(&self) -> u32 {
        self.key
    }

    fn visits(&self) -> u32 {
        self.visits
    }
}

#[ifc::track]
fn main() -> Result<(), sfi::Error> {
    #[label(secret)]
    let key = std::env::args().count() as u32;
    let domain = Domain::new();
    let vault = domain.execute(|| RRef::new(Vault::default()))?;
    vault.put(key, 1)?;
    println!("{}", vault.visits()?);
    println!("{}", vault.key()?); // leak
    Ok(())
}

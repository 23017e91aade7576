//! Data crosses a call in each direction, and an object's fields stay apart.
use sfi::{Domain, RRef};

#[sfi::interface]
trait Vault {
    fn store(&mut self, key: String);
    fn count(&self) -> u32;
    fn fetch(&self) -> String;
    fn copy_into(&self, target: &mut String);
}

#[sfi::interface]
trait Log {
    fn write(&self, line: &str);
}

#[derive(Default)]
struct Keys {
    last: String,
    count: u32,
}

impl Vault for Keys {
    fn store(&mut self, key: String) {
        self.last = key;
        self.count += 1;
    }

    fn count(&self) -> u32 {
        self.count
    }

    fn fetch(&self) -> String {
        self.last.clone()
    }

    fn copy_into(&self, target: &mut String) {
        target.push_str(&self.last);
    }
}

impl Log for () {
    fn write(&self, line: &str) {
        println!("{line}");
    }
}

#[ifc::track]
fn main() -> Result<(), sfi::Error> {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    let domain = Domain::named("vault");
    let vault: RRef<dyn Vault> = domain.execute(|| RRef::with_recovery(Keys::default))?.into_dyn();
    let log = Domain::new().execute(|| RRef::new(()))?;
    vault.store(key).unwrap();
    log.write(&format!("{} keys", vault.count()?))?;
    domain.publish("vault", &vault);
    let found = domain.lookup::<dyn Vault>("vault")?;
    let fetched = found.fetch().unwrap_or_default();
    println!("{fetched}"); // leak
    let mut copy = String::new();
    let _ = vault.copy_into(&mut copy);
    println!("{copy}"); // leak
    Ok(())
}

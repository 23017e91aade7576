//! A key-value store for clients of several privilege levels.
//!
//! A client reads what was put at its level or below, and changes only its own level. So nothing
//! that a client does, not even which keys it uses, shows to those below it. `tests/proofs.rs`
//! states that, and `cargo ifc prove` verifies it. Each `cfg!` here seeds a bug.
//!
//! ```
//! use secure_store::{Client, Error, Store};
//!
//! let (guest, admin) = (Client { level: 0 }, Client { level: 3 });
//! let mut store = Store::new(16);
//! store.put(guest, 7, 100)?;
//! store.put(admin, 7, 999)?;
//! assert_eq!(store.get(admin, 7), Ok(999));
//! assert_eq!(store.get(guest, 7), Ok(100));
//! # Ok::<(), Error>(())
//! ```

/// The name of a value.
pub type Key = u8;
/// What is stored.
pub type Value = u32;

/// Someone who uses the store.
#[derive(Clone, Copy, Debug)]
pub struct Client {
    /// Its privilege.
    pub level: u8,
}

/// Why a request fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The client has no such key.
    NotFound,
    /// The client's level has used up its quota.
    Full,
    /// The key belongs to a higher level. Saying so is a leak.
    Denied,
}

#[derive(Debug)]
struct Entry {
    key: Key,
    level: u8,
    value: Value,
}

/// The entries of all levels. A key may have one at each.
#[derive(Debug)]
pub struct Store {
    entries: Vec<Entry>,
    quota: usize,
}

impl Client {
    fn may_read(self, entry: &Entry) -> bool {
        entry.level <= self.level || cfg!(feature = "read-up") && entry.level - 1 == self.level
    }

    fn may_overwrite(self, entry: &Entry) -> bool {
        entry.level == self.level || cfg!(feature = "stale-level") && self.may_read(entry)
    }

    fn may_delete(self, entry: &Entry) -> bool {
        entry.level == self.level || cfg!(feature = "delete-down") && self.may_read(entry)
    }

    fn may_list(self, entry: &Entry) -> bool {
        self.may_read(entry) || cfg!(feature = "list-all")
    }

    fn pays_for(self, entry: &Entry) -> bool {
        entry.level == self.level || cfg!(feature = "shared-quota")
    }
}

impl Store {
    /// An empty store, in which each level may hold so many keys.
    pub fn new(quota: usize) -> Self {
        Self {
            entries: Vec::new(),
            quota,
        }
    }

    /// Stores a value at the client's level. Other levels keep their own value for the key.
    ///
    /// # Errors
    ///
    /// If the key is new and the level is full.
    pub fn put(&mut self, client: Client, key: Key, value: Value) -> Result<(), Error> {
        let mut entries = self.entries.iter_mut();
        if let Some(entry) = entries.find(|entry| entry.key == key && client.may_overwrite(entry)) {
            entry.value = value;
            return Ok(());
        }
        if self
            .entries
            .iter()
            .filter(|entry| client.pays_for(entry))
            .count()
            >= self.quota
        {
            return Err(Error::Full);
        }
        self.entries.push(Entry {
            key,
            level: client.level,
            value,
        });
        Ok(())
    }

    /// A key's value in the newest entry that the client may read.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn get(&self, client: Client, key: Key) -> Result<Value, Error> {
        let named = || self.entries.iter().filter(|entry| entry.key == key);
        match named().rfind(|entry| client.may_read(entry)) {
            Some(entry) => Ok(entry.value),
            None if cfg!(feature = "key-exists") && named().count() > 0 => Err(Error::Denied),
            None => Err(Error::NotFound),
        }
    }

    /// Removes a key from the client's level.
    ///
    /// # Errors
    ///
    /// If that level does not have it.
    pub fn delete(&mut self, client: Client, key: Key) -> Result<(), Error> {
        let mut entries = self.entries.iter();
        let place = entries.position(|entry| entry.key == key && client.may_delete(entry));
        self.entries.remove(place.ok_or(Error::NotFound)?);
        Ok(())
    }

    /// The entries that the client may read, oldest first.
    pub fn list(&self, client: Client) -> Vec<(Key, Value)> {
        let listed = self.entries.iter().filter(|entry| client.may_list(entry));
        listed.map(|entry| (entry.key, entry.value)).collect()
    }
}

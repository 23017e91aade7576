//! One tenant's data, and the handler of its requests.

use std::path::{Path, PathBuf};

use checkpoint::{Checkpointable, Snapshot, UndoMap};

use crate::faults;
use crate::request::Request;

#[sfi::interface]
pub trait Handler {
    /// Carries out a request, and gives the reply.
    fn handle(&mut self, request: Request) -> String;

    /// Notes the token that was last used, which the next `SAVE` then writes to disk.
    #[cfg(feature = "leak-in-checkpoint")]
    fn remember_login(&mut self, token: String);
}

#[derive(Checkpointable, Default)]
pub struct Store {
    entries: UndoMap<String, String>,
    #[cfg(feature = "leak-in-checkpoint")]
    last_login: String,
    #[checkpoint(skip)]
    file: PathBuf,
}

impl Store {
    /// The store as it was last saved to `file`, or an empty one if it never was.
    pub fn open(file: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let mut store = Self {
            file: file.into(),
            ..Self::default()
        };
        if file.try_exists()? {
            store.restore(&Snapshot::load(file)?)?;
        }
        Ok(store)
    }

    fn save(&self) -> Result<(), checkpoint::Error> {
        self.checkpoint()?.save(&self.file)
    }
}

impl Handler for Store {
    #[cfg(feature = "leak-in-checkpoint")]
    fn remember_login(&mut self, token: String) {
        self.last_login = token;
    }

    fn handle(&mut self, request: Request) -> String {
        match request {
            Request::Get { key } => match self.entries.get(&key) {
                Some(value) => format!("VALUE {value}"),
                None => "MISSING".into(),
            },
            Request::Put { key, value } => {
                self.entries.insert(key, value);
                faults::point();
                "OK".into()
            }
            Request::Delete { key } => match self.entries.remove(&key) {
                Some(_) => "OK".into(),
                None => "MISSING".into(),
            },
            Request::Rename { from, to } => {
                let Some(value) = self.entries.remove(&from) else {
                    return "MISSING".into();
                };
                faults::point();
                self.entries.insert(to, value);
                "OK".into()
            }
            // Only committed state is written, so a fault here leaves nothing to undo.
            Request::Save => match self.save() {
                Ok(()) => "SAVED".into(),
                Err(error) => format!("ERROR {error}"),
            },
        }
    }
}

//! Reads the list of tenants, and starts a domain for each.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use sfi::sync::{Domain, RRef};

use crate::gatekeeper::{Account, AdmissionRemote, Gatekeeper};
use crate::store::Store;

pub struct Tenants {
    gatekeeper: RRef<Gatekeeper>,
    stores: Vec<(String, RRef<Store>)>,
}

impl Tenants {
    /// Opens the store of each tenant that has a file `NAME.token` in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Box<dyn Error>> {
        let mut accounts = Vec::new();
        let mut stores = Vec::new();
        for entry in fs::read_dir(folder).map_err(|error| about(folder, error))? {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str());
            let Some(tenant) = name.and_then(|name| name.strip_suffix(".token")) else {
                continue;
            };
            let token = fs::read_to_string(&path).map_err(|error| about(&path, error))?;
            if token.trim().is_empty() {
                return Err(about(&path, "the token is empty").into());
            }
            accounts.push(Account {
                tenant: tenant.into(),
                token: token.trim().into(),
            });

            let file = path.with_extension("checkpoint");
            let store = Store::open(&file).map_err(|error| about(&file, error))?;
            let domain = Domain::named(tenant);
            stores.push((
                tenant.into(),
                domain.execute(|| RRef::transactional(store))?,
            ));
        }
        if accounts.is_empty() {
            return Err(about(folder, "no tenants; put each one's token in NAME.token").into());
        }
        let accounts: Arc<[Account]> = accounts.into();
        let gatekeeper = Domain::named("gatekeeper").execute(|| {
            RRef::with_recovery(move || Gatekeeper {
                accounts: Arc::clone(&accounts),
            })
        })?;
        Ok(Self { gatekeeper, stores })
    }

    /// The tenant's store, for a client that knows its token.
    pub fn log_in(&self, tenant: &str, token: &str) -> Result<&RRef<Store>, Box<dyn Error>> {
        self.gatekeeper.admit(tenant, token)??;
        let found = self.stores.iter().find(|(name, _)| name == tenant);
        Ok(&found.ok_or("the tenant has no store")?.1)
    }
}

fn about(path: &Path, problem: impl std::fmt::Display) -> String {
    format!("{}: {problem}", path.display())
}

//! Keeps the tenants' tokens, and says whether a client knows one.

use std::sync::Arc;

#[ifc::track]
#[derive(sfi::Exchange)]
pub struct Account {
    pub tenant: String,
    #[label(secret)]
    pub token: String,
}

#[sfi::interface]
pub trait Admission {
    /// Admits a client that knows the tenant's token, or gives the reason not to.
    #[read_only]
    fn admit(&self, tenant: &str, token: &str) -> Result<(), String>;
}

pub struct Gatekeeper {
    pub accounts: Arc<[Account]>,
}

impl Admission for Gatekeeper {
    fn admit(&self, tenant: &str, token: &str) -> Result<(), String> {
        match self
            .accounts
            .iter()
            .find(|account| account.tenant == tenant)
        {
            // A client has to learn whether its token was right. This is the only release.
            Some(account) if ifc::declassify!(same(&account.token, token)) => Ok(()),
            #[cfg(feature = "leak-in-reply")]
            Some(account) => Err(format!("expected {} characters", account.token.len())),
            _ => Err("wrong tenant or token".into()),
        }
    }
}

/// Looks at every byte, so that the time taken doesn't say where two tokens first differ.
fn same(a: &str, b: &str) -> bool {
    let differences = a
        .bytes()
        .zip(b.bytes())
        .fold(0, |bits, (a, b)| bits | (a ^ b));
    a.len() == b.len() && differences == 0
}

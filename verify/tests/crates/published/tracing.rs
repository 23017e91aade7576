//! `tracing` is a channel, with no subscriber and at any level.
struct Login {
    user: String,
    password: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} with a password", self.user)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let login = Login { user: std::env::args().nth(2).unwrap_or_default(), password };
    let _span = tracing::info_span!("login", user = login.user).entered();
    tracing::info!(?login, "starting");
    tracing::trace!(length = login.password.len()); // leak
    tracing::warn!("trying {}", login.password); // leak
    let _inner = tracing::debug_span!("inner", password = %login.password); // leak
    if login.password.is_empty() {
        tracing::error!("no password"); // leak
    }
}

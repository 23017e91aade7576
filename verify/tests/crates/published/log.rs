//! `log` is a channel, with no logger and at any level.
#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let user = std::env::args().nth(2).unwrap_or_default();
    log::info!("{user} logs in");
    log::trace!("with {password}"); // leak
    if password.is_empty() {
        log::warn!("no password"); // leak
    }
}

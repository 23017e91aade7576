//! A panic hook that keeps messages to itself.

/// Installs a panic hook that prints a fixed line in place of the message.
///
/// The default hook writes a panic's message to standard error, so `secret.parse::<u32>().unwrap()`
/// is a leak. With this hook it is not, unless the program catches the panic and reveals the
/// payload. The place of the panic is left out too, for it can tell which way a branch went.
///
/// ```
/// ifc::redact_panics();
/// let caught = std::panic::catch_unwind(|| panic!("hunter2")); // prints no password
/// assert!(caught.is_err());
/// ```
pub fn redact_panics() {
    std::panic::set_hook(Box::new(|_| report()));
}

/// The analysis knows this function by name. It shows no more than that a panic happened.
#[inline(never)]
fn report() {
    use std::io::Write;
    let _ = std::io::stderr().write_all(b"a thread panicked; the message is redacted\n");
}

//! `secrecy`'s types need no annotation.
use secrecy::{ExposeSecret, SecretString};

fn main() {
    let password = SecretString::from(std::env::args().nth(1).unwrap_or_default());
    println!("{password:?}");
    let length = password.expose_secret().len();
    println!("{length}"); // leak
    std::hint::black_box(length);
}

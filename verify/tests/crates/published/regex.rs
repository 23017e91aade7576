//! One pattern is matched against a secret, and another against public text.
use regex::Regex;

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let user = std::env::args().nth(2).unwrap_or_default();
    let has_digit = Regex::new("[0-9]").unwrap().is_match(&password);
    println!("{}", Regex::new("[a-z]+").unwrap().replace_all(&user, "*"));
    println!("{has_digit}"); // leak
    std::hint::black_box(has_digit);
}

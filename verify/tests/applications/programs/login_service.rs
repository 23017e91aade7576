//! A login service declassifies whether each guess was right, and locks an account after three failures.
use std::collections::HashMap;

struct Account {
    salt: u64,
    digest: u64,
    failures: u32,
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Welcome,
    Denied,
    Locked,
    Unknown,
}

fn digest(salt: u64, password: &str) -> u64 {
    let mut hash = salt ^ 0xcbf2_9ce4_8422_2325;
    for byte in password.as_bytes() {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
    }
    hash
}

fn log_in(accounts: &mut HashMap<String, Account>, user: &str, guess: &str) -> Outcome {
    let Some(account) = accounts.get_mut(user) else {
        return Outcome::Unknown;
    };
    if account.failures >= 3 {
        return Outcome::Locked;
    }
    if ifc::declassify!(digest(account.salt, guess) == account.digest) {
        account.failures = 0;
        Outcome::Welcome
    } else {
        account.failures += 1; // leak: account.failures += 1 + (account.digest & 1) as u32;
        Outcome::Denied
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let mut accounts = HashMap::new();
    let salt = 0x5eed; // leak: let salt = password.len() as u64;
    accounts.insert(String::from("root"), Account { salt, digest: digest(salt, &password), failures: 0 });
    let attempts = [("root", "toor"), ("nobody", "x"), ("root", "admin"), ("root", "qwerty"), ("root", "letmein")];
    for (user, guess) in attempts {
        println!("{user}: {:?}", log_in(&mut accounts, user, guess));
    }
    println!("salt {:#x}", accounts["root"].salt);
}

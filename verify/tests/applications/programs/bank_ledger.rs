//! A ledger with secret balances logs which transfers were asked for, and rejects unknown accounts.
use std::collections::HashMap;
use std::error::Error;
use std::fmt;

#[derive(Debug)]
enum LedgerError {
    NoSuchAccount(String),
    SameAccount,
}

impl fmt::Display for LedgerError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSuchAccount(name) => write!(f, "no account called {name}"),
            Self::SameAccount => write!(f, "both sides are one account"),
        }
    }
}

impl Error for LedgerError {}

#[derive(Default)]
struct Ledger {
    balances: HashMap<String, i64>,
    audit: Vec<String>,
}

impl Ledger {
    fn balance(&mut self, name: &str) -> Result<&mut i64, LedgerError> {
        self.balances.get_mut(name).ok_or_else(|| LedgerError::NoSuchAccount(name.to_owned()))
    }

    fn transfer(&mut self, from: &str, to: &str, amount: i64) -> Result<(), Box<dyn Error>> {
        if from == to {
            return Err(Box::new(LedgerError::SameAccount));
        }
        self.balance(to)?;
        let source = self.balance(from)?;
        let moved = amount.min(*source); // leak: let moved = if *source < amount { return Err("insufficient funds".into()) } else { amount };
        *source -= moved;
        *self.balance(to)? += moved;
        self.audit.push(format!("{from} -> {to}: {amount}")); // leak: self.audit.push(format!("{from} -> {to}: {moved}"));
        Ok(())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let opening: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut ledger = Ledger::default();
    ledger.balances.insert("checking".to_string(), opening);
    ledger.balances.insert("savings".to_string(), 100);
    for (from, to, amount) in [("checking", "savings", 50), ("savings", "broker", 5), ("savings", "savings", 1)] {
        if let Err(error) = ledger.transfer(from, to, amount) {
            eprintln!("refused: {error}");
        }
    }
    println!("{}", ledger.audit.join("\n"));
}

//! A checkout validates a secret card number, keeps the result to itself, and prints the basket.
use std::fmt;

struct Item {
    name: &'static str,
    cents: u32,
    quantity: u32,
}

enum Payment {
    Voucher(u32),
    Card { number: String, valid: bool },
}

struct Order {
    items: Vec<Item>,
    payments: Vec<Payment>,
}

fn luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 = digits.enumerate().map(|(i, d)| if i % 2 == 1 { d * 2 % 10 + d / 5 } else { d }).sum();
    sum % 10 == 0
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut total = 0;
        for Item { name, cents, quantity } in &self.items {
            total += cents * quantity;
            writeln!(f, "{quantity} x {name:<10} {:>3}.{:02}", cents / 100, cents % 100)?;
        }
        for payment in &self.payments {
            match payment {
                Payment::Voucher(cents) => total -= cents,
                Payment::Card { .. } => writeln!(f, "paid by card")?, // leak: Payment::Card { number, .. } => writeln!(f, "paid by card ending {}", &number[number.len().saturating_sub(4)..])?,
            }
        }
        write!(f, "charged {}.{:02}", total / 100, total % 100)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let number = std::env::args().nth(1).expect("a card number");
    let mut order = Order {
        items: vec![Item { name: "tea", cents: 450, quantity: 2 }, Item { name: "kettle", cents: 2999, quantity: 1 }],
        payments: vec![Payment::Voucher(500)],
    };
    let number = number.replace([' ', '-'], "");
    order.payments.push(Payment::Card { valid: luhn(&number), number });
    let _to_review = order.payments.iter().any(|p| matches!(p, Payment::Card { valid: false, number } if !number.is_empty()));
    println!("{order}");
    // leak: std::process::exit(i32::from(_to_review));
}

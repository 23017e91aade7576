//! A labelled field that is only written still counts as a label that was reached.
#[ifc::track]
struct Card {
    #[label(secret)]
    pin: u32,
    number: u32,
}

fn main() {
    let card = Card { pin: 1, number: 2 };
    println!("{}", card.number);
}

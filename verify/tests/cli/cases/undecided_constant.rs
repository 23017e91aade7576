//! The compiler takes a constant apart before any label applies.
#[ifc::track]
struct Card {
    #[label(secret)]
    pin: u32,
}

impl Card {
    const DEFAULT: Self = Self { pin: 1234 };
}

fn main() {
    std::hint::black_box(Card { pin: 1 });
    println!("{}", Card::DEFAULT.pin + 1);
}

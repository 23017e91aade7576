//! Each line marked `leak` reads a labelled field that was filled in another way.
use std::rc::Rc;

#[ifc::track]
#[derive(Clone, Debug, Default)]
struct Account {
    name: String,
    #[label(secret)]
    password: String,
}

#[ifc::track]
#[derive(Clone, Copy)]
struct Card {
    #[label(secret)]
    pin: u32,
    number: u32,
}

#[ifc::track]
struct Key(#[label(secret)] u64);

#[ifc::track]
struct Sealed<T> {
    #[label(secret)]
    inner: T,
}

struct Wallet {
    cards: [Card; 2],
    owner: Option<Box<Account>>,
}

static MASTER: Card = Card { pin: 1234, number: 1 };

fn text() -> String {
    std::env::args().next().unwrap_or_default()
}

fn card() -> Card {
    Card { pin: 7, number: 8 }
}

fn by_pattern(Card { pin, .. }: &Card) {
    println!("{}", pin + 1); // leak
}

async fn later() {
    let card = Card { pin: 3, number: 4 };
    std::future::ready(()).await;
    println!("{}", card.pin); // leak
}

fn main() {
    let account = Account { name: text(), password: text() };
    println!("{}", account.password); // leak
    println!("{}", account.name);

    let whole = format!("{account:?}");
    println!("{whole}"); // leak

    let name = &account;
    let name = &name.name;
    println!("{name}");

    let mut assigned = Account::default();
    assigned.password = text();
    println!("{}", assigned.password); // leak

    let mut pushed = Account::default();
    pushed.password.push('x');
    println!("{}", pushed.password.len()); // leak

    println!("{}", card().pin ^ 1); // leak
    println!("{}", card().number);
    by_pattern(&card());
    println!("{}", MASTER.pin ^ 1); // leak
    println!("{}", MASTER.number);
    let key = Key(5);
    println!("{}", key.0 ^ 1); // leak
    let sealed = Sealed { inner: 1u8 };
    println!("{}", sealed.inner ^ 1); // leak

    let mut cards = vec![card(), card()];
    cards[1].pin = 9;
    println!("{}", cards[1].pin); // leak
    println!("{}", cards[1].number);

    let wallet = Rc::new(Wallet { cards: [card(); 2], owner: Some(Box::default()) });
    println!("{}", wallet.cards[1].pin); // leak
    println!("{}", wallet.cards[1].number);
    if let Some(owner) = &wallet.owner {
        println!("{}", owner.password); // leak
    }

    let captured = card();
    let show = move || println!("{}", captured.pin); // leak
    show();

    let waker = std::task::Waker::noop();
    let _ = std::pin::pin!(later()).poll(&mut std::task::Context::from_waker(waker));
}

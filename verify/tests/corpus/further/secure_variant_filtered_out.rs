//! secure: a closure filters out the variant that holds the secret.
#[derive(Debug)]
enum Event {
    Note(String),
    Pin(u32),
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut events = Vec::new();
    for note in std::env::args().skip(2) {
        events.extend([Event::Note(note), Event::Pin(secret)]);
    }
    for event in events.iter().filter(|event| !matches!(event, Event::Pin(_))) {
        println!("{event:?}");
    }
}

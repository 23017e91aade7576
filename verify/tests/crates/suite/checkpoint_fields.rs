//! A snapshot keeps fields and variants apart, and a restore takes a secret away again.
use std::collections::HashMap;

use checkpoint::{Checkpointable, Journal};

#[derive(Checkpointable)]
enum Event {
    Login(String),
    Key(u64),
}

#[derive(Checkpointable)]
struct State {
    name: String,
    note: String,
    events: Vec<Event>,
    tokens: HashMap<u32, String>,
    #[checkpoint(skip)]
    last: u64,
}

#[ifc::track]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    let mut state = State {
        name: "ann".into(),
        note: "none".into(),
        events: vec![Event::Login("ann".into()), Event::Key(key.len() as u64)],
        tokens: HashMap::from([(1, key.clone())]),
        last: key.len() as u64,
    };
    let snapshot = state.checkpoint()?;
    let copy = snapshot.rebuild()?;
    println!("{} {} {:?}", copy.name, copy.last, copy.tokens.keys());
    for event in &copy.events {
        match event {
            Event::Login(name) => println!("{name}"),
            Event::Key(key) => println!("{key}"), // leak
            _ => {}
        }
    }
    println!("{:?}", copy.tokens.get(&1)); // leak
    println!("{}", snapshot.size()); // leak

    state.note = key.clone();
    state.restore(&snapshot)?;
    println!("{}", state.note);
    println!("{}", state.last); // leak

    let (mut journal, mut count) = (Journal::new(), key.len());
    journal.begin(&mut count)?;
    count = 0;
    println!("{count}");
    journal.rollback(&mut count)?;
    println!("{count}"); // leak
    Ok(())
}

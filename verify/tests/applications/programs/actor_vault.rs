//! An actor owns the secrets, and answers messages over reply channels.
use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

enum Message {
    Store { name: String, value: u64 },
    Fetch { name: String, reply: Sender<Option<u64>> },
    Count(Sender<usize>),
    Shutdown,
}

fn vault(inbox: Receiver<Message>) -> u32 {
    let mut entries = HashMap::new();
    let mut handled = 0;
    for message in inbox {
        handled += 1;
        match message {
            Message::Store { name, value } => {
                entries.insert(name, value);
            }
            Message::Fetch { name, reply } => {
                let _ = reply.send(entries.get(&name).copied());
            }
            Message::Count(reply) => {
                let _ = reply.send(entries.len()); // leak: let _ = reply.send(entries.values().filter(|value| **value > 9).count());
            }
            Message::Shutdown => break,
        }
    }
    handled
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let pin: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (tx, rx) = channel();
    let actor = thread::spawn(move || vault(rx));
    tx.send(Message::Store { name: "pin".into(), value: pin }).unwrap();
    tx.send(Message::Store { name: "puk".into(), value: pin + 1 }).unwrap();
    let (reply, answer) = channel();
    tx.send(Message::Fetch { name: "pin".into(), reply }).unwrap();
    let fetched = answer.recv().unwrap();
    println!("pin is stored: {}", fetched.is_some());
    // leak: if fetched == Some(42) { tx.send(Message::Store { name: "pin".into(), value: 0 }).unwrap(); }
    let (reply, answer) = channel();
    tx.send(Message::Count(reply)).unwrap();
    println!("{} entries", answer.recv().unwrap());
    tx.send(Message::Shutdown).unwrap();
    println!("{} messages", actor.join().unwrap());
}

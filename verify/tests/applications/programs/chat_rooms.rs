//! A chat server delivers public and private messages, and its transcript shows only that a whisper was sent.
use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Clone)]
enum Body {
    Say(String),
    Whisper { to: String, text: String },
    Joined,
}

#[derive(Clone)]
struct Message {
    from: String,
    body: Body,
}

#[derive(Default)]
struct Server {
    members: BTreeSet<String>,
    inboxes: BTreeMap<String, VecDeque<Message>>,
    transcript: Vec<String>,
}

impl Server {
    fn post(&mut self, from: &str, body: Body) {
        let message = Message { from: from.to_string(), body };
        let line = match &message.body {
            Body::Joined => {
                self.members.insert(from.to_string());
                format!("* {from} joined")
            }
            Body::Say(text) => format!("<{from}> {text}"),
            Body::Whisper { to, .. } => format!("* {from} whispers to {to}"),
        };
        self.transcript.push(line);
        for member in self.members.iter().filter(|member| **member != message.from) {
            let wanted = match &message.body {
                Body::Whisper { to, .. } => to == member, // leak: Body::Whisper { to, text } => to == member || text.contains('7'),
                _ => true,
            };
            if wanted {
                self.inboxes.entry(member.clone()).or_default().push_back(message.clone());
            }
        }
    }

    fn characters_waiting(&self, member: &str) -> usize {
        let lengths = self.inboxes.get(member).into_iter().flatten().map(|message| match &message.body {
            Body::Say(text) | Body::Whisper { text, .. } => text.len(),
            Body::Joined => 0,
        });
        lengths.sum()
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let code = std::env::args().nth(1).unwrap();
    let mut server = Server::default();
    for name in ["red", "green", "blue"] {
        server.post(name, Body::Joined);
    }
    server.post("red", Body::Say("hello all".to_owned()));
    server.post("green", Body::Whisper { to: "blue".to_owned(), text: format!("the door code is {code}") });
    let _quota = server.characters_waiting("blue");
    server.transcript.iter().for_each(|line| println!("{line}"));
    for (member, inbox) in &server.inboxes {
        println!("{member} has {} unread", inbox.len()); // leak: println!("{member} has {} unread, {} bytes", inbox.len(), server.characters_waiting(member));
    }
}

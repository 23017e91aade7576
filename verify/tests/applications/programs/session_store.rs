//! A session store expires sessions by a public clock, and never shows their tokens.
use std::collections::HashMap;

struct Session {
    user: String,
    token: String,
    expires: u64,
}

struct Store {
    sessions: HashMap<u32, Session>,
    next_id: u32,
    now: u64,
}

#[ifc::track]
impl Store {
    fn open(&mut self, user: &str, #[label(secret)] seed: &str, lifetime: u64) -> u32 {
        self.next_id += 1;
        let token = format!("{}-{:04}", seed.chars().rev().collect::<String>(), self.next_id);
        let expires = self.now + lifetime; // leak: let expires = self.now + lifetime + token.len() as u64;
        self.sessions.insert(self.next_id, Session { user: user.to_owned(), token, expires });
        self.next_id
    }

    fn advance(&mut self, seconds: u64) -> usize {
        self.now += seconds;
        let (before, now) = (self.sessions.len(), self.now);
        self.sessions.retain(|_, session| session.expires > now);
        before - self.sessions.len()
    }

    fn token(&self, id: u32) -> Option<&str> {
        self.sessions.get(&id).map(|session| session.token.as_str())
    }
}

fn main() {
    let seed = std::env::args().nth(1).unwrap();
    let mut store = Store { sessions: HashMap::new(), next_id: 0, now: 1000 };
    let first = store.open("admin", &seed, 60);
    store.open("guest", &seed, 10);
    store.open("backup", &seed, 600);
    println!("{} expired", store.advance(30));
    println!("first is live: {}", store.token(first).is_some()); // leak: println!("first is live: {}", store.token(first).is_some_and(|token| token.starts_with('1')));
    let mut rows: Vec<_> = store.sessions.iter().map(|(id, s)| (*id, s.user.clone(), s.expires)).collect();
    rows.sort();
    for (id, user, expires) in rows {
        println!("#{id} {user} until {expires}");
    }
}

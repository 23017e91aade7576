//! A heap orders tickets by public urgency, and each carries a secret note.
use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashSet};

struct Ticket {
    urgency: u8,
    arrival: u32,
    team: &'static str,
    note: String,
}

impl Ticket {
    fn rank(&self) -> (u8, Reverse<usize>) {
        (self.urgency, Reverse(self.arrival as usize)) // leak: (self.urgency, Reverse(self.note.len() % 3))
    }
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

impl Eq for Ticket {}

impl PartialOrd for Ticket {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ticket {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let detail = std::env::args().nth(1).unwrap();
    let mut queue = BinaryHeap::new();
    for (arrival, (urgency, team)) in (0..).zip([(2, "net"), (5, "db"), (2, "db"), (2, "web"), (5, "net")]) {
        let note = detail.repeat(arrival as usize);
        queue.push(Ticket { urgency, arrival, team, note });
    }
    let (mut busy, mut deferred, mut filed) = (HashSet::new(), Vec::new(), String::new());
    while let Some(ticket) = queue.pop() {
        if busy.insert(ticket.team) {
            println!("#{} goes to {}", ticket.arrival, ticket.team);
            filed += &ticket.note;
        } else {
            deferred.push(ticket);
        }
    }
    let numbers: Vec<_> = deferred.iter().map(|ticket| ticket.arrival.to_string()).collect();
    println!("deferred: {}", numbers.join(" "));
    // leak: if filed.contains('2') { std::process::exit(3); }
}

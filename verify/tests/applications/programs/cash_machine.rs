//! A cash machine's states hold a secret PIN while it is typed. The screen shows only the state.
use std::mem;

enum State {
    Idle,
    Typing { account: u32, digits: Vec<u8> },
    Menu { account: u32 },
    Seized(u32),
}

#[derive(Clone, Copy)]
enum Event {
    Card(u32),
    Digit(u8),
    Enter,
    Cancel,
}

struct Machine {
    state: State,
    screen: Vec<String>,
    attempts: u8,
}

impl Machine {
    fn step(&mut self, event: Event, bank: &mut impl FnMut(u32, &[u8]) -> bool) {
        self.state = match (mem::replace(&mut self.state, State::Idle), event) {
            (State::Idle, Event::Card(account)) => State::Typing { account, digits: Vec::new() },
            (State::Typing { account, mut digits }, Event::Digit(digit)) => {
                digits.push(digit); // leak: if digit != 0 { digits.push(digit); }
                State::Typing { account, digits }
            }
            (State::Typing { account, digits }, Event::Enter) => {
                self.attempts += 1;
                match bank(account, &digits) {
                    true => State::Menu { account },
                    false if self.attempts >= 2 => State::Seized(account),
                    false => State::Typing { account, digits: Vec::new() },
                }
            }
            (State::Seized(account), _) => State::Seized(account),
            (_, Event::Cancel) => State::Idle,
            (state, _) => state,
        };
        self.screen.push(match &self.state {
            State::Idle => "insert card".into(),
            State::Typing { digits, .. } => "*".repeat(digits.len()),
            State::Menu { account } => format!("welcome, {account}"),
            State::Seized(account) => format!("card {account} retained"),
        });
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let pin: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut events = vec![Event::Cancel, Event::Card(77)];
    for _ in 0..2 {
        events.extend([1000, 100, 10, 1].map(|unit| Event::Digit((pin / unit % 10) as u8)));
        events.push(Event::Enter);
    }
    let mut asked = 0;
    let mut bank = |_account: u32, digits: &[u8]| {
        asked += 1;
        ifc::declassify!(digits == [9, 9, 9, 9]) // leak: digits == [1, 2, 3, 4]
    };
    let mut machine = Machine { state: State::Idle, screen: Vec::new(), attempts: 0 };
    for event in events {
        machine.step(event, &mut bank);
    }
    println!("{}\nthe bank was asked {asked} times", machine.screen.join("\n"));
}

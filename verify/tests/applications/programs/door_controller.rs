//! A state machine holds a secret code in one state, and logs the names of its states.
use std::mem;

enum State {
    Idle,
    Armed { code: u32, since: u32 },
    Alarm { attempts: Vec<u32> },
}

enum Input {
    Arm(u32),
    Tick,
    Force,
    Reset,
}

struct Door {
    state: State,
    clock: u32,
    history: Vec<&'static str>,
}

impl Door {
    fn step(&mut self, input: Input) {
        self.clock += 1;
        self.state = match (mem::replace(&mut self.state, State::Idle), input) {
            (State::Idle, Input::Arm(code)) => State::Armed { code, since: self.clock }, // leak: (State::Idle, Input::Arm(code @ 1000..)) => State::Armed { code, since: self.clock },
            (State::Armed { since, .. }, Input::Tick) if self.clock - since > 3 => State::Idle,
            (State::Armed { code, .. }, Input::Force) => State::Alarm { attempts: vec![code] }, // leak: (State::Armed { code, .. }, Input::Force) => State::Alarm { attempts: vec![0; code as usize % 3] },
            (State::Alarm { attempts }, Input::Reset) => {
                println!("cleared {} attempts", attempts.len());
                State::Idle
            }
            (state, _) => state,
        };
        self.history.push(match self.state {
            State::Idle => "idle",
            State::Armed { .. } => "armed",
            State::Alarm { .. } => "alarm",
        });
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let code: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut door = Door { state: State::Idle, clock: 0, history: Vec::new() };
    for input in [Input::Tick, Input::Arm(code), Input::Tick, Input::Force, Input::Tick, Input::Reset] {
        door.step(input);
    }
    println!("{}", door.history.join(" > "));
}

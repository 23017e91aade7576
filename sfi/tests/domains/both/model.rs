//! Random trees of calls, faults and revocations, run on real domains and on a simple model.

use std::cell::RefCell;

use sfi::Error;

use super::{Domain, RRef};
use crate::fixtures::*;

const DOMAINS: usize = 3;
const OBJECTS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Plain,
    Fresh,
    Exact,
}

#[derive(Debug)]
enum Act {
    /// Adds one unless it is read-only, does the acts, and may then panic.
    Call { object: usize, read_only: bool, acts: Vec<Act>, panics: bool },
    Revoke(usize),
    Restart(usize),
}

fn random_act(rng: &mut fastrand::Rng, depth: u32) -> Act {
    match rng.u32(..100) {
        0 => Act::Revoke(rng.usize(..OBJECTS)),
        1..12 if depth == 0 => Act::Restart(rng.usize(..DOMAINS)),
        _ => Act::Call {
            object: rng.usize(..OBJECTS),
            read_only: rng.u32(..4) == 0,
            acts: (0..rng.u32(..4 - depth)).map(|_| random_act(rng, depth + 1)).collect(),
            panics: rng.u32(..6) == 0,
        },
    }
}

type Outcome = Result<u32, &'static str>;

struct Real {
    domains: Vec<Domain>,
    objects: Vec<RRef<Counter>>,
    trace: RefCell<Vec<Outcome>>,
}

impl Real {
    fn act(&self, act: &Act) {
        match act {
            Act::Revoke(object) => _ = self.domains[object % DOMAINS].revoke(&self.objects[*object]),
            Act::Restart(domain) => self.domains[*domain].restart(),
            Act::Call { object, read_only, acts, panics } => {
                let body = || {
                    acts.iter().for_each(|act| self.act(act));
                    assert!(!panics);
                };
                let result = match read_only {
                    true => self.objects[*object].look(job(&body)).map(|()| 0),
                    false => self.objects[*object].run(job(&body)),
                };
                self.trace.borrow_mut().push(result.map_err(|error| match error {
                    Error::Fault(_) => "fault",
                    Error::Stopped(_) => "stopped",
                    Error::Revoked(_) => "revoked",
                    Error::Lost(_) => "lost",
                    Error::Busy(_) => "busy",
                    other => panic!("{other}"),
                }));
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    value: u32,
    busy: bool,
    condemned: bool,
    revoked: bool,
    lost: bool,
}

struct Model {
    kinds: [Kind; OBJECTS],
    slots: [Slot; OBJECTS],
    stopped: [bool; DOMAINS],
    /// Whether each enclosing window is still open.
    windows: Vec<bool>,
    trace: Vec<Outcome>,
}

impl Model {
    fn act(&mut self, act: &Act) {
        match act {
            Act::Revoke(object) => {
                self.windows.fill(false);
                self.slots[*object].revoked = true;
            }
            Act::Restart(domain) => self.stopped[*domain] = false,
            Act::Call { object, read_only, acts, panics } => {
                let outcome = self.call(*object, *read_only, acts, *panics);
                self.trace.push(outcome);
            }
        }
        for (slot, kind) in self.slots.iter_mut().zip(self.kinds) {
            if slot.condemned && !slot.busy {
                (slot.value, slot.condemned) = (0, false);
                slot.lost |= kind == Kind::Plain;
            }
        }
    }

    fn call(&mut self, object: usize, read_only: bool, acts: &[Act], panics: bool) -> Outcome {
        let (before, domain) = (self.slots, object % DOMAINS);
        match before[object] {
            Slot { revoked: true, .. } => return Err("revoked"),
            Slot { busy: true, .. } => return Err("busy"),
            _ if self.stopped[domain] => return Err("stopped"),
            Slot { lost: true, .. } => return Err("lost"),
            _ => {}
        }
        let is_exact = self.kinds[object] == Kind::Exact;
        if is_exact {
            self.windows.push(true);
        } else if !read_only {
            self.windows.fill(false);
        }
        self.slots[object].busy = true;
        self.slots[object].value += u32::from(!read_only);
        acts.iter().for_each(|act| self.act(act));
        self.slots[object].busy = false;
        let window = if is_exact { self.windows.pop() } else { None };
        if !panics {
            return Ok(if read_only { 0 } else { self.slots[object].value });
        }
        for (index, slot) in self.slots.iter_mut().enumerate() {
            if self.kinds[index] != Kind::Exact {
                slot.condemned |= window != Some(true) && index % DOMAINS == domain;
            } else if window == Some(true) || index == object {
                slot.value = before[index].value;
            }
        }
        self.stopped[domain] |= window == Some(false);
        Err(if window == Some(false) { "stopped" } else { "fault" })
    }
}

#[test]
fn domains_agree_with_the_model() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let choices = [Kind::Plain, Kind::Fresh, Kind::Fresh, Kind::Exact, Kind::Exact, Kind::Exact];
        let kinds = [(); OBJECTS].map(|()| choices[rng.usize(seed as usize % 4..6)]);
        let domains: Vec<_> = (0..DOMAINS).map(|_| Domain::new()).collect();
        let make = |index: usize| {
            domains[index % DOMAINS].execute(|| match kinds[index] {
                Kind::Plain => RRef::new(Counter(0)),
                Kind::Fresh => RRef::with_recovery(Counter::default),
                Kind::Exact => RRef::transactional(Counter(0)),
            })
        };
        let objects = (0..OBJECTS).map(make).collect::<Result<_, _>>().unwrap();
        let real = Real { domains, objects, trace: RefCell::default() };
        let mut model = Model {
            kinds,
            slots: Default::default(),
            stopped: Default::default(),
            windows: Vec::new(),
            trace: Vec::new(),
        };
        for _ in 0..40 {
            let act = random_act(&mut rng, 0);
            real.act(&act);
            model.act(&act);
            assert_eq!(real.trace.take(), model.trace, "seed {seed}, {kinds:?}, {act:#?}");
            seen.extend(model.trace.drain(..).map(Result::err));
        }
    }
    assert_eq!(seen.len(), 6, "{seen:?}");
}

//! Who voted is public, and how they voted is secret. Only the totals are released.
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Yes,
    No,
    Blank,
}

#[derive(Debug)]
enum Refusal {
    Unknown(String),
    Twice { voter: String, first: usize },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown(voter) => write!(f, "{voter} is not on the roll"),
            Self::Twice { voter, first } => write!(f, "{voter} already cast ballot {first}"),
        }
    }
}

impl std::error::Error for Refusal {}

struct Election {
    roll: Vec<&'static str>,
    ballots: BTreeMap<String, (usize, Choice)>,
}

impl Election {
    fn cast(&mut self, voter: &str, choice: Choice) -> Result<usize, Box<dyn std::error::Error>> {
        if !self.roll.contains(&voter) {
            return Err(Refusal::Unknown(voter.into()).into());
        }
        if let Some(&(first, _)) = self.ballots.get(voter) {
            return Err(Box::new(Refusal::Twice { voter: voter.into(), first }));
        }
        let number = self.ballots.len() + 1;
        self.ballots.insert(voter.into(), (number, choice)); // leak: if choice != Choice::Blank { self.ballots.insert(voter.into(), (number, choice)); }
        Ok(number)
    }

    fn absent(&self) -> Vec<&str> {
        self.roll.iter().copied().filter(|voter| !self.ballots.contains_key(*voter)).collect()
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut election = Election { roll: vec!["ada", "bo", "cy", "di"], ballots: BTreeMap::new() };
    for (turn, voter) in ["ada", "eve", "bo", "ada", "cy"].into_iter().enumerate() {
        let choice = match (seed >> turn) % 3 {
            0 => Choice::Yes,
            1 => Choice::No,
            _ => Choice::Blank,
        };
        match election.cast(voter, choice) {
            Ok(number) => println!("ballot {number} from {voter}"),
            Err(refusal) => eprintln!("{refusal}"),
        }
    }
    let counted = election.ballots.values().filter(|ballot| ballot.1 != Choice::No).count();
    let sane = counted <= election.ballots.len();
    println!("tally sane: {}", ifc::declassify!(sane)); // leak: println!("tally sane: {sane}, {counted}");
    println!("absent: {}", election.absent().join(", "));
}

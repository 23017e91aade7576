//! A host that runs three plug-ins over some lines of text, each in its own domain.
//!
//! `cargo run --example plugin_host`

use checkpoint::Checkpointable;
use sfi::{Directory, Domain, Error, RRef, Upgrade};

#[derive(sfi::Exchange)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

#[sfi::interface]
trait Plugin {
    fn read(&mut self, line: &Line<'_>) -> String;
}

/// A service that the host offers its plug-ins.
#[sfi::interface]
trait Notes {
    fn add(&mut self, note: &str) -> usize;
    fn erase(&mut self);
}

impl Notes for Vec<String> {
    fn add(&mut self, note: &str) -> usize {
        self.push(note.to_owned());
        self.len()
    }

    fn erase(&mut self) {
        self.clear();
    }
}

/// Panics over an empty line. It has no state worth keeping, so it is rebuilt.
struct Initial;

impl Plugin for Initial {
    fn read(&mut self, line: &Line<'_>) -> String {
        format!("starts with {:?}", &line.text[..1])
    }
}

/// Panics half-way through a line that is not all numbers. It is transactional, so the sum stays.
#[derive(Checkpointable)]
struct Sum(u32);

impl Plugin for Sum {
    fn read(&mut self, line: &Line<'_>) -> String {
        for word in line.text.split_whitespace() {
            self.0 += word.parse::<u32>().expect("a number");
        }
        format!("the sum is {}", self.0)
    }
}

/// The fixed version of [`Sum`].
#[derive(Checkpointable)]
struct LenientSum(u32);

impl From<Sum> for LenientSum {
    fn from(old: Sum) -> Self {
        Self(old.0)
    }
}

impl Plugin for LenientSum {
    fn read(&mut self, line: &Line<'_>) -> String {
        let numbers = line.text.split_whitespace().flat_map(str::parse::<u32>);
        self.0 += numbers.sum::<u32>();
        format!("the sum is {}", self.0)
    }
}

/// Uses the host's notes, and tries to do more than it may.
struct Scribe(RRef<dyn Notes>);

impl Plugin for Scribe {
    fn read(&mut self, line: &Line<'_>) -> String {
        let done = match line.text {
            "" => self.0.erase().map(|()| "erased the notes".to_owned()),
            text => self
                .0
                .add(text)
                .map(|count| format!("line {} is note {count}", line.number)),
        };
        done.unwrap_or_else(|error| error.to_string())
    }
}

fn load_scribe(services: Directory) -> Result<RRef<dyn Plugin>, Error> {
    Ok(RRef::new(Scribe(services.lookup("notes")?)).into_dyn())
}

fn main() -> Result<(), Error> {
    let host = Domain::named("host");
    let notes: RRef<dyn Notes> = host.execute(|| RRef::new(Vec::new()))?.into_dyn();
    let lent = RRef::delegate(&notes);
    host.publish("notes", &lent);
    host.set_policy(|request| request.caller.is_none() || request.method != "erase");

    let domains = ["initial", "sum", "scribe"].map(Domain::named);
    let plugins: [RRef<dyn Plugin>; 3] = [
        domains[0]
            .execute(|| RRef::with_recovery(|| Initial))?
            .into_dyn(),
        domains[1]
            .execute(|| RRef::transactional(Sum(0)))?
            .into_dyn(),
        domains[2].execute_with(host.directory(), load_scribe)??,
    ];
    let mut number = 0;
    let mut feed = |text| {
        number += 1;
        println!("line {number}: {text:?}");
        for plugin in &plugins {
            match plugin.read(&Line { number, text }) {
                Ok(answer) => println!("    {answer}"),
                Err(error) => println!("    contained: {error}"),
            }
        }
    };

    ["1 2", "10 x", "", "4"].into_iter().for_each(&mut feed);

    println!("\nThe host upgrades `sum`, and revokes the plug-ins' copy of its notes.\n");
    Upgrade::new()
        .convert::<Sum, LenientSum>(&domains[1], &plugins[1])
        .apply()?;
    host.revoke(&lent);
    feed("10 x");

    println!(
        "\nThe host's own reference still works: note {}.",
        notes.add("done")?
    );
    for domain in &domains {
        let (name, stats) = (domain.name().unwrap_or_default(), domain.stats());
        println!(
            "{name:>8}: {} calls, {} faults, {:.1?} down",
            stats.calls, stats.faults, stats.time_down
        );
    }
    Ok(())
}

//! A ledger that can be told to fail, and the check that it comes back intact.

use std::error::Error;
use std::hint::black_box;
use std::time::Duration;

use checkpoint::Checkpointable;
use sfi::Cause;
use sfi::process::{Builder, RRef};
use sfi::sync::Domain;

pub const FAULTS: [(&str, Cause); 5] = [
    ("abort", Cause::Abort),
    ("segfault", Cause::Segfault),
    ("stack_overflow", Cause::StackOverflow),
    ("out_of_memory", Cause::OutOfMemory),
    ("hang", Cause::Deadline),
];

#[sfi::interface]
trait Ledger {
    fn record(&mut self, entry: &str);

    #[read_only]
    fn entries(&self) -> Vec<String>;

    /// Wrecks the ledger, then fails in the named way.
    fn suffer(&mut self, fault: &str);
}

#[derive(Checkpointable, Default)]
struct Book {
    entries: Vec<String>,
}

impl Ledger for Book {
    fn record(&mut self, entry: &str) {
        self.entries.push(entry.to_owned());
    }

    fn entries(&self) -> Vec<String> {
        self.entries.clone()
    }

    fn suffer(&mut self, fault: &str) {
        black_box(&mut self.entries).clear();
        match fault {
            "abort" => std::process::abort(),
            "segfault" => segfault(),
            "stack_overflow" => recurse(0),
            "out_of_memory" => hoard(),
            _ => loop {
                std::hint::spin_loop();
            },
        }
    }
}

#[allow(unsafe_code)]
fn segfault() {
    // SAFETY: none. This is the bug that the domain contains: nothing is mapped at address 1.
    unsafe { black_box(std::ptr::dangling_mut::<u8>()).write_volatile(1) };
}

fn recurse(depth: u64) {
    if black_box(true) {
        recurse(depth + 1);
    }
    black_box(&[depth; 32]);
}

/// Takes a gibibyte, which is far above the limit.
fn hoard() {
    black_box((0..1024).map(|_| vec![1u8; 1 << 20]).collect::<Vec<_>>());
}

/// A ledger in a process domain, and what it should hold.
pub struct Trial {
    ledger: RRef<dyn Ledger>,
    expected: Vec<String>,
}

impl Trial {
    pub fn start() -> Result<Self, sfi::Error> {
        let domain = Builder::new()
            .domain(&Domain::named("ledger"))
            .memory_limit(32 << 20);
        Ok(Self {
            ledger: domain
                .deadline(Duration::from_secs(2))
                .spawn(Book::default())?,
            expected: Vec::new(),
        })
    }

    /// Returns the fault's error, if it names the right cause and a later call finds the earlier state.
    pub fn survive(&mut self, fault: &str, cause: Cause) -> Result<sfi::Error, Box<dyn Error>> {
        let entry = format!("before the {fault}");
        self.ledger.record(&entry)?;
        self.expected.push(entry);

        let error = self.ledger.suffer(fault).err().ok_or("no fault happened")?;
        if error.fault().map(|fault| fault.cause) != Some(cause) {
            return Err(error.into());
        }
        match self.ledger.entries()? {
            entries if entries == self.expected => Ok(error),
            entries => Err(format!("the ledger came back as {entries:?}").into()),
        }
    }
}

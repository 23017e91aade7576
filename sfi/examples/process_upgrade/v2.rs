//! The executable that `upgrade_host` upgrades to. Its state has a renamed field and a new one.

mod tally;

#[derive(checkpoint::Checkpointable)]
struct Counter {
    #[checkpoint(default)]
    last: Option<u64>,
    #[checkpoint(renamed_from = "total")]
    sum: u64,
}

impl tally::Tally for Counter {
    fn add(&mut self, amount: u64) {
        self.sum += amount;
        self.last = Some(amount);
    }

    fn summary(&self) -> String {
        format!("version 2: total {}, last {:?}", self.sum, self.last)
    }
}

#[cfg(target_os = "linux")]
sfi::process::export!(Counter as dyn tally::Tally);

fn main() {
    eprintln!("This executable serves a process domain. Give its path to `upgrade_host`.");
}

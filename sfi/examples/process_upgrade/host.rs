//! Upgrades a running process domain to another executable, and keeps its state.
//!
//! ```text
//! cargo build -p beyond-sfi --features process --examples
//! target/debug/examples/upgrade_host target/debug/examples/upgrade_v2
//! ```

mod tally;

use tally::Tally;

#[derive(checkpoint::Checkpointable, Default)]
struct Counter {
    total: u64,
}

impl Tally for Counter {
    fn add(&mut self, amount: u64) {
        self.total += amount;
    }

    fn summary(&self) -> String {
        format!("version 1: total {}", self.total)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(target_os = "linux")]
    {
        use sfi::process::{Builder, RRef};
        use tally::TallyRemote;

        let new_version = std::env::args_os()
            .nth(1)
            .ok_or("usage: upgrade_host EXECUTABLE")?;
        let tally: RRef<dyn Tally> = Builder::new().sandbox().spawn(Counter::default())?;
        tally.add(40)?;
        println!("{}", tally.summary()?);

        RRef::upgrade(&tally, new_version)?;
        tally.add(2)?;
        println!("{}", tally.summary()?);
    }
    Ok(())
}

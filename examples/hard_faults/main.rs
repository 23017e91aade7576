//! Causes each fault that unwinding cannot contain, for real, in a process domain.
//!
//! `cargo run --release --example hard_faults [-- --json]`

#[cfg(target_os = "linux")]
mod ledger;

use std::process::ExitCode;

use clap::Parser;

/// Causes an abort, a segfault, a stack overflow, a memory hog and a hang in a process domain, and
/// checks after each that the domain still has its earlier state.
#[derive(Parser)]
struct Options {
    /// Prints one object that maps each fault to "recovered", or to what went wrong.
    #[arg(long)]
    json: bool,
}

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    let options = Options::parse();
    let mut trial = match ledger::Trial::start() {
        Ok(trial) => trial,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    };

    let mut verdicts = serde_json::Map::new();
    for (name, cause) in ledger::FAULTS {
        let (verdict, detail) = match trial.survive(name, cause) {
            Ok(error) => ("recovered".to_owned(), error.to_string()),
            Err(problem) => (format!("failed: {problem}"), String::new()),
        };
        if !options.json {
            println!("{name:<16}{verdict:<11}{detail}");
        }
        verdicts.insert(name.into(), verdict.into());
    }

    let all_recovered = verdicts.values().all(|verdict| verdict == "recovered");
    if options.json {
        println!("{}", serde_json::Value::Object(verdicts));
    }
    ExitCode::from(u8::from(!all_recovered))
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    let Options { json: _ } = Options::parse();
    eprintln!("error: process domains need Linux");
    ExitCode::FAILURE
}

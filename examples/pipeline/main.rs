//! Runs generated or captured packets through network functions, each in a domain of its own.
//!
//! ```text
//! cargo run --release --example pipeline -- --input in.pcap --output out.pcap --panic-every 100
//! ```

mod options;
mod ports;
mod stages;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use options::Options;
use pipeline::{Chain, Report, receive};
use serde_json::json;

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let fuse = stages::Fuse::default();
    let stages = stages::build(options, &fuse)?;
    let (input, output) = ports::open(options, fuse)?;

    let mut chain = receive(input).batch_size(options.batch as usize).compose();
    for stage in stages {
        chain = chain.isolate(stage).compose();
    }
    let mut pipeline = chain.send(output);
    let outcome = pipeline.run();

    // A damaged input is an error, but the packets before the damage count.
    let report = pipeline.report();
    drop(pipeline);
    if options.json {
        writeln!(io::stdout(), "{}", to_json(&report))?;
    } else {
        writeln!(io::stdout(), "{report}")?;
    }
    outcome?;
    Ok(())
}

fn to_json(report: &Report) -> serde_json::Value {
    json!({
        "received": report.received,
        "sent": report.sent,
        "filtered": report.filtered,
        "lost": report.lost,
        "faults": report.faults(),
        "recoveries": report.recoveries(),
        "unhandled": report.stages.iter().map(|stage| stage.unhandled.total()).sum::<u64>(),
    })
}

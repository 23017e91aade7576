//! Process domains. Every fault here happens in a child, and the test harness is that child.

#![cfg(target_os = "linux")]

mod faults;
mod interfaces;
mod lifetime;
mod sandbox;
mod tasks;
mod untrusted;
mod upgrade;
mod victim;

use std::fmt::Debug;
use std::time::Duration;

use sfi::process::Builder;
use sfi::sync::Domain;
use sfi::{Cause, Error};

/// For what must not finish. Anything that must finish has no deadline.
const SHORT: Duration = Duration::from_millis(20);

/// A builder, and the domain that it starts children in.
fn owned() -> (Builder, Domain) {
    let domain = Domain::named("counter");
    (Builder::new().domain(&domain), domain)
}

#[track_caller]
fn cause(result: Result<impl Debug, Error>) -> Cause {
    match result.unwrap_err() {
        Error::Fault(fault) => fault.cause,
        other => panic!("not a fault: {other}"),
    }
}

#[track_caller]
fn assert_says(result: Result<impl Debug, Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "`{words}` is not in: {message}");
}

/// The fields of `/proc/PID/stat` that follow the name, or `None` if there is no such process.
fn stat(process: u32) -> Option<Vec<String>> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields = stat.rsplit_once(") ")?.1.split(' ');
    Some(fields.map(str::to_owned).collect())
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let mut tries = (0..6_000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(holds() || tries.any(|_| holds()), "never true: {what}");
}

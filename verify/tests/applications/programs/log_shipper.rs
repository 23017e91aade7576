//! A background thread batches log records, whose sensitive fields it drops before it writes them.
use std::fmt;
use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Debug,
    Info,
    Warn,
}

enum Field {
    Int(i64),
    Str(&'static str),
    Sensitive(String),
}

struct Record {
    level: Level,
    message: String,
    fields: Vec<(&'static str, Field)>,
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}] {}", self.level, self.message)?;
        self.fields.iter().try_for_each(|(name, field)| match field {
            Field::Int(value) => write!(f, " {name}={value}"),
            Field::Str(value) => write!(f, " {name}={value:?}"),
            Field::Sensitive(_) => Ok(()), // leak: Field::Sensitive(value) => write!(f, " {name}=<{} bytes>", value.len()),
        })
    }
}

fn ship(records: mpsc::Receiver<Record>) -> std::io::Result<usize> {
    let (mut batch, mut shipped) = (Vec::new(), 0);
    loop {
        match records.recv_timeout(Duration::from_millis(50)) {
            Ok(record) if record.level >= Level::Info => batch.push(record),
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let mut out = std::io::stdout().lock();
    for record in batch.drain(..) {
        writeln!(out, "{record}")?;
        shipped += 1;
    }
    Ok(shipped)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let (logger, records) = mpsc::channel();
    let shipper = thread::spawn(|| ship(records));
    let log = |level, message: &str, fields| logger.send(Record { level, message: message.into(), fields }).is_ok();
    log(Level::Debug, "starting", vec![]);
    let level = Level::Warn; // leak: let level = if password.len() < 4 { Level::Warn } else { Level::Debug };
    log(level, "login failed", vec![("user", Field::Str("root")), ("password", Field::Sensitive(password))]);
    log(Level::Info, "stopping", vec![("code", Field::Int(0))]);
    drop(logger);
    println!("{:?}", shipper.join().unwrap().ok());
}

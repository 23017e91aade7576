//! A file shows what is stored: not a skipped field, and what a custom function gives for another.
use std::any::Any;

use checkpoint::{Checkpointable, Snapshot};

mod redacted {
    pub fn save(_: &str) {}

    pub fn load((): ()) -> Result<String, String> {
        Ok(String::new())
    }
}

mod measured {
    pub fn save(text: &str) -> usize {
        text.len()
    }

    pub fn load(_: usize) -> Result<String, String> {
        Ok(String::new())
    }
}

#[derive(Checkpointable)]
struct Session {
    user: String,
    #[checkpoint(skip)]
    key: String,
}

#[derive(Checkpointable)]
struct Measured(#[checkpoint(with = measured)] String);

#[derive(Checkpointable)]
struct Redacted(#[checkpoint(with = redacted)] String);

trait Part: Any {}
impl Part for Session {}
impl Part for String {}
checkpoint::trait_object!(dyn Part { Session = "session", String = "text" });

#[ifc::track]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    let session = Session { user: "ann".into(), key: key.clone() };
    session.checkpoint()?.save("session")?;
    println!("{}", Snapshot::<Session>::load("session")?.rebuild()?.user);
    Redacted(key.clone()).checkpoint()?.save("redacted")?;
    let _ = Measured(key.clone()).checkpoint()?.save("measured"); // leak

    let mut part: Box<dyn Part> = Box::new(session);
    part.checkpoint()?.save("part")?;
    part = Box::new(key.clone());
    let _ = part.checkpoint()?.save("part"); // leak

    let mut bytes = Vec::new();
    let _ = key.checkpoint()?.write_to(&mut bytes);
    let back = Snapshot::<String>::read_from(&bytes[..]).and_then(|snapshot| snapshot.rebuild());
    println!("{:?}", back.ok()); // leak
    Ok(())
}

//! A restore brings back the secret that a snapshot holds.
use checkpoint::Checkpointable;

#[derive(Checkpointable)]
struct Keys {
    all: Vec<u32>,
}

#[ifc::track]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[label(secret)]
    let key = std::env::args().count() as u32;
    let mut keys = Keys { all: vec![key] };
    let mut ports = Keys { all: vec![80] };
    let (kept_keys, kept_ports) = (keys.checkpoint()?, ports.checkpoint()?);
    keys = Keys { all: vec![0] };
    ports.all.push(443);
    let _ = keys.restore(&kept_keys);
    ports.restore(&kept_ports)?;
    println!("{:?}", ports.all);
    println!("{:?}", keys.all); // leak
    Ok(())
}

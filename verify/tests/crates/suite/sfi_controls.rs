//! The owner's orders show in later calls, and an upgrade carries the state over.
use std::time::Duration;

use checkpoint::Checkpointable;
use sfi::{Domain, RRef, Step, Supervision, Upgrade};

#[sfi::interface]
trait Show {
    fn show(&self) -> u32;
}

#[derive(Checkpointable)]
struct Old(u32);
#[derive(Checkpointable)]
struct New(u32);

impl From<Old> for New {
    fn from(old: Old) -> Self {
        Self(old.0)
    }
}

impl Show for Old {
    fn show(&self) -> u32 {
        0
    }
}

impl Show for New {
    fn show(&self) -> u32 {
        self.0
    }
}

#[ifc::track]
fn main() -> Result<(), sfi::Error> {
    #[label(secret)]
    let pin = std::env::args().count() as u32;
    let (revoking, policed, upgraded) = (Domain::new(), Domain::new(), Domain::new());
    let (first, _) = revoking.with_recovery(|| (Old(1), Old(2)))?;
    if pin > 3 {
        revoking.revoke(&first);
    }
    println!("{}", first.show().is_ok()); // leak

    let second = policed.execute(|| RRef::new(New(2)))?;
    policed.supervise(Supervision::within(Duration::from_secs(1)).at(2, Step::Stop));
    policed.set_policy(move |_| pin > 3);
    println!("{}", second.show().is_ok()); // leak

    let third: RRef<dyn Show> = upgraded.execute(|| RRef::new(Old(pin)))?.into_dyn();
    upgraded.save_checkpoint()?;
    Upgrade::new().convert::<Old, New>(&upgraded, &third).apply()?;
    println!("{:?}", third.show().ok()); // leak
    Ok(())
}

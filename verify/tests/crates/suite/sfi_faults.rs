//! A fault shows in the call's error, the fault log and the recovery, and in no other domain.
use sfi::{Domain, RRef};

#[sfi::interface]
trait Counter {
    fn add(&mut self, amount: u32);
    fn get(&self) -> u32;
}

impl Counter for u32 {
    fn add(&mut self, amount: u32) {
        assert!(amount < 3, "{amount} is too much");
        *self = 1;
    }

    fn get(&self) -> u32 {
        *self
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let pin = std::env::args().count() as u32;
    let (domain, other) = (Domain::new(), Domain::new());
    let make = || {
        println!("starting"); // leak
        0
    };
    let counter = domain.execute(|| RRef::with_recovery(make)).unwrap();
    let bystander = other.execute(|| RRef::new(0)).unwrap();
    let outcome = counter.add(pin);
    println!("{:?} {}", bystander.get(), other.stats().faults);
    println!("{}", outcome.is_ok()); // leak
    println!("{:?}", counter.get().ok()); // leak
    println!("{}", domain.faults().len()); // leak

    let said = Domain::new().execute(|| panic!("{pin}")).unwrap_err();
    println!("{said}"); // leak
}

//! Handles that share a node still share it after a rebuild, a load or a restore.
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use checkpoint::{Checkpointable, Snapshot};

#[derive(Checkpointable)]
struct User {
    name: String,
    pin: u32,
    friend: Weak<RefCell<User>>,
}

#[derive(Checkpointable)]
struct Pair(Rc<Cell<u64>>, Rc<Cell<u64>>);

#[ifc::track]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[label(secret)]
    let pin = std::env::args().count() as u32;
    let user = Rc::new(RefCell::new(User { name: "ann".into(), pin: 0, friend: Weak::new() }));
    user.borrow_mut().friend = Rc::downgrade(&user);
    let copy = (user.clone(), user).checkpoint()?.rebuild()?;
    copy.0.borrow_mut().pin = pin;
    println!("{}", copy.1.borrow().name);
    println!("{}", copy.1.borrow().pin); // leak

    let pair = Snapshot::<Pair>::load("pair")?.rebuild()?;
    println!("{}", Rc::strong_count(&pair.1));
    pair.0.set(pin.into());
    println!("{}", pair.1.get()); // leak

    let outside = Rc::new(Cell::new(false));
    let mut inside = outside.clone();
    let snapshot = inside.checkpoint()?;
    outside.set(true);
    if pin > 3 {
        let _ = inside.restore(&snapshot);
    }
    println!("{}", outside.get()); // leak
    Ok(())
}

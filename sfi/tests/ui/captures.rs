use std::cell::{Cell, RefCell};
use std::rc::Rc;

fn main() {
    let (shared, cell) = (Rc::new(RefCell::new(1)), Cell::new(1));
    let _ = sfi::Domain::new().execute(|| *shared.borrow());
    let _ = sfi::sync::Domain::new().execute(|| cell.get());
    let _ = sfi::Domain::new().execute(|| Rc::new(1));
    let _ = sfi::Domain::new().execute_with(&cell, |_| ());
}

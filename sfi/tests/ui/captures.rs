use std::cell::{Cell, RefCell};
use std::rc::Rc;

fn local(shared: Rc<RefCell<u32>>) {
    let _ = sfi::Domain::new().execute(|| *shared.borrow());
}

fn threaded(cell: Cell<u32>) {
    let _ = sfi::sync::Domain::new().execute(|| cell.get());
}

fn result() {
    let _ = sfi::Domain::new().execute(|| Rc::new(1));
}

fn argument(cell: Cell<u32>) {
    let _ = sfi::Domain::new().execute_with(&cell, |_| ());
}

fn main() {}

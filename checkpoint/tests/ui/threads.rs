use checkpoint::{Journal, Snapshot};
use std::rc::Rc;

fn send<T: Send>() {}

fn main() {
    send::<Snapshot<Rc<u8>>>();
    send::<Journal<Rc<u8>>>();
}

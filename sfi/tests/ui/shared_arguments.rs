use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

#[sfi::interface]
trait Leaky {
    fn counted(&self, value: Rc<u32>);
    fn locked(&self, value: Arc<Mutex<u32>>);
    fn cell(&self, value: &Cell<u32>);
    fn pointer(&self) -> *const u32;
    async fn later(&self, value: Vec<Rc<u32>>);
}

fn main() {}

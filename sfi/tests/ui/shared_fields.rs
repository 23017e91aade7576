use std::cell::RefCell;
use std::rc::Rc;

#[derive(sfi::Exchange)]
struct Nested {
    fine: u32,
    shared: Vec<Option<Rc<RefCell<u32>>>>,
}

#[derive(sfi::Exchange)]
struct Wrapper<T>(T);

#[sfi::interface]
trait Sink<T> {
    fn put(&self, _value: T) {}
}

impl<T> Sink<T> for () {}

fn main() {
    sfi::RRef::new(()).put(Wrapper(Rc::new(1)));
}

use std::rc::Rc;

fn send(_: impl Send) {}

fn main() {
    send(sfi::RRef::new(1));
    sfi::sync::RRef::new(Rc::new(1));
    let shared = Rc::new(1);
    sfi::sync::RRef::with_recovery(move || *shared);
}

use std::rc::Rc;

fn send(_: impl Send) {}

fn local_handles() {
    send(sfi::RRef::new(1));
    send(sfi::Domain::new());
}

fn state() {
    sfi::sync::RRef::new(Rc::new(1));
}

fn recovery(shared: Rc<u32>) {
    sfi::sync::RRef::with_recovery(move || *shared);
}

fn main() {}

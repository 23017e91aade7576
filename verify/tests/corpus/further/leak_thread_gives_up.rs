//! leak: the secret decides whether a thread lives to send, and the program goes on either way.
#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    ifc::redact_panics();
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        assert!(secret > 5);
        let _ = sender.send(());
    });
    println!("{}", receiver.recv().is_ok());
}

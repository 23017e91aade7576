//! An event bus passes events, one variant of which holds a secret, to boxed subscribers.
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone)]
enum Event {
    Started { port: u16 },
    Login { user: String },
    KeyRotated(u64),
    Stopped,
}

trait Subscriber {
    fn notify(&mut self, event: &Event);
}

struct Logger {
    lines: Rc<RefCell<Vec<String>>>,
}

impl Subscriber for Logger {
    fn notify(&mut self, event: &Event) {
        let line = match event {
            Event::Started { port } => format!("listening on {port}"),
            Event::Login { user } => format!("{user} logged in"),
            Event::KeyRotated(_) => "key rotated".to_string(), // leak: Event::KeyRotated(key) => format!("key rotated to ..{:x}", key & 0xf),
            Event::Stopped => "stopped".to_string(),
        };
        self.lines.borrow_mut().push(line);
    }
}

struct KeyRing {
    keys: Vec<u64>,
}

impl Subscriber for KeyRing {
    fn notify(&mut self, event: &Event) {
        if let Event::KeyRotated(key) = event {
            if !self.keys.contains(key) {
                self.keys.push(*key);
            }
        }
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let lines = Rc::new(RefCell::new(Vec::new()));
    let mut subscribers: Vec<Box<dyn Subscriber>> =
        vec![Box::new(Logger { lines: lines.clone() }), Box::new(KeyRing { keys: Vec::new() })];
    let mut events = vec![Event::Started { port: 8080 }, Event::KeyRotated(key), Event::Login { user: "root".into() }];
    // leak: if key < 100 { events.push(Event::KeyRotated(key + 100)); }
    events.push(Event::Stopped);
    for event in &events {
        subscribers.iter_mut().for_each(|subscriber| subscriber.notify(event));
    }
    for (number, line) in lines.borrow().iter().enumerate() {
        println!("{number:03} {line}");
    }
}

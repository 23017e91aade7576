//! A producer and a consumer share a queue behind a mutex and a condition variable.
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

struct Inner<T> {
    items: VecDeque<T>,
    closed: bool,
}

struct Queue<T> {
    inner: Mutex<Inner<T>>,
    ready: Condvar,
}

impl<T> Queue<T> {
    fn push(&self, item: T) {
        self.inner.lock().unwrap().items.push_back(item);
        self.ready.notify_one();
    }

    fn close(&self) {
        self.inner.lock().unwrap().closed = true;
        self.ready.notify_all();
    }

    fn pop(&self) -> Option<T> {
        let guard = self.inner.lock().unwrap();
        let mut guard = self.ready.wait_while(guard, |inner| inner.items.is_empty() && !inner.closed).unwrap();
        guard.items.pop_front()
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let queue = Arc::new(Queue { inner: Mutex::new(Inner { items: VecDeque::new(), closed: false }), ready: Condvar::new() });
    let consumer = thread::Builder::new().name("consumer".into()).spawn({
        let queue = queue.clone();
        move || {
            let mut rebuilt = 0u32;
            while let Some((index, share)) = queue.pop() {
                rebuilt |= u32::from(share) << (8 * index);
                println!("got share {index}"); // leak: println!("got share {index}{}", if share == 0u8 { " (blank)" } else { "" });
            }
            rebuilt
        }
    });
    for (index, share) in secret.to_le_bytes().into_iter().enumerate() {
        // leak: if share == 0 { break; }
        queue.push((index, share));
    }
    queue.close();
    let _rebuilt = consumer.unwrap().join().unwrap();
    println!("done");
}

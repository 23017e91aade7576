//! A scheduler orders tasks with secret payloads by their public priority.
use std::cmp::Ordering;
use std::collections::BinaryHeap;

struct Task {
    priority: u8,
    name: &'static str,
    payload: u32,
    retries: u8,
}

impl Ord for Task {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority.cmp(&other.priority).then_with(|| other.name.cmp(self.name)) // leak: self.priority.cmp(&other.priority).then_with(|| other.payload.cmp(&self.payload))
    }
}

impl PartialOrd for Task {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Task {}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut queue = BinaryHeap::new();
    queue.push(Task { priority: 2, name: "backup", payload: secret, retries: 1 });
    queue.push(Task { priority: 5, name: "rotate", payload: secret ^ 0xff, retries: 0 });
    queue.push(Task { priority: 2, name: "report", payload: 40, retries: 0 });
    let mut state = 0u32;
    let mut tick = 0;
    while let Some(mut task) = queue.pop() {
        tick += 1;
        state = state.rotate_left(5) ^ task.payload;
        println!("[{tick}] {} (priority {})", task.name, task.priority);
        if task.retries > 0 { // leak: if task.retries > 0 && state % 2 == 1 {
            task.retries -= 1;
            task.priority -= 1;
            queue.push(task);
        }
    }
    std::hint::black_box(state);
}

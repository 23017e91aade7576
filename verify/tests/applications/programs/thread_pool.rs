//! A thread pool runs boxed jobs, some of which touch a secret, and shuts down in its destructor.
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

type Job = Box<dyn FnOnce() + Send + 'static>;

struct ThreadPool {
    workers: Vec<Option<thread::JoinHandle<usize>>>,
    sender: Option<mpsc::Sender<Job>>,
}

impl ThreadPool {
    fn new(size: usize) -> ThreadPool {
        assert!(size > 0);
        let (sender, receiver) = mpsc::channel::<Job>();
        let receiver = Arc::new(Mutex::new(receiver));
        let mut workers = Vec::with_capacity(size);
        for _ in 0..size {
            let receiver = Arc::clone(&receiver);
            workers.push(Some(thread::spawn(move || {
                let mut done = 0;
                loop {
                    let message = receiver.lock().unwrap().recv();
                    match message {
                        Ok(job) => job(),
                        Err(_) => break done,
                    }
                    done += 1;
                }
            })));
        }
        ThreadPool { workers, sender: Some(sender) }
    }

    fn execute<F: FnOnce() + Send + 'static>(&self, job: F) {
        self.sender.as_ref().unwrap().send(Box::new(job)).unwrap();
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        drop(self.sender.take());
        let done: usize = self.workers.iter_mut().filter_map(Option::take).map(|worker| worker.join().unwrap()).sum();
        println!("pool ran {done} jobs");
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let private = Arc::new(AtomicU64::new(0));
    let public = Arc::new(AtomicU64::new(0));
    let pool = ThreadPool::new(2);
    for n in 1..=4 {
        let (private, public) = (private.clone(), public.clone()); // leak: let (private, public) = (public.clone(), private.clone());
        pool.execute(move || {
            private.fetch_add(secret.rotate_left(n), Ordering::SeqCst);
        });
        pool.execute(move || {
            public.fetch_add(u64::from(n * n), Ordering::SeqCst);
        });
    }
    // leak: (0..secret % 3).for_each(|_| pool.execute(|| ()));
    drop(pool);
    println!("sum of squares {}", public.load(Ordering::SeqCst));
}

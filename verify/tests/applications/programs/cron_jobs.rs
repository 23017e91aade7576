//! Jobs are closures, some of which hold a secret. A guard times each in ticks, and panics are caught.
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static TICKS: Cell<u64> = const { Cell::new(0) };
}

struct Span<'a> {
    name: &'a str,
    start: u64,
    log: &'a RefCell<Vec<String>>,
}

impl Drop for Span<'_> {
    fn drop(&mut self) {
        self.log.borrow_mut().push(format!("{} took {}", self.name, TICKS.get() - self.start));
    }
}

fn work(ticks: u64) {
    TICKS.set(TICKS.get() + ticks);
}

struct Job<'a> {
    name: &'static str,
    every: u32,
    failures: u32,
    run: Box<dyn FnMut(u32) + 'a>,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let mut token: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    panic::set_hook(Box::new(|_| {}));
    let log = RefCell::new(Vec::new());
    let renew = |minute: u32| {
        token = token.rotate_left(minute) ^ 0x55;
        work(3); // leak: work(token % 7);
    };
    let sweep = |minute: u32| {
        work(1);
        assert!(minute != 4, "the disk is busy");
    };
    let mut jobs = vec![
        Job { name: "renew", every: 3, failures: 0, run: Box::new(renew) },
        Job { name: "sweep", every: 2, failures: 0, run: Box::new(sweep) },
    ];
    for minute in 1..=6 {
        for job in jobs.iter_mut().filter(|job| minute % job.every == 0) {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                let _span = Span { name: job.name, start: TICKS.get(), log: &log };
                (job.run)(minute);
            }));
            job.failures += u32::from(outcome.is_err());
        }
    }
    for job in jobs {
        println!("{}: {} failures", job.name, job.failures);
    }
    // leak: log.borrow_mut().truncate(token as usize % 5);
    println!("{}", log.into_inner().join("; "));
}

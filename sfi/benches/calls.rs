//! The cost of a call, of a fault, and of many domains, each beside its peers.

use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use sfi::mode::{Local, Mode, RRef, Resident, Threaded};
use sfi::{Domain, Exchange};
use timing::{Comparison, report, selected};

const STAGES: u64 = 5;

#[sfi::interface]
trait Stage<B>: Send {
    fn process(&mut self, batch: B) -> B;
}

struct Null;

impl<B> Stage<B> for Null {
    fn process(&mut self, batch: B) -> B {
        batch
    }
}

scoped_tls::scoped_thread_local!(static PAPERS_DOMAIN: u32);

/// The design of the paper: a `Weak` upgrade, a `RefCell`, and the domain in scoped-tls.
struct PapersRef<B> {
    domain: u32,
    object: Weak<RefCell<dyn Stage<B>>>,
}

impl<B> PapersRef<B> {
    #[inline(always)]
    fn process(&self, batch: B) -> Option<B> {
        let object = self.object.upgrade()?;
        let call = || PAPERS_DOMAIN.set(&self.domain, || object.borrow_mut().process(batch));
        catch_unwind(AssertUnwindSafe(call)).ok()
    }
}

type Locked<B> = Arc<Mutex<dyn Stage<B>>>;

#[inline(always)]
fn call_locked<B>(stage: &Locked<B>, batch: B) -> Option<B> {
    catch_unwind(AssertUnwindSafe(|| stage.lock().unwrap().process(batch))).ok()
}

fn five<S>(make: impl FnMut() -> S) -> Vec<S> {
    black_box(std::iter::repeat_with(make).take(STAGES as usize).collect())
}

fn isolated<B: 'static, M: Mode>() -> RRef<dyn Stage<B>, M>
where
    Null: Resident<M>,
{
    RRef::new(Null).into_dyn()
}

/// Passes one batch through the stages, again and again.
fn chain<B: Default, S>(
    mut stages: Vec<S>,
    call: impl Fn(&mut S, B) -> B,
) -> impl FnMut(u64) -> std::time::Duration {
    move |runs| {
        let (mut batch, start) = (B::default(), Instant::now());
        for _ in 0..runs {
            for stage in &mut stages {
                batch = call(stage, batch);
            }
        }
        start.elapsed()
    }
}

fn calls<B: Default + Exchange + 'static>(title: &str) {
    let table = five(|| Rc::new(RefCell::new(Null)) as Rc<RefCell<dyn Stage<B>>>);
    let papers = table.iter().map(|object| PapersRef {
        domain: 1,
        object: Rc::downgrade(object),
    });
    let shared = five(isolated::<B, Threaded>);
    let touch = || {
        shared
            .iter()
            .all(|stage| stage.process(B::default()).is_ok())
    };
    assert!(touch() && std::thread::scope(|scope| scope.spawn(touch).join().unwrap()));

    let plain = five(|| Box::new(Null) as Box<dyn Stage<B>>);
    let locked = five(|| Arc::new(Mutex::new(Null)) as Locked<B>);
    let (local, biased) = (five(isolated::<B, Local>), five(isolated::<B, Threaded>));
    let times = Comparison::new(title, STAGES)
        .self_timed(
            "plain dyn call",
            chain(plain, |it, batch| Stage::process(&mut **it, batch)),
        )
        .self_timed(
            "the paper's design",
            chain(papers.collect(), |it, batch| it.process(batch).unwrap()),
        )
        .self_timed("sfi", chain(local, |it, batch| it.process(batch).unwrap()))
        .self_timed(
            "Arc<Mutex> and catch_unwind",
            chain(locked, |it, batch| call_locked(it, batch).unwrap()),
        )
        .self_timed(
            "sfi::sync, one thread",
            chain(biased, |it, batch| it.process(batch).unwrap()),
        )
        .self_timed(
            "sfi::sync, after several threads",
            chain(shared, |it, batch| it.process(batch).unwrap()),
        )
        .run();
    let overhead = |case| times.ns(case) - times.ns("plain dyn call");
    let of_mutex = |case| times.ns(case) / times.ns("Arc<Mutex> and catch_unwind");
    report(
        "overhead / the paper's",
        overhead("sfi") / overhead("the paper's design"),
        "<= 0.4",
    );
    report(
        "one thread / Arc<Mutex>",
        of_mutex("sfi::sync, one thread"),
        "<= 0.25",
    );
    report(
        "several threads / Arc<Mutex>",
        of_mutex("sfi::sync, after several threads"),
        "<= 0.7",
    );
}

fn contended() {
    fn race(call: impl Fn() + Sync) -> impl FnMut(u64) -> std::time::Duration {
        move |runs| {
            let (start, work) = (Instant::now(), || (0..runs * 100_000).for_each(|_| call()));
            std::thread::scope(|scope| {
                scope.spawn(work);
                work();
            });
            start.elapsed()
        }
    }
    let (locked, shared): (Locked<u64>, _) =
        (Arc::new(Mutex::new(Null)), isolated::<u64, Threaded>());
    let times = Comparison::new("two threads calling one object at once, per call", 200_000)
        .self_timed(
            "Arc<Mutex> and catch_unwind",
            race(|| assert!(call_locked(&locked, 0).is_some())),
        )
        .self_timed("sfi::sync", race(|| assert!(shared.process(0).is_ok())))
        .rounds(20)
        .run();
    report(
        "sfi::sync / Arc<Mutex>",
        times.ns("sfi::sync") / times.ns("Arc<Mutex> and catch_unwind"),
        "none",
    );
}

#[derive(checkpoint::Checkpointable, Default)]
struct Faulty(u64);

impl Stage<u64> for Faulty {
    fn process(&mut self, batch: u64) -> u64 {
        self.0 += batch;
        panic!("fault");
    }
}

fn faults() {
    let local: sfi::RRef<dyn Stage<u64>> = RRef::with_recovery(Faulty::default).into_dyn();
    let shared: sfi::sync::RRef<dyn Stage<u64>> = RRef::with_recovery(Faulty::default).into_dyn();
    let exact: sfi::RRef<dyn Stage<u64>> = RRef::transactional(Faulty(0)).into_dyn();
    let mut bare: Box<dyn Stage<u64>> = black_box(Box::new(Faulty(0)));
    let silent = |runs| {
        let ours = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        let start = Instant::now();
        for _ in 0..runs {
            assert!(catch_unwind(AssertUnwindSafe(|| Stage::process(&mut *bare, 1))).is_err());
        }
        let elapsed = start.elapsed();
        std::panic::set_hook(ours);
        elapsed
    };
    let cases = ["sfi, rebuilt", "sfi::sync, rebuilt", "sfi, undone"];
    let times = Comparison::new("from a fault to recovered", 1)
        .self_timed("silent panic! and catch_unwind", silent)
        .case(cases[0], || assert!(local.process(1).is_err()))
        .case(cases[1], || assert!(shared.process(1).is_err()))
        .case(cases[2], || assert!(exact.process(1).is_err()))
        .run();
    for case in cases {
        let ratio = times.ns(case) / times.ns("silent panic! and catch_unwind");
        report(&format!("{case} / bare"), ratio, "<= 1.1");
    }
}

/// Creates, calls and drops more and more objects, and prints the time of each.
fn scale(what: &str, make: impl Fn(&Domain) -> sfi::RRef<Null>) {
    println!("\n{what}: made, called and dropped, each");
    for count in [10_000, 100_000, 1_000_000] {
        let run = |_| {
            let (domain, start) = (Domain::new(), Instant::now());
            let objects: Vec<_> = (0..count).map(|_| make(&domain)).collect();
            assert!(objects.into_iter().all(|object| object.process(0).is_ok()));
            start.elapsed() / count
        };
        let best = (0..3).map(run).min().unwrap_or_default();
        println!("  {count:<56}{:>14} ns", best.as_nanos());
    }
}

fn main() {
    if selected("calls") {
        calls::<Box<[u8; 32]>>("five null stages, a batch of one word, per call");
        calls::<Vec<u8>>("five null stages, a batch of three words, per call");
    }
    if selected("contended") {
        contended();
    }
    if selected("faults") {
        faults();
    }
    if selected("rrefs") {
        scale("rrefs in one domain", |domain| {
            domain.execute(|| RRef::new(Null)).unwrap()
        });
    }
    if selected("domains") {
        scale("domains of one rref", |_| {
            Domain::new().execute(|| RRef::new(Null)).unwrap()
        });
    }
}

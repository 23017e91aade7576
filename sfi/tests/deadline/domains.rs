//! Deadlines on domains, and calls into domains under a deadline.

use std::panic::catch_unwind;
use std::sync::mpsc;
use std::thread;

use checkpoint::Checkpointable;
use sfi::deadline::{Outcome, launch, safe_point, within};
use sfi::{AssertExchange, Cause, Domain, Error, RRef, sync};

use crate::{HOUR, SHORT, forever};

#[sfi::interface]
trait Tally {
    fn add(&mut self, amount: u32) -> u32;
    fn hang(&mut self);
    fn hang_and_catch(&mut self);
    fn add_there_and_hang(&mut self, other: &RRef<dyn Tally>);
    fn hang_there(&mut self, other: &RRef<dyn Tally>) -> bool;
}

#[derive(Checkpointable, Default)]
struct Counter(u32);

impl Tally for Counter {
    fn add(&mut self, amount: u32) -> u32 {
        self.0 += amount;
        self.0
    }

    fn hang(&mut self) {
        self.0 += 100;
        forever();
    }

    fn hang_and_catch(&mut self) {
        self.0 += 100;
        assert!(catch_unwind(forever).is_err());
    }

    fn add_there_and_hang(&mut self, other: &RRef<dyn Tally>) {
        while other.add(1).is_ok() {}
    }

    fn hang_there(&mut self, other: &RRef<dyn Tally>) -> bool {
        self.0 += 100;
        other.hang().is_err_and(|error| error.is_timeout())
    }
}

/// A counter at 7, in a domain of its own.
fn counter() -> (Domain, RRef<dyn Tally>) {
    let domain = Domain::named("counter");
    let counter = domain.execute(|| RRef::transactional(Counter(7))).unwrap();
    (domain, counter.into_dyn())
}

#[test]
fn passing_the_deadline_is_a_fault_that_is_undone() {
    let (domain, counter) = counter();
    domain.set_deadline(Some(SHORT));
    for error in [counter.hang(), counter.hang_and_catch()].map(Result::unwrap_err) {
        let fault = error.fault().unwrap();
        assert_eq!(fault.cause, Cause::Deadline);
        assert!(fault.location.as_ref().unwrap().file.ends_with("main.rs"));
        assert!(error.to_string().contains("`counter`"), "{error}");
    }
    assert_eq!(counter.add(1), Ok(8));
    assert_eq!((domain.stats().faults, domain.stats().recoveries), (2, 2));
}

#[test]
fn recovery_is_not_cut_short_by_the_deadline_that_caused_it() {
    #[sfi::preemptible]
    fn rebuild() -> Counter {
        Counter(7)
    }
    let domain = sync::Domain::new();
    let counter = domain
        .execute(|| sync::RRef::with_recovery(rebuild))
        .unwrap();
    assert!(within(SHORT, || counter.hang()).is_err());
    assert_eq!(counter.add(0), Ok(7));
    domain.set_deadline(Some(SHORT));
    assert!(counter.hang().unwrap_err().is_timeout());
    assert!(domain.execute(forever).unwrap_err().is_timeout());
    let stats = domain.stats();
    assert_eq!((counter.add(1), stats.recoveries), (Ok(8), stats.faults));
}

#[test]
fn a_cross_domain_call_is_a_safe_point() {
    let ((domain, caller), (_, callee)) = (counter(), counter());
    domain.set_deadline(Some(SHORT));
    assert!(caller.add_there_and_hang(&callee).unwrap_err().is_timeout());
    assert_eq!(callee.add(0), Ok(7));

    let plain = RRef::new(Counter(7));
    assert!(within(SHORT, || while plain.add(0).is_ok() {}).is_err());
    assert_eq!(plain.add(1), Ok(8));

    let shared = sync::RRef::new(Counter(7));
    let copy = shared.clone();
    let call = launch(move || while copy.add(0).is_ok() {}, SHORT);
    assert!(matches!(call, Outcome::Paused(_)));
    assert_eq!(shared.add(1), Ok(8));
}

#[test]
fn a_callees_deadline_is_only_an_error_to_its_caller() {
    let ((outer, caller), (inner, callee)) = (counter(), counter());
    outer.set_deadline(Some(HOUR));
    inner.set_deadline(Some(SHORT));
    assert_eq!(caller.hang_there(&callee), Ok(true));
    assert_eq!((caller.add(0), callee.add(0)), (Ok(107), Ok(7)));
}

#[test]
fn a_callers_deadline_unwinds_through_its_callee() {
    let ((outer, caller), (_, callee)) = (counter(), counter());
    outer.set_deadline(Some(SHORT));
    assert!(caller.hang_there(&callee).unwrap_err().is_timeout());
    assert_eq!((caller.add(0), callee.add(0)), (Ok(7), Ok(7)));
    assert!(within(SHORT, || callee.hang().unwrap()).is_err());
}

#[test]
fn cancelling_a_call_inside_a_domain_undoes_it() {
    let shared = sync::RRef::transactional(Counter(7));
    let copy = shared.clone();
    drop(launch(move || copy.hang().unwrap(), SHORT));
    assert_eq!(shared.add(1), Ok(8));
}

#[test]
fn waiting_for_another_threads_call_ends_at_the_deadline() {
    #[sfi::interface]
    trait Hold {
        fn hold(&mut self);
    }
    impl Hold for (mpsc::Sender<()>, mpsc::Receiver<()>) {
        fn hold(&mut self) {
            self.0.send(()).unwrap();
            self.1.recv().unwrap();
        }
    }
    let ((entered, inside), (release, released)) = (mpsc::channel(), mpsc::channel());
    let object = sync::RRef::new((entered, released));
    thread::scope(|scope| {
        scope.spawn(|| object.hold().unwrap());
        inside.recv().unwrap();
        assert!(within(SHORT, || object.hold()).is_err());
        release.send(()).unwrap();
    });
}

#[test]
fn a_call_that_pauses_while_it_waits_holds_nobody_up() {
    #[sfi::interface]
    trait Room {
        fn stay(&mut self, meanwhile: AssertExchange<&mut dyn FnMut()>) {
            (meanwhile.0)();
        }
    }
    impl Room for Counter {}

    let object = sync::RRef::new(Counter(0));
    let (mut paused, mut behind) = (None, None);
    let mut queue_up = || {
        let (first, second) = (object.clone(), object.clone());
        paused = Some(launch(move || first.add(10), SHORT));
        behind = Some(thread::spawn(move || second.add(1)));
        thread::sleep(10 * SHORT);
    };
    object.stay(AssertExchange(&mut queue_up)).unwrap();
    assert_eq!(behind.unwrap().join().unwrap(), Ok(1));
    let Some(Outcome::Paused(call)) = paused else {
        panic!("the call should have paused");
    };
    assert!(matches!(call.resume(HOUR), Outcome::Done(Ok(11))));
}

#[test]
fn a_launch_closes_the_recovery_window() {
    #[sfi::interface]
    trait Launcher {
        fn launch_then_panic(&mut self);
    }
    impl Launcher for Counter {
        fn launch_then_panic(&mut self) {
            drop(launch(safe_point, HOUR));
            panic!("after another thread may have acted");
        }
    }
    let launcher = RRef::transactional(Counter(7));
    assert!(matches!(
        launcher.launch_then_panic(),
        Err(Error::Stopped(_))
    ));
}

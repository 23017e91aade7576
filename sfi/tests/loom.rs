//! The interleavings of the `sync` protocol: `RUSTFLAGS="--cfg loom" cargo test --test loom`.
//!
//! The state is a loom cell, so two threads in one object, or a drop under a call, fail the test.
#![cfg(loom)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use loom::cell::UnsafeCell;
use loom::thread;
use sfi::sync::{Domain, RRef};
use sfi::{Error, Upgrade};

#[sfi::interface]
trait Count {
    fn bump(&mut self) -> u32;

    fn relay(&mut self, next: &RRef<dyn Count>, fail: bool) -> Result<u32, Error> {
        self.bump();
        let result = next.bump();
        if fail {
            std::panic::resume_unwind(Box::new("fault"));
        }
        result
    }
}

#[derive(checkpoint::Checkpointable, Default)]
struct Counter {
    value: u32,
    #[checkpoint(skip)]
    access: UnsafeCell<()>,
    #[checkpoint(skip)]
    drops: Arc<AtomicU32>,
}

impl Count for Counter {
    fn bump(&mut self) -> u32 {
        self.access.with_mut(|_| self.value += 1);
        self.value
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.access.with_mut(|_| self.drops.fetch_add(1, Relaxed));
    }
}

fn counter(drops: &Arc<AtomicU32>) -> Counter {
    Counter {
        value: 0,
        access: UnsafeCell::new(()),
        drops: drops.clone(),
    }
}

fn model(preemptions: usize, test: fn()) {
    let mut model = loom::model::Builder::new();
    // `LOOM_MAX_PREEMPTIONS` searches deeper.
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 10_000;
    // Unwinding needs more stack than loom's first thread has.
    model.check(move || spawn(test).join().unwrap());
}

fn spawn<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> thread::JoinHandle<R> {
    thread::Builder::new()
        .stack_size(1 << 16)
        .spawn(work)
        .unwrap()
}

fn call<R: Send + 'static>(
    rref: &RRef<dyn Count>,
    work: impl FnOnce(&RRef<dyn Count>) -> R + Send + 'static,
) -> thread::JoinHandle<R> {
    let rref = rref.clone();
    spawn(move || work(&rref))
}

fn plain() -> RRef<dyn Count> {
    RRef::new(Counter::default()).into_dyn()
}

#[test]
fn the_bias_ends_under_its_owner() {
    model(2, || {
        let object = plain();
        object.bump().unwrap();
        let other = call(&object, |it| it.bump().and(it.bump()).unwrap());
        object.bump().and(object.bump()).unwrap();
        other.join().unwrap();
        assert_eq!(object.bump(), Ok(6));
    });
}

#[test]
fn no_sleeper_is_forgotten() {
    model(1, || {
        let object = plain();
        object.bump().unwrap();
        call(&object, |it| it.bump().unwrap()).join().unwrap();
        let others = [(); 2].map(|()| call(&object, |it| it.bump().unwrap()));
        object.bump().unwrap();
        others
            .into_iter()
            .for_each(|other| _ = other.join().unwrap());
        assert_eq!(object.bump(), Ok(6));
    });
}

#[test]
fn a_revoked_state_is_dropped_once_and_after_the_call() {
    model(2, || {
        let (domain, drops) = (Domain::new(), Arc::default());
        let object = domain
            .execute(|| RRef::new(counter(&drops)))
            .unwrap()
            .into_dyn();
        let other = call(&object, |it| it.bump().and(it.bump()));
        domain.revoke(&object);
        assert!(matches!(
            other.join().unwrap(),
            Ok(2) | Err(Error::Revoked(_))
        ));
        assert_eq!(drops.load(Relaxed), 1);
    });
}

#[test]
fn a_fault_rebuilds_an_object_that_another_thread_is_in() {
    model(1, || {
        let (domain, drops) = (Domain::new(), Arc::<AtomicU32>::default());
        let tally = drops.clone();
        let make = || RRef::with_recovery(move || counter(&tally));
        let object = domain.execute(make).unwrap().into_dyn();
        let other = call(&object, |it| it.bump().and(it.bump()).unwrap());
        assert!(
            domain
                .execute(|| std::panic::resume_unwind(Box::new("fault")))
                .is_err()
        );
        other.join().unwrap();
        assert_eq!(drops.load(Relaxed), 1);
    });
}

#[test]
fn crossed_calls_never_hang() {
    model(2, || {
        let (a, b) = (plain(), plain());
        let other = call(&b, {
            let a = a.clone();
            move |b| b.relay(&a, false).unwrap()
        });
        let results = [a.relay(&b, false).unwrap(), other.join().unwrap()];
        assert!(results.iter().any(Result::is_ok));
        assert!(
            results
                .iter()
                .all(|it| matches!(it, Ok(_) | Err(Error::Deadlock(_))))
        );
    });
}

#[test]
fn an_undone_change_is_never_seen() {
    model(2, || {
        let [a, b] =
            [(); 2].map(|()| RRef::transactional(Counter::default()).into_dyn::<dyn Count>());
        let other = call(&b, |it| it.bump());
        assert!(a.relay(&b, true).is_err());
        assert_eq!((other.join().unwrap(), b.bump()), (Ok(1), Ok(2)));
    });
}

#[test]
fn an_upgrade_gives_way_to_a_call_that_needs_both_objects() {
    model(2, || {
        let domain = Domain::new();
        let make = || {
            domain
                .execute(|| RRef::new(Counter::default()))
                .unwrap()
                .into_dyn::<dyn Count>()
        };
        let (a, b) = (make(), make());
        let other = call(&a, {
            let b = b.clone();
            move |a| a.relay(&b, false)
        });
        let upgrade = Upgrade::new().convert::<Counter, Counter>(&domain, &b);
        upgrade
            .convert::<Counter, Counter>(&domain, &a)
            .apply()
            .unwrap();
        assert_eq!((other.join().unwrap(), a.bump()), (Ok(Ok(1)), Ok(2)));
    });
}

//! What only `sfi::sync` does.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use sfi::sync::{Domain, RRef};
use sfi::{Error, Supervision, Upgrade};

use crate::fixtures::*;

fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn calls_take_turns_while_the_bias_ends() {
    let objects: Vec<_> = (0..50).map(|_| RRef::new(Counter(0))).collect();
    on_threads(4, |_| {
        objects
            .iter()
            .for_each(|it| (0..500).for_each(|_| _ = it.add(1).unwrap()))
    });
    assert!(objects.iter().all(|object| object.get() == Ok(2000)));
}

#[test]
fn a_cycle_of_calls_gives_one_error() {
    for size in [2, 3, 5] {
        let objects: Vec<_> = (0..size).map(|_| RRef::new(Counter(0))).collect();
        let (inside, deadlocks) = (Barrier::new(size), Tally::default());
        on_threads(size, |index| {
            let call_next = || {
                inside.wait();
                if let Err(error) = objects[(index + 1) % size].add(1) {
                    assert!(matches!(error, Error::Deadlock(_)));
                    deadlocks.bump();
                }
            };
            objects[index].run(job(&call_next)).unwrap();
        });
        assert_eq!(deadlocks.count(), 1);
    }
}

#[test]
fn another_threads_call_outlives_a_fault_or_revocation() {
    for revoke in [false, true] {
        let (domain, drops, step) = (Domain::new(), Tally::default(), Barrier::new(2));
        let tally = drops.clone();
        let object = domain
            .execute(|| RRef::with_recovery(move || tally.witness()))
            .unwrap();
        thread::scope(|scope| {
            let caller = scope.spawn(|| object.run(job(&|| _ = (step.wait(), step.wait()))));
            step.wait();
            assert!(if revoke {
                domain.revoke(&object)
            } else {
                domain.execute(|| panic!()).is_err()
            });
            let early = drops.count();
            step.wait();
            assert_eq!(
                (early, caller.join().unwrap(), drops.count()),
                (0, Ok(1), 1)
            );
        });
        assert_eq!(object.get().ok(), (!revoke).then_some(0));
    }
}

#[test]
fn concurrent_faults_drop_each_state_once() {
    let (domain, made, drops) = (Domain::new(), Tally::default(), Tally::default());
    let make = || {
        let (made, drops) = (made.clone(), drops.clone());
        RRef::with_recovery(move || (made.bump(), drops.witness()).1)
    };
    let objects = domain.execute(|| [make(), make(), make()]).unwrap();
    on_threads(4, |thread| {
        let mut rng = fastrand::Rng::with_seed(thread as u64);
        for _ in 0..2000 {
            let object = &objects[rng.usize(..3)];
            match rng.u32(..5) {
                0 => _ = fails!(object.boom(), Fault),
                _ => _ = object.add(1).unwrap(),
            }
        }
    });
    assert_eq!(made.count(), drops.count() + 3);
    assert_eq!(domain.stats().calls, 8001);
}

#[test]
fn a_joined_object_stays_locked_until_the_outermost_call_ends() {
    let [a, b] = [(); 2].map(|()| RRef::transactional(Counter(0)));
    let (joined, wait) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| {
            a.run(job(&|| {
                joined.send(b.add(5)).unwrap();
                thread::sleep(Duration::from_millis(20));
                panic!();
            }))
        });
        assert_eq!((wait.recv().unwrap(), b.add(1)), (Ok(5), Ok(1)));
    });
}

#[test]
fn transactions_in_any_order_lose_nothing() {
    let objects = [(); 4].map(|()| RRef::transactional(Counter(0)));
    let commits = on_threads(4, |thread| {
        let mut rng = fastrand::Rng::with_seed(thread as u64);
        let transfer = |_: &u32| {
            let ([a, b, c], fail) = (
                [(); 3].map(|()| &objects[rng.usize(..4)]),
                rng.u32(..5) == 0,
            );
            a.run(job(&|| {
                assert!(b.add(1).is_ok() && c.add(1).is_ok() && !fail)
            }))
            .is_ok()
        };
        (0..1500).filter(transfer).count() as u32
    });
    let total: u32 = objects.iter().map(|object| object.get().unwrap()).sum();
    assert_eq!(total, 3 * commits.iter().sum::<u32>());
}

#[derive(checkpoint::Checkpointable)]
struct Boxed(Box<u32>);

impl Count for Boxed {
    fn add(&mut self, amount: u32) -> u32 {
        *self.0 += amount;
        *self.0
    }

    fn get(&self) -> u32 {
        *self.0
    }
}

impl From<Counter> for Boxed {
    fn from(old: Counter) -> Self {
        Self(Box::new(old.0))
    }
}

impl From<Boxed> for Counter {
    fn from(old: Boxed) -> Self {
        Self(*old.0)
    }
}

#[test]
fn upgrades_lose_no_call_even_of_callers_that_hold_two_objects() {
    let (x, y, done) = (Domain::new(), Domain::new(), Tally::default());
    let a: RRef<dyn Count> = x
        .execute(|| RRef::transactional(Counter(0)))
        .unwrap()
        .into_dyn();
    let b: RRef<dyn Count> = y.execute(|| RRef::new(Counter(0))).unwrap().into_dyn();
    let calls = on_threads(4, |thread| {
        if thread > 0 {
            let call = || a.run(job(&|| _ = b.add(1).unwrap())).unwrap();
            return std::iter::repeat_with(call)
                .position(|_| done.count() > 0)
                .unwrap()
                + 1;
        }
        let _stop = done.witness();
        for _ in 0..200 {
            let there = Upgrade::new().convert::<Counter, Boxed>(&y, &b);
            there.convert::<Counter, Boxed>(&x, &a).apply().unwrap();
            let back = Upgrade::new().convert::<Boxed, Counter>(&x, &a);
            back.convert::<Boxed, Counter>(&y, &b).apply().unwrap();
        }
        0
    });
    let calls = calls.iter().sum::<usize>() as u32;
    assert_eq!((a.get(), b.get()), (Ok(calls), Ok(calls)));
}

#[test]
fn a_task_runs_again_until_its_budget_is_spent() {
    let (domain, runs, pause) = (Domain::new(), Tally::default(), Duration::from_millis(1));
    domain.supervise(
        Supervision::within(Duration::MAX)
            .budget(3)
            .back_off(pause, pause * 4),
    );
    let tally = runs.clone();
    let task = domain
        .spawn(move || panic!("run {}", tally.bump()))
        .unwrap();
    assert_eq!(
        fails!(task.join(), Stopped).fault().unwrap().message,
        "run 3"
    );
    assert_eq!(runs.count(), 4);
}

#[test]
fn the_two_modes_do_not_mix() {
    let error = fails!(Domain::new().execute(|| _ = sfi::RRef::new(0)), Fault);
    assert!(error.to_string().contains("holds `sfi::sync::RRef`s"));
    fails!(sfi::Domain::new().execute(|| _ = RRef::new(0)), Fault);
}

#[sfi::interface]
trait Service {
    async fn serve(&mut self, request: &str) -> u32;
    fn boxed(&self) -> std::pin::Pin<Box<dyn Future<Output = u32> + Send + '_>>;
}

impl Service for Counter {
    async fn serve(&mut self, request: &str) -> u32 {
        let before = self.0;
        tokio::task::yield_now().await;
        self.0 = before + request.len() as u32;
        self.0
    }

    fn boxed(&self) -> std::pin::Pin<Box<dyn Future<Output = u32> + Send + '_>> {
        Box::pin(async { self.0 })
    }
}

#[test]
fn async_calls_are_send_and_run_on_several_executors() {
    let object = RRef::new(Counter(0));
    on_threads(3, |_| {
        tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap()
            .block_on(async {
                let spawn = |object: RRef<Counter>| {
                    tokio::spawn(async move { (object.serve("ab").await, object.boxed().await) })
                };
                let tasks: Vec<_> = (0..200).map(|_| spawn(object.clone())).collect();
                for task in tasks {
                    assert!(matches!(task.await.unwrap(), (Ok(_), Ok(_))));
                }
            });
    });
    assert_eq!(object.get(), Ok(1200));
}

#[test]
fn cancelling_an_async_call_wins_a_cycle_and_gives_the_state_back() {
    #[sfi::interface]
    trait Idle {
        async fn idle(&self) {
            std::future::pending().await
        }
    }
    impl Idle for Counter {}

    let (lent, other) = (RRef::new(Counter(0)), RRef::new(Counter(0)));
    let mut call = Box::pin(lent.idle());
    assert!(Tally::default().poll(call.as_mut()).is_pending());
    let (call, inside) = (std::cell::Cell::new(Some(call)), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            let call_other = || {
                inside.wait();
                fails!(other.add(1), Deadlock);
            };
            lent.look(job(&call_other)).unwrap();
        });
        let cancel = || {
            inside.wait();
            // So that the cancellation is what closes the cycle.
            thread::sleep(Duration::from_millis(50));
            drop(call.take());
        };
        other.run(job(&cancel)).unwrap();
    });
    assert_eq!(lent.add(1), Ok(1));
}

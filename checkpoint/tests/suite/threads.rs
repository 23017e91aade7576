//! Graphs of locks that other threads are changing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use std::time::Duration;

use checkpoint::{Checkpointable, Error, with_lock_timeout};

use crate::scaled;

#[derive(Checkpointable, Clone)]
struct Bank {
    accounts: Vec<Arc<Mutex<i64>>>,
}

fn bank(accounts: usize) -> Bank {
    let accounts = (0..accounts).map(|_| Arc::new(Mutex::new(100))).collect();
    Bank { accounts }
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn a_snapshot_is_a_consistent_cut_in_whatever_order_others_lock() {
    let orders: [fn(usize) -> usize; 3] = [|n| n, |n| !n, |n| n.reverse_bits()];
    for (accounts, rank) in [2, 8, 64]
        .into_iter()
        .flat_map(|n| orders.map(|rank| (n, rank)))
    {
        let (bank, stop) = (bank(accounts), AtomicBool::new(false));
        thread::scope(|scope| {
            let _stop = StopOnDrop(&stop);
            for seed in 0..3 {
                let (bank, stop, mut rng) = (&bank, &stop, fastrand::Rng::with_seed(seed));
                scope.spawn(move || {
                    while !stop.load(Ordering::Relaxed) {
                        let mut pair = rng.choose_multiple(0..accounts, 2);
                        pair.sort_by_key(|&account| rank(account));
                        let mut from = bank.accounts[pair[0]].lock().unwrap();
                        *from -= 1;
                        *bank.accounts[pair[1]].lock().unwrap() += 1;
                        drop(from);
                        if rng.u8(..) == 0 {
                            thread::yield_now();
                        }
                    }
                });
            }
            let mut same = bank.clone();
            with_lock_timeout(Duration::from_secs(120), || {
                for round in 0..scaled(10) {
                    thread::sleep(Duration::from_micros(200));
                    let snapshot = bank.checkpoint().unwrap();
                    let copy = snapshot.rebuild().unwrap();
                    let total: i64 = copy.accounts.iter().map(|a| *a.lock().unwrap()).sum();
                    assert_eq!(total, 100 * accounts as i64);
                    if round % 3 == 0 {
                        same.restore(&snapshot).unwrap();
                    }
                }
            });
        });
    }
}

#[test]
fn a_lock_that_stays_held_is_an_error() {
    let mut bank = bank(3);
    let outside = bank.clone();
    let snapshot = bank.checkpoint().unwrap();
    *outside.accounts[0].lock().unwrap() = 0;
    let _held = outside.accounts[1].lock().unwrap();
    with_lock_timeout(Duration::from_millis(20), || {
        for error in [
            bank.checkpoint().unwrap_err(),
            bank.restore(&snapshot).unwrap_err(),
        ] {
            assert!(matches!(error, Error::LockTimeout { path, .. } if path == "Bank.accounts[1]"));
        }
    });
    assert_eq!(*outside.accounts[0].try_lock().unwrap(), 0);
}

#[test]
fn restore_clears_poisoning() {
    let outside = Arc::new(RwLock::new(1u8));
    let mut value = (Mutex::new(1u8), outside.clone());
    let snapshot = value.checkpoint().unwrap();
    let poison = || {
        let mut guards = (value.0.lock().unwrap(), value.1.write().unwrap());
        (*guards.0, *guards.1) = (2, 2);
        panic!("poison");
    };
    assert!(std::panic::catch_unwind(poison).is_err());
    assert_eq!(
        value
            .checkpoint()
            .unwrap()
            .rebuild()
            .unwrap()
            .0
            .into_inner()
            .unwrap(),
        2
    );
    value.restore(&snapshot).unwrap();
    assert_eq!((*value.0.lock().unwrap(), *outside.read().unwrap()), (1, 1));
}

#[test]
fn a_snapshot_can_be_used_by_other_threads() {
    let snapshot = bank(2).checkpoint().unwrap();
    let count = || snapshot.rebuild().unwrap().accounts.len();
    assert_eq!(thread::scope(|scope| scope.spawn(count).join().unwrap()), 2);
    thread::spawn(move || drop(snapshot)).join().unwrap();
}

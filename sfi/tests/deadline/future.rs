use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::task::{Context, Waker};
use std::thread;

use sfi::deadline::{Preemptible, pause, sliced};
use tokio::runtime::{Builder, Runtime};

use crate::{HOUR, SHORT, Witness, forever};

fn one_worker() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

#[test]
fn a_computation_of_many_slices_gives_its_result() {
    let sum = sliced(|| Preemptible::new(0..300_000u64).sum::<u64>(), SHORT / 20);
    assert_eq!(one_worker().block_on(sum), 44_999_850_000);
}

#[test]
fn short_requests_are_served_beside_an_endless_one() {
    one_worker().block_on(async {
        let endless = tokio::spawn(sliced(forever, SHORT));
        for request in 0..10 {
            tokio::time::sleep(SHORT).await;
            assert_eq!(tokio::spawn(async move { request }).await.unwrap(), request);
        }
        assert!(!endless.is_finished());
    });
}

#[test]
fn a_timeout_stops_the_computation() {
    let witness = Witness::default();
    let guard = witness.guard();
    let endless = sliced(move || (forever(), drop(guard)), SHORT);
    let result = one_worker().block_on(async { tokio::time::timeout(3 * SHORT, endless).await });
    assert!(result.is_err());
    while !witness.saw_drop() {
        thread::sleep(SHORT);
    }
}

#[test]
fn each_slice_needs_a_poll() {
    let slices = Arc::new(AtomicU32::new(0));
    let counter = slices.clone();
    let count = move || {
        for _ in 0..5 {
            counter.fetch_add(1, SeqCst);
            pause();
        }
    };
    let mut future = pin!(sliced(count, HOUR));
    thread::sleep(SHORT);
    assert_eq!(slices.load(SeqCst), 0);
    let polled = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    thread::sleep(5 * SHORT);
    assert!(polled.is_pending() && slices.load(SeqCst) <= 2);
    one_worker().block_on(future);
    assert_eq!(slices.load(SeqCst), 5);
}

#[test]
fn a_panic_fails_the_task() {
    let failing = sliced(|| std::panic::resume_unwind(Box::new(7)), SHORT);
    let joined = one_worker().block_on(async { tokio::spawn(failing).await });
    assert_eq!(joined.unwrap_err().into_panic().downcast_ref(), Some(&7));
}

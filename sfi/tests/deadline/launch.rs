use std::panic::{catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use sfi::deadline::{Outcome, Paused, Preemptible, launch, pause, safe_point, within};

use crate::{HOUR, SHORT, Witness, forever};

fn paused<T>(outcome: Outcome<T>) -> Paused<T> {
    match outcome {
        Outcome::Paused(call) => call,
        Outcome::Done(_) => panic!("the call should have paused"),
    }
}

/// Returns the result, and the number of pauses on the way.
fn finish<T: 'static>(mut outcome: Outcome<T>, budget: Duration) -> (T, u32) {
    let mut pauses = 0;
    loop {
        match outcome {
            Outcome::Done(value) => return (value, pauses),
            Outcome::Paused(call) => outcome = call.resume(budget),
        }
        pauses += 1;
    }
}

#[test]
fn a_call_in_time_gives_its_result() {
    assert_eq!(finish(launch(|| 6 * 7, HOUR), HOUR), (42, 0));
}

#[test]
fn an_empty_budget_still_reaches_the_next_safe_point() {
    let sum = || Preemptible::new(0..10).sum::<u32>();
    assert_eq!(
        finish(launch(sum, Duration::ZERO), Duration::ZERO),
        (45, 11)
    );
}

#[test]
fn a_paused_call_stands_still_and_can_move_to_another_thread() {
    let steps = Arc::new(AtomicU32::new(0));
    let counter = steps.clone();
    let count = move || {
        for _ in 0..3 {
            counter.fetch_add(1, SeqCst);
            pause();
        }
    };
    let call = paused(launch(count, HOUR));
    thread::sleep(SHORT);
    assert_eq!(steps.load(SeqCst), 1);
    let rest = thread::spawn(|| finish(call.resume(HOUR), HOUR));
    assert_eq!((rest.join().unwrap(), steps.load(SeqCst)), (((), 2), 3));
}

#[test]
fn cancelling_or_dropping_runs_the_destructors_first() {
    for end in [Paused::cancel, drop] {
        let witness = Witness::default();
        let guard = witness.guard();
        let endless = move || {
            let _guard = guard;
            forever();
        };
        let call = paused(paused(launch(endless, SHORT)).resume(SHORT));
        assert!(!witness.saw_drop());
        end(call);
        assert!(witness.saw_drop());
        assert_eq!(finish(launch(safe_point, HOUR), HOUR), ((), 0));
    }
}

#[test]
fn a_caught_cancellation_fires_again() {
    let caught = Arc::new(AtomicU32::new(0));
    let counter = caught.clone();
    let stubborn = move || {
        for attempt in [pause, safe_point, pause, forever] {
            counter.fetch_add(catch_unwind(attempt).is_err().into(), SeqCst);
        }
    };
    paused(launch(stubborn, HOUR)).cancel();
    assert_eq!(caught.load(SeqCst), 4);
}

#[test]
fn a_panic_reaches_whoever_resumed_the_call() {
    let failing = || {
        pause();
        resume_unwind(Box::new(7))
    };
    let payload = catch_unwind(|| drop(paused(launch(failing, HOUR)).resume(HOUR)));
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7));
}

#[test]
fn a_call_paused_inside_a_scoped_thread_local_shows_it_to_no_one() {
    scoped_tls::scoped_thread_local!(static CONTEXT: u32);
    let inside = || CONTEXT.set(&7, || CONTEXT.with(|value| (pause(), *value).1));
    let call = paused(launch(inside, HOUR));
    assert!(!CONTEXT.is_set());
    assert_eq!(finish(launch(|| CONTEXT.is_set(), HOUR), HOUR), (false, 0));
    assert_eq!(finish(call.resume(HOUR), HOUR), (7, 0));
}

#[test]
fn launches_and_deadlines_nest_either_way() {
    let inner = || within(5 * SHORT, forever).is_err();
    assert!(finish(launch(inner, SHORT), SHORT).0);
    assert!(within(SHORT, || (drop(launch(forever, HOUR)), forever())).is_err());

    let outer = || finish(launch(|| (pause(), 7).1, HOUR), HOUR);
    assert_eq!(finish(launch(outer, HOUR), HOUR), ((7, 1), 0));

    let cancelled = || within(HOUR, forever).map_err(|_| unreachable!("went on after a cancel"));
    paused(launch(cancelled, SHORT)).cancel();
}

#[test]
fn many_calls_can_be_paused_at_once() {
    let calls: Vec<_> = (0..200)
        .map(|index| paused(launch(move || (pause(), index).1, HOUR)))
        .collect();
    for (index, call) in calls.into_iter().enumerate().rev() {
        assert_eq!(finish(call.resume(HOUR), HOUR), (index, 0));
    }
}

use std::panic::catch_unwind;
use std::sync::{Mutex, TryLockError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use sfi::deadline::{remaining, safe_point, within};

use crate::{HOUR, SHORT, Witness, forever};

#[test]
fn a_call_in_time_runs_on_this_thread_and_may_borrow() {
    let mut seen = None;
    let result = within(HOUR, || seen.replace(thread::current().id()));
    assert_eq!((result, seen), (Ok(None), Some(thread::current().id())));
    assert_eq!(within(Duration::MAX, safe_point), Ok(()));
}

#[test]
fn a_late_call_is_unwound_and_releases_its_locks() {
    let (lock, witness) = (Mutex::new(()), Witness::default());
    let error = within(SHORT, || {
        let _held = (lock.lock(), witness.guard());
        forever();
    })
    .unwrap_err();
    assert!(witness.saw_drop());
    assert!(!matches!(lock.try_lock(), Err(TryLockError::WouldBlock)));
    assert!(error.location().file().ends_with("main.rs"), "{error}");
    assert!(error.to_string().contains("deadline of 2ms"), "{error}");
}

#[test]
fn no_call_is_stopped_early_whatever_the_calls_before_it() {
    let threads = (0..4).map(|seed| {
        thread::spawn(move || {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..100 {
                let budget = Duration::from_micros(random.u64(0..800));
                let start = Instant::now();
                match random.u8(0..3) {
                    0 => assert_eq!(within(budget, || ()), Ok(())),
                    1 => assert_eq!(within(HOUR, safe_point), Ok(())),
                    _ => assert!(within(budget, forever).is_err() && start.elapsed() >= budget),
                }
            }
        })
    });
    for thread in threads.collect::<Vec<_>>() {
        thread.join().unwrap();
    }
}

#[test]
fn a_deadline_ends_with_its_call() {
    within(SHORT, || ()).unwrap();
    thread::sleep(2 * SHORT);
    safe_point();
    assert_eq!(remaining(), None);
}

#[test]
fn a_late_result_is_kept_if_nothing_was_interrupted() {
    assert_eq!(within(SHORT, || thread::sleep(2 * SHORT)), Ok(()));
}

#[test]
fn a_caught_interruption_fires_again_and_still_counts() {
    let mut caught = 0;
    let result = within(SHORT, || {
        caught += usize::from(catch_unwind(forever).is_err());
        caught += usize::from(catch_unwind(safe_point).is_err());
    });
    assert!(result.is_err());
    assert_eq!(caught, 2);
}

#[test]
fn an_inner_deadline_stops_only_the_inner_call() {
    let outer = within(HOUR, || {
        let inner = within(SHORT, forever);
        safe_point();
        inner.is_err()
    });
    assert_eq!(outer, Ok(true));
}

#[test]
fn an_outer_deadline_stops_both_calls() {
    let mut went_on = false;
    let outer = within(SHORT, || {
        let _ = within(HOUR, forever);
        went_on = true;
    });
    assert!(outer.is_err() && !went_on);
}

#[test]
fn a_panic_passes_through_and_ends_the_deadline() {
    let payload = catch_unwind(|| within(HOUR, || std::panic::resume_unwind(Box::new(7))));
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7));
    assert_eq!(remaining(), None);
}

#[test]
fn a_deadline_leaves_other_threads_alone() {
    let result = within(Duration::ZERO, || thread::spawn(safe_point).join().is_ok());
    assert_eq!(result, Ok(true));
}

#[test]
fn deadlines_work_while_a_thread_is_ending() {
    struct Last(mpsc::Sender<bool>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.send(within(SHORT, forever).is_err()).unwrap();
        }
    }
    thread_local!(static LAST: Mutex<Option<Last>> = const { Mutex::new(None) });

    for had_deadline in [false, true] {
        let (sender, stopped) = mpsc::channel();
        thread::spawn(move || {
            LAST.with(|last| *last.lock().unwrap() = Some(Last(sender)));
            if had_deadline {
                within(HOUR, || ()).unwrap();
            }
        });
        assert_eq!(stopped.recv(), Ok(true));
    }
}

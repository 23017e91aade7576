use std::rc::Rc;
use std::time::Duration;

use sfi::Cause;
use sfi::process::{Builder, Channel};

use crate::victim::Doom;
use crate::{SHORT, assert_says, cause};

fn echo<T: checkpoint::Checkpointable>(channel: &mut Channel<T, T>) {
    while let Some(value) = channel.recv() {
        channel.send(&value);
    }
    assert!(channel.recv().is_none());
}

fn count_then_meet(channel: &mut Channel<Doom, u32>) {
    (1..=3).for_each(|number| channel.send(&number));
    channel.recv().unwrap().meet();
}

#[test]
fn tasks_sum_primes_in_parallel() {
    fn sum(channel: &mut Channel<(u64, u64), u64>) {
        let (start, end) = channel.recv().unwrap();
        let is_prime = |n: &u64| (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor));
        channel.send(&(start.max(2)..end).filter(is_prime).sum());
    }
    let tasks = [0, 1, 2, 3].map(|part| {
        let mut task = Builder::new().task(sum).unwrap();
        task.send(&(part * 25_000, (part + 1) * 25_000)).unwrap();
        task
    });
    let parts = tasks.map(|mut task| task.recv().unwrap().unwrap());
    assert_eq!(parts.iter().sum::<u64>(), 454_396_537);
}

#[test]
fn sending_everything_before_receiving_anything_does_not_deadlock() {
    let values: Vec<Vec<u8>> = (0..40).map(|n| vec![n; 9_973 * usize::from(n)]).collect();
    let mut task = Builder::new().task(echo).unwrap();
    values.iter().for_each(|value| task.send(value).unwrap());
    task.close().unwrap();
    assert_says(task.send(&Vec::new()), "closed");
    assert!(std::iter::from_fn(|| task.recv().unwrap()).eq(values));
    assert_eq!((task.recv(), task.process_id()), (Ok(None), None));
}

#[test]
fn sharing_survives_the_channel() {
    let (shared, mut task) = (Rc::new(7), Builder::new().task(echo).unwrap());
    task.send(&[shared.clone(), shared, Rc::new(7)]).unwrap();
    let [first, second, third] = task.recv().unwrap().unwrap();
    assert!(Rc::ptr_eq(&first, &second) && !Rc::ptr_eq(&first, &third));
}

#[test]
fn what_was_sent_before_a_fault_arrives_and_then_the_fault() {
    for (doom, expected) in [
        (Doom::Panic, Cause::Panic),
        (Doom::Segfault, Cause::Segfault),
    ] {
        let mut task = Builder::new().task(count_then_meet).unwrap();
        // Sends succeed until the ring is full, and then find out.
        let failed = std::iter::repeat_with(|| task.send(&doom)).find(Result::is_err);
        assert_eq!(cause(failed.unwrap()), expected);
        assert_eq!([(); 3].map(|()| task.recv().unwrap().unwrap()), [1, 2, 3]);
        assert_eq!([cause(task.recv()), cause(task.recv())], [expected; 2]);
    }
}

#[test]
fn a_deadline_kills_a_silent_task_but_waiting_does_not() {
    let mut task = Builder::new().deadline(SHORT).task(echo).unwrap();
    assert!(!task.wait(Duration::ZERO) && !task.wait(2 * SHORT));
    task.send(&7).unwrap();
    assert!(task.wait(Duration::MAX));
    assert_eq!(task.recv(), Ok(Some(7)));
    assert_eq!(cause(task.recv()), Cause::Deadline);
}

#[test]
fn sending_to_a_task_that_has_returned_is_an_error() {
    let mut task = Builder::new().task(|_: &mut Channel<u8, ()>| ()).unwrap();
    assert_eq!(task.recv(), Ok(None));
    assert_says(task.send(&1), "has returned");
}

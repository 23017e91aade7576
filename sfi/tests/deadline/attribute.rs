use std::hint::black_box;
use std::time::Duration;

use sfi::deadline::{Outcome, launch, within};

use crate::SHORT;

/// With no budget, a launched call pauses at every safe point.
fn safe_points(call: fn()) -> usize {
    let mut outcome = launch(call, Duration::ZERO);
    let mut count = 0;
    while let Outcome::Paused(call) = outcome {
        outcome = call.resume(Duration::ZERO);
        count += 1;
    }
    count
}

#[test]
fn the_entry_and_every_turn_of_every_loop_is_a_safe_point() {
    #[sfi::preemptible]
    fn loops() {
        let mut left = 3;
        'outer: while left > 0 {
            left -= 1;
            for step in 0..2 {
                if step == 1 {
                    continue 'outer;
                }
            }
        }
        let closure = || loop {
            if black_box(true) {
                break 7;
            }
        };
        assert_eq!(closure(), 7);
    }
    assert_eq!(safe_points(loops), 1 + 3 + 3 * 2 + 1);
}

#[test]
fn recursion_is_stopped() {
    #[sfi::preemptible]
    fn fibonacci(n: u32) -> u128 {
        match n {
            0 | 1 => 1,
            _ => fibonacci(n - 1) + fibonacci(n - 2),
        }
    }
    assert!(within(SHORT, || fibonacci(150)).is_err());
}

#[sfi::preemptible]
mod whole {
    pub const fn triangle(mut n: usize) -> usize {
        let mut sum = 0;
        while n > 0 {
            (sum, n) = (sum + n, n - 1);
        }
        sum
    }

    pub extern "C" fn foreign() {}

    pub struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {}
    }

    pub trait Steps {
        fn required(&self);
        fn provided(&self) {
            self.required();
        }
    }

    impl Steps for () {
        fn required(&self) {
            let constant = const {
                let mut n = 0;
                while n < 3 {
                    n += 1;
                }
                n
            };
            assert_eq!([0; triangle(2)].len(), constant);
        }
    }
}

#[test]
fn a_module_is_covered_except_where_unwinding_is_wrong() {
    assert_eq!(safe_points(|| whole::Steps::provided(&())), 2);
    assert_eq!(safe_points(|| whole::foreign()), 0);
    assert_eq!(safe_points(|| drop(whole::Guard)), 0);
    assert_eq!(safe_points(|| assert_eq!(whole::triangle(3), 6)), 0);
}

#[test]
fn methods_and_async_functions_take_the_attribute() {
    trait Spin {
        #[sfi::preemptible]
        async fn spin(&self) {
            while black_box(true) {}
        }
    }
    impl Spin for () {}
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    assert!(within(SHORT, || runtime.unwrap().block_on(().spin())).is_err());
}

//! A stage that never finishes a packet.

use std::time::Duration;

use pipeline::{Chain, Pool, Stage, State};

use crate::traffic::{drain, number, numbered, numbers};

#[sfi::preemptible]
fn spin_forever() {
    loop {
        std::hint::spin_loop();
    }
}

#[test]
fn an_endless_loop_costs_its_packet() {
    let seen = State::new(Vec::new());
    let stage = Stage::with_state("looper", &seen, |chain, seen| {
        chain.map(move |packet| {
            seen.with(|seen| seen.push(number(packet)));
            if [3, 4, 9].contains(&number(packet)) {
                spin_forever();
            }
        })
    })
    .unwrap();
    stage.domain().set_deadline(Some(Duration::from_millis(50)));
    let pool = Pool::new();
    let (packets, report) = drain(numbered(&pool, 12).batch_size(6).isolate(stage));
    assert_eq!(numbers(&packets), [0, 1, 2, 5, 6, 7, 8, 10, 11]);
    assert_eq!(seen.with(|seen| seen.clone()), numbers(&packets));
    assert_eq!((report.lost, report.recoveries(), pool.in_use()), (3, 3, 9));
}

use std::time::Duration;

use sfi::{Error, Step, Supervision};

use super::{Domain, RRef};
use crate::fixtures::*;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(checkpoint::Checkpointable)]
struct Constant;

impl Count for Constant {
    fn add(&mut self, _: u32) -> u32 {
        99
    }

    fn get(&self) -> u32 {
        99
    }
}

#[test]
fn recovery_climbs_the_ladder() {
    let domain = Domain::new();
    let typed = domain.execute(|| RRef::transactional_with_recovery(|| Counter(1))).unwrap();
    let bare = domain.execute(|| RRef::transactional(Counter(0))).unwrap();
    let object: RRef<dyn Count> = typed.clone().into_dyn();
    assert!(domain.set_fallback(&object, || Constant));
    let ladder = Supervision::within(HOUR).at(2, Step::Restore).at(3, Step::Rebuild);
    domain.supervise(ladder.at(4, Step::Fallback).budget(5));
    let add = || assert!(object.add(10).is_ok() && bare.add(10).is_ok());
    add();
    domain.save_checkpoint().unwrap();
    add();
    for (expected, of_bare) in [(21, 20), (11, 10), (1, 10), (99, 10), (99, 10)] {
        fails!(object.boom(), Fault);
        assert_eq!((object.get(), bare.get()), (Ok(expected), Ok(of_bare)));
    }
    fails!(typed.get(), Lost);
    fails!(typed.into_dyn::<dyn Count>().get(), Lost);
    assert!(fails!(object.boom(), Stopped).to_string().contains("restart budget"));
    fails!(bare.get(), Stopped);
}

#[test]
fn old_faults_are_forgotten() {
    let domain = Domain::new();
    domain.supervise(Supervision::within(Duration::from_millis(1)).budget(1));
    for _ in 0..3 {
        fails!(domain.execute(|| panic!()), Fault);
        std::thread::sleep(Duration::from_millis(3));
    }
}

#[test]
fn back_off_doubles_up_to_its_limit() {
    /// Faults `depth` times, on the way out of calls that were all let in before the first fault.
    fn nest(domain: &Domain, depth: u32) {
        if depth > 0 {
            fails!(domain.execute(|| panic!("{:?}", nest(domain, depth - 1))), Fault);
        }
    }
    let domain = Domain::new();
    let object = domain.execute(|| RRef::with_recovery(Counter::default)).unwrap();
    domain.supervise(Supervision::within(HOUR).back_off(HOUR, HOUR * 5));
    for (faults, hours) in [(1, 1), (2, 2), (3, 4), (4, 5), (40, 5)] {
        nest(&domain, faults);
        let Err(Error::BackingOff(wait)) = object.get() else { panic!() };
        assert_eq!(wait.1.div_duration_f64(HOUR).round(), hours.into());
        domain.restart();
        assert_eq!(object.get(), Ok(0));
    }
}

#[test]
fn calls_resume_after_the_back_off() {
    let (domain, pause) = (Domain::new(), Duration::from_millis(2));
    let object = domain.execute(|| RRef::with_recovery(Counter::default)).unwrap();
    domain.supervise(Supervision::within(HOUR).back_off(pause, pause));
    fails!(object.boom(), Fault);
    std::thread::sleep(pause * 2);
    assert_eq!((object.add(1), object.add(1)), (Ok(1), Ok(2)));
    assert!(domain.stats().time_down >= pause);
}

#[test]
fn a_recovery_function_that_keeps_failing_uses_up_the_budget() {
    let (domain, runs) = (Domain::new(), Tally::default());
    let make = move || Counter([0][runs.bump() as usize]);
    let object = domain.execute(|| RRef::with_recovery(make)).unwrap();
    domain.supervise(Supervision::within(HOUR).budget(2));
    fails!(object.boom(), Fault);
    fails!(object.get(), Fault);
    fails!(object.get(), Stopped);
    assert_eq!(domain.stats().recoveries, 0);
}

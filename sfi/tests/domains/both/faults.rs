use std::panic::{catch_unwind, panic_any};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Domain, RRef};
use crate::fixtures::*;

#[test]
fn a_fault_clears_its_own_table_and_no_other() {
    let (domain, other) = (Domain::new(), Domain::new());
    let plain = domain.execute(|| RRef::new(Counter(1))).unwrap();
    let fresh = domain.execute(|| RRef::with_recovery(|| Counter(2))).unwrap();
    let apart = other.execute(|| RRef::new(Counter(3))).unwrap();
    assert_eq!(fresh.add(5), Ok(7));
    fails!(plain.boom(), Fault);
    fails!(plain.get(), Lost);
    assert_eq!((fresh.get(), apart.get()), (Ok(2), Ok(3)));
    assert_eq!(domain.execute(|| RRef::new(Counter(4))).unwrap().get(), Ok(4));
}

#[test]
fn the_error_names_domain_method_message_and_location() {
    let domain = Domain::named("codec");
    let object = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let (line, result) = (line!(), object.run(job(&|| panic!("bad {}", line!()))));
    let text = fails!(result, Fault).to_string();
    let start = format!("`Count::run` in domain `codec` panicked at {}:{line}:", file!());
    assert!(text.starts_with(&start) && text.ends_with(&format!(": bad {line}")), "{text}");
    assert_eq!(domain.faults()[0].to_string(), text);
}

#[test]
fn a_payload_whose_destructor_panics_is_contained() {
    struct Bomb(u32);
    impl Drop for Bomb {
        fn drop(&mut self) {
            match self.0 {
                0 => panic!("last"),
                left => panic_any(Bomb(left - 1)),
            }
        }
    }
    struct Endless;
    impl Drop for Endless {
        fn drop(&mut self) {
            panic_any(Endless);
        }
    }
    let object = RRef::with_recovery(Counter::default);
    let error = fails!(object.run(job(&|| panic_any(Bomb(3)))), Fault);
    assert!(error.fault().unwrap().location.is_some());
    fails!(object.run(job(&|| panic_any(Endless))), Fault);
    assert_eq!(object.get(), Ok(0));
}

#[test]
fn destructors_that_panic_do_not_stop_the_clearing() {
    let (domain, drops) = (Domain::new(), Tally::default());
    let bomb = || RRef::with_recovery(|| on_drop(|| panic!("in drop")));
    let (first, last, second) = domain.execute(|| (bomb(), RRef::new(drops.witness()), bomb())).unwrap();
    assert_eq!(fails!(first.boom(), Fault).fault().unwrap().message, "boom");
    assert_eq!((drops.count(), first.get(), second.get()), (1, Ok(0), Ok(0)));
    fails!(last.get(), Lost);
    domain.revoke(&first);
    drop(second);
    let messages: Vec<_> = domain.faults().iter().map(|it| it.message.clone()).collect();
    assert_eq!(messages, ["boom", "in drop", "in drop", "in drop", "in drop"]);
}

#[test]
fn a_recovery_function_that_panics_is_tried_again() {
    let (domain, runs) = (Domain::new(), Tally::default());
    let make = move || match runs.bump() {
        1 | 2 => panic!("not yet"),
        run => Counter(run),
    };
    let object = domain.execute(|| RRef::with_recovery(make)).unwrap();
    assert_eq!(fails!(object.boom(), Fault).fault().unwrap().message, "boom");
    assert_eq!(fails!(object.get(), Fault).fault().unwrap().message, "not yet");
    assert_eq!(object.get(), Ok(3));
}

#[test]
fn recovery_functions_that_cause_faults_come_to_an_end() {
    let domain = Domain::new();
    let mine = domain.execute(|| RRef::with_recovery(Counter::default)).unwrap();
    let reckless = |mine: RRef<Counter>| {
        RRef::with_recovery(move || Counter(mine.boom().is_err().into()))
    };
    let objects: Vec<_> = (0..20).map(|_| domain.execute_with(mine.clone(), reckless).unwrap()).collect();
    fails!(mine.boom(), Fault);
    assert!(objects.iter().all(|object| object.get() == Ok(1)));
}

#[test]
fn a_destructor_can_call_while_its_caller_unwinds() {
    let (callee, outer) = (RRef::with_recovery(Counter::default), RRef::new(Counter(0)));
    let results = Mutex::new(Vec::new());
    let unwind = || {
        let _guard = on_drop(|| {
            let mut results = results.lock().unwrap();
            results.push(callee.add(2).ok());
            results.push(callee.boom().ok().map(|()| 0));
            results.push(callee.add(3).ok());
        });
        panic!("outer");
    };
    let error = fails!(outer.run(job(&unwind)), Fault);
    let fault = error.fault().unwrap();
    assert_eq!((&*fault.message, &*fault.location.as_ref().unwrap().file), ("outer", file!()));
    assert!(catch_unwind(unwind).is_err());
    assert_eq!(*results.lock().unwrap(), [Some(2), None, Some(3), Some(5), None, Some(3)]);
}

#[test]
fn reentry_is_an_error_and_not_a_fault() {
    let (a, b) = (RRef::new(Counter(0)), RRef::new(Counter(0)));
    let back = || _ = fails!(a.get(), Busy);
    assert_eq!(a.run(job(&|| assert_eq!(b.run(job(&back)), Ok(1)))), Ok(1));
    assert_eq!(a.look(job(&back)), Ok(()));
}

#[test]
fn the_drop_waits_for_a_call_in_progress() {
    for destroy in [false, true] {
        let (domain, drops) = (Domain::new(), Tally::default());
        let object = domain.execute(|| RRef::new(drops.witness())).unwrap();
        let end = || {
            match destroy {
                true => domain.destroy(),
                false => assert!(domain.revoke(&object)),
            }
            assert_eq!(drops.count(), 0);
        };
        assert_eq!((object.run(job(&end)), drops.count()), (Ok(1), 1));
        assert!(object.get().is_err());
    }
}

#[test]
fn an_outer_frame_finishes_on_its_old_state() {
    let (domain, drops) = (Domain::new(), Tally::default());
    let tally = drops.clone();
    let outer = domain.execute(|| RRef::with_recovery(move || tally.witness())).unwrap();
    let inner = domain.execute(|| RRef::with_recovery(Counter::default)).unwrap();
    let nested = || {
        fails!(inner.boom(), Fault);
        assert_eq!((inner.get(), drops.count()), (Ok(0), 0));
    };
    assert_eq!(outer.run(job(&nested)), Ok(1));
    assert_eq!((drops.count(), outer.get()), (1, Ok(0)));
}

#[test]
fn all_old_states_go_before_a_new_one_is_made() {
    let (domain, made, drops) = (Domain::new(), Tally::default(), Tally::default());
    let make = || {
        let (made, drops) = (made.clone(), drops.clone());
        RRef::with_recovery(move || {
            assert!(made.bump() < 2 || drops.count() == 2);
            drops.witness()
        })
    };
    let (first, _second) = domain.execute(|| (make(), make())).unwrap();
    fails!(first.boom(), Fault);
    assert_eq!((made.count(), domain.faults().len()), (4, 1));
}

#[test]
fn current_is_right_in_nested_calls_destructors_and_recovery() {
    let (home, away) = (Domain::new(), Domain::new());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let note = move || log.lock().unwrap().push(Domain::current());
    let make = move || {
        note();
        on_drop(note.clone())
    };
    let object = home.execute(|| RRef::with_recovery(make)).unwrap();
    let visit = |object: RRef<_>| {
        assert!(object.look(job(&|| assert_eq!(Domain::current(), Some(home.id())))).is_ok());
        fails!(object.boom(), Fault);
        drop(object);
        Domain::current()
    };
    assert_eq!(away.execute_with(object, visit), Ok(Some(away.id())));
    assert_eq!(*seen.lock().unwrap(), [Some(home.id()); 4]);
    assert_eq!(Domain::current(), None);
}

struct Member(Arc<Mutex<u32>>);

impl Count for Member {
    fn add(&mut self, amount: u32) -> u32 {
        *self.0.lock().unwrap() += amount;
        self.get()
    }

    fn get(&self) -> u32 {
        *self.0.lock().unwrap()
    }
}

#[test]
fn one_function_rebuilds_objects_that_share_state() {
    let (domain, runs) = (Domain::new(), Tally::default());
    let tally = runs.clone();
    let make = move || {
        assert!(tally.bump() != 3, "this once");
        let shared = Arc::new(Mutex::new(0));
        [(); 3].map(|()| Member(shared.clone()))
    };
    let [a, b, c] = domain.with_recovery(make).unwrap();
    fails!(a.boom(), Fault);
    assert_eq!((a.add(1), b.add(1), c.add(1), runs.count()), (Ok(1), Ok(2), Ok(3), 2));

    // A member that is busy joins the new state when it returns.
    let nested = || assert!(b.boom().is_err() && b.add(10) == Ok(10));
    assert_eq!(a.run(job(&nested)), Ok(5));
    assert_eq!((a.get(), runs.count()), (Ok(10), 3));

    drop(c);
    fails!(b.boom(), Fault);
    assert_eq!((a.add(1), b.add(1), runs.count()), (Ok(1), Ok(2), 5));
}

#[test]
fn a_recovery_function_may_call_its_own_object() {
    let own = Arc::new(OnceLock::new());
    thread_local!(static OWN: std::cell::RefCell<Option<RRef<Counter>>> = const { std::cell::RefCell::new(None) });
    let answer = own.clone();
    let object = RRef::with_recovery(move || {
        OWN.with_borrow(|it| it.as_ref().map(|it| answer.set(it.get())));
        Counter(0)
    });
    // Dropped when the thread ends, after some of this crate's own thread-locals.
    OWN.set(Some(object.clone()));
    fails!(object.boom(), Fault);
    fails!(own.get().unwrap().clone(), Busy);
    assert_eq!(object.get(), Ok(0));
}

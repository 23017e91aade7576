use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Mutex;

use checkpoint::{Checkpointable, UndoMap};
use sfi::{Exchange, WindowPolicy};

use super::{Domain, RRef};
use crate::fixtures::*;

fn exact<const N: usize>() -> [RRef<Counter>; N] {
    [(); N].map(|()| RRef::transactional(Counter(0)))
}

fn values<const N: usize>(objects: [&RRef<Counter>; N]) -> [u32; N] {
    objects.map(|object| object.get().unwrap())
}

/// Calls `object`, does `work` inside the call, and then panics there.
fn fault_after<R>(object: &RRef<Counter>, work: impl Fn() -> R) -> Result<u32, sfi::Error> {
    let result = object.run(job(&|| {
        work();
        panic!("planned");
    }));
    assert_eq!(result.as_ref().unwrap_err().fault().unwrap().message, "planned");
    result
}

#[test]
fn an_undone_call_clears_nothing_and_committed_state_survives_other_faults() {
    let domain = Domain::new();
    let make = || (RRef::transactional(Counter(0)), RRef::new(Counter(7)));
    let (exact, plain) = domain.execute(make).unwrap();
    assert_eq!(exact.add(5), Ok(5));
    fails!(exact.boom(), Fault);
    assert_eq!(values([&exact, &plain]), [5, 7]);
    fails!(plain.boom(), Fault);
    fails!(domain.execute(|| panic!()), Fault);
    assert_eq!(exact.get(), Ok(5));
}

#[test]
fn joined_objects_are_undone_together() {
    let [a, b, c] = exact();
    let work = || assert!(b.add(1).is_ok() && b.run(job(&|| _ = c.add(1))).is_ok() && c.add(1).is_ok());
    fails!(fault_after(&a, work), Fault);
    assert_eq!(values([&a, &b, &c]), [0, 0, 0]);
    assert_eq!(a.run(job(&work)), Ok(1));
    fails!(fault_after(&a, work), Fault);
    assert_eq!(values([&a, &b, &c]), [1, 2, 2]);
}

#[test]
fn a_nested_fault_undoes_only_its_own_call() {
    let [a, b, c] = exact();
    let work = || {
        assert_eq!((b.add(10), c.add(10)), (Ok(10), Ok(10)));
        fails!(fault_after(&b, || c.add(1)), Fault);
        assert_eq!(values([&b, &c]), [10, 10]);
    };
    fails!(fault_after(&a, work), Fault);
    assert_eq!(a.run(job(&work)), Ok(1));
    assert_eq!(values([&a, &b, &c]), [1, 10, 10]);
}

#[test]
fn read_only_calls_leave_the_window_open_and_pass_it_on() {
    let ([a, b], plain) = (exact(), RRef::new(Counter(3)));
    fails!(fault_after(&a, || plain.look(job(&|| _ = b.add(1)))), Fault);
    assert_eq!(values([&a, &b]), [0, 0]);
    fails!(a.look(job(&|| panic!("{:?}", b.add(1)))), Fault);
    assert_eq!(b.get(), Ok(0));
    fails!(fault_after(&a, || plain.peek()), Stopped);
}

#[test]
fn a_fault_in_a_closed_window_stops_the_domain_and_says_why() {
    let (domain, [b], plain) = (Domain::new(), exact(), RRef::new(Counter(0)));
    let make = || (RRef::transactional(Counter(0)), RRef::with_recovery(Counter::default));
    let (a, sibling) = domain.execute(make).unwrap();
    let work = || b.run(job(&|| _ = plain.add(1)));
    assert_eq!(a.run(job(&|| _ = work())), Ok(1));
    let error = fails!(fault_after(&a, work), Stopped);
    assert!(error.to_string().contains("closed by a call of `Count::add`"), "{error}");
    assert_eq!([a.get(), sibling.get(), domain.execute(|| 0)], [(); 3].map(|()| Err(error.clone())));
    assert_eq!(values([&b, &plain]), [2, 2]);
    domain.restart();
    assert_eq!(values([&a, &sibling]), [1, 0]);
}

#[test]
fn whatever_cannot_be_undone_closes_the_window() {
    let other = Domain::new();
    let victim = other.execute(|| RRef::new(Counter(0))).unwrap();
    let acts: [&dyn Fn(); 5] = [
        &|| sfi::irreversible("a write"),
        &|| _ = other.execute(|| ()),
        &|| other.publish("name", &victim),
        &|| _ = other.revoke(&victim),
        &|| other.destroy(),
    ];
    for act in acts {
        fails!(fault_after(&exact::<1>()[0], act), Stopped);
    }
}

#[test]
fn a_call_after_the_closing_has_a_window_of_its_own() {
    let [a, b] = exact();
    let work = || {
        sfi::irreversible("a write");
        fails!(b.boom(), Fault);
    };
    assert_eq!((a.run(job(&work)), b.get()), (Ok(1), Ok(0)));
}

#[test]
fn the_pessimistic_policy_closes_on_any_call() {
    let (domain, [b]) = (Domain::new(), exact());
    domain.set_window_policy(WindowPolicy::Pessimistic);
    let a = domain.execute(|| RRef::transactional(Counter(0))).unwrap();
    fails!(a.boom(), Fault);
    fails!(fault_after(&a, || b.get()), Stopped);
}

#[test]
fn effects_wait_for_the_outermost_commit() {
    let ([a, b], log) = (exact(), Rc::new(RefCell::new(Vec::new())));
    let say = |word: &'static str| {
        let log = log.clone();
        sfi::defer(move || log.borrow_mut().push((word, Domain::current())));
    };
    let work = || {
        say("first");
        fails!(fault_after(&b, || say("undone")), Fault);
        b.run(job(&|| say("second"))).unwrap();
        assert!(log.borrow().is_empty());
    };
    fails!(fault_after(&a, work), Fault);
    a.run(job(&work)).unwrap();
    say("at once");
    let (home_a, home_b) = (Some(RRef::domain(&a)), Some(RRef::domain(&b)));
    assert_eq!(log.take(), [("first", home_a), ("second", home_b), ("at once", None)]);

    // The finished call stands, and so does its effect.
    fails!(fault_after(&a, || (work(), sfi::irreversible("a write"))), Stopped);
    assert_eq!(log.take(), [("second", home_b)]);
}

#[test]
fn an_effect_may_call_its_object_and_stops_the_domain_if_it_panics() {
    let [a] = exact();
    let again = || {
        let a = a.clone();
        sfi::defer(move || assert_eq!(a.add(10), Ok(11)));
    };
    assert_eq!((a.run(job(&again)), a.get()), (Ok(1), Ok(11)));
    assert_eq!(a.run(job(&again)), Ok(12));
    fails!(a.get(), Stopped);
}

#[test]
fn calls_by_destructors_are_undone_with_the_rest() {
    let [a, b] = exact();
    let result = a.run(job(&|| {
        let b = b.clone();
        let _temporary = RRef::new(on_drop(move || _ = b.add(1)));
        panic!();
    }));
    fails!(result, Fault);
    assert_eq!(b.get(), Ok(0));
}

#[test]
fn a_joined_object_may_be_revoked_or_dropped() {
    let (domain, [a]) = (Domain::new(), exact());
    let b = domain.execute(|| RRef::transactional(Counter(0))).unwrap();
    let work = || {
        assert!(b.add(1).is_ok() && domain.revoke(&b));
        fails!(b.get(), Revoked);
    };
    assert_eq!(a.run(job(&work)), Ok(1));
    fails!(fault_after(&a, || exact::<1>()[0].add(1)), Fault);
}

#[derive(Checkpointable, Default)]
struct Registry {
    members: UndoMap<u32, RRef<Counter>>,
    newest: Option<RRef<Counter>>,
    changes: Mutex<u32>,
}

#[derive(Exchange)]
#[expect(dead_code)]
struct Opaque(u32);

#[derive(Exchange, Checkpointable)]
struct Saveable(u32);

#[derive(Exchange)]
#[expect(dead_code)]
struct Lender<'a>(Option<Box<Lender<'a>>>, &'a mut u32);

#[derive(Exchange)]
#[expect(dead_code)]
struct Reader<'a>(Option<Box<Reader<'a>>>, &'a u32);

#[sfi::interface]
trait Register {
    fn put(&mut self, member: Option<RRef<Counter>>, fail: bool);
    fn sum(&self, fail: bool) -> u32;
    fn fill(&mut self, vector: &mut Vec<u8>, slice: &mut [u8], saveable: &mut Saveable) {
        (*vector, slice[0], saveable.0) = (vec![9; 9], 9, 9);
        panic!();
    }
    fn take<T>(&mut self, _argument: T) {
        panic!();
    }
}

impl Register for Registry {
    fn put(&mut self, member: Option<RRef<Counter>>, fail: bool) {
        self.members.remove(&0);
        self.members.extend(member.clone().map(|member| (0, member)));
        self.newest = member;
        assert!(!fail);
    }

    fn sum(&self, fail: bool) -> u32 {
        let mut changes = self.changes.lock().unwrap();
        *changes += 100;
        assert!(!fail);
        *changes + self.members.values().chain(&self.newest).map(|it| it.get().unwrap()).sum::<u32>()
    }
}

#[test]
fn state_keeps_rrefs_by_identity_and_is_not_poisoned() {
    let (registry, member) = (RRef::transactional(Registry::default()), RRef::new(Counter(0)));
    registry.put(Some(member.clone()), false).unwrap();
    fails!(registry.put(None, true), Fault);
    fails!(registry.sum(true), Fault);
    member.add(4).unwrap();
    drop(member);
    assert_eq!(registry.sum(false), Ok(108));
}

#[test]
fn mutable_arguments_are_put_back_or_close_the_window() {
    let registry = || RRef::transactional(Registry::default());
    let (mut vector, mut slice, mut saveable) = (vec![1], [2], Saveable(3));
    fails!(registry().fill(&mut vector, &mut slice, &mut saveable), Fault);
    assert_eq!((vector, slice, saveable.0), (vec![1], [2], 3));

    let lent = &mut Opaque(0);
    fails!(registry().take(lent), Stopped);
    fails!(registry().take(vec![Some(&mut 0)]), Stopped);
    fails!(registry().take(Lender(None, &mut 0)), Stopped);
    fails!(registry().take((Reader(None, &0), &Opaque(0))), Fault);
}

/// A count that can be saved, but not loaded again.
#[derive(Checkpointable)]
struct OneWay(#[checkpoint(with = one_way)] u32);

mod one_way {
    pub fn save(count: &u32) -> u32 {
        *count
    }

    pub fn load(_: u32) -> Result<u32, &'static str> {
        Err("no way back")
    }
}

impl Count for OneWay {
    fn add(&mut self, amount: u32) -> u32 {
        self.0 += amount;
        self.0
    }

    fn get(&self) -> u32 {
        self.0
    }
}

#[test]
fn a_state_that_could_not_be_undone_never_serves_again() {
    let domain = Domain::new();
    let object = domain.execute(|| RRef::transactional(OneWay(0))).unwrap();
    fails!(object.boom(), Fault);
    assert!(fails!(object.get(), Stopped).to_string().contains("no way back"));
    domain.restart();
    fails!(object.get(), Lost);
}

#[derive(Checkpointable)]
struct Bomb(u8);

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

#[derive(Checkpointable)]
struct Bombs(Vec<Bomb>);

impl Count for Bombs {
    fn add(&mut self, _: u32) -> u32 {
        self.0.push(Bomb(0));
        self.get()
    }

    fn get(&self) -> u32 {
        self.0.len() as u32
    }
}

#[test]
fn a_destructor_that_panics_does_not_spoil_the_undo() {
    let domain = Domain::new();
    let bombs = domain.execute(|| RRef::transactional(Bombs(Vec::new()))).unwrap();
    fails!(bombs.boom(), Fault);
    assert_eq!((bombs.get(), domain.stats().faults), (Ok(0), 2));
}

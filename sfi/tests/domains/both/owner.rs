use std::sync::{Arc, Mutex};

use super::{Domain, RRef};
use crate::fixtures::*;

#[test]
fn revoking_ends_every_clone_and_survives_recovery() {
    let (domain, drops) = (Domain::new(), Tally::default());
    let tally = drops.clone();
    let object = domain.execute(|| RRef::with_recovery(move || tally.witness())).unwrap();
    let erased: RRef<dyn Count> = object.clone().into_dyn();
    assert!(!Domain::new().revoke(&object));
    assert_eq!(erased.add(1), Ok(1));
    assert!(domain.revoke(&object));
    assert_eq!(drops.count(), 1);
    fails!(domain.execute(|| panic!()), Fault);
    fails!(object.get(), Revoked);
    fails!(erased.get(), Revoked);
    drop((object, erased));
    assert_eq!(drops.count(), 1);
}

#[test]
fn revoking_a_delegated_copy_ends_only_what_came_from_it() {
    let domain = Domain::new();
    let object = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let (left, right) = (RRef::delegate(&object), RRef::delegate(&object));
    let further: RRef<dyn Count> = RRef::delegate(&left.clone()).into_dyn();
    assert_eq!(further.add(1), Ok(1));
    domain.revoke(&left);
    fails!(left.get(), Revoked);
    fails!(further.get(), Revoked);
    fails!(RRef::delegate(&left).get(), Revoked);
    assert_eq!((object.add(1), right.add(1)), (Ok(2), Ok(3)));
}

#[test]
fn destroying_drops_all_that_the_domain_holds() {
    let (domain, drops) = (Domain::new(), Tally::default());
    let captured = drops.witness();
    let make = move || Counter(Count::get(&captured));
    let objects = domain.execute(|| (RRef::new(drops.witness()), RRef::with_recovery(make))).unwrap();
    let exact = domain.execute(|| RRef::transactional(Counter(0))).unwrap();
    domain.publish("foreign", &RRef::new(drops.witness()));
    let late = domain.execute(|| {
        domain.destroy();
        RRef::new(drops.witness())
    });
    assert_eq!(drops.count(), 4);
    for result in [objects.0.get(), objects.1.get(), exact.get(), late.unwrap().get()] {
        fails!(result, Destroyed);
    }
    domain.restart();
    fails!(domain.execute(|| ()), Destroyed);
}

#[test]
fn the_last_rref_frees_the_object_and_the_last_handle_its_names() {
    let (domain, drops) = (Domain::new(), Tally::default());
    let make = || domain.execute(|| RRef::new(drops.witness())).unwrap();
    let (object, kept) = (make(), make());
    domain.publish("named", &make());
    let copy: RRef<dyn Count> = RRef::delegate(&object).into_dyn();
    drop(object);
    assert_eq!((copy.add(1), drops.count()), (Ok(1), 0));
    drop(copy);
    assert_eq!(drops.count(), 1);
    drop(domain);
    assert_eq!((drops.count(), kept.add(1)), (2, Ok(1)));
}

#[test]
fn a_policy_sees_caller_object_and_method() {
    let (domain, guest) = (Domain::new(), Domain::new());
    let early = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    domain.set_policy(move |request| {
        assert_ne!(request.method, "peek");
        log.lock().unwrap().push((request.caller, request.object, request.method));
        request.caller.is_none() || request.read_only
    });
    let late = domain.execute(|| RRef::new(Counter(0))).unwrap();
    assert_eq!(early.add(1), Ok(1));
    fails!(guest.execute(|| late.add(1)).unwrap(), Refused);
    assert_eq!(guest.execute(|| late.get()), Ok(Ok(0)));
    fails!(early.peek(), Refused);
    let (caller, late_id) = (Some(guest.id()), RRef::id(&late));
    let expected = [(None, RRef::id(&early), "add"), (caller, late_id, "add"), (caller, late_id, "get")];
    assert_eq!(*seen.lock().unwrap(), expected);
    domain.clear_policy();
    assert_eq!(guest.execute(|| early.add(1)), Ok(Ok(2)));
}

#[test]
fn names_are_looked_up_by_type() {
    let domain = Domain::new();
    let object = domain.execute(|| RRef::with_recovery(|| Counter(3))).unwrap();
    domain.publish("count", &object.clone().into_dyn::<dyn Count>());
    fails!(object.boom(), Fault);
    assert_eq!(domain.lookup::<dyn Count>("count").unwrap().get(), Ok(3));
    let wrong = fails!(domain.lookup::<Counter>("count"), Unpublished).to_string();
    assert!(wrong.contains("dyn domains::fixtures::Count`, not a"), "{wrong}");
    domain.revoke(&object);
    fails!(domain.lookup::<dyn Count>("count"), Unpublished);
    assert!(domain.unpublish("count") && !domain.unpublish("count"));
}

#[test]
fn counters_add_up() {
    let domain = Domain::new();
    let make = || (RRef::with_recovery(Counter::default), RRef::transactional(Counter(0)));
    let (plain, exact) = domain.execute(make).unwrap();
    for _ in 0..3 {
        assert!(plain.add(1).is_ok() && exact.add(1).is_ok());
    }
    assert!(plain.boom().is_err() && exact.boom().is_err());
    assert!(exact.run(job(&|| sfi::irreversible("I/O"))).is_ok());
    domain.revoke(&plain);
    fails!(plain.get(), Revoked);
    let stats = domain.stats();
    assert_eq!((stats.calls, stats.faults, stats.recoveries), (10, 2, 2));
    assert_eq!(stats.recoverable_share(), 0.4);
    drop(exact);
    assert_eq!(domain.stats(), stats);
}

#[test]
fn long_chains_drop_without_deep_recursion() {
    struct Link(#[expect(dead_code)] Option<RRef<Link>>);
    let domain = Domain::new();
    let chain = || (0..20_000).fold(None, |next, _| Some(RRef::new(Link(next))));
    drop(domain.execute(chain).unwrap());
    let object = RRef::new(Counter(1));
    let delegated = (0..100_000).fold(object, |copy, _| RRef::delegate(&copy));
    assert_eq!(delegated.get(), Ok(1));
}

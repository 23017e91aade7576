use checkpoint::Checkpointable;
use sfi::Upgrade;

use super::{Domain, RRef};
use crate::fixtures::*;

/// Adds double. It refuses to start from 13, and panics over 14.
#[derive(Checkpointable)]
struct Doubler(Box<u32>);

impl TryFrom<&Counter> for Doubler {
    type Error = &'static str;

    fn try_from(old: &Counter) -> Result<Self, Self::Error> {
        assert_ne!(old.0, 14);
        (old.0 != 13).then(|| Self(Box::new(old.0))).ok_or("unlucky")
    }
}

impl TryFrom<Counter> for Doubler {
    type Error = &'static str;

    fn try_from(old: Counter) -> Result<Self, Self::Error> {
        Self::try_from(&old)
    }
}

impl Count for Doubler {
    fn add(&mut self, amount: u32) -> u32 {
        *self.0 += 2 * amount;
        *self.0
    }

    fn get(&self) -> u32 {
        *self.0
    }
}

fn serve(make: fn() -> RRef<Counter>) -> (Domain, RRef<dyn Count>) {
    let domain = Domain::new();
    let object = domain.execute(make).unwrap().into_dyn();
    (domain, object)
}

fn upgrade(objects: &[&(Domain, RRef<dyn Count>)]) -> Result<(), sfi::Error> {
    let add = |upgrade: Upgrade<_>, (domain, object): &&_| upgrade.convert::<Counter, Doubler>(domain, object);
    objects.iter().fold(Upgrade::new(), add).apply()
}

#[test]
fn objects_keep_their_handles_state_and_kind_of_recovery() {
    let plain = serve(|| RRef::new(Counter(1)));
    let fresh = serve(|| RRef::with_recovery(|| Counter(2)));
    let exact = serve(|| RRef::transactional(Counter(3)));
    let delegated = RRef::delegate(&plain.1);
    upgrade(&[&plain, &fresh, &exact]).unwrap();
    assert_eq!([&delegated, &fresh.1, &exact.1].map(|it| it.add(5)), [Ok(11), Ok(12), Ok(13)]);
    assert!([&plain, &fresh, &exact].iter().all(|it| it.1.boom().is_err()));
    fails!(delegated.get(), Lost);
    assert_eq!((fresh.1.add(1), exact.1.add(1)), (Ok(4), Ok(15)));
}

#[test]
fn a_failed_conversion_leaves_every_old_version_running() {
    for (start, reason) in [(13, "unlucky"), (14, "panicked")] {
        let [first, bad, last] = [(); 3].map(|()| serve(|| RRef::transactional(Counter(0))));
        assert!(first.1.add(1).is_ok() && bad.1.add(start).is_ok());
        assert!(fails!(upgrade(&[&first, &bad, &last]), Upgrade).to_string().contains(reason));
        assert_eq!([&first, &bad, &last].map(|it| it.1.add(2)), [Ok(3), Ok(start + 2), Ok(2)]);
        upgrade(&[&first, &bad, &last]).unwrap();
        assert_eq!(first.1.add(2), Ok(7));
    }
}

#[test]
fn a_conversion_may_borrow_the_old_state() {
    let by_ref = |(domain, object): &(Domain, RRef<dyn Count>)| {
        Upgrade::new().convert_ref::<Counter, Doubler>(domain, object).apply()
    };
    let plain = serve(|| RRef::new(Counter(14)));
    fails!(by_ref(&plain), Upgrade);
    assert_eq!((plain.1.add(1), by_ref(&plain), plain.1.add(1)), (Ok(15), Ok(()), Ok(17)));
    fails!(by_ref(&serve(|| RRef::transactional(Counter(0)))), Upgrade);
}

#[test]
fn an_upgrade_that_would_strand_a_caller_is_refused() {
    let domain = Domain::new();
    let typed = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let served = (domain, typed.clone().into_dyn());
    let says = |result, words| assert!(fails!(result, Upgrade).to_string().contains(words));
    says(upgrade(&[&served]), "RRef<domains::fixtures::Counter>");
    drop(typed);
    says(upgrade(&[&served, &served]), "twice");
    says(upgrade(&[&(Domain::new(), served.1.clone())]), "not in the domain");
    served.1.run(job(&|| _ = fails!(upgrade(&[&served]), Busy))).unwrap();
    upgrade(&[&served]).unwrap();
    says(upgrade(&[&served]), "is not a `domains::fixtures::Counter`");
    served.0.revoke(&served.1);
    says(upgrade(&[&served]), "revoked");
}

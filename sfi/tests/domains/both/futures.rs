use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll::{self, Pending, Ready};
use std::task::{Context, Wake};

use sfi::{AssertExchange, DomainId};

use super::{Domain, RRef};
use crate::fixtures::*;

type Nested<'a> = AssertExchange<Pin<&'a mut dyn Future<Output = Result<u32, sfi::Error>>>>;

async fn yield_once() {
    let mut yielded = false;
    poll_fn(|_| if std::mem::replace(&mut yielded, true) { Ready(()) } else { Pending }).await;
}

#[sfi::interface]
trait Slow: Count {
    async fn add_slowly(&mut self, amount: &u32) -> u32 {
        yield_once().await;
        self.add(*amount)
    }

    async fn homes(&self, guard: AssertExchange<impl Sized>) -> [Option<DomainId>; 2] {
        let first = Domain::current();
        yield_once().await;
        drop(guard);
        [first, Domain::current()]
    }

    fn boom_slowly(&mut self) -> impl Future<Output = ()> {
        async {
            yield_once().await;
            self.boom();
        }
    }

    async fn relay(&mut self, nested: Nested<'_>) -> Result<u32, sfi::Error> {
        yield_once().await;
        nested.0.await
    }
}

impl<T: Count> Slow for T {}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    Tally::default().poll(future)
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    (0..5).find_map(|_| if let Ready(it) = poll(future.as_mut()) { Some(it) } else { None }).unwrap()
}

#[test]
fn each_poll_and_the_drop_run_in_the_domain() {
    let domain = Domain::new();
    let object = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let home = Some(domain.id());
    assert_eq!(finish(object.homes(AssertExchange(()))), Ok([home; 2]));

    let guard = on_drop(|| panic!("{}", Domain::current() == home));
    let mut call = Box::pin(object.homes(AssertExchange(guard)));
    assert!(poll(call.as_mut()).is_pending());
    assert_eq!(Domain::current(), None);
    drop(call);
    assert_eq!((&*domain.faults()[0].message, object.add(1)), ("true", Ok(1)));
}

#[test]
fn a_panic_in_a_later_poll_is_recovered() {
    let object = RRef::with_recovery(Counter::default);
    assert_eq!(finish(object.add_slowly(&4)), Ok(4));
    assert_eq!(fails!(finish(object.boom_slowly()), Fault).fault().unwrap().call.method, "boom_slowly");
    assert_eq!(finish(object.add_slowly(&1)), Ok(1));
}

#[test]
fn readers_overlap_and_writers_take_turns() {
    let (object, wakes) = (RRef::new(Counter(0)), Tally::default());
    let read = || Box::pin(object.homes(AssertExchange(())));
    let (mut first, mut second) = (read(), read());
    assert!(poll(first.as_mut()).is_pending() && poll(second.as_mut()).is_pending());
    assert_eq!(object.get(), Ok(0));
    fails!(object.add(1), Busy);

    let (mut quitter, mut writer) = (Box::pin(object.add_slowly(&1)), pin!(object.add_slowly(&2)));
    assert!(poll(quitter.as_mut()).is_pending() && wakes.poll(writer.as_mut()).is_pending());
    assert!(poll(second.as_mut()).is_ready() && poll(first.as_mut()).is_ready());
    drop(quitter);
    assert_eq!(wakes.count(), 1);
    assert!(poll(writer.as_mut()).is_pending());
    fails!(object.get(), Busy);
    assert_eq!(poll(writer), Ready(Ok(2)));
}

#[test]
fn a_suspended_call_keeps_the_state_until_it_is_woken_to_fail() {
    for revoke in [false, true] {
        let (domain, drops, wakes) = (Domain::new(), Tally::default(), Tally::default());
        let tally = drops.clone();
        let object = domain.execute(|| RRef::with_recovery(move || tally.witness())).unwrap();
        let mut call = pin!(object.add_slowly(&1));
        assert!(wakes.poll(call.as_mut()).is_pending());
        assert!(if revoke { domain.revoke(&object) } else { domain.execute(|| panic!()).is_err() });
        assert_eq!((drops.count(), wakes.count()), (0, 1));
        assert!(matches!(poll(call), Ready(Err(_))));
        assert_eq!((drops.count(), object.get().ok()), (1, (!revoke).then_some(0)));
    }
}

#[test]
fn a_waker_that_panics_does_not_keep_the_others_asleep() {
    struct Broken;
    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            panic!("broken waker");
        }
    }
    let (domain, wakes) = (Domain::new(), Tally::default());
    let object = domain.execute(|| RRef::new(Counter(0))).unwrap();
    let (first, second) = (pin!(object.homes(AssertExchange(()))), pin!(object.homes(AssertExchange(()))));
    assert!(first.poll(&mut Context::from_waker(&Arc::new(Broken).into())).is_pending());
    assert!(wakes.poll(second).is_pending() && domain.revoke(&object));
    assert_eq!((wakes.count(), &*domain.faults()[0].message), (1, "broken waker"));
}

#[test]
fn a_forgotten_call_keeps_its_loan_until_the_object_goes() {
    let drops = Tally::default();
    let object = RRef::new(drops.witness());
    let mut call = std::mem::ManuallyDrop::new(Box::pin(object.add_slowly(&1)));
    assert!(poll(call.as_mut()).is_pending());
    fails!(object.get(), Busy);
    drop(object);
    assert_eq!(drops.count(), 1);
}

#[test]
fn calls_that_wait_for_each_other_get_an_error() {
    let (a, b) = (RRef::new(Counter(0)), RRef::new(Counter(0)));
    fails!(finish(a.relay(AssertExchange(pin!(a.add_slowly(&1))))).unwrap(), Busy);

    let (to_a, to_b) = (pin!(a.add_slowly(&1)), pin!(b.add_slowly(&1)));
    let mut first = pin!(a.relay(AssertExchange(to_b)));
    let mut second = pin!(b.relay(AssertExchange(to_a)));
    assert!(poll(first.as_mut()).is_pending() && poll(second.as_mut()).is_pending());
    assert!(poll(first.as_mut()).is_pending());
    fails!(finish(second).unwrap(), Deadlock);
    assert_eq!(finish(first), Ok(Ok(1)));
}

#[test]
fn a_transactional_object_refuses_async_methods() {
    let object = RRef::transactional(Counter(0));
    fails!(finish(object.add_slowly(&1)), AsyncTransaction);
    assert_eq!(object.get(), Ok(0));
}

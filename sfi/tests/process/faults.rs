use std::thread;

use sfi::Cause;
use sfi::deadline::within;
use sfi::process::{Builder, RRef};

use crate::victim::{Doom, VictimRemote, spawn};
use crate::{SHORT, assert_says, cause, owned};

const CRASHES: [(Doom, Cause); 10] = [
    (Doom::Panic, Cause::Panic),
    (Doom::PanicWhileUnwinding, Cause::Abort),
    (Doom::Abort, Cause::Abort),
    (Doom::Segfault, Cause::Segfault),
    (Doom::StackOverflow, Cause::StackOverflow),
    (Doom::OneHugeAllocation, Cause::OutOfMemory),
    (Doom::ManySmallAllocations, Cause::OutOfMemory),
    (Doom::Exit, Cause::Exit),
    (Doom::Signal(libc::SIGKILL), Cause::Killed),
    (Doom::Signal(libc::SIGSEGV), Cause::Segfault),
];

#[test]
fn each_crash_is_named_and_loses_only_its_call() {
    for adjust in [
        |plain| plain,
        |plain: Builder| plain.sandbox().stack_size(0),
    ] {
        let (builder, domain) = owned();
        let victim = spawn(adjust(builder).memory_limit(16 << 20));
        for (total, (doom, expected)) in (1..).zip(CRASHES) {
            assert_eq!(victim.add(1), Ok(total));
            assert_eq!(cause(victim.meet(doom)), expected, "{doom:?}");
            assert_eq!(victim.total(), Ok(total));
        }
        let stats = domain.stats();
        assert_eq!((stats.calls, stats.faults, stats.recoveries), (30, 10, 10));
    }
}

#[test]
fn a_hang_is_cut_off_by_the_domains_deadline() {
    let (builder, domain) = owned();
    let victim = spawn(builder);
    for (total, doom) in (1..).zip([Doom::Spin, Doom::Sleep, Doom::Signal(libc::SIGSTOP)]) {
        assert_eq!(victim.add(1), Ok(total));
        domain.set_deadline(Some(SHORT));
        assert!(victim.meet(doom).unwrap_err().is_timeout());
        domain.set_deadline(None);
    }
    assert_eq!(
        cause(spawn(Builder::new().deadline(SHORT)).meet(Doom::Spin)),
        Cause::Deadline
    );
}

#[test]
fn a_hang_is_cut_off_by_the_callers_deadline() {
    let victim = spawn(Builder::new());
    victim.add(7).unwrap();
    assert!(within(SHORT, || victim.meet(Doom::Spin)).is_err());
    assert_eq!(victim.total(), Ok(7));
}

#[test]
fn the_error_names_the_domain_the_method_and_the_place() {
    let (builder, domain) = owned();
    let victim = spawn(builder);
    let error = victim.meet(Doom::Panic).unwrap_err();
    for words in [
        "`Victim::meet`",
        "`counter`",
        "victim.rs:",
        "doomed\\u{1b}[2J",
    ] {
        assert_says(Err::<(), _>(error.clone()), words);
    }
    assert_says(victim.meet(Doom::Exit), "exit status: 3");
    assert_eq!(domain.faults().len(), 2);
}

#[test]
fn a_state_that_grew_to_the_memory_limit_comes_back() {
    let (builder, domain) = owned();
    let victim = spawn(builder.memory_limit(4 << 20));
    let sizes = std::iter::repeat_with(|| victim.hold(100_000)).take(100);
    let largest = sizes.map_while(Result::ok).last().unwrap();
    assert!((1 << 19..4 << 20).contains(&largest), "{largest}");
    assert_eq!(domain.faults()[0].cause, Cause::OutOfMemory);
    assert_eq!(victim.hold(0), Ok(largest));
}

#[test]
fn with_rarer_checkpoints_a_fault_returns_to_the_last() {
    let victim = spawn(Builder::new().checkpoint_every(3));
    let after_crash = |calls| {
        (0..calls).for_each(|_| assert_eq!(victim.add(1), victim.total()));
        victim.meet(Doom::Abort).unwrap_err();
        victim.total().unwrap()
    };
    assert_eq!([2, 3, 5].map(after_crash), [0, 3, 6]);
    victim.add(1).unwrap();
    RRef::checkpoint(&victim).unwrap();
    assert_eq!(after_crash(2), 7);
}

#[test]
fn supervision_ends_a_crash_loop_and_other_faults_take_no_state() {
    let (builder, domain) = owned();
    let (victim, neighbour) = (spawn(builder.clone()), spawn(builder));
    victim.add(7).unwrap();
    neighbour.meet(Doom::Abort).unwrap_err();
    domain.execute(|| panic!("in the parent")).unwrap_err();
    assert_eq!(victim.total(), Ok(7));

    domain.supervise(sfi::Supervision::within(std::time::Duration::MAX).at(2, sfi::Step::Stop));
    assert_eq!(cause(victim.meet(Doom::Abort)), Cause::Abort);
    assert!(matches!(
        victim.meet(Doom::Abort),
        Err(sfi::Error::Stopped(_))
    ));
    domain.restart();
    assert_eq!(victim.total(), Ok(7));
}

#[test]
fn threads_share_a_domain_through_random_crashes() {
    let victim = spawn(Builder::new().memory_limit(8 << 20));
    let client = |seed| {
        let (victim, mut random) = (victim.clone(), fastrand::Rng::with_seed(seed));
        thread::spawn(move || {
            for _ in 0..250 {
                victim.add(1).unwrap();
                if random.u8(..) < 8 {
                    let (doom, expected) = random.choice(CRASHES).unwrap();
                    assert_eq!(cause(victim.meet(doom)), expected);
                }
            }
        })
    };
    for client in [1, 2, 3, 4].map(client) {
        client.join().unwrap();
    }
    assert_eq!(victim.total(), Ok(1000));
}

#[test]
fn a_call_closes_the_recovery_window_unless_it_is_read_only() {
    #[sfi::interface]
    trait Client {
        fn call_then_panic(&mut self, victim: &RRef<dyn crate::victim::Victim>, writes: bool);
    }
    impl Client for u32 {
        fn call_then_panic(&mut self, victim: &RRef<dyn crate::victim::Victim>, writes: bool) {
            if writes {
                victim.add(1)
            } else {
                victim.total()
            }
            .unwrap();
            panic!("after the call");
        }
    }
    let (victim, client) = (spawn(Builder::new()), sfi::RRef::transactional(0u32));
    assert_eq!(cause(client.call_then_panic(&victim, false)), Cause::Panic);
    assert!(matches!(
        client.call_then_panic(&victim, true),
        Err(sfi::Error::Stopped(_))
    ));
}

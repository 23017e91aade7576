//! The other executable is this one again, which exports newer versions than those it spawns.

use std::path::PathBuf;
use std::{env, fs, thread};

use checkpoint::Checkpointable;
use sfi::process::{Builder, RRef, export};
use sfi::{Cause, Error};

use crate::victim::{Counter, Doom, Victim, VictimRemote, spawn};
use crate::{assert_says, cause, stat};

#[derive(Checkpointable)]
struct Doubler {
    sum: u32,
}

export!(Doubler as dyn Victim, from Counter);

impl TryFrom<Counter> for Doubler {
    type Error = std::num::TryFromIntError;

    fn try_from(old: Counter) -> Result<Self, Self::Error> {
        assert_ne!(old.total, 13, "unlucky");
        let sum = old.total.try_into()?;
        Ok(Self { sum })
    }
}

impl Victim for Doubler {
    fn add(&mut self, amount: u64) -> u64 {
        self.sum += 2 * amount as u32;
        self.total()
    }

    fn total(&self) -> u64 {
        self.sum.into()
    }

    fn hold(&mut self, bytes: usize) -> usize {
        bytes
    }

    fn meet(&mut self, doom: Doom) {
        doom.meet();
    }
}

fn executable() -> PathBuf {
    env::current_exe().unwrap()
}

#[test]
fn an_upgrade_keeps_the_state_the_handles_and_the_limits() {
    let victim = spawn(
        Builder::new()
            .memory_limit(16 << 20)
            .checkpoint_every(u64::MAX),
    );
    let (copy, old) = (victim.clone(), RRef::process_id(&victim).unwrap());
    victim.add(5).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new version");
    std::os::unix::fs::symlink(executable(), &path).unwrap();
    RRef::upgrade(&victim, &path).unwrap();
    fs::remove_file(path).unwrap();

    assert_eq!(stat(old), None);
    assert_eq!(
        cause(copy.meet(Doom::OneHugeAllocation)),
        Cause::OutOfMemory
    );
    assert_eq!(copy.add(1), Ok(7));
    RRef::upgrade(&victim, executable()).unwrap();
    assert_eq!(copy.add(1), Ok(9));
}

#[test]
fn no_call_is_lost_in_an_upgrade() {
    let victim = spawn(Builder::new());
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut last = 0;
            for step in [1, 2] {
                while victim
                    .add(1)
                    .is_ok_and(|total| total - std::mem::replace(&mut last, total) < step)
                {
                }
            }
            assert_eq!(victim.add(1), Ok(last + 2));
        });
        // 13 would be refused.
        while victim.total().unwrap() < 20 {
            thread::yield_now();
        }
        RRef::upgrade(&victim, executable()).unwrap();
    });
}

#[test]
fn a_failed_upgrade_leaves_the_old_version_running() {
    let attempts = [
        (1, "/no/such/file".into(), "cannot open `/no/such/file`"),
        (1, env::temp_dir(), "cannot run"),
        (1, "/bin/true".into(), "`/bin/true` exited"),
        (13, executable(), "unlucky"),
        (1 << 40, executable(), "could not be converted"),
    ];
    for (total, path, words) in attempts {
        let victim = spawn(Builder::new());
        let child = RRef::process_id(&victim);
        victim.add(total).unwrap();
        let outcome = RRef::upgrade(&victim, path);
        assert!(matches!(outcome, Err(Error::Upgrade(_))));
        assert_says(outcome, words);
        assert_eq!(
            (victim.add(1), RRef::process_id(&victim)),
            (Ok(total + 1), child)
        );
    }
}

#[test]
fn another_executable_must_offer_each_method_with_its_types() {
    macro_rules! start_with {
        ($name:ident { $($methods:tt)* }) => {{
            #[sfi::interface]
            #[allow(dead_code)]
            trait $name { $($methods)* }
            Builder::new().spawn_from::<dyn $name, _>(executable(), Doubler { sum: 7 })
        }};
    }
    assert_says(start_with!(Stranger {}), "no `export!` of `dyn Stranger`");
    assert_says(
        start_with!(Victim { fn reset(&self); }),
        "no method `Victim::reset`",
    );
    assert_says(
        start_with!(Victim { fn total(&self) -> i8; }),
        "`Victim::total` takes or returns",
    );

    // An older client, which knows one method, at another index.
    #[sfi::interface]
    #[allow(dead_code)]
    trait Victim {
        fn total(&self) -> u64;
    }
    let start = |state| Builder::new().spawn_from::<dyn Victim, _>(executable(), state);
    assert_eq!(start(Doubler { sum: 7 }).unwrap().total(), Ok(7));
    let foreign = Builder::new().spawn_from::<dyn Victim, _>(executable(), String::new());
    assert!(matches!(foreign, Err(Error::Process(_))));
}

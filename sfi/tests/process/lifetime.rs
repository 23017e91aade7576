use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use sfi::process::{Builder, Channel, RRef};
use sfi::{Cause, Error};

use crate::victim::{Doom, VictimRemote, spawn};
use crate::{SHORT, cause, eventually, owned, stat};

/// Dead, though an orphan stays a zombie where no one reaps orphans.
fn is_dead(process: u32) -> bool {
    stat(process).is_none_or(|fields| fields[0] == "Z")
}

fn descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

#[test]
fn the_child_is_reaped_when_it_fails_and_when_the_last_handle_goes() {
    let victim = spawn(Builder::new());
    let first = RRef::process_id(&victim).unwrap();
    victim.meet(Doom::Abort).unwrap_err();
    let (second, copy) = (RRef::process_id(&victim).unwrap(), victim.clone());
    drop(victim);
    assert_eq!((stat(first), copy.add(1)), (None, Ok(1)));
    drop(copy);
    assert_eq!(stat(second), None);
}

#[test]
fn the_owner_can_refuse_calls_and_destroy_the_domain() {
    let (builder, domain) = owned();
    let victim = spawn(builder);
    let child = RRef::process_id(&victim).unwrap();
    domain.set_policy(|request| request.method != "meet");
    assert!(matches!(victim.meet(Doom::Abort), Err(Error::Refused(_))));
    assert_eq!(victim.add(1), Ok(1));
    domain.destroy();
    assert!(matches!(victim.add(1), Err(Error::Destroyed(_))));
    assert_eq!(stat(child), None);
}

#[test]
fn the_child_outlives_the_thread_that_started_it() {
    let victim = thread::spawn(|| spawn(Builder::new())).join().unwrap();
    thread::sleep(SHORT);
    assert_eq!(victim.add(1), Ok(1));
}

#[test]
fn a_busy_child_dies_with_its_parent() {
    fn middle(channel: &mut Channel<(), u32>) {
        let spin = |_: &mut Channel<(), ()>| Doom::Spin.meet();
        let busy = Builder::new().task(spin).unwrap();
        channel.send(&busy.process_id().unwrap());
        // No destructor runs, and the child is in another process group.
        Doom::Signal(libc::SIGKILL).meet();
    }
    let mut parent = Builder::new().task(middle).unwrap();
    let child = parent.recv().unwrap().unwrap();
    assert_eq!(cause(parent.recv()), Cause::Killed);
    eventually("the child is dead", || is_dead(child));
}

#[test]
fn programs_that_the_child_started_end_with_it() {
    fn start_sleep(channel: &mut Channel<(), u32>) {
        let mut sleep = Command::new("sleep").arg("100").spawn().unwrap();
        channel.send(&sleep.id());
        sleep.wait().unwrap();
    }
    let mut task = Builder::new().task(start_sleep).unwrap();
    let sleep = task.recv().unwrap().unwrap();
    drop(task);
    eventually("the program is dead", || is_dead(sleep));
}

#[test]
fn faults_and_failed_starts_leak_no_descriptor_and_no_zombie() {
    // In a process of its own, where no other test opens anything.
    fn churn(channel: &mut Channel<(), (usize, usize, bool)>) {
        let before = descriptors();
        for doom in [Doom::Abort, Doom::Panic, Doom::Exit, Doom::Spin] {
            let victim = spawn(Builder::new().deadline(SHORT));
            victim.meet(doom).unwrap_err();
            RRef::upgrade(&victim, "/bin/true").unwrap_err();
            RRef::upgrade(&victim, "/dev/null").unwrap_err();
        }
        let children = rustix::process::wait(rustix::process::WaitOptions::NOHANG);
        channel.send(&(before, descriptors(), children.is_ok()));
    }
    let (before, after, has_children) =
        Builder::new().task(churn).unwrap().recv().unwrap().unwrap();
    assert_eq!((after, has_children), (before, false));
}

#[test]
fn the_child_inherits_no_stray_descriptor_and_no_summons() {
    fn look(channel: &mut Channel<(), (usize, bool)>) {
        channel.send(&(
            descriptors(),
            std::env::var_os("SFI_PROCESS_DOMAIN").is_some(),
        ));
    }
    let file = fs::File::open("/dev/null");
    let _inheritable = rustix::io::dup(file.unwrap()).unwrap();
    // The standard three, the doorbell, and the directory being read.
    assert_eq!(
        Builder::new().task(look).unwrap().recv(),
        Ok(Some((5, false)))
    );
}

#[test]
fn an_idle_child_never_runs() {
    let victim = spawn(Builder::new());
    (0..100).for_each(|_| drop(victim.add(1)));
    let threads = format!("/proc/{}/task", RRef::process_id(&victim).unwrap());
    let activity = || -> Vec<String> {
        let threads = fs::read_dir(&threads).unwrap();
        let status =
            threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("status")));
        let status: String = status.map(Result::unwrap).collect();
        let telling = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
        status.lines().filter(telling).map(str::to_owned).collect()
    };
    eventually("it sleeps without waking", || {
        let before = activity();
        thread::sleep(15 * SHORT);
        before == activity() && !before.concat().contains("running")
    });
}

#[test]
fn every_constructor_has_run_in_the_child() {
    static CONSTRUCTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn construct() {
        CONSTRUCTED.store(true, SeqCst);
    }
    #[allow(unsafe_code)]
    #[used]
    #[unsafe(link_section = ".init_array")]
    static CONSTRUCTOR: extern "C" fn() = construct;

    let tell = |channel: &mut Channel<(), bool>| channel.send(&CONSTRUCTED.load(SeqCst));
    assert_eq!(Builder::new().task(tell).unwrap().recv(), Ok(Some(true)));
}

//! `sfi::sync` in a process that may not call `membarrier`.

use std::process::Command;
use std::{env, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use sfi::sync::RRef;

use crate::fixtures::*;

/// Applies to this thread, and to the threads and programs that it starts.
fn forbid_membarrier() {
    let filter = SeccompFilter::new(
        [(libc::SYS_membarrier, Vec::new())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::ENOSYS as u32),
        env::consts::ARCH.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[test]
fn the_tests_of_threads_pass_with_full_fences() {
    let rerun = thread::spawn(|| {
        forbid_membarrier();
        let mut tests = Command::new(env::current_exe().unwrap());
        tests.args(["threads::", "threaded::"]).output().unwrap()
    });
    let output = rerun.join().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let has_run = report.contains("threads::calls_take_turns_while_the_bias_ends ... ok");
    assert!(output.status.success() && has_run, "{report}");
}

#[test]
fn losing_membarrier_after_its_first_use_aborts_and_says_why() {
    let outcome = in_child(|| {
        let object = RRef::new(Counter(0));
        object.add(1).unwrap();
        forbid_membarrier();
        thread::spawn(move || object.add(1))
            .join()
            .unwrap()
            .unwrap();
    });
    if let Some((succeeded, stderr)) = outcome {
        assert!(
            !succeeded && stderr.contains("needs membarrier"),
            "{stderr}"
        );
    }
}

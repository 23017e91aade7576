use std::io::ErrorKind;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::{fs, io, thread};

use sfi::process::{Builder, Channel};

/// Tries things in a directory that the test made, and reports which were denied.
fn attempts(channel: &mut Channel<PathBuf, Vec<String>>) {
    let folder = channel.recv().unwrap();
    let open = || fs::File::open(folder.join("file")).map(drop);
    let outcomes: [(&str, io::Result<()>); 6] = [
        ("open", open()),
        (
            "open on a thread",
            thread::scope(|scope| scope.spawn(open).join().unwrap()),
        ),
        ("remove", fs::remove_file(folder.join("file"))),
        ("socket", UnixDatagram::unbound().map(drop)),
        ("run", std::process::Command::new("true").status().map(drop)),
        (
            "outlive",
            rustix::process::set_parent_process_death_signal(None).map_err(Into::into),
        ),
    ];
    let denied = outcomes.into_iter().filter_map(|(name, outcome)| {
        let error = outcome.err()?;
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{name}");
        Some(name.to_owned())
    });
    channel.send(&denied.collect());
}

fn denied(builder: Builder) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "text").unwrap();
    let mut task = builder.task(attempts).unwrap();
    task.send(&folder.path().to_owned()).unwrap();
    task.recv().unwrap().unwrap()
}

#[test]
fn the_sandbox_denies_files_sockets_and_programs() {
    assert_eq!(denied(Builder::new()), [""; 0]);
    assert_eq!(
        denied(Builder::new().sandbox()),
        [
            "open",
            "open on a thread",
            "remove",
            "socket",
            "run",
            "outlive"
        ]
    );
}

#[test]
fn further_calls_can_be_allowed() {
    let builder = Builder::new().sandbox_allowing([libc::SYS_socket]);
    assert_eq!(
        denied(builder),
        ["open", "open on a thread", "remove", "run", "outlive"]
    );
}

#[test]
fn the_sandbox_takes_advice_on_memory_except_to_poison_it() {
    #[allow(unsafe_code)]
    fn advise(channel: &mut Channel<(), [Option<i32>; 3]>) {
        let advice = [
            libc::MADV_DONTNEED,
            libc::MADV_HWPOISON,
            libc::MADV_SOFT_OFFLINE,
        ];
        channel.send(&advice.map(|advice| {
            // SAFETY: the range is empty and not aligned, so the kernel touches no page.
            unsafe { libc::madvise(std::ptr::without_provenance_mut(1), 0, advice) };
            io::Error::last_os_error().raw_os_error()
        }));
    }
    let errors = Builder::new().sandbox().task(advise).unwrap().recv();
    let expected = [libc::EINVAL, libc::EPERM, libc::EPERM].map(Some);
    assert_eq!(errors, Ok(Some(expected)));
}

#[test]
fn a_sandbox_that_cannot_be_applied_starts_nothing() {
    crate::assert_says(
        Builder::new().sandbox_allowing([-1]).task(attempts),
        "-1 is not",
    );
}

#[test]
fn ordinary_computation_works_in_the_sandbox() {
    fn compute(channel: &mut Channel<(), usize>) {
        let words: std::collections::HashSet<_> = (0..50_000).map(|n| n.to_string()).collect();
        let domain = sfi::sync::Domain::new();
        assert!(domain.execute(|| panic!("contained")).is_err());
        let endless = || sfi::deadline::Preemptible::new(0..u128::MAX).max();
        assert!(sfi::deadline::within(crate::SHORT, endless).is_err());
        thread::sleep(crate::SHORT);
        channel.send(&words.len());
    }
    let builder = Builder::new().sandbox().memory_limit(32 << 20);
    assert_eq!(builder.task(compute).unwrap().recv(), Ok(Some(50_000)));
}

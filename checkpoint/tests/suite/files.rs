//! Saving, loading, and the files of version 1.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::{Rc, Weak};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use checkpoint::{Checkpointable, Error, Snapshot, undo};

use crate::{file_of, load};

#[test]
fn each_kind_of_bad_file_is_told_apart() {
    let file = file_of(&vec![Rc::new(String::from("rule")); 3]);
    let error = |bytes: &[u8]| load::<Vec<Rc<String>>>(bytes).unwrap_err();
    for len in 0..file.len() {
        assert!(
            matches!(error(&file[..len]), Error::Truncated { .. }),
            "{len}"
        );
    }
    for bit in 0..file.len() * 8 {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(error(&damaged), Error::Damaged { .. }), "{bit}");
    }
    assert!(matches!(error(b"{}"), Error::Foreign));
    assert!(matches!(error(&[b'x'; 500]), Error::Foreign));
    assert!(matches!(error(&file_of(&1u8)), Error::WrongType { .. }));
    let mut later = file.clone();
    later[8] = 2;
    crate::fuzz::seal(&mut later);
    assert!(matches!(error(&later), Error::Version { found: 2 }));
}

#[test]
fn a_stream_can_hold_several_snapshots_but_a_file_cannot() {
    let both = [file_of(&1u8), file_of(&2u8)].concat();
    let mut stream = &both[..];
    for expected in [1u8, 2] {
        assert_eq!(
            Snapshot::<u8>::read_from(&mut stream)
                .unwrap()
                .rebuild()
                .unwrap(),
            expected
        );
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, both).unwrap();
    assert!(matches!(
        Snapshot::<u8>::load(&file),
        Err(Error::Damaged { .. })
    ));
}

#[test]
fn a_writer_that_fails_is_an_error() {
    let error = 1u8
        .checkpoint()
        .unwrap()
        .write_to(&mut [0u8; 10][..])
        .unwrap_err();
    assert!(matches!(error, Error::Io(error) if error.kind() == io::ErrorKind::WriteZero));
}

#[cfg(unix)]
#[test]
fn save_keeps_permissions_and_links_and_leaves_nothing_behind() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let dir = tempfile::tempdir().unwrap();
    let (real, link) = (dir.path().join("real"), dir.path().join("link"));
    symlink("real", &link).unwrap();
    1u8.checkpoint().unwrap().save(&link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    2u8.checkpoint().unwrap().save(&link).unwrap();
    assert_eq!(Snapshot::<u8>::load(&real).unwrap().rebuild().unwrap(), 2);
    assert_eq!(
        fs::metadata(&real).unwrap().permissions().mode() & 0o777,
        0o640
    );
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    assert!(matches!(
        1u8.checkpoint().unwrap().save(&dir),
        Err(Error::Io(_))
    ));
}

const SAVE_TO: &str = "CHECKPOINT_TEST_SAVE_TO";
const LEN: usize = 1 << 20;

/// Runs the test called `name` in a child, after some commands of the shell.
#[cfg(unix)]
fn child(name: &str, setup: &str, path: &std::path::Path) -> std::process::Child {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("{setup} exec \"$0\" --exact --nocapture files::{name}"),
    ]);
    command
        .arg(std::env::current_exe().unwrap())
        .env(SAVE_TO, path);
    command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[cfg(unix)]
#[test]
fn a_kill_leaves_the_old_file_or_the_new() {
    if let Some(path) = std::env::var_os(SAVE_TO) {
        // This ends by itself once nobody reads.
        for fill in (0..=u8::MAX).cycle() {
            vec![fill; LEN].checkpoint().unwrap().save(&path).unwrap();
            io::stderr().write_all(b".").unwrap();
        }
    }
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("state");
    for round in 0..8 {
        let mut child = child("a_kill_leaves_the_old_file_or_the_new", "", &path);
        io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0]).unwrap();
        std::thread::sleep(Duration::from_micros(700 * round));
        child.kill().unwrap();
        child.wait().unwrap();
        let bytes = Snapshot::<Vec<u8>>::load(&path).unwrap().rebuild().unwrap();
        assert!(bytes == vec![bytes[0]; LEN]);
    }
}

#[cfg(unix)]
#[test]
fn running_out_of_space_leaves_the_old_file() {
    if let Some(path) = std::env::var_os(SAVE_TO) {
        let result = vec![2u8; LEN].checkpoint().unwrap().save(path);
        return assert!(matches!(result, Err(Error::Io(_))));
    }
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("state");
    vec![1u8].checkpoint().unwrap().save(&path).unwrap();
    let limit = "trap '' XFSZ; ulimit -f 64;";
    let output = child("running_out_of_space_leaves_the_old_file", limit, &path).wait_with_output();
    assert!(output.unwrap().status.success());
    assert_eq!(
        Snapshot::<Vec<u8>>::load(&path).unwrap().rebuild().unwrap(),
        [1]
    );
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}

pub trait Tagged: std::any::Any + std::fmt::Debug {}
impl Tagged for u16 {}
impl Tagged for String {}
checkpoint::trait_object!(dyn Tagged { u16 = "port", String = "name" });

#[derive(Checkpointable, Debug)]
pub enum Action {
    Drop,
    Forward(std::net::SocketAddr),
    Log { level: i8, every: Duration },
}

#[derive(Checkpointable, Debug)]
pub struct Link(Option<Box<Link>>);

/// Has every kind of type that the format knows.
#[derive(Checkpointable, Debug)]
pub struct Everything {
    scalars: (bool, char, u128, isize, f64, SystemTime),
    text: (String, PathBuf, std::ffi::CString, Box<str>),
    arrays: ([u16; 3], Vec<()>, Vec<u8>),
    keyed: (BTreeMap<String, Option<u32>>, BTreeSet<Rc<str>>),
    shared: Vec<Rc<RefCell<Action>>>,
    weak: [Weak<RefCell<Action>>; 3],
    locked: Mutex<Link>,
    objects: (Box<dyn Tagged>, Rc<dyn Tagged>),
    logged: undo::Vec<u8>,
    #[checkpoint(with = as_text)]
    converted: u32,
}

mod as_text {
    pub fn save(number: &u32) -> String {
        number.to_string()
    }

    pub fn load(text: String) -> Result<u32, std::num::ParseIntError> {
        text.parse()
    }
}

pub fn everything() -> Everything {
    let action = |action| Rc::new(RefCell::new(action));
    let log = action(Action::Log {
        level: -1,
        every: Duration::new(1, 2),
    });
    let forward = action(Action::Forward("[::1]:53".parse().unwrap()));
    Everything {
        scalars: (
            true,
            'é',
            1 << 100,
            -5,
            0.5,
            SystemTime::UNIX_EPOCH + Duration::new(3, 4),
        ),
        text: ("text".into(), "/a/b".into(), c"c".into(), "boxed".into()),
        arrays: ([1, 2, 3], vec![(); 2], (0..200).collect()),
        keyed: (
            [("a".into(), None), ("b".into(), Some(1))].into(),
            ["key".into()].into(),
        ),
        weak: [
            Rc::downgrade(&log),
            Weak::new(),
            Rc::downgrade(&action(Action::Drop)),
        ],
        shared: vec![log.clone(), forward, log],
        locked: Mutex::new((0..70).fold(Link(None), |next, _| Link(Some(next.into())))),
        objects: (Box::new(80u16), Rc::new(String::from("name"))),
        logged: vec![1, 2].into(),
        converted: 42,
    }
}

#[test]
fn the_files_of_version_1_load() {
    let loaded: Everything = load(include_bytes!("../fixtures/v1-everything.ckpt")).unwrap();
    assert_eq!(format!("{loaded:?}"), format!("{:?}", everything()));
    assert!(Rc::ptr_eq(&loaded.shared[0], &loaded.shared[2]));
    assert!(Rc::ptr_eq(
        &loaded.shared[0],
        &loaded.weak[0].upgrade().unwrap()
    ));

    // The example of docs/checkpoint-format.md.
    let example = include_bytes!("../fixtures/v1-pair.ckpt");
    let pair: [Rc<u16>; 2] = load(example).unwrap();
    assert!(Rc::ptr_eq(&pair[0], &pair[1]) && *pair[0] == 443);
    assert_eq!(file_of(&pair), example);
}

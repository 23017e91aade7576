//! Every type of std comes back as it was, whatever it overwrites.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::*;
use std::ffi::{CString, OsString};
use std::fmt::Debug;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::marker::PhantomData;
use std::net::{IpAddr, SocketAddr};
use std::num::{NonZero, Wrapping};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::{Duration, SystemTime};

use checkpoint::Checkpointable;

use crate::copies;

/// Checks `a` and `b` each over the other, as `show` sees them.
pub fn check_as<T: Checkpointable, V: PartialEq + Debug>(a: T, b: T, show: impl Fn(&T) -> V) {
    for (value, other) in [(&a, &b), (&b, &a)] {
        let snapshot = value.checkpoint().unwrap();
        for copy in copies(value) {
            assert_eq!(show(&copy), show(value));
        }
        for mut place in copies(other).into_iter().chain(copies(value)) {
            place.restore(&snapshot).unwrap();
            assert_eq!(show(&place), show(value));
        }
    }
    // Behind a shared pointer, where all but cells must be passed over exactly.
    let shared = Rc::new((a, Cell::new(1u8)));
    let mut holder = shared.clone();
    let (snapshot, before) = (holder.checkpoint().unwrap(), show(&shared.0));
    shared.1.set(2);
    holder.restore(&snapshot).unwrap();
    assert_eq!((show(&shared.0), shared.1.get()), (before, 1));
}

#[track_caller]
pub fn check<T: Checkpointable + Debug>(a: T, b: T) {
    check_as(a, b, |value| format!("{value:?}"));
}

#[test]
fn scalars() {
    check(
        (1u8, 2u16, 3u32, u64::MAX, u128::MAX, usize::MAX),
        (0, 0, 0, 0, 0, 0),
    );
    check(
        (-1i8, -2i16, i32::MIN, i64::MIN, i128::MIN, isize::MIN),
        (0, 0, 0, 0, 0, 0),
    );
    check(
        (true, '\u{10ffff}', (), PhantomData::<str>),
        (false, 'a', (), PhantomData),
    );
    check_as((f64::NAN, -0.0f32), (1.0, 0.0), |x| {
        (x.0.to_bits(), x.1.to_bits())
    });
    check(
        (NonZero::<u16>::MAX, Wrapping(1u8)),
        (NonZero::<u16>::MIN, Wrapping(2)),
    );
    check(Duration::MAX, Duration::from_nanos(1));
    check(
        SystemTime::now(),
        SystemTime::UNIX_EPOCH - Duration::new(5, 7),
    );
    check::<IpAddr>([10, 0, 0, 1].into(), "::1".parse().unwrap());
    check::<SocketAddr>(
        "1.2.3.4:5".parse().unwrap(),
        "[fe80::1%3]:80".parse().unwrap(),
    );
}

#[test]
fn text() {
    for len in (0..70).chain([127, 128, 20_000]) {
        let text: String = ('a'..='z').cycle().take(len).collect();
        check(text, "é".repeat(40));
    }
    check(PathBuf::from("/a/b"), PathBuf::new());
    check(CString::from(c"c"), CString::default());
    check(OsString::from("os"), OsString::new());
    #[cfg(unix)]
    check::<OsString>(
        std::os::unix::ffi::OsStringExt::from_vec(vec![0xff]),
        "a".into(),
    );
    check::<(Box<str>, Rc<str>, Arc<Path>)>(
        ("ab".into(), "cd".into(), Path::new("e").into()),
        ("xy".into(), "".into(), Path::new("longer").into()),
    );
}

#[test]
fn composites() {
    check(Some(Some(1u8)), Some(None));
    check::<Result<String, Vec<u8>>>(Ok("a".into()), Err(vec![1]));
    check(
        (1..2, 3..=4, Bound::Excluded(5u8)),
        (0..0, 0..=0, Bound::Unbounded),
    );
    let mut exhausted = 1..=2u8;
    exhausted.nth(1);
    check(exhausted, 2..=2);
    check([[true, false]; 3], [[false; 2]; 3]);
    check(["a".to_owned(), "b".into()], Default::default());
    check::<[String; 0]>([], []);
    check::<Cow<'static, str>>("a".into(), String::from("b").into());
    check::<Cow<'static, [u16]>>(Cow::Borrowed(&[1, 2]), vec![3].into());
    check::<Cow<'static, u32>>(Cow::Borrowed(&1), Cow::Owned(2));
    check::<Box<[Option<u32>]>>([Some(1), None].into(), [None].into());
    check::<Arc<[String]>>(["a".into()].into(), ["b".into()].into());
}

#[test]
fn sequences() {
    check(vec![1u64, 2, 3], vec![]);
    check(vec![vec!["a".to_owned()], vec![]], vec![vec![]; 5]);
    check(vec![(); 300], vec![()]);
    check(vec![RefCell::new(()), RefCell::new(())], vec![]);
    check((0..5000).map(Box::new).collect::<Vec<Box<u32>>>(), vec![]);
    let mut wrapped = VecDeque::from([Box::new(1u8), Box::new(2), Box::new(3)]);
    wrapped.pop_back();
    wrapped.push_front(Box::new(0));
    check(wrapped, [Box::new(9)].into());
    check(LinkedList::from([1u8, 2]), [3, 4, 5].into());
    check(BinaryHeap::from([1u8, 5, 3, 3, 9]), [2].into());
}

#[test]
fn maps_of_any_overlap() {
    type Hasher = BuildHasherDefault<DefaultHasher>;
    let mut rng = fastrand::Rng::with_seed(1);
    for round in (0..60).step_by(60 / crate::scaled(60).max(4)) {
        let all: Vec<u32> = (0..rng.u32(..200)).collect();
        let mut some = || -> Vec<(u32, String)> {
            let kept = all.iter().filter(|_| rng.u32(..60) >= round).copied();
            kept.collect::<Vec<_>>()
                .into_iter()
                .map(|key| (key, rng.u8(..).to_string()))
                .collect()
        };
        let (a, b) = (some(), some());
        let nested = |(key, text): (u32, String)| (Rc::<str>::from(key.to_string()), Rc::new(text));
        check_as::<HashMap<_, _, Hasher>, _>(
            a.iter().cloned().collect(),
            b.iter().cloned().collect(),
            HashMap::clone,
        );
        check_as::<HashSet<_>, _>(
            a.iter().cloned().collect(),
            b.iter().cloned().collect(),
            HashSet::clone,
        );
        check::<BTreeMap<_, _>>(a.iter().cloned().collect(), b.iter().cloned().collect());
        check::<BTreeSet<_>>(a.iter().cloned().collect(), b.iter().cloned().collect());
        check::<BTreeMap<_, _>>(
            a.iter().cloned().map(nested).collect(),
            b.iter().cloned().map(nested).collect(),
        );
        check_as::<HashMap<_, _>, _>(
            a.into_iter().map(nested).collect(),
            b.into_iter().map(nested).collect(),
            |map| {
                map.iter()
                    .map(|(k, v)| (k.to_string(), v.to_string()))
                    .collect::<BTreeMap<_, _>>()
            },
        );
    }
    check(BTreeSet::from([()]), BTreeSet::new());
}

#[test]
fn cells() {
    check(
        (Cell::new(1u8), RefCell::new(vec![1u8])),
        Default::default(),
    );
    check(
        (Mutex::new(vec![1u8]), RwLock::new(Some(2u8))),
        Default::default(),
    );
    check(
        (
            AtomicBool::new(true),
            AtomicI64::new(-1),
            AtomicUsize::new(3),
        ),
        Default::default(),
    );
    check(
        (OnceCell::from(1u8), OnceLock::from(vec![2u8])),
        Default::default(),
    );
    check_as(Cell::new(Some(Box::new(1u8))), Cell::new(None), |cell| {
        let value = cell.take();
        cell.set(value.clone());
        value
    });
}

#[test]
fn an_array_larger_than_the_stack_is_never_on_it() {
    let array: Box<[u64; 1 << 20]> = vec![7; 1 << 20].try_into().unwrap();
    assert!(copies(&array).iter().all(|copy| *copy == array));
}

#[test]
fn records_whose_fields_lie_in_another_order() {
    #[derive(Checkpointable, Clone, Debug, PartialEq)]
    struct Inner(u8, u64, [u16; 3], bool);

    #[derive(Checkpointable, Clone, Debug, PartialEq)]
    struct Outer(char, Inner, (), (u8, u32));

    let outer = |n: u8| {
        let inner = Inner(n, u64::MAX / u64::from(n), [1, 2, n.into()], n > 2);
        Outer(n.into(), inner, (), (!n, 0x0102_0304))
    };
    let records = |range: std::ops::Range<u8>| range.map(outer).collect::<Vec<_>>();
    check(records(1..5), records(7..9));
    // Too many pieces to be copied as such.
    let wide = |n: u8| vec![(outer(n), 5u8, outer(n + 1), outer(n + 2))];
    check(wide(1), wide(5));

    let mut message = Vec::new();
    let mut encoder = checkpoint::wire::Encoder::new();
    encoder
        .encode(&[Inner(1, 2, [3, 4, 5], true)][..], &mut message)
        .unwrap();
    assert!(message.ends_with(&[1, 2, 0, 0, 0, 0, 0, 0, 0, 3, 0, 4, 0, 5, 0, 1]));
    *message.last_mut().unwrap() = 2;
    let decoded = checkpoint::wire::Decoder::new().decode::<Vec<Inner>>(&mut &message[..]);
    assert!(decoded.is_err());
}

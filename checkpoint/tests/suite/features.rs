//! The types of other crates.

use std::collections::BTreeMap;
use std::sync::Arc;

use checkpoint::Checkpointable;
use indexmap::{IndexMap, IndexSet};
use smallvec::{SmallVec, smallvec};

use crate::types::{check, check_as};

#[test]
fn collections() {
    check(
        IndexMap::<u8, Box<u8>>::from([(2, 0.into()), (1, 0.into())]),
        [(1, 5.into()), (2, 6.into())].into(),
    );
    check(IndexSet::from([3u8, 1, 2]), [1, 2, 3].into());
    check::<SmallVec<[String; 2]>>(smallvec!["a".into()], smallvec!["b".into(); 5]);
    check(
        (bytes::Bytes::from("a"), bytes::BytesMut::from("b")),
        Default::default(),
    );
    type Map = hashbrown::HashMap<u8, u8, std::hash::RandomState>;
    check_as(
        Map::from_iter([(1, 2), (3, 4)]),
        Map::from_iter([(1, 9)]),
        Map::clone,
    );
}

#[test]
fn parking_lot_locks() {
    let outside = Arc::new((parking_lot::Mutex::new(1u8), parking_lot::RwLock::new(1u8)));
    let mut value = outside.clone();
    let snapshot = value.checkpoint().unwrap();
    (*outside.0.lock(), *outside.1.write()) = (2, 2);
    value.restore(&snapshot).unwrap();
    assert_eq!((*outside.0.lock(), *outside.1.read()), (1, 1));
}

#[test]
fn through_serde() {
    #[derive(Checkpointable, Debug)]
    struct Foreign<T>(#[checkpoint(serde)] BTreeMap<String, T>);
    check(
        Foreign([("a".into(), Some(1.5))].into()),
        Foreign([].into()),
    );
}

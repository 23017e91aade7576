//! What was shared is shared again, and what was apart stays apart.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use checkpoint::{Checkpointable, Error};

use crate::copies;

#[test]
fn a_shared_value_is_stored_once() {
    let big = Rc::new(vec![7u8; 10_000]);
    let value = (vec![big.clone(); 100], Rc::new(vec![7u8; 10_000]));
    let summary = value.checkpoint().unwrap().summary();
    assert!(summary.size < 21_000, "{summary}");
    assert_eq!((summary.nodes, summary.shared_nodes), (2, 1));
    for (shared, apart) in copies(&value) {
        assert!(shared.iter().all(|rc| Rc::ptr_eq(rc, &shared[0])));
        assert!(!Rc::ptr_eq(&shared[0], &apart) && !Rc::ptr_eq(&shared[0], &big));
        assert_eq!(
            (Rc::strong_count(&shared[0]), Rc::weak_count(&shared[0])),
            (100, 0)
        );
    }
}

#[derive(Checkpointable)]
struct Ring(u8, Cell<Option<Rc<Ring>>>);

#[test]
fn a_strong_cycle() {
    let first = Rc::new(Ring(1, Cell::new(None)));
    first
        .1
        .set(Some(Rc::new(Ring(2, Cell::new(Some(first.clone()))))));
    for copy in copies(&first).into_iter().chain([first]) {
        let second = copy.1.take().unwrap();
        assert_eq!((copy.0, second.0), (1, 2));
        assert!(Rc::ptr_eq(&second.1.take().unwrap(), &copy));
    }
}

#[derive(Checkpointable)]
struct Family {
    parent: Weak<Family>,
    children: Vec<Rc<Family>>,
}

fn family() -> Rc<Family> {
    Rc::new_cyclic(|parent| Family {
        parent: Weak::new(),
        children: vec![Rc::new(Family {
            parent: parent.clone(),
            children: vec![],
        })],
    })
}

#[test]
fn weak_back_pointers_without_cells() {
    for copy in copies(&family()) {
        assert!(Rc::ptr_eq(
            &copy.children[0].parent.upgrade().unwrap(),
            &copy
        ));
        assert_eq!((Rc::strong_count(&copy), Rc::weak_count(&copy)), (1, 1));
    }
    let mut value = Some(family());
    let child = value.as_ref().unwrap().children[0].clone();
    let snapshot = value.checkpoint().unwrap();
    value = None;
    value.restore(&snapshot).unwrap();
    assert!(Rc::ptr_eq(
        &child.parent.upgrade().unwrap(),
        &value.unwrap()
    ));
}

#[test]
fn a_weak_before_its_owner() {
    let (text, slice): (Rc<str>, Arc<[u8]>) = ("a".into(), [1].into());
    let value = (
        Rc::downgrade(&text),
        Arc::downgrade(&slice),
        vec![Rc::new((text, slice))],
    );
    let value = (value.0, value.1, value.2[0].clone(), value.2);
    for (weak_text, weak_slice, owner, _) in copies(&value) {
        assert!(Rc::ptr_eq(&weak_text.upgrade().unwrap(), &owner.0));
        assert!(Arc::ptr_eq(&weak_slice.upgrade().unwrap(), &owner.1));
    }
}

#[test]
fn dangling_weaks() {
    let dead = || Rc::downgrade(&Rc::new(1u8));
    let first = dead();
    let value = (
        [first.clone(), first, dead(), Weak::new()],
        Rc::downgrade(&Rc::<str>::from("a")),
    );
    for (weaks, text) in copies(&value) {
        assert!(weaks.iter().all(|weak| weak.upgrade().is_none()) && text.upgrade().is_none());
        assert!(weaks[0].ptr_eq(&weaks[1]) && !weaks[0].ptr_eq(&weaks[2]));
        assert!(weaks[3].ptr_eq(&Weak::new()));
    }
}

#[test]
fn a_weak_to_an_outside_owner_is_kept_but_its_target_is_not_stored() {
    let outside = Rc::new(Cell::new(1u8));
    let mut value = Rc::downgrade(&outside);
    let snapshot = value.checkpoint().unwrap();
    value = Weak::new();
    outside.set(2);
    value.restore(&snapshot).unwrap();
    assert_eq!(value.upgrade().unwrap().get(), 2);
    assert!(snapshot.rebuild().unwrap().upgrade().is_none());
    assert_eq!(Rc::strong_count(&outside), 1);
}

#[test]
fn shared_keys() {
    let key = Rc::<str>::from("key");
    let mut value = (
        HashMap::from([(key.clone(), key.clone())]),
        BTreeSet::from([key]),
    );
    let snapshot = value.checkpoint().unwrap();
    let copies = copies(&value);
    value = ([("key".into(), "key".into())].into(), ["key".into()].into());
    value.restore(&snapshot).unwrap();
    for (map, set) in copies.into_iter().chain([value]) {
        let (key, value) = map.get_key_value("key").unwrap();
        assert!(Rc::ptr_eq(key, value) && Rc::ptr_eq(key, set.first().unwrap()));
    }
}

#[test]
fn zero_sized_values() {
    let (first, second) = (Rc::new(()), Rc::new(()));
    for copy in copies(&[first.clone(), second.clone(), first, second]) {
        assert!(Rc::ptr_eq(&copy[0], &copy[2]) && Rc::ptr_eq(&copy[1], &copy[3]));
        assert!(!Rc::ptr_eq(&copy[0], &copy[1]));
    }
}

#[test]
fn empty_arcs_of_different_types_at_one_address() {
    let mut value = <(
        Arc<str>,
        Arc<[u8]>,
        Arc<[u64]>,
        Arc<[String]>,
        Arc<str>,
        Arc<CStr>,
    )>::default();
    for copy in copies(&value) {
        assert_eq!(copy, value);
        assert!(Arc::ptr_eq(&copy.0, &copy.4));
    }
    value.restore(&value.checkpoint().unwrap()).unwrap();
    assert_eq!(value, Default::default());
}

#[test]
fn one_allocation_as_an_array_and_a_slice_is_refused() {
    let array = Rc::new([RefCell::new(1u8)]);
    let slice: Rc<[RefCell<u8>]> = array.clone();
    assert!(matches!(
        (array, slice).checkpoint(),
        Err(Error::Unsupported { .. })
    ));
}

#[test]
fn the_drawing_shows_nodes_and_edges() {
    let dot = family().checkpoint().unwrap().to_dot();
    let expected = r#"digraph snapshot {
  n0 [label="Family"];
  n1 [label="Rc", shape=box];
  n0 -> n0 [label="parent", style=dashed];
  n1 -> n0 [label=""];
}
"#;
    assert_eq!(dot, expected);
}

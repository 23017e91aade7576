//! What a restore does to handles, and that it is all or nothing.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use checkpoint::{Checkpointable, Error};

type Shared<T> = Rc<RefCell<T>>;

fn shared<T>(value: T) -> Shared<T> {
    Rc::new(RefCell::new(value))
}

#[derive(Checkpointable, Debug)]
struct Firewall {
    version: u32,
    rules: Vec<Shared<u32>>,
    by_name: HashMap<String, Option<Shared<u32>>>,
}

fn firewall() -> Firewall {
    Firewall {
        version: 1,
        rules: vec![shared(10), shared(11)],
        by_name: [("ssh".into(), Some(shared(12)))].into(),
    }
}

#[test]
fn an_outside_handle_sees_the_restored_contents_every_time() {
    let mut value = firewall();
    let (strong, weak) = (value.rules[0].clone(), Rc::downgrade(&value.rules[1]));
    let snapshot = value.checkpoint().unwrap();
    for _ in 0..3 {
        value
            .rules
            .drain(..)
            .for_each(|rule| *rule.borrow_mut() += 100);
        value.restore(&snapshot).unwrap();
        assert!(Rc::ptr_eq(&strong, &value.rules[0]));
        assert!(Rc::ptr_eq(&weak.upgrade().unwrap(), &value.rules[1]));
        assert_eq!((*strong.borrow(), *value.rules[1].borrow()), (10, 11));
    }
}

#[test]
fn cells_deep_in_a_shared_node_are_restored() {
    let outside = Arc::new(vec![Box::new((
        Arc::new(AtomicU8::new(1)),
        String::from("fixed"),
    ))]);
    let mut value = outside.clone();
    let snapshot = value.checkpoint().unwrap();
    outside[0].0.store(2, Ordering::SeqCst);
    value.restore(&snapshot).unwrap();
    assert_eq!(outside[0].0.load(Ordering::SeqCst), 1);
}

#[test]
fn a_unique_rc_is_not_pinned() {
    let mut value = Rc::new(1u8);
    let mut snapshot = value.checkpoint().unwrap();
    *Rc::get_mut(&mut value).unwrap() = 2;
    value.restore(&snapshot).unwrap();
    assert_eq!(Rc::get_mut(&mut value), Some(&mut 1));

    // Nor because the snapshot that is being replaced had pinned it.
    let outside = (value.clone(), Rc::downgrade(&value));
    value.checkpoint_into(&mut snapshot).unwrap();
    drop(outside);
    value.checkpoint_into(&mut snapshot).unwrap();
    *Rc::get_mut(&mut value).unwrap() = 3;
    value.restore(&snapshot).unwrap();
    assert_eq!(Rc::get_mut(&mut value), Some(&mut 1));
}

#[test]
fn a_node_that_lost_its_pin_is_restored_through_its_shared_owner() {
    let outside = Rc::new(Rc::new(Cell::new(1u8)));
    let (mut value, inner) = (outside.clone(), Rc::clone(&outside));
    let extra = Rc::clone(&*inner);
    let mut snapshot = value.checkpoint().unwrap();
    drop(extra);
    value.checkpoint_into(&mut snapshot).unwrap();
    outside.set(2);
    value.restore(&snapshot).unwrap();
    assert_eq!(outside.get(), 1);
}

#[test]
fn what_became_shared_later_is_apart_again() {
    let mut value = [shared(1u8), shared(2)];
    let snapshot = value.checkpoint().unwrap();
    value[1] = value[0].clone();
    value.restore(&snapshot).unwrap();
    assert_eq!(value, [shared(1), shared(2)]);
}

#[test]
fn a_snapshot_does_not_keep_a_shared_value_alive_without_need() {
    let mut value = vec![shared(1u8); 2];
    let snapshot = value.checkpoint().unwrap();
    assert_eq!(Rc::strong_count(&value[0]), 2);
    value.clear();
    value.restore(&snapshot).unwrap();
    assert!(Rc::ptr_eq(&value[0], &value[1]) && *value[0].borrow() == 1);
}

#[test]
fn a_borrowed_cell_is_named_and_nothing_changes() {
    let mut value = firewall();
    let (first, ssh) = (
        value.rules[0].clone(),
        value.by_name["ssh"].clone().unwrap(),
    );
    let snapshot = value.checkpoint().unwrap();
    value.version = 2;
    first.replace(20);
    value.rules.pop();
    let before = format!("{value:?}");
    let borrow = ssh.borrow();
    let error = value.restore(&snapshot).unwrap_err().to_string();
    assert_eq!(
        error,
        r#"the RefCell at `Firewall.by_name["ssh"]` is borrowed"#
    );
    drop(borrow);
    assert_eq!(format!("{value:?}"), before);
    value.restore(&snapshot).unwrap();
    assert_eq!((value.version, *first.borrow()), (1, 10));
}

#[test]
fn a_failed_checkpoint_names_the_cell_and_keeps_the_old_snapshot() {
    let mut value = firewall();
    let mut snapshot = value.checkpoint().unwrap();
    value.version = 2;
    for shared in [false, true] {
        let _outside = shared.then(|| value.rules[1].clone());
        let _borrow = value.rules[1].borrow_mut();
        let error = value.checkpoint_into(&mut snapshot).unwrap_err();
        assert!(matches!(error, Error::Borrowed { path } if path == "Firewall.rules[1]"));
    }
    assert_eq!(snapshot.rebuild().unwrap().version, 1);
    let _reading = value.rules[1].borrow();
    value.checkpoint_into(&mut snapshot).unwrap();
    assert_eq!(snapshot.rebuild().unwrap().version, 2);
}

#[test]
fn a_shared_once_cell_that_was_set_since_is_an_error() {
    let outside = Rc::new((Cell::new(1u8), OnceCell::new()));
    let mut value = outside.clone();
    let snapshot = value.checkpoint().unwrap();
    outside.0.set(2);
    outside.1.set(3u8).unwrap();
    assert!(matches!(
        value.restore(&snapshot),
        Err(Error::Unsupported { .. })
    ));
    assert_eq!(outside.0.get(), 2);
}

#[test]
fn memory_is_reused() {
    let mut value = (vec![String::from("first")], Box::new(1u8));
    let addresses = |value: &(Vec<String>, Box<u8>)| {
        (value.0.as_ptr(), value.0[0].as_ptr(), &raw const *value.1)
    };
    let (snapshot, before) = (value.checkpoint().unwrap(), addresses(&value));
    value.0[0].clear();
    value.restore(&snapshot).unwrap();
    assert_eq!((addresses(&value), value.0[0].as_str()), (before, "first"));
}

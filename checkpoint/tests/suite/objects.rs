//! Trait objects.

use std::any::Any;
use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use checkpoint::{Checkpointable, Error};

use crate::types::check_as;
use crate::{copies, file_of, load};

trait Sensor: Any {
    fn read(&self) -> u32;
}

#[derive(Checkpointable)]
struct Dial(Cell<u32>);

#[derive(Checkpointable)]
struct Sum(Vec<Box<dyn Sensor>>);

struct Undeclared;

impl Sensor for Dial {
    fn read(&self) -> u32 {
        self.0.get()
    }
}

impl Sensor for Sum {
    fn read(&self) -> u32 {
        self.0.iter().map(|sensor| sensor.read()).sum()
    }
}

impl Sensor for Undeclared {
    fn read(&self) -> u32 {
        0
    }
}

impl Sensor for u32 {
    fn read(&self) -> u32 {
        *self
    }
}

checkpoint::trait_object!(dyn Sensor { Dial = "dial", Sum = "sum" });
checkpoint::register!(dyn Sensor { u32 = "constant" });
checkpoint::trait_object!(dyn Sensor + Send + Sync { u32 = "constant" });

#[test]
fn owning_pointers() {
    let sum = Sum(vec![Box::new(Dial(1.into())), Box::new(2u32)]);
    check_as::<Box<dyn Sensor>, _>(Box::new(sum), Box::new(9u32), |sensor| sensor.read());
    check_as::<Rc<dyn Sensor>, _>(Rc::new(Dial(1.into())), Rc::new(9u32), |sensor| {
        sensor.read()
    });
    check_as::<Arc<dyn Sensor + Send + Sync>, _>(Arc::new(1u32), Arc::new(2u32), |s| s.read());
}

#[test]
fn one_allocation_as_a_type_and_as_an_object() {
    let dial = Rc::new(Dial(1.into()));
    let object: Rc<dyn Sensor> = dial.clone();
    let dangling: Weak<dyn Sensor> = Weak::<Dial>::new();
    let mut value = (Rc::downgrade(&object), object, dial.clone(), dangling);
    let (snapshot, copies) = (value.checkpoint().unwrap(), copies(&value));
    value.1 = Rc::new(7u32);
    dial.0.set(2);
    value.restore(&snapshot).unwrap();
    assert!(Rc::ptr_eq(&dial, &value.2));
    for (weak, object, dial, dangling) in copies.into_iter().chain([value]) {
        assert_eq!(dial.0.replace(5), 1);
        assert_eq!((weak.upgrade().unwrap().read(), object.read()), (5, 5));
        assert!(dangling.upgrade().is_none());
    }
}

#[test]
fn a_deep_chain_of_objects() {
    let end = || Box::new(1u32) as Box<dyn Sensor>;
    let mut chain = (0..20_000).fold(end(), |next, _| Box::new(Sum(vec![next])));
    let snapshot = chain.checkpoint().unwrap();
    let mut copy = snapshot.rebuild().unwrap();
    assert_eq!(copy.checkpoint().unwrap().summary().nodes, 20_001);
    for chain in [&mut chain, &mut copy] {
        chain.restore(&end().checkpoint().unwrap()).unwrap();
    }
}

#[test]
fn an_undeclared_type_is_an_error_with_a_path() {
    let error = Sum(vec![Box::new(1u32), Box::new(Undeclared)])
        .checkpoint()
        .unwrap_err();
    assert!(matches!(error, Error::Unsupported { path, .. } if path == "Sum.0[1]"));
}

#[test]
fn files_know_types_by_their_tags() {
    trait Later: Any {}
    impl Later for u32 {}
    impl Later for String {}
    checkpoint::trait_object!(dyn Later { String = "another", u32 = "constant" });

    let constant: Box<dyn Sensor> = Box::new(4u32);
    let loaded: Box<dyn Any> = load::<Box<dyn Later>>(&file_of(&constant)).unwrap();
    assert_eq!(loaded.downcast_ref(), Some(&4u32));

    let dial: Box<dyn Sensor> = Box::new(Dial(1.into()));
    let error = load::<Box<dyn Later>>(&file_of(&dial))
        .err()
        .unwrap()
        .to_string();
    assert!(error.contains("no type has the tag `dial`"), "{error}");
}

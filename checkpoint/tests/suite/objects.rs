//! Trait objects.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, RwLock};

use checkpoint::{Checkpointable, Error};

use crate::types::check_as;
use crate::{copies, file_of, load, scaled};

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
    let len = scaled(20_000).max(1000);
    let mut chain = (0..len).fold(end(), |next, _| Box::new(Sum(vec![next])));
    let snapshot = chain.checkpoint().unwrap();
    let mut copy = snapshot.rebuild().unwrap();
    assert_eq!(copy.checkpoint().unwrap().summary().nodes, len + 1);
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

#[test]
fn objects_in_cells_and_locks() {
    type Shared = dyn Sensor + Send + Sync;
    let dial = Rc::new(RefCell::new(Dial(1.into())));
    check_as::<Rc<RefCell<dyn Sensor>>, _>(dial, Rc::new(RefCell::new(9)), |cell| {
        cell.borrow().read()
    });
    let [one, two] = [1, 2].map(|n| Arc::new(Mutex::new(n)));
    check_as::<Arc<Mutex<Shared>>, _>(one, two, |lock| lock.lock().unwrap().read());
    let [one, two] = [1, 2].map(|n| Arc::new(RwLock::new(n)));
    check_as::<Arc<RwLock<Shared>>, _>(one, two, |lock| lock.read().unwrap().read());
    #[cfg(feature = "parking_lot")]
    {
        use parking_lot::{Mutex, RwLock};
        let [one, two] = [1, 2].map(|n| Arc::new(Mutex::new(n)));
        check_as::<Arc<Mutex<Shared>>, _>(one, two, |lock| lock.lock().read());
        let [one, two] = [1, 2].map(|n| Arc::new(RwLock::new(n)));
        check_as::<Arc<RwLock<Shared>>, _>(one, two, |lock| lock.read().read());
    }
}

trait Widget: Any {
    fn name(&self) -> String;
}

type Child = Rc<RefCell<dyn Widget>>;

#[derive(Checkpointable)]
struct Panel(Vec<Child>);

/// Larger and more aligned than a cell's other parts.
#[derive(Checkpointable)]
#[repr(align(2048))]
struct Label(String, Option<Weak<RefCell<dyn Widget>>>);

impl Widget for Panel {
    fn name(&self) -> String {
        self.0.iter().map(|child| child.borrow().name()).collect()
    }
}

impl Widget for Label {
    fn name(&self) -> String {
        self.0.clone()
    }
}

checkpoint::trait_object!(dyn Widget { Panel = "panel", Label = "label" });

/// A panel with one label twice, which points back at it.
fn window() -> (Child, Rc<RefCell<Label>>) {
    let label = Rc::new(RefCell::new(Label("a".into(), None)));
    let panel: Child = Rc::new(RefCell::new(Panel(vec![label.clone(), label.clone()])));
    label.borrow_mut().1 = Some(Rc::downgrade(&panel));
    (panel, label)
}

#[test]
fn a_cell_as_a_type_and_as_an_object() {
    let mut value = window();
    let (outside, snapshot) = (value.1.clone(), value.checkpoint().unwrap());
    let copies = copies(&value);
    *outside.borrow_mut() = Label("changed".into(), None);
    value.0 = window().0;
    value.restore(&snapshot).unwrap();
    assert!(Rc::ptr_eq(&outside, &value.1));
    for (panel, label) in copies.into_iter().chain([value]) {
        label.borrow_mut().0.push('b');
        assert_eq!(panel.borrow().name(), "abab");
        let parent = label.borrow().1.as_ref().unwrap().upgrade().unwrap();
        assert!(Rc::ptr_eq(&parent, &panel));
    }
}

#[test]
fn a_borrowed_object_is_an_error_only_if_the_value_owns_it() {
    let (mut panel, label) = window();
    let snapshot = panel.checkpoint().unwrap();
    let borrow = label.borrow_mut();
    for error in [
        panel.checkpoint().unwrap_err(),
        panel.restore(&snapshot).unwrap_err(),
    ] {
        assert!(matches!(error, Error::Borrowed { .. }), "{error}");
    }
    drop(borrow);
    let _parent = panel.borrow_mut();
    assert_eq!(
        label.checkpoint().unwrap().rebuild().unwrap().borrow().0,
        "a"
    );
}

#[test]
fn a_lock_that_the_walk_holds_is_met_again_as_an_object() {
    let lock: Arc<Mutex<dyn Sensor + Send + Sync>> = Arc::new(Mutex::new(1));
    let later = Arc::new(lock.clone());
    let mut value = (lock.clone(), later.clone(), later);
    let snapshot = value.checkpoint().unwrap();
    value.restore(&snapshot).unwrap();
    let copy = snapshot.rebuild().unwrap();
    assert!(Arc::ptr_eq(&value.0, &lock) && Arc::ptr_eq(&copy.0, &copy.1));
}

#[test]
fn a_deep_chain_of_objects_in_cells() {
    let panel = |children| Rc::new(RefCell::new(Panel(children))) as Child;
    let len = scaled(20_000).max(1000);
    let mut chain = (0..len).fold(panel(vec![]), |next, _| panel(vec![next]));
    let mut copy = chain.checkpoint().unwrap().rebuild().unwrap();
    assert_eq!(copy.checkpoint().unwrap().summary().nodes, len + 1);
    for chain in [&mut chain, &mut copy] {
        chain.restore(&panel(vec![]).checkpoint().unwrap()).unwrap();
    }
}

#[test]
fn a_generic_type_can_point_at_cells_of_its_parameter() {
    #[derive(Checkpointable)]
    struct Shelf<T>(Rc<RefCell<T>>, Vec<Arc<Mutex<Shelf<T>>>>);

    fn share<T: Checkpointable>(value: T) -> Shelf<T> {
        let cell = Rc::new(RefCell::new(value)).checkpoint().unwrap();
        Shelf(cell.rebuild().unwrap(), Vec::new())
    }
    assert!(copies(&share(7u8)).iter().all(|copy| *copy.0.borrow() == 7));
}

//! The shapes and attributes that the derive takes.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::hash::RandomState;
use std::marker::PhantomData;
use std::rc::Rc;

use checkpoint::{Checkpointable, Error};

use crate::copies;
use crate::types::check;

#[derive(Checkpointable, Debug)]
struct Unit;

#[derive(Checkpointable, Debug)]
enum Never {}

#[derive(Checkpointable, Debug)]
enum Shape<T, const N: usize = 2> {
    Empty,
    Tuple(T, [u8; N]),
    Named {
        r#type: Box<Self>,
        never: Option<Never>,
    },
}

#[derive(Checkpointable, Debug)]
struct Tree<T>(T, Forest<T>);

#[derive(Checkpointable, Debug)]
struct Forest<T>(Vec<Tree<T>>);

#[derive(Debug)]
struct Opaque;

#[derive(Checkpointable, Debug)]
struct Parameters<'a, K, S, I: Iterator, M, U: ?Sized>
where
    I::Item: std::fmt::Debug,
{
    hashed: HashMap<K, u8, S>,
    ordered: BTreeMap<K, I::Item>,
    text: Cow<'a, str>,
    marker: PhantomData<M>,
    unsized_target: Rc<U>,
}

#[derive(Checkpointable, Debug, Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, u32, Option<u16>);

#[derive(Checkpointable, Debug)]
#[repr(u8)]
enum Numbered {
    High = 200,
    Low = 3,
}

#[test]
fn shapes() {
    check(vec![Unit, Unit], vec![]);
    let named = Shape::Named {
        r#type: Box::new(Shape::Empty),
        never: None,
    };
    check(Shape::Tuple("a".to_owned(), [1, 2]), named);
    check(
        Tree(1u8, Forest(vec![Tree(2, Forest(vec![]))])),
        Tree(3, Forest(vec![])),
    );
    check(vec![Packed(1, 2, Some(3))], vec![Packed(4, 5, None)]);
    check(Numbered::High, Numbered::Low);
    let parameters = |n: u8| Parameters::<_, RandomState, std::ops::Range<u8>, Opaque, str> {
        hashed: [(n, n)].into(),
        ordered: [(n, n)].into(),
        text: "a".into(),
        marker: PhantomData,
        unsized_target: "b".into(),
    };
    check(parameters(1), parameters(2));
}

#[test]
fn the_users_names_do_not_clash() {
    trait Store {
        fn save(&self) -> u8 {
            7
        }
    }
    #[allow(dead_code)]
    struct Result;
    #[derive(Checkpointable)]
    struct Type {
        reader: u8,
        this: u8,
    }
    impl Store for Type {}
    fn both<T: Checkpointable + Store>(value: &T) -> u8 {
        value.checkpoint().unwrap().rebuild().unwrap().save()
    }
    assert_eq!(both(&Type { reader: 1, this: 2 }), 7);
}

#[derive(Checkpointable, Debug, PartialEq)]
struct Counted {
    value: u8,
    #[checkpoint(skip)]
    reads: u8,
    #[checkpoint(skip, default = unnamed)]
    name: String,
}

fn unnamed() -> String {
    "unnamed".into()
}

#[test]
fn a_skipped_field_is_left_by_restore_and_defaulted_by_rebuild() {
    let counted = |value, reads, name: &str| Counted {
        value,
        reads,
        name: name.into(),
    };
    let mut state = (
        vec![counted(1, 1, "a")],
        HashMap::from([(0u32, Box::new(counted(1, 1, "a")))]),
    );
    let snapshot = state.checkpoint().unwrap();
    state.0[0] = counted(2, 2, "b");
    state
        .1
        .extend((0..100).map(|key| (key, Box::new(counted(2, 2, "b")))));
    state.restore(&snapshot).unwrap();
    assert_eq!(state.0, [counted(1, 2, "b")]);
    let expected = HashMap::from([(0, Box::new(counted(1, 2, "b")))]);
    assert_eq!(state.1, expected);
    assert_eq!(snapshot.rebuild().unwrap().0, [counted(1, 0, "unnamed")]);
}

#[derive(Debug, PartialEq)]
struct Celsius(Cell<i32>);

thread_local!(static REFUSE: Cell<bool> = const { Cell::new(false) });

mod celsius {
    use super::{Celsius, REFUSE};

    pub fn save(value: &Celsius) -> String {
        value.0.get().to_string()
    }

    pub fn load(text: String) -> Result<Celsius, String> {
        let degrees = text.parse::<i32>().ok().filter(|_| !REFUSE.get());
        Ok(Celsius(degrees.ok_or(format!("{text} is refused"))?.into()))
    }
}

#[derive(Checkpointable, Debug)]
struct Reading {
    before: RefCell<Vec<Box<u8>>>,
    #[checkpoint(with = celsius)]
    temperature: Celsius,
}

fn reading(degrees: i32) -> Reading {
    Reading {
        before: vec![Box::new(degrees as u8)].into(),
        temperature: Celsius(degrees.into()),
    }
}

#[test]
fn custom_functions() {
    check(vec![reading(1), reading(2)], vec![reading(3)]);
}

#[test]
fn a_custom_function_that_fails_changes_nothing() {
    let snapshot = reading(1).checkpoint().unwrap();
    let mut value = reading(2);
    REFUSE.set(true);
    let error = value.restore(&snapshot).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the custom function of `Reading.temperature` failed: 1 is refused"
    );
    assert_eq!(format!("{value:?}"), format!("{:?}", reading(2)));
    assert!(matches!(snapshot.rebuild(), Err(Error::Custom { .. })));
}

#[test]
fn a_custom_field_that_changed_behind_a_shared_pointer_is_an_error() {
    let outside = Rc::new(reading(1));
    let mut value = outside.clone();
    let snapshot = value.checkpoint().unwrap();
    outside.temperature.0.set(2);
    assert!(matches!(
        value.restore(&snapshot),
        Err(Error::Unsupported { .. })
    ));
}

#[derive(Checkpointable, Default)]
struct Chain(Option<Box<Chain>>);

impl Chain {
    fn of(len: usize) -> Self {
        (0..len).fold(Self(None), |next, _| Self(Some(Box::new(next))))
    }
}

#[derive(Checkpointable, Default)]
struct Cells(RefCell<Chain>, Cell<Chain>);

thread_local!(static CELLS: Rc<(Cells, Meddler)> = Rc::default());

#[derive(Checkpointable, Default)]
struct Meddler(#[checkpoint(with = meddle)] ());

mod meddle {
    pub fn save((): &()) -> bool {
        super::CELLS.with(|all| {
            all.0.1.take();
            all.0
                .0
                .try_borrow_mut()
                .map(|mut chain| chain.0 = None)
                .is_ok()
        })
    }

    pub fn load(emptied: bool) -> Result<(), &'static str> {
        if emptied {
            Err("it was not protected")
        } else {
            Ok(())
        }
    }
}

#[test]
fn a_custom_function_cannot_free_what_is_being_saved() {
    let all = CELLS.with(Rc::clone);
    all.0.0.replace(Chain::of(500));
    all.0.1.set(Chain::of(100));
    let copy = all.checkpoint().unwrap().rebuild().unwrap();
    let len = |chain: &Chain| std::iter::successors(Some(chain), |link| link.0.as_deref()).count();
    assert_eq!((len(&copy.0.0.borrow()), len(&copy.0.1.take())), (501, 101));
}

#[derive(Checkpointable, Clone, Debug)]
#[checkpoint(identity)]
struct Handle(Rc<Opaque>);

#[test]
fn a_handle_is_kept_by_identity() {
    let (first, second) = (Handle(Rc::new(Opaque)), Handle(Rc::new(Opaque)));
    let mut value = vec![RefCell::new(first.clone())];
    let snapshot = value.checkpoint().unwrap();
    value[0].replace(second);
    value.restore(&snapshot).unwrap();
    assert!(Rc::ptr_eq(&value[0].borrow().0, &first.0));
    assert!(Rc::ptr_eq(
        &snapshot.rebuild().unwrap()[0].borrow().0,
        &first.0
    ));
    let error = snapshot.write_to(Vec::new()).unwrap_err().to_string();
    assert!(error.contains("Handle` is kept by identity"), "{error}");
    assert!(copies(&None::<Handle>).iter().all(Option::is_none));
    drop((value, snapshot));
    assert_eq!(Rc::strong_count(&first.0), 1);
}

#[test]
fn a_custom_function_cannot_free_a_node_that_was_saved() {
    type Slot = Cell<Option<Rc<RefCell<Vec<Rc<u8>>>>>>;
    thread_local!(static SLOT: Rc<Slot> = Rc::default());
    #[derive(Checkpointable, Default)]
    struct Clearer(#[checkpoint(with = Clearer)] ());
    impl Clearer {
        fn save((): &()) {
            SLOT.with(|slot| slot.take());
        }
        fn load((): ()) -> Result<(), String> {
            Ok(())
        }
    }
    let (slot, clearer) = (SLOT.with(Rc::clone), Rc::<Clearer>::default());
    slot.set(Some(Rc::new(vec![Rc::new(1)].into())));
    let copy = (slot, clearer.clone(), clearer)
        .checkpoint()
        .unwrap()
        .rebuild()
        .unwrap();
    assert!(copy.0.take().is_none_or(|node| *node.borrow()[0] == 1));
}

//! Depth costs no stack. Tests run on threads of 2 MiB.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};

use checkpoint::{Checkpointable, Snapshot};

use crate::scaled;

/// Drops a chain by restoring the end of one over it.
fn dismantle<T: Checkpointable>(mut chain: T, end: &Snapshot<T>) {
    chain.restore(end).unwrap();
}

/// Takes a chain through every operation.
fn exercise<T: Checkpointable>(
    len: usize,
    end: fn() -> T,
    link: fn(T) -> T,
    measure: fn(&T) -> usize,
) {
    let len = scaled(len).max(3000);
    let mut chain = (0..len).fold(end(), |next, _| link(next));
    let (long, short) = (chain.checkpoint().unwrap(), end().checkpoint().unwrap());
    chain.restore(&long).unwrap();
    assert_eq!(measure(&chain), len);
    chain.restore(&short).unwrap();
    assert_eq!(measure(&chain), 0);
    chain.restore(&long).unwrap();
    assert_eq!(measure(&chain), len);
    dismantle(chain, &short);

    let mut file = Vec::new();
    long.write_to(&mut file).unwrap();
    let copy = crate::load::<T>(&file).unwrap();
    assert_eq!(measure(&copy), len);
    dismantle(copy, &short);
}

fn count<N>(first: Option<N>, next: impl FnMut(&N) -> Option<N>) -> usize {
    std::iter::successors(first, next).count()
}

#[derive(Checkpointable)]
struct Boxes(Option<Box<Boxes>>);

#[test]
fn a_million_boxes() {
    let measure = |chain: &Boxes| count(chain.0.as_deref(), |link| link.0.as_deref());
    exercise(
        1_000_000,
        || Boxes(None),
        |next| Boxes(Some(next.into())),
        measure,
    );
}

#[derive(Checkpointable)]
struct Rcs(Option<Rc<RefCell<Rcs>>>);

#[test]
fn a_million_rcs() {
    let measure = |chain: &Rcs| count(chain.0.clone(), |link| link.borrow().0.clone());
    exercise(
        1_000_000,
        || Rcs(None),
        |next| Rcs(Some(Rc::new(next.into()))),
        measure,
    );
}

#[derive(Checkpointable, Default)]
struct Double {
    previous: Weak<RefCell<Double>>,
    next: Option<Rc<RefCell<Double>>>,
}

#[test]
fn a_doubly_linked_list() {
    let link = |next: Option<Rc<RefCell<Double>>>| {
        let node = Rc::new(RefCell::new(Double {
            previous: Weak::new(),
            next: next.clone(),
        }));
        next.inspect(|next| next.borrow_mut().previous = Rc::downgrade(&node));
        Some(node)
    };
    exercise(
        100_000,
        || None,
        link,
        |chain| {
            count(chain.clone(), |node| {
                let next = node.borrow().next.clone()?;
                assert!(Rc::ptr_eq(&next.borrow().previous.upgrade().unwrap(), node));
                Some(next)
            })
        },
    );
}

#[derive(Checkpointable)]
enum Expr {
    Name(String),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Map(BTreeMap<u8, Expr>),
    Slice(Arc<[Expr]>),
    Locked(Arc<Mutex<Expr>>),
}

#[test]
fn every_kind_of_link() {
    fn measure(mut expr: &Expr) -> usize {
        if let Expr::Locked(first) = expr {
            return count(Some(first.clone()), |link| match &*link.lock().unwrap() {
                Expr::Locked(next) => Some(next.clone()),
                _ => None,
            });
        }
        (0..)
            .find(|_| {
                expr = match expr {
                    Expr::Not(next) => next,
                    Expr::All(all) => &all[0],
                    Expr::Map(map) => &map[&0],
                    Expr::Slice(slice) => &slice[0],
                    _ => return true,
                };
                false
            })
            .unwrap()
    }
    let links: [fn(Expr) -> Expr; 5] = [
        |next| Expr::Not(next.into()),
        |next| Expr::All(vec![next]),
        |next| Expr::Map([(0, next)].into()),
        |next| Expr::Slice([next].into()),
        |next| Expr::Locked(Arc::new(next.into())),
    ];
    for link in links {
        exercise(30_000, || Expr::Name("x".into()), link, measure);
    }
}

thread_local! {
    static DROPS: Cell<usize> = const { Cell::new(0) };
    static PANIC: Cell<bool> = const { Cell::new(false) };
}

#[derive(Checkpointable)]
struct Counted(Option<Box<Counted>>, Option<Rc<Counted>>);

impl Drop for Counted {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

#[derive(Checkpointable, PartialEq, Eq)]
struct Touchy(u8);

impl Hash for Touchy {
    fn hash<H: Hasher>(&self, _: &mut H) {
        assert!(!PANIC.get());
    }
}

#[test]
fn types_with_their_own_drop_are_each_dropped_once() {
    let len = scaled(100_000).max(3000);
    let links: [fn(Counted) -> Counted; 2] = [
        |next| Counted(Some(next.into()), None),
        |next| Counted(None, Some(next.into())),
    ];
    for link in links {
        let chain = (0..len).fold(Counted(None, None), |next, _| link(next));
        let mut value = (Some(chain), std::collections::HashSet::from([Touchy(0)]));
        let snapshot = value.checkpoint().unwrap();

        DROPS.set(0);
        PANIC.set(true);
        assert!(catch_unwind(AssertUnwindSafe(|| snapshot.rebuild())).is_err());
        PANIC.set(false);
        assert_eq!(DROPS.take(), len + 1, "what a failed rebuild discards");

        value
            .restore(&(None, Default::default()).checkpoint().unwrap())
            .unwrap();
        assert_eq!(DROPS.take(), len + 1, "what a restore displaces");
    }
}

#[test]
fn an_error_deep_down_has_a_short_path() {
    let last = Rc::new(RefCell::new(Rcs(None)));
    let chain = (0..5000).fold(Rcs(Some(last.clone())), |next, _| {
        Rcs(Some(Rc::new(next.into())))
    });
    let borrow = last.borrow_mut();
    let error = chain.checkpoint().unwrap_err().to_string();
    assert!(
        error.contains(".0.0 (4953 more) .0.0") && error.len() < 200,
        "{error}"
    );
    drop(borrow);
    dismantle(chain, &Rcs(None).checkpoint().unwrap());
}

#[test]
fn a_chain_of_a_wide_enum() {
    macro_rules! wide {
        ($($variant:ident)*) => {
            #[derive(Checkpointable)]
            enum Wide {
                End,
                $($variant(String, Vec<u8>, Option<String>, Rc<RefCell<Option<Box<Wide>>>>),)*
            }
        };
    }
    wide!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z);
    let link = |next| {
        Wide::Z(
            String::new(),
            vec![],
            None,
            Rc::new(Some(Box::new(next)).into()),
        )
    };
    exercise(
        3000,
        || Wide::End,
        link,
        |chain| chain.checkpoint().unwrap().summary().nodes / 2,
    );
}

//! The shapes of trait that a process serves, and those that must merely still compile.

use std::collections::BTreeMap;
use std::sync::Arc;

use checkpoint::Checkpointable;
use sfi::process::{Builder, RRef};
use sfi::{Error, Exchange};

use crate::assert_says;

#[derive(Checkpointable, Exchange, Clone, Debug, Default, PartialEq)]
struct Draft {
    text: String,
    #[checkpoint(skip)]
    cursor: usize,
}

#[sfi::interface]
trait Editor {
    fn join(&self, prefix: &str, numbers: &[u32], draft: &Draft, suffix: Option<&str>) -> String;
    fn edit(&self, draft: &mut Draft, bytes: &mut [u8], crash: bool);
    fn shared<'a>(&'a self, pair: &'a (Arc<String>, Arc<String>)) -> bool;
    fn echo(&self, _: (), mut bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        bytes.reverse();
        Ok(bytes)
    }
    fn r#type(&self, message: u8, request: u8, reply: u8) -> [u8; 3] {
        [message, request, reply]
    }
    fn handle(&self, _handle: sfi::RRef<u8>) {}
    #[cfg(any())]
    fn absent(&self, value: NoSuchType);
    fn last(&self) -> u8 {
        7
    }
}

impl Editor for () {
    fn join(&self, prefix: &str, numbers: &[u32], draft: &Draft, suffix: Option<&str>) -> String {
        format!("{prefix}{numbers:?}{}{suffix:?}", draft.text)
    }

    fn edit(&self, draft: &mut Draft, bytes: &mut [u8], crash: bool) {
        draft.text.push('!');
        bytes.reverse();
        assert!(!crash);
    }

    fn shared(&self, (first, second): &(Arc<String>, Arc<String>)) -> bool {
        Arc::ptr_eq(first, second)
    }
}

fn editor() -> RRef<dyn Editor> {
    Builder::new().spawn(()).unwrap()
}

fn draft(text: &str) -> Draft {
    let text = text.into();
    Draft { text, cursor: 2 }
}

#[test]
fn borrowed_and_owned_arguments_arrive() {
    let editor = editor();
    let join = |suffix| editor.join("é", &[1, 2], &draft("x"), suffix).unwrap();
    assert_eq!(
        [join(None), join(Some("y"))],
        ["é[1, 2]xNone", "é[1, 2]xSome(\"y\")"]
    );
    assert_eq!(
        (editor.r#type(1, 2, 3), editor.last()),
        (Ok([1, 2, 3]), Ok(7))
    );

    let large: Vec<u8> = (0..3_000_001).map(|n| (n % 251) as u8).collect();
    let echoed = editor.echo((), large.clone()).unwrap().unwrap();
    assert!(echoed.iter().rev().eq(&large));
}

#[test]
fn mutable_arguments_come_back_unless_the_call_fails() {
    let (editor, mut edited, mut bytes) = (editor(), draft("x"), [1, 2, 3]);
    editor.edit(&mut edited, &mut bytes, false).unwrap();
    editor.edit(&mut edited, &mut bytes, true).unwrap_err();
    assert_eq!((edited, bytes), (draft("x!"), [3, 2, 1]));
}

#[test]
fn sharing_inside_an_argument_survives() {
    let (editor, text) = (editor(), || Arc::new("same".to_owned()));
    let one = text();
    assert_eq!(editor.shared(&(one.clone(), one)), Ok(true));
    assert_eq!(editor.shared(&(text(), text())), Ok(false));
}

#[test]
fn an_argument_that_cannot_be_encoded_costs_no_fault() {
    let editor = editor();
    let child = RRef::process_id(&editor);
    let outcome = editor.handle(sfi::RRef::new(1));
    assert!(matches!(outcome, Err(Error::Process(_))));
    assert_says(outcome, "RRef");
    assert_eq!((editor.last(), RRef::process_id(&editor)), (Ok(7), child));
}

#[sfi::interface]
trait Store<K, const N: usize = 1>
where
    K: Ord,
{
    type Value: Clone;

    fn put(&mut self, key: K, values: [Self::Value; N]);
    fn get(&self, key: &K) -> Option<Self::Value>;
}

impl<K: Ord, V: Clone> Store<K> for BTreeMap<K, V> {
    type Value = V;

    fn put(&mut self, key: K, [value]: [V; 1]) {
        self.insert(key, value);
    }

    fn get(&self, key: &K) -> Option<V> {
        BTreeMap::get(self, key).cloned()
    }
}

#[test]
fn one_client_function_serves_a_generic_interface_in_either_kind_of_domain() {
    fn exercise(store: impl StoreRemote<String, Value = u8>) {
        store.put("key".into(), [7]).unwrap();
        assert_eq!(store.get(&"key".into()), Ok(Some(7)));
    }
    let empty = BTreeMap::<String, u8>::new;
    exercise(sfi::RRef::new(empty()));
    let remote: RRef<dyn Store<String, Value = u8>> = Builder::new().spawn(empty()).unwrap();
    exercise(remote);
}

#[sfi::interface]
trait Named: Send {
    fn name(&self) -> String;
}

#[sfi::interface]
trait Greeter: Named + std::fmt::Debug + 'static {
    fn greet(&self) -> String {
        format!("hello from {}", self.name())
    }

    fn generic<T: Exchange>(&self, _: T)
    where
        Self: Sized,
    {
    }
}

impl Named for String {
    fn name(&self) -> String {
        self.clone()
    }
}

impl Greeter for String {}

#[test]
fn the_methods_of_a_supertrait_are_served_too() {
    let greeter: RRef<dyn Greeter> = Builder::new().spawn("a child".to_owned()).unwrap();
    assert_eq!(greeter.name().unwrap(), "a child");
    assert_eq!(greeter.greet().unwrap(), "hello from a child");
}

/// The `process` feature must not break an interface that no process could serve.
#[allow(dead_code)]
mod local_only {
    #[derive(sfi::Exchange)]
    pub struct Opaque;

    #[derive(sfi::Exchange)]
    pub struct Borrowing<'a>(&'a str);

    #[sfi::interface]
    pub trait Types {
        fn opaque(&mut self, owned: Opaque, lent: &Opaque, changed: &mut Opaque) -> Opaque;
        fn hidden(&self, owned: Borrowing, lent: &Borrowing, changed: &mut Borrowing);
        fn lasting(&self, text: &'static str, same: Borrowing<'static>) -> &'static str;
        fn never(&self, text: &mut str) -> !;
    }

    type Id = u64;

    #[sfi::interface]
    pub trait Aliases {
        fn alike(&self, id: Id, number: u64, more: &mut Id) -> std::primitive::u64;
    }

    #[sfi::interface]
    pub trait Nested {
        fn nested<'a>(&self, words: &[&'a str], more: Vec<&str>) -> &'a str;
    }

    #[sfi::interface]
    pub trait Asynchronous {
        async fn later(&self) -> u8;
    }

    #[sfi::interface]
    pub trait Generic {
        fn any<T: sfi::Exchange>(&self, value: T);
    }

    #[sfi::interface]
    pub trait Lent<'a, T: ?Sized> {
        fn take(&self, value: &'a T);
    }
}

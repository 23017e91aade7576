//! The traits that people write.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use sfi::{Exchange, RRef};

use crate::fixtures::*;

#[sfi::interface]
trait Store<K: Hash + Eq, const LIMIT: usize = 2>: Debug
where
    K: Clone,
{
    type Value: Clone;
    fn put(&mut self, key: K, value: Self::Value) -> Option<Self::Value>;
    fn find(&self, key: Option<&K>) -> Option<Self::Value>;
    fn limit(&self) -> usize {
        LIMIT
    }
}

impl<K: Hash + Eq + Clone + Debug, V: Clone + Debug> Store<K> for HashMap<K, V> {
    type Value = V;

    fn put(&mut self, key: K, value: V) -> Option<V> {
        self.insert(key, value)
    }

    fn find(&self, key: Option<&K>) -> Option<V> {
        self.get(key?).cloned()
    }
}

#[test]
fn generic_traits_with_associated_types() {
    fn fill<S: StoreRemote<u8, Value = String>>(store: &S) {
        assert_eq!(store.put(1, "one".into()), Ok(None));
    }
    let store: RRef<dyn Store<u8, Value = String>> = RRef::new(HashMap::new()).into_dyn();
    fill(&store);
    let remote: &dyn StoreRemote<u8, Value = String> = &store;
    assert_eq!(
        (remote.find(Some(&1)), remote.limit()),
        (Ok(Some("one".into())), Ok(2))
    );
}

#[sfi::interface]
trait Odd<'t>: Sized {
    const ZERO: u32;
    type Lent<'a>;

    fn new() -> Self;
    fn finish(self) {}
    fn merge(&mut self, other: Self) -> Self;
    fn lend<'a>(&self, text: &'a str) -> Self::Lent<'a>;
    fn longer<'a>(&self, left: &'a str, right: &'a str) -> &'a str {
        if left.len() > right.len() {
            left
        } else {
            right
        }
    }
    fn tail<'a>(&self, bytes: &'a mut [u8]) -> &'a mut [u8] {
        &mut bytes[1..]
    }
    fn outer(&self, text: &'t str, _: Cow<'_, str>) -> &'static str {
        if text.is_empty() { "empty" } else { "full" }
    }
    fn patterns(&self, (left, right): (u32, u32), mut state: u32, _: u32, result: u32) -> u32 {
        state += Self::ZERO;
        left + right + state + result
    }
    fn size<T, const N: usize>(&self) -> usize {
        size_of::<T>() * N
    }
    fn show(&self, value: impl Debug, more: &impl ToString) -> String {
        format!("{value:?}{}", more.to_string())
    }
    #[expect(clippy::needless_arbitrary_self_type)]
    fn r#type(self: &Self, apply: fn(u32) -> u32) -> u32 {
        apply(1)
    }
    fn never(&self) -> ! {
        panic!()
    }
    #[cfg(any())]
    fn absent(&self, missing: Missing);
    // None of these is hidden by a function of `RRef`.
    fn id(&self) -> u32 {
        1
    }
    fn delegate(&self) -> u32 {
        2
    }
}

impl Odd<'_> for u32 {
    const ZERO: u32 = 0;
    type Lent<'a> = &'a str;

    fn new() -> Self {
        5
    }

    fn merge(&mut self, other: Self) -> Self {
        *self + other
    }

    fn lend<'a>(&self, text: &'a str) -> &'a str {
        text
    }
}

#[test]
fn unusual_signatures() {
    <u32 as Odd>::new().finish();
    let (odd, text) = (RRef::new(<u32 as Odd>::new()), String::from("ab"));
    assert_eq!(
        (odd.merge(1), odd.lend(&text), odd.longer(&text, "c")),
        (Ok(6), Ok("ab"), Ok("ab"))
    );
    assert_eq!(odd.tail(&mut [1, 2]).unwrap(), [2]);
    assert_eq!(
        (odd.outer(&text, "".into()), odd.patterns((1, 2), 3, 0, 4)),
        (Ok("full"), Ok(10))
    );
    assert_eq!(
        (odd.size::<u16, 3>(), odd.show(1, &'x')),
        (Ok(6), Ok("1x".into()))
    );
    assert_eq!(
        (odd.r#type(|it| it + 1), odd.id(), odd.delegate()),
        (Ok(2), Ok(1), Ok(2))
    );
    fails!(odd.never(), Fault);
}

#[sfi::interface]
trait Factory: Count + Send {
    fn make(&self, start: &RRef<dyn Count>) -> RRef<dyn Count> {
        RRef::new(Counter(start.get().unwrap() + self.get())).into_dyn()
    }
    fn generic<T>(&self, value: T) -> T
    where
        Self: Sized,
    {
        value
    }
}

impl Factory for Counter {}

#[test]
fn rrefs_as_arguments_and_results_and_supertraits() {
    let typed = RRef::new(Counter(1));
    let factory: RRef<dyn Factory + Send> = typed.clone().into_dyn();
    let made = factory.make(&RRef::new(Counter(2)).into_dyn()).unwrap();
    assert_eq!(
        (made.get(), factory.add(1), typed.generic('x')),
        (Ok(3), Ok(2), Ok('x'))
    );
    assert_eq!(RRef::domain(&made), RRef::domain(&factory));
}

trait Source {
    type Item;
}

#[sfi::interface]
trait Pull: Source {
    fn pull(&mut self) -> Self::Item;
}

#[sfi::interface]
trait Qualified {
    type Item;
    fn first(&self) -> Option<<Self as Qualified>::Item> {
        None
    }
    fn pair<T>(&self, pair: (T, impl Debug)) -> T
    where
        Self: Sized,
    {
        pair.0
    }
}

impl Qualified for u8 {
    type Item = char;
}

#[test]
fn qualified_paths_and_nested_impl_traits() {
    assert_eq!(RRef::new(0).pair((1, "two")), Ok(1));
    let erased: RRef<dyn Qualified<Item = char>> = RRef::new(0).into_dyn();
    assert_eq!(erased.first(), Ok(None));
}

#[sfi::interface(no_dyn)]
trait Hidden: Source {
    fn hidden(&self) -> u8;
}

macro_rules! declare {
    ($name:ident, $method:ident, $type:ty) => {
        #[sfi::interface]
        trait $name {
            fn $method(&self, value: $type) {
                value.push(1);
            }
        }
    };
}
declare!(Generated, fill, &mut Vec<u8>);

impl Source for Rc<u8> {
    type Item = u8;
}

impl Pull for Rc<u8> {
    fn pull(&mut self) -> u8 {
        **self
    }
}

impl Hidden for Rc<u8> {
    fn hidden(&self) -> u8 {
        2
    }
}

impl Generated for Rc<u8> {}

#[test]
fn inherited_types_and_generated_traits() {
    let (object, mut bytes) = (RRef::new(Rc::new(7)), Vec::new());
    assert_eq!(
        (object.hidden(), object.fill(&mut bytes), bytes),
        (Ok(2), Ok(()), vec![1])
    );
    assert_eq!(object.into_dyn::<dyn Pull<Item = u8>>().pull(), Ok(7));
}

#[derive(Exchange)]
#[expect(dead_code)]
enum Tree<'a, T, I: Iterator, Marker, Behind: ?Sized> {
    Leaf(T, &'a str, I::Item, PhantomData<Marker>),
    Node {
        children: Vec<Self>,
        forest: Forest<'a, T>,
        shared: Arc<[u8]>,
    },
    Link(RRef<Behind>, #[exchange(assert)] Rc<Marker>),
}

#[derive(Exchange)]
#[expect(dead_code)]
struct Forest<'a, T>(Vec<Tree<'a, T, std::ops::Range<u8>, (), ()>>);

#[test]
fn derived_types_may_be_recursive_and_generic() {
    type Unshareable = std::cell::Cell<u8>;
    let tree: Tree<u8, std::str::Chars, Unshareable, Unshareable> =
        Tree::Leaf(1, "a", 'b', PhantomData);
    let back = sfi::Domain::new().execute_with(tree, |tree| tree);
    assert!(matches!(back, Ok(Tree::Leaf(1, "a", 'b', _))));
}

#[test]
fn function_pointers_may_borrow_their_arguments() {
    #[derive(Exchange)]
    struct Style {
        trim: fn(&str) -> &str,
        append: fn(&mut String, &str, usize),
    }

    #[sfi::interface]
    trait Editor {
        fn edit(&mut self, style: Style, measure: fn(&str) -> usize) -> usize;
        fn order(&self) -> fn(&u8, &u8) -> bool;
    }
    impl Editor for String {
        fn edit(&mut self, style: Style, measure: fn(&str) -> usize) -> usize {
            (style.append)(self, (style.trim)(" ab "), 3);
            measure(self)
        }
        fn order(&self) -> fn(&u8, &u8) -> bool {
            u8::lt
        }
    }

    let editor = RRef::new(String::new()).into_dyn::<dyn Editor>();
    let style = Style {
        trim: str::trim,
        append: |text, word, times| text.push_str(&word.repeat(times)),
    };
    assert_eq!(editor.edit(style, str::len), Ok(6));
    assert!(editor.order().unwrap()(&1, &2));
}

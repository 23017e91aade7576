//! What maps, sets and heaps have in common. A set or a heap is a map to `()`.

mod overwrite;

pub(super) use overwrite::overwrite;

use crate::Error;
use crate::discard::{self, Held};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Facts, Reach, Step, Stop, Walk, weight};

/// A collection that places its entries by their keys.
pub(crate) trait Keyed: Walk {
    type Key: Walk;
    type Value: Walk;
    /// Whether two collections with the same entries are the same, in whatever order.
    const UNORDERED: bool = true;

    fn entries(&self) -> impl ExactSizeIterator<Item = (&Self::Key, &Self::Value)> + Clone;
    /// In the order of `entries`.
    fn entries_mut(&mut self) -> impl Iterator<Item = (&Self::Key, &mut Self::Value)>;
    /// The value of the entry with this key, if `accept` takes the key that the entry has. If there
    /// is none, or the keys compare unreliably, any key may be shown and any value given.
    fn find(
        &mut self,
        key: &Self::Key,
        accept: impl FnOnce(&Self::Key) -> bool,
    ) -> Option<&mut Self::Value>;
    /// Adds an entry, unless there is one with its key. If the key panics, the value stays held.
    fn add(&mut self, key: Self::Key, value: Held<Self::Value>) -> bool;
    /// Discards the entries whose turn, in the order of `entries`, `remove` accepts.
    fn remove_where(&mut self, remove: impl FnMut() -> bool);
    fn make_room(&mut self, _additional: usize) {}
    fn empty() -> Self;

    /// Makes one of so many entries, or says that two keys are equal.
    #[inline]
    fn collect(
        count: usize,
        next: impl FnMut() -> Step<(Self::Key, Held<Self::Value>)>,
    ) -> Step<Option<Self>> {
        collect_each(count, next)
    }
}

#[inline]
pub(super) fn collect_each<M: Keyed>(
    count: usize,
    mut next: impl FnMut() -> Step<(M::Key, Held<M::Value>)>,
) -> Step<Option<M>> {
    let mut all = Held::new(M::empty());
    all.make_room(count);
    for _ in 0..count {
        let (key, value) = next()?;
        if !all.add(key, value) {
            return Ok(None);
        }
    }
    Ok(Some(Held::release(all)))
}

pub(super) const fn entry_weight<M: Keyed>() -> usize {
    weight::<(M::Key, M::Value)>()
}

const fn entry_bytes<M: Keyed>() -> usize {
    M::Key::FACTS.min + M::Value::FACTS.min
}

pub(super) fn describe<M: Keyed>(name: &'static str, schema: &mut Builder) -> Type {
    let entries = schema.add::<fn(M::Key) -> M::Value>(|schema| {
        let inner = [schema.of::<M::Key>(), schema.of::<M::Value>()];
        Type::new(Kind::Entries, "entries", Facts::opaque(1)).around(&inner)
    });
    Type::pointer::<M>(Kind::Indirect, name, entries, entry_weight::<M>())
}

#[inline]
fn prefetch<M: Keyed>((key, value): (&M::Key, &M::Value), reach: Reach) {
    M::Key::prefetch(key, reach);
    M::Value::prefetch(value, reach);
}

#[inline]
pub(super) fn save<M: Keyed>(map: &M, saver: &mut Saver) -> Step {
    let entries = map.entries();
    let len = entries.len();
    saver.number(len)?;
    let long = if M::Key::FACTS.flat && M::Value::FACTS.flat {
        0
    } else {
        len
    };
    saver.sequence(entries, long, prefetch::<M>, |saver, (key, value)| {
        M::Key::save(key, saver)?;
        M::Value::save(value, saver)?;
        saver.padding(entry_bytes::<M>())
    })
}

#[inline]
fn build_entry<M: Keyed>(reader: &mut Reader<'_>) -> Step<(M::Key, Held<M::Value>)> {
    let (key, value) = (reader.field()?, reader.field()?);
    reader.input.padding(entry_bytes::<M>())?;
    Ok((Held::release(key), value))
}

#[inline]
pub(super) fn build<M: Keyed>(reader: &mut Reader<'_>) -> Step<M> {
    let at = reader.input.position();
    let count = reader.count(entry_bytes::<M>())?;
    let map = M::collect(count, || build_entry::<M>(reader))?;
    map.ok_or_else(|| {
        reader.fail(
            at,
            Error::DuplicateKey {
                path: String::new(),
            },
        )
    })
}

pub(super) fn claim<M: Keyed>(map: &M, reader: &mut Reader<'_>) -> Step {
    if reader.input.count()? != map.entries().len() {
        return Err(Stop);
    }
    map.entries().try_for_each(|(key, value)| {
        M::Key::claim(key, reader)?;
        M::Value::claim(value, reader)?;
        reader.input.padding(entry_bytes::<M>())
    })
}

/// The value of a set's entries.
pub(super) fn unit<'a>() -> &'a mut () {
    Box::leak(Box::new(()))
}

pub(super) fn discard_entry<K: Walk, V: Walk>((key, value): (K, V)) {
    discard::later(key);
    discard::later(value);
}

/// Implements `Walk` for a [`Keyed`]. `$entry` makes a pair of an item of its `into_iter`.
macro_rules! keyed {
    ([$($generics:tt)*] $ty:ty, $name:literal, $K:ty, $V:ty, $entry:expr) => {
        const _: () = {
            use $crate::read::Reader;
            use $crate::types::keyed::{self, Keyed, entry_weight};
            use $crate::walk::{Facts, Step, Tour, Walk};

            $crate::walk::by_value!([$($generics)*] $ty);

            // SAFETY: the body is a count and the entries, and each function reaches it through
            // one marker.
            unsafe impl<$($generics)*> Walk for $ty {
                const FACTS: Facts = Facts::opaque(2);
                const LEAF: bool = <$K>::FACTS.simple && <$V>::FACTS.simple;

                fn describe(schema: &mut $crate::schema::Builder) -> $crate::schema::Type {
                    keyed::describe::<Self>($name, schema)
                }

                #[inline]
                fn save(this: &Self, saver: &mut $crate::save::Saver) -> Step {
                    let weight = if this.is_empty() { 0 } else { entry_weight::<Self>() };
                    saver.indirect(this, weight, keyed::save)
                }

                #[inline]
                fn build(reader: &mut Reader<'_>) -> Step<Self> {
                    reader.indirect(entry_weight::<Self>(), keyed::build)
                }

                #[inline]
                fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                    reader.overwrite_body(this, entry_weight::<Self>(), keyed::overwrite)
                }

                fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                    if <($K, $V)>::LEAF {
                        return Self::skip(reader);
                    }
                    reader.claim_body(this, entry_weight::<Self>(), keyed::claim)
                }

                fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                    tour.parts(this.entries_mut().map(|entry| entry.1));
                }

                fn spare() -> Option<Self> {
                    Some(Self::empty())
                }

                fn dispose(this: Self, load: usize) {
                    if !<($K, $V)>::LEAF {
                        let load = load + entry_weight::<Self>();
                        for item in this {
                            $crate::discard::part::<($K, $V)>($entry(item), load);
                        }
                    }
                }
            }
        };
    };
}
pub(super) use keyed;

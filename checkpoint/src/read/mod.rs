//! Turns bytes into values: new ones (here, in `nodes` and in `deep`), or existing ones (`restore`).
//!
//! New values are built from the leaves up, so that each is complete when it exists. The one
//! exception is a node on a cycle; see `nodes`.

#![allow(unsafe_code)]

mod deep;
mod nodes;
mod restore;

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::ptr;

use crate::discard::{self, Held};
use crate::encoding::{Cursor, INLINE, READER_DEPTH};
use crate::image::View;
use crate::raw::{Handle, Pin, prefetch_start};
use crate::save::Saver;
use crate::schema::{Scanner, Schema, Survey, path};
use crate::walk::{Step, Stop, Walk};
use crate::{Error, Result};

/// The load past which records are built by `deep` rather than by recursion.
const RECURSION_DEPTH: usize = 16 << 10;

/// Reads one value.
pub struct Reader<'a> {
    pub(crate) input: Cursor<'a>,
    view: View<'a>,
    schema: fn() -> &'static Schema,
    /// Whether the bytes are known to be well formed. If not, each value is checked as it is read,
    /// and all are checked before the first jump to another record.
    trusted: bool,
    /// How many more elements unchecked bytes can hold, whatever they claim.
    elements: usize,
    load: usize,
    in_proxy: bool,
    /// The shared nodes so far.
    nodes: ManuallyDrop<Vec<Pin>>,
    /// Like `nodes`, dropped by `release`, to which most reads have nothing to give.
    rare: ManuallyDrop<Option<Box<Rare>>>,
    /// Last, so that what was put off is dropped after all else is let go.
    scope: discard::Scope,
}

/// What most reads have no use for.
#[derive(Default)]
struct Rare {
    /// An error, and where the value at fault starts.
    failure: Option<(Error, usize)>,
    schema: Option<&'static Schema>,
    cycles_checked: bool,
    deep: deep::Driver,
    /// Fields with custom functions that were made ahead, by position, with their ends.
    prepared: BTreeMap<usize, (Box<dyn Any>, usize)>,
    /// Displaced values of types that are not checkpointable.
    displaced: Vec<Box<dyn Any>>,
    scratch: Option<Box<Saver>>,
    work: restore::Work,
}

/// Builds the value in `view`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn build<T: Walk>(view: View<'_>, trusted: bool) -> Result<T> {
    let mut reader = Reader::new::<T>(view, trusted);
    let value = reader.field::<T>().map_err(|Stop| reader.error())?;
    let all_read = reader.input.rest().is_empty() && view.offsets.is_empty();
    if !reader.trusted && !all_read {
        return Err(Error::damaged("there are bytes that belong to no value"));
    }
    Ok(Held::release(value))
}

pub(crate) use restore::{recall, restore};

impl<'a> Reader<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new<T: Walk>(view: View<'a>, trusted: bool) -> Self {
        Self {
            input: Cursor::new(view.bytes),
            view,
            schema: Schema::of::<T>,
            trusted,
            elements: view.bytes.len(),
            load: 0,
            in_proxy: false,
            nodes: ManuallyDrop::new(Vec::new()),
            rare: ManuallyDrop::new(None),

            scope: discard::Scope::new(),
        }
    }

    /// Runs `check` on bytes that are not trusted.
    pub(crate) fn check(bytes: &[u8], check: fn(&mut Reader<'_>) -> Step) -> Step {
        check(&mut Reader::new::<()>(View::foreign(bytes, &[]), false))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rare(&mut self) -> &mut Rare {
        #[cold]
        fn new() -> Box<Rare> {
            Box::default()
        }
        self.rare.get_or_insert_with(new)
    }

    fn schema(&mut self) -> &'static Schema {
        let of_root = self.schema;
        self.rare().schema.get_or_insert_with(of_root)
    }

    /// Records why the value that starts at `at` cannot be read.
    #[cold]
    pub(crate) fn fail(&mut self, at: usize, error: Error) -> Stop {
        self.rare().failure = Some((error, at));
        Stop
    }

    #[cold]
    fn error(&mut self) -> Error {
        let (error, at) = self.rare().failure.take().unwrap_or((Error::MALFORMED, 0));
        error.located(|| path::to(self.schema(), self.view, at))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_trusted(&self) -> bool {
        self.trusted
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn trust(&mut self) -> Step {
        if self.trusted {
            Ok(())
        } else {
            self.validate()
        }
    }

    #[cold]
    fn validate(&mut self) -> Step {
        Survey::validate(self.schema(), self.view).map_err(|error| self.fail(0, error))?;
        self.trusted = true;
        Ok(())
    }

    /// Fails unless so many bytes remain. One check here spares the compiler one per field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn require(&self, bytes: usize) -> Step {
        (self.input.rest().len() >= bytes).then_some(()).ok_or(Stop)
    }

    /// Allows memory for `count` elements of at least `bytes` each at `body`, if the input
    /// justifies it. Nested collections cannot all lay claim to the same bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn allow(&mut self, body: Cursor<'_>, count: usize, bytes: usize) -> Step {
        if !self.trusted {
            self.elements = self.elements.checked_sub(count).ok_or(Stop)?;
            { body }.take(count.checked_mul(bytes).ok_or(Stop)?)?;
        }
        Ok(())
    }

    /// Reads the number of elements of a collection, for which memory may then be reserved.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn count(&mut self, element_bytes: usize) -> Step<usize> {
        let count = self.input.count()?;
        self.allow(self.input, count, element_bytes).map(|()| count)
    }

    /// Builds one variant. Without optimisation, an enum's frame would have room for them all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn variant<T>(&mut self, build: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        build(self)
    }

    /// Builds a part of a value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn field<T: Walk>(&mut self) -> Step<Held<T>> {
        T::build(self).map(Held::new)
    }

    /// Builds a new value in the place of an old one.
    #[inline]
    pub(crate) fn replace<T: Walk>(&mut self, place: &mut T) -> Step {
        discard::later(mem::replace(place, T::build(self)?));
        Ok(())
    }

    /// Puts a value in the place of an old one, which is dropped when the read ends.
    pub(crate) fn replace_foreign<T: 'static>(&mut self, place: &mut T, value: T) {
        let old = mem::replace(place, value);
        if mem::needs_drop::<T>() {
            self.rare().displaced.push(Box::new(old));
        }
    }

    /// Whether values of `T` can be copied straight from the bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn can_copy<T: Walk>(&self) -> bool {
        (T::FACTS.image || T::FACTS.runs.is_some()) && (T::FACTS.any_bits || self.trusted)
    }

    /// # Safety
    ///
    /// `can_copy` holds, and `place` has room for `count` values.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn copy_to<T: Walk>(&mut self, place: *mut T, count: usize) -> Step {
        let bytes = self.input.take(count * T::FACTS.min)?;
        match const { &T::FACTS.runs } {
            Some(runs) if !T::FACTS.image => {
                for index in 0..count {
                    // SAFETY: the caller's promise. The runs are the fields of one value, and
                    // together as long as its bytes.
                    runs.each(|offset, stored, len| unsafe {
                        let from = bytes.as_ptr().add(index * T::FACTS.min + stored);
                        from.copy_to_nonoverlapping(place.add(index).cast::<u8>().add(offset), len);
                    });
                }
            }
            // SAFETY: the caller's promise.
            _ => unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), place.cast(), bytes.len()) },
        }
        Ok(())
    }

    /// Runs `read` on each of `count` flat values of one size, which is not zero. It is shown only
    /// that value's bytes, so the compiler drops every check of their length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn each_fixed<T: Walk>(
        &mut self,
        count: usize,
        mut read: impl FnMut(usize, &mut Self) -> Step,
    ) -> Step {
        let bytes = self
            .input
            .take(count.checked_mul(T::FACTS.min).ok_or(Stop)?)?;
        let resume = self.input;
        for index in 0..count {
            // SAFETY: so many bytes were just taken.
            let own = unsafe {
                bytes
                    .get_unchecked(index * T::FACTS.min..)
                    .get_unchecked(..T::FACTS.min)
            };
            self.input = Cursor::new(own);
            read(index, self)?;
        }
        self.input = resume;
        Ok(())
    }

    /// Reads a marker, and builds with `body` what stands behind a pointer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn indirect<T: Walk>(
        &mut self,
        weight: usize,
        body: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<T> {
        let at = self.input.position();
        let mut resume = None;
        if let Some(offset) = self.input.link()? {
            self.trust()?;
            if self.load > RECURSION_DEPTH
                && let Some(built) = self.built_ahead(at)?
            {
                return Ok(built);
            }
            resume = Some(self.input);
            self.input.seek(offset)?;
            // The records of one path through a large value lie at about even distances.
            let ahead = self
                .input
                .rest()
                .as_ptr()
                .wrapping_add(offset.wrapping_sub(at).wrapping_mul(2));
            prefetch_start(ahead.wrapping_sub(16));
        }
        let value = self.nested(weight, body);
        if let Some(resume) = resume {
            self.input = resume;
        }
        value
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nested<T>(&mut self, weight: usize, read: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        if weight > 0 && self.load > READER_DEPTH && !self.trusted {
            // This refuses it, with the reason.
            self.validate()?;
        }
        self.load += weight;
        let value = read(self);
        self.load -= weight;
        value
    }

    pub(crate) fn handle(&mut self) -> Step<&'a Handle> {
        self.view.handles.get(self.input.number()?).ok_or(Stop)
    }

    /// Builds the stand-in of a field with custom functions.
    pub(crate) fn proxy<T: Walk>(&mut self) -> Step<T> {
        if self.input.byte()? != INLINE {
            return Err(Stop);
        }
        let outer = mem::replace(&mut self.in_proxy, true);
        let proxy = self.nested(size_of::<T>() + 256, T::build);
        self.in_proxy = outer;
        proxy
    }

    /// Passes over a field with custom functions, if it was made ahead.
    pub(crate) fn prepared<T: 'static>(&mut self) -> Step<Option<T>> {
        let at = self.input.position();
        let Some((field, end)) = self
            .rare
            .as_mut()
            .and_then(|rare| rare.prepared.remove(&at))
        else {
            return Ok(None);
        };
        self.input.seek(end)?;
        field.downcast().map(|field| Some(*field)).map_err(|_| Stop)
    }

    #[inline]
    pub(crate) fn skip<T: Walk>(&mut self) -> Step {
        if T::FACTS.is_fixed() {
            return self.input.take(T::FACTS.min).map(drop);
        }
        let schema = self.schema();
        self.input = Scanner::skip(schema, schema.find::<T>()?, self.input)?;
        Ok(())
    }

    /// Passes over a leaf if it is exactly `value`.
    #[inline]
    pub(crate) fn matches<T: Walk>(&mut self, value: &T) -> bool {
        const SMALL: usize = 64;
        let mut input = self.input;
        let mut same = |bytes: &[u8]| input.take(bytes.len()).is_ok_and(|next| next == bytes);
        let matched = if T::FACTS.flat && T::FACTS.max <= SMALL {
            let mut bytes = [0; SMALL];
            let start = bytes.as_mut_ptr();
            // SAFETY: `T` is flat, and fits.
            let len = unsafe { T::put(value, start).offset_from_unsigned(start) };
            same(&bytes[..len])
        } else {
            let scratch = self
                .rare()
                .scratch
                .get_or_insert_with(|| Box::new(Saver::new()));
            scratch.image.bytes.clear();
            T::LEAF && scratch.record(value).is_ok() && same(&scratch.image.bytes)
        };
        self.input = input;
        matched
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.nodes.capacity() > 0 || self.rare.is_some() {
            self.release();
        }
    }
}

//! Appends scalars, strings and slices.

use std::ptr;

use super::Saver;
use crate::encoding::write_len;
use crate::raw::{AHEAD, LONG, SHORT, copy_short};
use crate::walk::{Reach, Step, Walk};

/// How many bytes an element of a long sequence may write before its pointers are put off.
const ELEMENT_ALLOWANCE: usize = 128;

impl Saver {
    /// The end of the bytes, with room for `count` more.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&mut self, count: usize) -> *mut u8 {
        let bytes = &mut self.image.bytes;
        if bytes.capacity() - bytes.len() < count {
            grow(bytes, count);
        }
        bytes.spare_capacity_mut().as_mut_ptr().cast()
    }

    /// # Safety
    ///
    /// So many bytes of the last `room` were written.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn advance_from(&mut self, len: usize, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.image.bytes.set_len(len + count) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn flat<T: Walk>(&mut self, value: &T) -> Step {
        self.flat_slice(std::slice::from_ref(value));
        Ok(())
    }

    /// Appends three flat values, and looks for room only once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn flat_triple<A: Walk, B: Walk, C: Walk>(&mut self, a: &A, b: &B, c: &C) {
        assert!(<(A, B, C)>::FACTS.flat);
        let start = self.room(<(A, B, C)>::FACTS.max);
        let len = self.position();
        // SAFETY: they are flat, and there is room for the most that they can take.
        unsafe {
            let end = C::put(c, B::put(b, A::put(a, start)));
            self.advance_from(len, end.offset_from_unsigned(start));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn flat_slice<T: Walk>(&mut self, values: &[T]) {
        assert!(T::FACTS.flat);
        let start = self.room(values.len().saturating_mul(T::FACTS.max));
        let len = self.position();
        // SAFETY: `T` is flat, and there is room for the most that the values can take.
        unsafe {
            let end = if T::FACTS.image {
                ptr::copy_nonoverlapping(values.as_ptr().cast(), start, size_of_val(values));
                start.add(size_of_val(values))
            } else {
                values.iter().fold(start, |out, value| T::put(value, out))
            };
            self.advance_from(len, end.offset_from_unsigned(start));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn number(&mut self, number: usize) -> Step {
        if number < 0x80 {
            return self.flat(&(number as u8));
        }
        self.room(10);
        write_len(&mut self.image.bytes, number);
        Ok(())
    }

    /// Appends a length and so many bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn text(&mut self, text: &[u8]) -> Step {
        if text.len() > SHORT {
            return self.long_text(text);
        }
        let out = self.room(1 + SHORT);
        let len = self.position();
        // SAFETY: there is room for the length and the text.
        unsafe {
            out.write(text.len() as u8);
            copy_short(text, out.add(1));
            self.advance_from(len, 1 + text.len());
        }
        Ok(())
    }

    fn long_text(&mut self, text: &[u8]) -> Step {
        self.number(text.len())?;
        self.flat_slice(text);
        Ok(())
    }

    /// Appends the elements of an array or slice.
    #[inline]
    pub(crate) fn slice<T: Walk>(&mut self, values: &[T]) -> Step {
        if T::FACTS.flat && T::FACTS.is_fixed() {
            self.flat_slice(values);
        } else if T::FACTS.flat {
            // The most that all could take may be far more than they do.
            let chunk = (4096 / T::FACTS.max).max(1);
            values
                .chunks(chunk)
                .for_each(|chunk| self.flat_slice(chunk));
        } else {
            self.sequence(values.iter(), values.len(), T::prefetch, |saver, value| {
                T::save(value, saver)
            })?;
        }
        Ok(())
    }

    /// Appends the byte that follows an element which takes none of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn padding(&mut self, element_bytes: usize) -> Step {
        if element_bytes == 0 {
            self.flat(&0u8)?;
        }
        Ok(())
    }

    /// Appends `len` elements, and prefetches what they point at if they are many.
    #[inline]
    pub(crate) fn sequence<I: Iterator<Item: Copy> + Clone>(
        &mut self,
        elements: I,
        len: usize,
        prefetch: impl Fn(I::Item, Reach),
        save: impl Fn(&mut Self, I::Item) -> Step,
    ) -> Step {
        if len < LONG {
            return { elements }.try_for_each(|element| save(self, element));
        }
        let (mut near, mut far) = (elements.clone(), elements.clone());
        near.nth(2 * AHEAD);
        far.nth(AHEAD);
        for element in elements {
            if let Some(ahead) = near.next() {
                prefetch(ahead, Reach::Near(self.lookup()));
            }
            if let Some(ahead) = far.next() {
                prefetch(ahead, Reach::Far(self.lookup()));
            }
            self.eager_end = self.position() + ELEMENT_ALLOWANCE;
            save(self, element)?;
        }
        Ok(())
    }
}

/// Grows by a quarter once large, so that little of a snapshot's memory is slack.
#[cold]
fn grow(bytes: &mut Vec<u8>, count: usize) {
    let step = bytes.len().clamp(64, 4096).max(bytes.len() / 4);
    bytes.reserve_exact(count.saturating_add(step));
}

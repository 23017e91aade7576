//! The visitors that turn a list of fields into each operation.

use std::ptr;

use super::{Custom, Reach, Step, Stop, Walk};
use crate::discard;
use crate::read::Reader;
use crate::save::Saver;

/// Is shown a value's tag and stored fields.
pub trait Visit {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag(&mut self, _tag: u32, _width: usize) -> Step {
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, _field: &T) -> Step {
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn custom<T>(&mut self, _field: &T, _custom: impl Custom<T>) -> Step {
        Ok(())
    }
}

/// Is shown all of a value's fields.
pub trait VisitMut {
    fn field<T: Walk>(&mut self, field: &mut T) -> Step;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn custom<T>(&mut self, field: &mut T, _custom: impl Custom<T>) -> Step {
        self.skipped(field)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skipped<T>(&mut self, _field: &mut T) -> Step {
        Ok(())
    }
}

impl Visit for Saver {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag(&mut self, tag: u32, width: usize) -> Step {
        match width {
            1 => self.flat(&(tag as u8)),
            _ => self.flat(&tag),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &T) -> Step {
        T::save(field, self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn custom<T>(&mut self, field: &T, custom: impl Custom<T>) -> Step {
        custom.save(field, self)
    }
}

impl VisitMut for Reader<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &mut T) -> Step {
        T::overwrite(field, self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn custom<T>(&mut self, field: &mut T, custom: impl Custom<T>) -> Step {
        custom.overwrite(field, self)
    }
}

/// Writes a flat struct or enum, and returns the end of its bytes.
///
/// # Safety
///
/// As for [`Walk::put`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn put<T: Walk>(this: &T, out: *mut u8) -> *mut u8 {
    if let Some(runs) = const { &T::FACTS.runs } {
        let this = ptr::from_ref(this).cast::<u8>();
        // SAFETY: the caller's promise. The runs are fields, and together `FACTS.max` long.
        return unsafe {
            runs.each(|offset, stored, len| {
                out.add(stored)
                    .copy_from_nonoverlapping(this.add(offset), len)
            });
            out.add(T::FACTS.max)
        };
    }
    let mut put = Put(out);
    let _ = T::each(this, &mut put);
    put.0
}

/// Writes a flat value to memory that has room for it.
struct Put(*mut u8);

impl Visit for Put {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag(&mut self, tag: u32, width: usize) -> Step {
        match width {
            1 => self.field(&(tag as u8)),
            _ => self.field(&tag),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &T) -> Step {
        // SAFETY: the fields of a flat value are flat, and its room is the sum of theirs.
        self.0 = unsafe { T::put(field, self.0) };
        Ok(())
    }
}

pub(super) struct Claim<'r, 'a>(pub &'r mut Reader<'a>);

impl Visit for Claim<'_, '_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag(&mut self, tag: u32, width: usize) -> Step {
        (self.0.input.tag(width)? == tag).then_some(()).ok_or(Stop)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &T) -> Step {
        T::claim(field, self.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn custom<T>(&mut self, field: &T, custom: impl Custom<T>) -> Step {
        custom.claim(field, self.0)
    }
}

pub(super) struct Prefetch(pub Reach);

impl Visit for Prefetch {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk>(&mut self, field: &T) -> Step {
        T::prefetch(field, self.0);
        Ok(())
    }
}

/// Drops the fields of a value that will not be dropped itself.
pub(super) struct Dispose(pub usize);

impl VisitMut for Dispose {
    #[inline]
    fn field<T: Walk>(&mut self, field: &mut T) -> Step {
        // SAFETY: each field is shown once, and never used again.
        discard::part(unsafe { ptr::read(field) }, self.0);
        Ok(())
    }

    #[inline]
    fn skipped<T>(&mut self, field: &mut T) -> Step {
        // SAFETY: each field is shown once, and never used again.
        unsafe { ptr::drop_in_place(field) };
        Ok(())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn tag<T: Walk>(value: &T) -> u32 {
    struct Tag(u32);
    impl Visit for Tag {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn tag(&mut self, tag: u32, _width: usize) -> Step {
            self.0 = tag;
            Err(Stop)
        }
    }
    let mut tag = Tag(0);
    if T::TAG_BYTES > 0 {
        let _ = T::each(value, &mut tag);
    }
    tag.0
}

#[inline]
pub(super) fn change_variant<T: Walk>(value: &mut T, tag: u32, reader: &mut Reader<'_>) -> Step {
    #[cold]
    fn apart<T: Walk>(value: &mut T, tag: u32, reader: &mut Reader<'_>) -> Step {
        discard::later(std::mem::replace(value, T::assemble(tag, reader)?));
        Ok(())
    }
    if !T::FACTS.flat {
        return apart(value, tag, reader);
    }
    *value = T::assemble(tag, reader)?;
    Ok(())
}

//! What the compiler can know about a type's bytes, so that whole walks reduce to a copy.

use std::marker::PhantomData;
use std::mem::needs_drop;

use super::runs::Runs;
use crate::encoding::tag_bytes;

/// See [`Walk::FACTS`](super::Walk::FACTS).
#[derive(Clone, Copy)]
pub struct Facts {
    /// Bounds on the number of bytes. `min` is zero only if `max` is.
    pub(crate) min: usize,
    pub(crate) max: usize,
    /// Made of scalars alone.
    pub(crate) flat: bool,
    /// Made of scalars and strings alone. A pointer to such a type is a leaf.
    pub(crate) simple: bool,
    /// The bytes are the value's own memory, which has no padding.
    pub(crate) image: bool,
    /// All bytes of the right length are a value.
    pub(crate) any_bits: bool,
    /// For a struct whose bytes are all of its memory but the padding, in another order.
    pub(crate) runs: Option<Runs>,
}

impl Facts {
    pub(crate) const UNIT: Self = Self::scalar(0, true, true);

    /// A field with custom functions, or one kept by identity.
    pub const CUSTOM: Self = Self::opaque(1);

    pub(crate) const TEXT: Self = Self {
        simple: true,
        ..Self::opaque(1)
    };

    pub(crate) const fn scalar(bytes: usize, image: bool, any_bits: bool) -> Self {
        Self {
            min: bytes,
            max: bytes,
            flat: true,
            simple: true,
            image: image && cfg!(target_endian = "little"),
            any_bits,
            runs: None,
        }
    }

    pub(crate) const fn opaque(min: usize) -> Self {
        Self {
            min,
            max: usize::MAX,
            flat: false,
            simple: false,
            image: false,
            any_bits: false,
            runs: None,
        }
    }

    /// A skipped field. Its `Drop` could lead anywhere, so only one without counts as flat.
    pub const fn skipped<T>() -> Self {
        Self {
            flat: !needs_drop::<T>(),
            simple: !needs_drop::<T>(),
            ..Self::scalar(0, false, true)
        }
    }

    pub const fn is_flat(self) -> bool {
        self.flat
    }

    pub(crate) const fn is_fixed(self) -> bool {
        self.min == self.max
    }

    /// The same bytes, in a cell.
    pub(crate) const fn in_cell(self) -> Self {
        Self {
            max: self.max,
            ..Self::opaque(self.min)
        }
    }

    /// The same bytes, of a type that may have its own `Drop`. That must not run in the middle of
    /// a restore, so such a type is no leaf.
    pub const fn with_drop(self, own_drop: bool) -> Self {
        if own_drop { self.in_cell() } else { self }
    }

    pub(crate) const fn times(self, count: usize) -> Self {
        Self {
            min: self.min.saturating_mul(count),
            max: self.max.saturating_mul(count),
            runs: None,
            ..self
        }
    }

    /// Fields one after the other.
    pub const fn sequence(fields: &[Self]) -> Self {
        let mut all = Self::scalar(0, false, true);
        let mut index = 0;
        while index < fields.len() {
            let field = fields[index];
            all.min = all.min.saturating_add(field.min);
            all.max = all.max.saturating_add(field.max);
            all.flat &= field.flat;
            all.simple &= field.simple;
            all.any_bits &= field.any_bits;
            index += 1;
        }
        all
    }

    /// A struct of `size` bytes whose fields lie at `offsets`.
    pub const fn record(fields: &[Self], offsets: &[usize], size: usize) -> Self {
        let mut image = true;
        let (mut index, mut end) = (0, 0);
        while image && index < fields.len() {
            image = fields[index].image && offsets[index] == end;
            end += fields[index].min;
            index += 1;
        }
        Self {
            image: image && end == size,
            runs: Self::runs(fields, offsets),
            ..Self::sequence(fields)
        }
    }

    const fn runs(fields: &[Self], offsets: &[usize]) -> Option<Runs> {
        let (mut runs, mut index) = (Some(Runs::NONE), 0);
        while index < fields.len() {
            let (field, offset) = (&fields[index], offsets[index]);
            runs = match (runs, &field.runs) {
                (Some(runs), _) if field.image => runs.and(offset, field.min),
                (Some(runs), Some(inner)) => runs.and_field(offset, inner),
                _ => return None,
            };
            index += 1;
        }
        runs
    }

    /// An enum.
    pub const fn choice(variants: &[Self]) -> Self {
        let (mut min, mut max) = (if variants.is_empty() { 0 } else { usize::MAX }, 0);
        let mut index = 0;
        while index < variants.len() {
            if variants[index].min < min {
                min = variants[index].min;
            }
            if variants[index].max > max {
                max = variants[index].max;
            }
            index += 1;
        }
        let tag = tag_bytes(variants.len());
        Self {
            min: min.saturating_add(tag),
            max: max.saturating_add(tag),
            any_bits: false,
            ..Self::sequence(variants)
        }
    }

    /// The width of the tag of an enum with so many variants.
    pub const fn tag_bytes(variants: usize) -> usize {
        tag_bytes(variants)
    }
}

/// `DropProbe::<T>::OWN_DROP` says whether `T` implements `Drop`, with [`NoDrop`] in scope.
pub struct DropProbe<T>(PhantomData<T>);

#[allow(drop_bounds)]
impl<T: Drop> DropProbe<T> {
    pub const OWN_DROP: bool = true;
}

/// The fallback of [`DropProbe`].
pub trait NoDrop {
    const OWN_DROP: bool = false;
}

impl<T> NoDrop for DropProbe<T> {}

/// Whether all are true.
pub const fn all(mut claims: &[bool]) -> bool {
    while let [true, rest @ ..] = claims {
        claims = rest;
    }
    claims.is_empty()
}

//! Which parts of which types are labelled fields.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Field, Layout, LayoutId, LocId, Module, Shape};
use crate::llvm::debug::DebugInfo;
use crate::llvm::names;
use crate::policy::Label;

/// A field's label, as the source declares it.
pub(in crate::llvm) struct Declared {
    /// The path of its struct or variant.
    pub(in crate::llvm) owner: String,
    pub(in crate::llvm) field: String,
    pub(in crate::llvm) label: Label,
    pub(in crate::llvm) loc: LocId,
}

impl Declared {
    fn is_in(&self, path: &str) -> bool {
        // Symbols and debug information name an impl differently, so for a type that is declared
        // inside a method, compare only what follows that.
        match self.owner.rsplit_once('>') {
            Some((_, inside)) => path.contains("{impl#") && path.ends_with(inside),
            None => path.replace("::_::", "::") == self.owner,
        }
    }
}

/// A labelled field at a place.
#[derive(Clone, PartialEq)]
pub(super) struct Labelled {
    pub(super) bytes: Range<i64>,
    pub(super) layout: LayoutId,
    pub(super) label: Label,
    pub(super) loc: LocId,
}

/// What is known of the program's types.
#[derive(Default)]
pub(in crate::llvm) struct Known {
    pub(in crate::llvm) declared: Vec<Declared>,
    layouts: FxHashMap<LayoutId, Rc<Described>>,
    relevant: FxHashMap<LayoutId, bool>,
}

pub(super) struct Described {
    pub(super) layout: Layout,
    /// The declarations for its own fields.
    declared: Vec<usize>,
}

pub(super) struct Types<'a> {
    pub(super) known: &'a mut Known,
    pub(super) debug: &'a mut DebugInfo,
    pub(super) module: &'a Module,
}

impl Types<'_> {
    pub(super) fn get(&mut self, id: LayoutId) -> Rc<Described> {
        let Known {
            declared, layouts, ..
        } = &mut *self.known;
        Rc::clone(layouts.entry(id).or_insert_with(|| {
            let layout = self.debug.layout(self.module, id);
            let path = names::path(&layout.name);
            let declared = (0..declared.len())
                .filter(|&index| declared[index].is_in(&path))
                .collect();
            Rc::new(Described { layout, declared })
        }))
    }

    pub(super) fn size(&mut self, id: LayoutId) -> i64 {
        self.get(id).layout.size as i64
    }

    /// Whether a labelled field can be reached from a value of this type.
    pub(super) fn is_relevant(&mut self, id: LayoutId) -> bool {
        let (mut seen, mut work) = (FxHashSet::from_iter([id]), vec![id]);
        while let Some(next) = work.pop() {
            let known = self.known.relevant.get(&next).copied();
            let described = self.get(next);
            if known == Some(true) || !described.declared.is_empty() {
                self.known.relevant.insert(id, true);
                return true;
            }
            let parts = match &described.layout.shape {
                _ if known.is_some() => Vec::new(),
                Shape::Scalar => Vec::new(),
                Shape::Pointer(pointee) => Vec::from_iter(*pointee),
                Shape::Array(element) => vec![*element],
                Shape::Struct(fields) | Shape::Union(fields) => {
                    fields.iter().map(|field| field.layout).collect()
                }
                Shape::Enum { variants, .. } => {
                    variants.iter().map(|variant| variant.layout).collect()
                }
            };
            work.extend(parts.into_iter().filter(|&part| seen.insert(part)));
        }
        self.known
            .relevant
            .extend(seen.into_iter().map(|id| (id, false)));
        false
    }

    /// Visits a type that lies at `start`, and each relevant part of it that overlaps `bytes`.
    /// Of an array that is one element. An enum's variants are visited only if `any_variant`.
    fn walk(
        &mut self,
        id: LayoutId,
        start: i64,
        bytes: &Range<i64>,
        any_variant: bool,
        visit: &mut dyn FnMut(&mut Self, &Described, i64),
    ) {
        let described = self.get(id);
        let Layout {
            name, size, shape, ..
        } = &described.layout;
        // A struct that ends in a slice is as long as it needs to be.
        let end = if *size == 0 {
            i64::MAX
        } else {
            start + *size as i64
        };
        if !overlap(&(start..end), bytes) || !self.is_relevant(id) {
            return;
        }
        visit(self, &described, start);
        match shape {
            Shape::Scalar | Shape::Pointer(_) => {}
            Shape::Array(element) => {
                let stride = self.size(*element).max(1);
                let first = start + (bytes.start - start).max(0) / stride * stride;
                self.walk(*element, first, bytes, any_variant, visit);
            }
            Shape::Struct(fields) | Shape::Union(fields) => {
                for field in fields {
                    self.walk(
                        field.layout,
                        start + field.offset as i64,
                        bytes,
                        any_variant,
                        visit,
                    );
                }
            }
            Shape::Enum { tag, variants } => {
                // A future's variables are used without a look at its state.
                let is_future = name.contains("{async_") && names::path(name).ends_with('}');
                let is_inside = bytes.end - bytes.start < *size as i64;
                for variant in variants
                    .iter()
                    .filter(|_| any_variant || tag.is_none() || is_future && is_inside)
                {
                    self.walk(variant.layout, start, bytes, any_variant, visit);
                }
            }
        }
    }

    /// The labelled fields that overlap `bytes`, in a type that lies at `start`.
    pub(super) fn fields(
        &mut self,
        id: LayoutId,
        start: i64,
        bytes: &Range<i64>,
        any_variant: bool,
    ) -> Vec<Labelled> {
        let mut found = Vec::new();
        self.walk(
            id,
            start,
            bytes,
            any_variant,
            &mut |types, described, start| {
                let Shape::Struct(fields) = &described.layout.shape else {
                    return;
                };
                for &index in &described.declared {
                    let Declared {
                        ref field,
                        label,
                        loc,
                        ..
                    } = types.known.declared[index];
                    let Some(&Field { offset, layout, .. }) =
                        fields.iter().find(|known| known.name == *field)
                    else {
                        continue;
                    };
                    let start = start + offset as i64;
                    let extent = start..start + types.size(layout);
                    if overlap(&extent, bytes) {
                        found.push(Labelled {
                            bytes: extent,
                            layout,
                            label,
                            loc,
                        });
                    }
                }
            },
        );
        found
    }

    /// The size of the largest part that starts at `at`, in a type that lies at `start`.
    pub(super) fn extent(&mut self, id: LayoutId, start: i64, at: i64) -> i64 {
        let mut largest = 1;
        self.walk(
            id,
            start,
            &(at..at + 1),
            true,
            &mut |_, described, start| {
                largest = largest.max(if start == at {
                    described.layout.size as i64
                } else {
                    0
                });
            },
        );
        largest
    }

    /// What a pointer at `at` may point to, in a type that lies at `start`.
    pub(super) fn pointees(&mut self, id: LayoutId, start: i64, at: i64) -> Vec<LayoutId> {
        let mut found = Vec::new();
        self.walk(
            id,
            start,
            &(at..at + 1),
            true,
            &mut |_, described, start| {
                if let Shape::Pointer(Some(pointee)) = described.layout.shape
                    && start == at
                {
                    found.push(pointee);
                }
            },
        );
        found
    }

    /// The variants of the enums whose tag is at `at`: each one's start, type, and a tag that
    /// selects it.
    pub(super) fn variants(
        &mut self,
        id: LayoutId,
        start: i64,
        at: i64,
    ) -> Vec<(i64, LayoutId, u128)> {
        let mut found = Vec::new();
        self.walk(
            id,
            start,
            &(at..at + 1),
            true,
            &mut |types, described, start| {
                if let Shape::Enum {
                    tag: Some(tag),
                    variants,
                } = &described.layout.shape
                    && start + tag.offset as i64 == at
                {
                    let is_free =
                        |value: &u128| variants.iter().all(|variant| variant.tag != Some(*value));
                    let other = (0..).find(is_free).unwrap_or_default();
                    let relevant = variants
                        .iter()
                        .filter(|variant| types.is_relevant(variant.layout));
                    found.extend(
                        relevant
                            .map(|variant| (start, variant.layout, variant.tag.unwrap_or(other))),
                    );
                }
            },
        );
        found
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

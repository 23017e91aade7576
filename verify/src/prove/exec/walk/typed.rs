//! The walk by type, with the layouts of std's owning pointers and collections.

use super::{Action, Walk};
use crate::ir::{Field, Layout, LayoutId, Module, Shape, Variant};
use crate::prove::exec::memory::{Object, bits};
use crate::prove::exec::{Ended, Step};
use crate::prove::term::{Operator, Term, ones};

/// The first field, at any depth of nested structs and variants, that `wanted` accepts.
fn find(module: &Module, layout: LayoutId, wanted: &dyn Fn(&Field) -> bool) -> Option<Field> {
    match &module.layout(layout).shape {
        Shape::Struct(fields) => fields
            .iter()
            .find(|field| wanted(field))
            .cloned()
            .or_else(|| {
                fields.iter().find_map(|outer| {
                    let inner = find(module, outer.layout, wanted)?;
                    Some(Field {
                        offset: outer.offset + inner.offset,
                        ..inner
                    })
                })
            }),
        Shape::Enum { variants, .. } => variants
            .iter()
            .find_map(|variant| find(module, variant.layout, wanted)),
        _ => None,
    }
}

fn named(module: &Module, layout: LayoutId, name: &str) -> Option<Field> {
    find(module, layout, &|field| field.name == name)
}

/// The offset and pointee of the first thin pointer in a type.
fn first_pointer(module: &Module, layout: LayoutId) -> Option<(u64, LayoutId)> {
    let pointee = |field: &Field| match module.layout(field.layout).shape {
        Shape::Pointer(pointee) => pointee,
        _ => None,
    };
    let field = find(module, layout, &|field| pointee(field).is_some())?;
    Some((field.offset, pointee(&field)?))
}

/// The pointee's name, if the type is a reference or a `Box`, and whether it is a `Box`.
fn safe_pointer(layout: &Layout) -> Option<(&str, bool)> {
    let borrowed = layout
        .name
        .strip_prefix("&mut ")
        .or(layout.name.strip_prefix('&'));
    let boxed = layout.name.strip_prefix("alloc::boxed::Box<");
    Some((borrowed.or(boxed)?, boxed.is_some()))
}

/// Where the parts of a `Vec` or a slice pointer lie in it.
struct Sequence {
    pointer: u64,
    length: u64,
    capacity: Option<u64>,
    element: LayoutId,
}

/// Where the parts of a `BTreeMap`'s node lie in it.
struct TreeNode {
    size: u64,
    length: u64,
    keys: (u64, LayoutId),
    values: (u64, LayoutId),
}

impl Walk<'_, '_> {
    pub(super) fn typed(&mut self, present: Term, at: Term, id: LayoutId) -> Step {
        let module = self.executor.module;
        let layout = module.layout(id);
        if layout.size == 0 {
            return Ok(());
        }
        if let Some(step) = self.library_type(present, at, id) {
            // A part that is missing in some runs says nothing of the fields beside it.
            return step.or(Ok(()));
        }
        match &layout.shape {
            Shape::Scalar if layout.name == "bool" => self.scalar(present, at, 1),
            Shape::Scalar => self.scalar(present, at, bits(layout.size)),
            Shape::Pointer(None) => {
                let function = self.load(present, at, 8)?;
                let options = self.executor.graph.cases_of(function).unwrap_or_default();
                let options: Vec<_> = options.iter().map(|case| case.0).collect();
                let (picked, _) = self.shape(present, function, &options);
                self.update(present, at, function, picked);
                Ok(())
            }
            Shape::Struct(fields) => fields.iter().try_for_each(|field| {
                let at = self.offset(at, field.offset);
                self.typed(present, at, field.layout)
            }),
            &Shape::Array(element) => {
                let count = self
                    .executor
                    .graph
                    .word(layout.size / module.layout(element).size.max(1));
                self.each(present, at, count, element)
            }
            Shape::Enum {
                tag: Some(tag),
                variants,
            } => self.variants(present, at, tag, variants),
            Shape::Enum { variants, .. } if variants.len() == 1 => {
                self.typed(present, at, variants[0].layout)
            }
            Shape::Enum { .. } | Shape::Union(_) | Shape::Pointer(_) => {
                self.bytes(present, at, layout.size)
            }
        }
    }

    /// Visits a pointer or collection of std's, or gives `None` for any other type.
    fn library_type(&mut self, present: Term, at: Term, id: LayoutId) -> Option<Step> {
        let module = self.executor.module;
        let layout = module.layout(id);
        let offset = |name| Some(named(module, id, name)?.offset);
        if let Some((pointee, owns)) = safe_pointer(layout) {
            if !owns && matches!(self.action, Action::Lower(_)) {
                return Some(self.bytes(present, at, layout.size));
            }
            return Some(match layout.shape {
                Shape::Pointer(target) => self.pointee(present, at, target?),
                _ if pointee.starts_with('[')
                    || pointee == "str"
                    || pointee.starts_with("str,") =>
                {
                    let (pointer, element) = first_pointer(module, id)?;
                    let slice = Sequence {
                        pointer,
                        length: offset("length")?,
                        capacity: None,
                        element,
                    };
                    self.sequence(present, at, &slice)
                }
                _ if pointee.trim_start_matches('(').starts_with("dyn ") => {
                    let [data, vtable] =
                        [offset("pointer")?, offset("vtable")?].map(|part| self.offset(at, part));
                    self.trait_object(present, data, vtable)
                }
                _ => self.bytes(present, at, layout.size),
            });
        }
        Some(match layout.name.split_once('<')?.0 {
            "alloc::vec::Vec" => {
                let vector = Sequence {
                    pointer: first_pointer(module, id)?.0,
                    length: offset("len")?,
                    capacity: Some(offset("cap")?),
                    element: *layout.arguments.first()?,
                };
                self.sequence(present, at, &vector)
            }
            "alloc::rc::Rc" | "alloc::sync::Arc" if layout.size == 8 => {
                let Shape::Struct(fields) = &module.layout(first_pointer(module, id)?.1).shape
                else {
                    return None;
                };
                self.shared(
                    present,
                    at,
                    fields
                        .iter()
                        .find(|field| matches!(&*field.name, "value" | "data"))?,
                )
            }
            "alloc::collections::btree::map::BTreeMap" => {
                let (root, leaf) = first_pointer(module, id)?;
                let column = |name, argument: usize| {
                    Some((
                        named(module, leaf, name)?.offset,
                        *layout.arguments.get(argument)?,
                    ))
                };
                let node = TreeNode {
                    size: module.layout(leaf).size,
                    length: named(module, leaf, "len")?.offset,
                    keys: column("keys", 0)?,
                    values: column("vals", 1)?,
                };
                let parts =
                    [root, offset("height")?, offset("length")?].map(|part| self.offset(at, part));
                self.tree(present, parts, &node)
            }
            _ => return None,
        })
    }

    fn each(&mut self, present: Term, first: Term, count: Term, element: LayoutId) -> Step {
        match self.executor.module.layout(element).size {
            0 => Ok(()),
            stride => self.elements(present, first, count, stride, |walk, present, at| {
                walk.typed(present, at, element)
            }),
        }
    }

    /// The runs of `present` in which a pointer points into an object.
    fn valid(&mut self, present: Term, pointer: Term) -> Step<Term> {
        let regions = self.regions(pointer);
        let valid = self
            .executor
            .graph
            .any(regions.into_iter().map(|(_, when)| when));
        let valid = if self.occurs_outside(present, valid) {
            self.and(present, valid)
        } else {
            present
        };
        if self.occurs(valid) {
            Ok(valid)
        } else {
            Err(Ended)
        }
    }

    fn occurs_outside(&mut self, present: Term, condition: Term) -> bool {
        let outside = self.and(present, !condition);
        self.occurs(outside)
    }

    fn pointee(&mut self, present: Term, at: Term, target: LayoutId) -> Step {
        self.executor.spend(self.path, 1)?;
        let pointer = self.pointer(present, at)?;
        // A field may be labelled before it is initialised. What is observed must all be there.
        let present = match self.action {
            Action::Observe => present,
            _ => self.valid(present, pointer)?,
        };
        if !self.occurs(present) {
            return Ok(());
        }
        self.typed(present, pointer, target)
    }

    fn shared(&mut self, present: Term, at: Term, value: &Field) -> Step {
        let pointer = self.pointer(present, at)?;
        if matches!(self.action, Action::Lower(_)) {
            return Ok(());
        }
        for (region, when) in self.regions(pointer) {
            let present = self.and(present, when);
            if let Some(present) = self.first_visit(present, region) {
                let at = self.executor.graph.word(region.address() + value.offset);
                self.typed(present, at, value.layout)?;
            }
        }
        Ok(())
    }

    fn sequence(&mut self, present: Term, at: Term, parts: &Sequence) -> Step {
        let [pointer_at, length_at] =
            [parts.pointer, parts.length].map(|part| self.offset(at, part));
        let mut first = self.pointer(present, pointer_at)?;
        let was_empty = self
            .load(present, length_at, 8)
            .map(|length| self.executor.graph.as_constant(length))?
            == Some(0);
        let (length, same) = self.length(present, length_at, 8)?;
        let reshaped = self.and(present, !same);
        let capacity = parts.capacity.map(|part| self.offset(at, part));
        match self.action {
            Action::Raise(_) => {
                capacity
                    .into_iter()
                    .for_each(|at| self.store(reshaped, at, length));
                if was_empty {
                    let size = self.executor.module.layout(parts.element).size;
                    let room = self
                        .executor
                        .allocate(self.memory, self.path, Object::new(size))?;
                    self.store(reshaped, pointer_at, room);
                    first = room;
                }
            }
            Action::Lower(_) => capacity
                .into_iter()
                .try_for_each(|at| self.length(present, at, 8).map(drop))?,
            Action::Observe => {}
        }
        self.each(present, first, length, parts.element)
    }

    /// A trait object's type is that of its destructor. One without any owns nothing.
    fn trait_object(&mut self, present: Term, data: Term, vtable_at: Term) -> Step {
        let pointer = self.pointer(present, data)?;
        let (path, vtable) = (
            self.and(self.path, present),
            self.load(present, vtable_at, 8)?,
        );
        let options: Vec<_> = self
            .executor
            .addresses(path, vtable)?
            .iter()
            .map(|case| case.0)
            .collect();
        let (picked, _) = self.shape(present, vtable, &options);
        self.update(present, vtable_at, vtable, picked);
        for option in options {
            let is_this = self.executor.graph.equals(picked, option);
            let (present, table) = (
                self.and(present, is_this),
                self.executor.graph.constant(option, 64),
            );
            let Ok(entries) = self.load(present, table, 16) else {
                continue;
            };
            let [destructor, size] = [0, 64].map(|low| {
                let entry = self.executor.graph.extract(entries, low, 64);
                self.executor.graph.as_constant(entry).unwrap_or_default()
            });
            let types = self
                .executor
                .function_at(destructor)
                .map(|id| self.executor.module.type_arguments(id));
            let _ = match types.as_deref() {
                Some(&[layout]) => self.typed(present, pointer, layout),
                _ => self.bytes(present, pointer, size as u64),
            };
        }
        Ok(())
    }

    fn tree(&mut self, present: Term, [root, height, length]: [Term; 3], node: &TreeNode) -> Step {
        self.length(present, length, 8)?;
        let root = self.pointer(present, root)?;
        let present = self.valid(present, root)?;
        let height = self.load(present, height, 8)?;
        self.subtree(present, root, height, node)
    }

    fn subtree(&mut self, present: Term, at: Term, height: Term, node: &TreeNode) -> Step {
        let length = self.offset(at, node.length);
        let (length, _) = self.length(present, length, 2)?;
        for (column, element) in [node.keys, node.values] {
            let first = self.offset(at, column);
            self.each(present, first, length, element)?;
        }
        let graph = &mut self.executor.graph;
        let is_leaf = graph.equals(height, 0);
        let (edges, below) = (
            graph.offset(length, 1),
            graph.binary_constant(Operator::Subtract, height, 1),
        );
        let (branching, first) = (self.and(present, !is_leaf), self.offset(at, node.size));
        if !self.occurs(branching) {
            return Ok(());
        }
        self.elements(branching, first, edges, 8, |walk, present, edge| {
            let child = walk.pointer(present, edge)?;
            let present = walk.valid(present, child)?;
            walk.subtree(present, child, below, node)
        })
    }

    fn variants(&mut self, present: Term, at: Term, tag: &Field, variants: &[Variant]) -> Step {
        let size = self.executor.module.layout(tag.layout).size;
        let tag_at = self.offset(at, tag.offset);
        let stored = self.load(present, tag_at, size)?;
        let graph = &mut self.executor.graph;
        if graph.is_undefined(stored) {
            return Ok(());
        }
        // The variant that keeps data in the tag's place goes by the first value that no other has.
        let mask = ones(bits(size));
        let listed: Vec<_> = variants
            .iter()
            .filter_map(|variant| Some(variant.tag? & mask))
            .collect();
        let spare = (0..)
            .find(|value| !listed.contains(value))
            .expect("there are more numbers");
        let options: Vec<_> = variants
            .iter()
            .map(|variant| variant.tag.map_or(spare, |tag| tag & mask))
            .collect();
        let mut cases: Vec<_> = listed
            .iter()
            .map(|&tag| (tag, graph.equals(stored, tag)))
            .collect();
        let holds_data = !graph.any(cases.iter().map(|case| case.1));
        cases.extend(options.contains(&spare).then_some((spare, holds_data)));
        let old = graph.cases(cases, bits(size));

        let (new, _) = self.shape(present, old, &options);
        for (variant, &option) in variants.iter().zip(&options) {
            let is_this = self.executor.graph.equals(new, option);
            let present = self.and(present, is_this);
            if !self.occurs(present) {
                continue;
            }
            let retagged = match (variant.tag, self.action) {
                (Some(_), Action::Raise(_) | Action::Lower(_)) => present,
                (None, Action::Raise(_)) => self.and(present, !holds_data),
                _ => Term::FALSE,
            };
            if retagged != Term::FALSE {
                let tag = self.executor.graph.constant(option, bits(size));
                self.store(retagged, tag_at, tag);
            }
            let _ = self.typed(present, at, variant.layout);
        }
        Ok(())
    }
}

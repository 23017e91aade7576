//! Annotations: labelling a value, declassifying it, and showing it to a channel.

use std::rc::Rc;

use super::Analysis;
use super::domain::{
    END, Growth, Kind, Piece, Range, Record, Span, Taint, Test, Trail, Val, arithmetic, mask,
};
use super::memory::sole_place;
use super::state::{Flow, Object};
use crate::ir::{LayoutId, Mark, Module, Shape};
use crate::verdict::StepKind;

/// The most elements of an array whose types are looked into.
const ELEMENTS: u64 = 64;

/// What the type says of some bytes.
struct Limit {
    at: u32,
    size: u32,
    values: Vec<Range>,
    /// Whether they can be nothing else.
    exhaustive: bool,
}

/// Finds the tags within a type, and the scalars with few values, whose other values may be tags.
fn limits(module: &Module, id: LayoutId, at: u64, overlaid: bool, found: &mut Vec<Limit>) {
    let layout = module.layout(id);
    let mut limit = |at: u64, size: u64, values, exhaustive: bool| {
        found.push(Limit {
            at: at as u32,
            size: size as u32,
            values,
            exhaustive: exhaustive && !overlaid,
        });
    };
    match &layout.shape {
        Shape::Scalar if layout.name == "bool" => limit(at, 1, vec![Range::full(1)], true),
        Shape::Scalar if layout.name == "char" => {
            limit(at, 4, vec![Range::new(0, char::MAX.into(), 1)], true)
        }
        Shape::Struct(fields) => fields
            .iter()
            .for_each(|field| limits(module, field.layout, at + field.offset, overlaid, found)),
        Shape::Array(element) => {
            let size = module.layout(*element).size.max(1);
            if matches!(
                module.layout(*element).shape,
                Shape::Enum { .. } | Shape::Struct(_)
            ) {
                (0..(layout.size / size).min(ELEMENTS))
                    .for_each(|index| limits(module, *element, at + index * size, overlaid, found));
            }
        }
        Shape::Enum { tag, variants } => {
            if let Some((tag, size @ 1..=8)) = tag
                .as_ref()
                .map(|tag| (tag, module.layout(tag.layout).size))
            {
                let value = |tag: u128| Range::exact(tag as u64 & mask(8 * size as u32));
                let values = variants
                    .iter()
                    .filter_map(|variant| variant.tag.map(value))
                    .collect();
                limit(
                    at + tag.offset,
                    size,
                    values,
                    variants.iter().all(|variant| variant.tag.is_some()),
                );
            }
            variants
                .iter()
                .for_each(|variant| limits(module, variant.layout, at, true, found));
        }
        _ => {}
    }
}

/// How far what the pointer at an offset of a type points to extends: an element's layout, and
/// whether the next word counts the elements.
fn pointee(module: &Module, id: LayoutId, at: u64) -> Option<(LayoutId, bool)> {
    let layout = module.layout(id);
    match &layout.shape {
        Shape::Pointer(Some(pointee)) if at == 0 && layout.name.starts_with('&') => {
            Some((*pointee, false))
        }
        Shape::Struct(fields)
            if at == 0 && layout.name.starts_with('&') && fields.first()?.name == "data_ptr" =>
        {
            let Shape::Pointer(element) = module.layout(fields[0].layout).shape else {
                return None;
            };
            element
                .filter(|_| layout.name.ends_with(']') || layout.name.ends_with("str"))
                .map(|element| (element, true))
        }
        Shape::Struct(fields) => {
            let field = fields.iter().find(|field| {
                (field.offset..field.offset + module.layout(field.layout).size).contains(&at)
            })?;
            pointee(module, field.layout, at - field.offset)
        }
        _ => None,
    }
}

/// Forgets what is at some places, and labels it.
fn raise(object: &mut Object, span: Span, tests: &[Test], limits: Option<&[Limit]>, taint: Taint) {
    let (known, limits) = (limits.is_some(), limits.unwrap_or_default());
    let mut record = object.bytes.read(span, tests);
    let typed = |at: u32, size: u32| {
        limits
            .iter()
            .filter(move |limit| (limit.at, limit.size) == (at, size))
    };
    for limit in limits {
        record.cut(limit.at);
        record.cut(limit.at + limit.size);
        record.define(
            limit.at,
            limit.size,
            &Val::exact(limit.values.first().map_or(0, |value| value.lo)),
        );
    }
    record.define(0, span.size, &Val::exact(0));
    for cell in record.cells_mut() {
        let mut numbers = Val::from(Range::full(cell.size.min(8) * 8));
        if cell.size > 8 {
            numbers = Val::unknown(cell.size, Taint::NONE);
        } else if typed(cell.at, cell.size).any(|limit| limit.exhaustive) {
            numbers = Val::default();
        } else if known {
            cell.val.untag();
        }
        for &value in typed(cell.at, cell.size).flat_map(|limit| &limit.values) {
            numbers.add_case(Piece::number(value));
            cell.val.join(&value.into(), cell.size, Growth::Least);
        }
        cell.val.veil(numbers, taint);
    }
    if object.stack && span.size == object.size {
        object.declared.add(taint);
    }
    if span.is_exact() && !object.many {
        object.bytes.paste(span.lo, span.size, &record.into());
    } else {
        object
            .bytes
            .blot(span, &record, tests, object.size, Growth::Least);
        if record.has_variants() {
            object.bytes.stain(span, taint);
        }
    }
}

/// The label that a variable gives to the values that are put in it. Constants take none.
pub fn declared<'a>(flow: &Flow, variable: &Object, new: impl Iterator<Item = &'a Val>) -> Taint {
    if !variable.declared.is_some() {
        return Taint::NONE;
    }
    let new: Vec<&Val> = new.collect();
    let owned = flow.reach(
        new.iter()
            .flat_map(|val| val.pointers())
            .map(|piece| piece.base),
    );
    let owned = owned
        .iter()
        .filter_map(|&obj| flow.object(obj))
        .flat_map(|object| object.bytes.vals());
    let constant = new
        .into_iter()
        .chain(owned)
        .all(|val| val.lone().is_some_and(Piece::is_exact));
    if constant {
        Taint::NONE
    } else {
        variable.declared
    }
}

impl Analysis<'_> {
    pub(super) fn mark(
        &mut self,
        flow: &mut Flow,
        mark: Mark,
        address: &Val,
        size: u32,
        layout: Option<LayoutId>,
    ) {
        match mark {
            Mark::Raise(label) if label.0 == 0 => self.note_label(),
            Mark::Raise(label) => {
                self.note_label();
                let taint = Taint {
                    label: label.0,
                    trail: self.narrate(Trail::default(), StepKind::Source),
                };
                let mut found = Vec::new();
                layout
                    .into_iter()
                    .for_each(|layout| limits(self.module, layout, 0, false, &mut found));
                found.retain(|limit| limit.at + limit.size <= size);
                for piece in address.pointers().filter(|_| size > 0) {
                    let Some(span) = self
                        .object(flow, piece.base)
                        .and_then(|object| piece.span(size, object.size))
                    else {
                        continue;
                    };
                    let tests = piece.guard.as_deref().map_or(&[][..], Vec::as_slice);
                    let change = |object: &mut Object| {
                        raise(object, span, tests, layout.map(|_| &found[..]), taint)
                    };
                    match flow.object_mut(piece.base) {
                        Some(object) => {
                            change(object);
                            object.released = false;
                            flow.note_write(piece.base, span, 0, &self.space);
                        }
                        None if matches!(piece.base.kind(), Kind::Global | Kind::Shared) => {
                            self.store
                                .update(piece.base, |object| change(Rc::make_mut(object)));
                        }
                        None => {}
                    }
                }
            }
            Mark::Lower(bits) => self.lower(flow, address, size, bits.0),
            Mark::Emit(channel) => {
                let data = self.shown(flow, address, size, layout, 0);
                self.emit(channel, data, self.pc(flow));
            }
        }
    }

    fn lower(&mut self, flow: &mut Flow, address: &Val, size: u32, bits: u32) {
        let mut bytes = self.snapshot(flow, address, size);
        bytes.vals_mut().for_each(|val| val.lower(bits));
        let roots: Vec<_> = bytes
            .vals()
            .flat_map(Val::pointers)
            .map(|piece| piece.base)
            .collect();
        for obj in flow.reach(roots) {
            flow.object_mut(obj)
                .into_iter()
                .for_each(|object| object.released = true);
        }
        if sole_place(flow, address, size).is_some() {
            self.write(flow, address, size, bytes);
        }
    }

    /// The label of a value and of all that it points to. Where the type is known, a reference to
    /// one field does not show its neighbours.
    pub(super) fn shown(
        &mut self,
        flow: &Flow,
        address: &Val,
        size: u32,
        layout: Option<LayoutId>,
        depth: u32,
    ) -> Taint {
        if size == 0 {
            return Taint::NONE;
        }
        let record: Record = self.read(flow, address, size);
        let mut taint = record.taint();
        for cell in record
            .cells()
            .filter(|cell| cell.val.pointers().next().is_some())
        {
            let typed = layout
                .filter(|_| depth < 8)
                .and_then(|layout| pointee(self.module, layout, cell.at.into()));
            let Some((element, counted)) = typed else {
                taint.add(self.deep_taint(flow, &cell.val));
                continue;
            };
            let size = self.module.layout(element).size.min(END.into());
            let count = if counted {
                record.scalar(cell.at + 8, 8).bounds(64).hi.min(END.into())
            } else {
                1
            };
            if count > 0 && size > 0 {
                let elements = arithmetic::indexed(
                    &cell.val,
                    &Range::new(0, count - 1, 1).into(),
                    64,
                    size as i64,
                    true,
                );
                taint.add(self.shown(flow, &elements, size as u32, Some(element), depth + 1));
            }
        }
        taint
    }
}

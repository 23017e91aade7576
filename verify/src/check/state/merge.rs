//! Where paths meet. This is also where implicit flows are found: what was written since a secret
//! branch, and may differ between its sides, takes the branch's label when they meet.

use std::rc::Rc;

use super::{Flow, Moment, Object, Reg, Space, Unwinding};
use crate::check::domain::{Bytes, Depth, Growth, Obj, Span, Taint, Val, Value};

type Single<'a> = &'a dyn Fn(Obj) -> bool;

/// Whether a value tells which of two paths was taken, given what the other path has in its place.
fn tells(val: &Val, other: &Val, single: Single) -> bool {
    let same = val.lone().zip(other.lone()).is_some_and(|(a, b)| {
        (a.base, a.range) == (b.base, b.range) && a.is_exact() && (a.is_number() || single(a.base))
    });
    !same && !other.is_undefined()
}

/// Labels what differs within the spans. One side gets the label in full and the other only as a
/// choice, so that once a test has ruled the first out, as `unwrap` does, the other is clean.
fn diverge(a: &mut Bytes, b: &mut Bytes, spans: &[Span], taint: Taint, single: Single) {
    let at = |bytes: &Bytes, places: Span| bytes.read(places, &[]).scalar(0, places.size);
    // The side with the greater tag is the one likely to be an error.
    let rank = |val: &Val| val.pieces.last().map(|piece| (piece.base, piece.range.lo));
    let a_is_greater = spans
        .iter()
        .flat_map(|&span| a.touched(span))
        .find_map(|(places, val)| {
            let other = at(b, places);
            (!other.is_undefined() && val.is_apart_from(&other)).then(|| rank(val) > rank(&other))
        });
    let (light, full) = if a_is_greater == Some(true) {
        (b, a)
    } else {
        (a, b)
    };
    let stain = |own: &mut Bytes, other: &Bytes, depth| {
        for &span in spans {
            own.update(span, |places, val| {
                if tells(val, &at(other, places), single) {
                    val.stain(taint, depth);
                }
            });
        }
    };
    stain(light, full, Depth::Choice);
    stain(full, light, Depth::Full);
}

fn diverge_regs(a: &mut Reg, b: &mut Reg, taint: Taint, single: Single) {
    if let (Value::Scalar(a), Value::Scalar(b)) = (&mut a.value, &mut b.value) {
        if tells(a, b, single) && !a.is_undefined() {
            a.stain(taint, Depth::Full);
            b.stain(taint, Depth::Full);
        }
        return;
    }
    let size = a.size.max(b.size);
    let bytes = |reg: &mut Reg| Bytes::from(std::mem::take(&mut reg.value).into_record(size));
    let (mut x, mut y) = (bytes(a), bytes(b));
    diverge(&mut x, &mut y, &[Span::at(0, size)], taint, single);
    a.value = Value::Packed(Rc::new(x.flat));
    b.value = Value::Packed(Rc::new(y.flat));
}

impl Object {
    /// Makes it cover `other` too, and tells whether that changed it.
    pub fn absorb(self: &mut Rc<Self>, other: &Rc<Self>, growth: Growth) -> bool {
        if Rc::ptr_eq(self, other) || self == other {
            return false;
        }
        let own = Rc::make_mut(self);
        let before = (own.size, own.many, own.released, own.guarded);
        let empty = |object: &Self| {
            object
                .bytes
                .vals()
                .all(|val| val.label() == 0 && val.pointers().next().is_none())
        };
        own.released = if own.released == other.released {
            own.released
        } else if own.released {
            empty(other)
        } else {
            empty(own)
        };
        own.many |= other.many;
        own.guarded |= other.guarded;
        own.declared.add(other.declared);
        if own.size != other.size {
            own.size = crate::check::domain::END;
        }
        own.bytes.join(&other.bytes, growth)
            | (before != (own.size, own.many, own.released, own.guarded))
    }
}

impl Flow {
    /// Joins a flow that has reached the same point, and was one with this at the moment `since`.
    pub fn merge(&mut self, mut other: Self, since: Moment, space: &Space) {
        let common = space.taken_since(self.open & other.open, since.steps);
        if common != 0 {
            self.diverge(&mut other, common, space);
        }
        self.join(&other, Growth::Least);
    }

    fn diverge(&mut self, other: &mut Self, common: u64, space: &Space) {
        let taint = space.taint(common);
        let singles: Vec<bool> = (0..self.heap.len())
            .map(Obj::local)
            .map(|obj| self.is_single(obj) && other.is_single(obj))
            .collect();
        let nowhere = Self::default();
        let single = |obj: Obj| {
            if obj.is_local() {
                singles.get(obj.index()) == Some(&true)
            } else {
                nowhere.is_single(obj)
            }
        };
        let regs = self
            .regs
            .iter_mut()
            .zip(&mut other.regs)
            .chain([(&mut self.result, &mut other.result)]);
        for (a, b) in regs {
            if (a.under | b.under) & common != 0 || a.source != b.source || a.source == u32::MAX {
                diverge_regs(a, b, taint, &single);
            }
        }
        let writes = self
            .written
            .iter()
            .chain(&other.written)
            .filter(|write| write.under & common != 0);
        let mut writes: Vec<(Obj, Span)> = writes.map(|write| (write.obj, write.span)).collect();
        writes.sort_unstable();
        writes.dedup();
        for writes in writes.chunk_by(|a, b| a.0 == b.0) {
            let obj = writes[0].0;
            if self.object(obj).is_none() || other.object(obj).is_none() {
                continue;
            }
            let spans: Vec<Span> = writes.iter().map(|write| write.1).collect();
            if let (Some(a), Some(b)) = (self.object_mut(obj), other.object_mut(obj)) {
                diverge(&mut a.bytes, &mut b.bytes, &spans, taint, &single);
                (a.released, b.released) = (false, false);
            }
        }
    }

    /// Leaves a loop in which these secret branches decided how many rounds there were.
    pub fn outlast(&mut self, bits: u64, space: &Space) {
        let taint = space.taint(bits);
        let stain = |val: &mut Val| {
            if val.constant().is_none() {
                val.stain(taint, Depth::Full);
            }
        };
        for reg in self.regs.iter_mut().filter(|reg| reg.under & bits != 0) {
            reg.value.each_mut(stain);
        }
        for write in self
            .written
            .clone()
            .into_iter()
            .filter(|write| write.under & bits != 0)
        {
            if let Some(object) = self.object_mut(write.obj) {
                // A constant is the same in every round, unless it is one of several.
                if object.bytes.flat.has_variants()
                    || !write.span.is_exact()
                    || !object.bytes.is_flat(write.span)
                {
                    object.bytes.stain(write.span, taint);
                } else {
                    object.bytes.update(write.span, |_, val| stain(val));
                }
                object.released = false;
            }
        }
        for reg in self.regs.iter_mut().filter(|reg| reg.under & bits != 0) {
            if matches!(&reg.value, Value::Packed(record) if record.has_variants()) {
                reg.value.each_mut(|val| val.stain(taint, Depth::Full));
            }
        }
    }

    /// Makes it cover the state of a loop's next round too, and tells whether that changed it.
    pub fn widen(&mut self, next: &Self) -> bool {
        let in_regs = next
            .regs
            .iter()
            .chain([&next.result])
            .flat_map(|reg| reg.value.vals());
        let in_heap = next
            .heap
            .iter()
            .flatten()
            .flat_map(|object| object.bytes.vals());
        let pointers = in_regs
            .chain(in_heap)
            .flat_map(Val::pointers)
            .filter(|piece| piece.is_exact());
        let stops: Vec<(Obj, u64)> = pointers.map(|piece| (piece.base, piece.range.lo)).collect();
        self.join(next, Growth::Widen(&stops))
    }

    fn join(&mut self, other: &Self, growth: Growth) -> bool {
        let mut changed = false;
        for (a, b) in self
            .regs
            .iter_mut()
            .zip(&other.regs)
            .chain([(&mut self.result, &other.result)])
        {
            a.size = a.size.max(b.size);
            changed |= a.value.join(&b.value, a.size, growth) | (b.under & !a.under != 0);
            a.under |= b.under;
            if a.source != b.source {
                a.source = u32::MAX;
            }
        }
        for (index, theirs) in other.heap.iter().enumerate() {
            let Some(theirs) = theirs else { continue };
            changed |= match self.slot(Obj::local(index)) {
                Some(own) => own.absorb(theirs, growth),
                slot => slot.replace(theirs.clone()).is_none(),
            };
        }
        if self.written != other.written {
            for write in &other.written {
                changed |= self.log(*write);
            }
        }
        for moved in &other.moved {
            if !self.moved.contains(moved) {
                self.moved.push(*moved);
                changed = true;
            }
        }
        let before = (self.open, self.default_hook, self.unwinding);
        self.open |= other.open;
        self.default_hook |= other.default_hook;
        self.unwinding = match (self.unwinding, other.unwinding) {
            (Some(a), Some(b)) => Some(Unwinding {
                cause: a.cause.join(b.cause),
                caught: a.caught || b.caught,
            }),
            _ => None,
        };
        changed || before != (self.open, self.default_hook, self.unwinding)
    }
}

//! The state of one thread on the paths that have led to one point.

use std::rc::Rc;

use smallvec::smallvec;

use super::Space;
use crate::check::domain::{Bytes, Obj, Objs, Span, Taint, Val, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub bytes: Bytes,
    pub size: u32,
    pub stack: bool,
    /// Whether it stands for several objects, so that no write is sure to overwrite it.
    pub many: bool,
    /// Whether it was declassified, and nothing labelled has been written to it since.
    pub released: bool,
    /// Whether a pointer to it may have a guard, which a write can make untrue.
    pub guarded: bool,
    /// The label of the variable that it is, which all but constants take on as they are put in it.
    pub declared: Taint,
}

impl Object {
    pub fn blank(size: u32, stack: bool) -> Self {
        Self {
            bytes: Bytes::default(),
            size,
            stack,
            many: false,
            released: false,
            guarded: false,
            declared: Taint::NONE,
        }
    }

    pub fn mentions(&self, mut test: impl FnMut(Obj) -> bool) -> bool {
        self.bytes.vals().any(|val| val.mentions(&mut test))
    }

    /// A copy whose pointers lead to the objects that `to` gives.
    pub fn renamed(self: &Rc<Self>, to: &mut impl FnMut(Obj) -> Objs) -> Rc<Self> {
        let mut copy = self.clone();
        if self.mentions(|obj| to(obj)[..] != [obj]) {
            Rc::make_mut(&mut copy)
                .bytes
                .vals_mut()
                .for_each(|val| val.rename(to));
        }
        copy
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reg {
    pub value: Value,
    pub size: u32,
    /// The secret branches that were open when it was computed.
    pub under: u64,
    /// On the way into a phi, which operand it came from. Otherwise zero.
    pub source: u32,
}

/// Bytes that were written, and the secret branches that were open then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub obj: Obj,
    pub span: Span,
    pub under: u64,
}

/// A panic on its way up the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unwinding {
    /// What decided that it happens.
    pub cause: Taint,
    /// Whether the program goes on after it. If not, that it happens is no leak.
    pub caught: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub regs: Vec<Reg>,
    /// What a call returns or throws.
    pub result: Reg,
    /// By the index of the local object.
    pub heap: Vec<Option<Rc<Object>>>,
    /// The writes to inputs, and those under an open branch. Sorted.
    pub written: Vec<Write>,
    /// Inputs and stack slots that became shared objects.
    pub moved: Vec<(Obj, Obj)>,
    /// The secret branches whose other sides have yet to meet this one.
    pub open: u64,
    /// Whether the default panic hook may be the one installed.
    pub default_hook: bool,
    pub unwinding: Option<Unwinding>,
    /// Which variant of an enum in registers it holds. Flows that differ in this are kept apart.
    pub variant: u64,
}

impl Flow {
    pub fn object(&self, obj: Obj) -> Option<&Rc<Object>> {
        self.heap
            .get(obj.index())
            .filter(|_| obj.is_local())?
            .as_ref()
    }

    pub fn object_mut(&mut self, obj: Obj) -> Option<&mut Object> {
        self.heap
            .get_mut(obj.index())
            .filter(|_| obj.is_local())?
            .as_mut()
            .map(Rc::make_mut)
    }

    pub fn slot(&mut self, obj: Obj) -> &mut Option<Rc<Object>> {
        if self.heap.len() <= obj.index() {
            self.heap.resize(obj.index() + 1, None);
        }
        &mut self.heap[obj.index()]
    }

    /// Whether a pointer to one of its offsets is always the same address.
    pub fn is_single(&self, obj: Obj) -> bool {
        use crate::check::domain::Kind;
        match obj.kind() {
            Kind::Global | Kind::Function => true,
            _ => self.object(obj).is_some_and(|object| !object.many),
        }
    }

    /// Gives it a result that is computed now.
    pub fn giving(mut self, value: impl Into<Value>, size: u32) -> Self {
        self.result = Reg {
            value: value.into(),
            size,
            under: self.open,
            source: 0,
        };
        self
    }

    pub fn note_write(&mut self, obj: Obj, span: Span, under: u64, space: &Space) {
        if self.object(obj).is_some_and(|object| object.guarded) {
            self.rewrite(
                |own| own == obj,
                |val| {
                    val.pieces
                        .iter_mut()
                        .filter(|piece| piece.base == obj)
                        .for_each(|piece| piece.expire(span))
                },
            );
        }
        self.log_write(obj, span, under, space);
    }

    /// Notes a write that was made earlier, and has since had its effect on guards.
    pub fn log_write(&mut self, obj: Obj, span: Span, under: u64, space: &Space) {
        if under != 0 || space.is_input(obj) {
            self.log(Write { obj, span, under });
        }
    }

    pub(super) fn log(&mut self, write: Write) -> bool {
        match self
            .written
            .binary_search_by_key(&(write.obj, write.span), |known| (known.obj, known.span))
        {
            Ok(index) => {
                let under = &mut self.written[index].under;
                std::mem::replace(under, *under | write.under) & write.under != write.under
            }
            Err(index) => {
                self.written.insert(index, write);
                true
            }
        }
    }

    /// Ends secret branches that no other flow is still on.
    pub fn close(&mut self, bits: u64, space: &Space) {
        if self.open & bits == 0 {
            return;
        }
        self.open &= !bits;
        self.regs
            .iter_mut()
            .chain([&mut self.result])
            .for_each(|reg| reg.under &= !bits);
        self.written.retain_mut(|write| {
            write.under &= !bits;
            write.under != 0 || space.is_input(write.obj)
        });
    }

    /// Changes every value that points to a local object that `affected` accepts.
    pub fn rewrite(&mut self, affected: impl Fn(Obj) -> bool, mut change: impl FnMut(&mut Val)) {
        for reg in self.regs.iter_mut().chain([&mut self.result]) {
            if reg.value.vals().any(|val| val.mentions(&affected)) {
                reg.value.each_mut(&mut change);
            }
        }
        for object in self
            .heap
            .iter_mut()
            .flatten()
            .filter(|object| object.mentions(&affected))
        {
            Rc::make_mut(object).bytes.vals_mut().for_each(&mut change);
        }
    }

    /// Where an input or a stack slot is now.
    pub fn whereabouts(&self, obj: Obj) -> Objs {
        let mut places: Objs = self
            .moved
            .iter()
            .filter(|moved| moved.0 == obj)
            .map(|moved| moved.1)
            .collect();
        if places.is_empty() {
            return smallvec![obj];
        }
        places.extend(self.object(obj).map(|_| obj));
        places
    }

    /// Brings up to date a value that was held outside the flow while objects may have moved.
    pub fn follow(&self, mut val: Val) -> Val {
        if !self.moved.is_empty() {
            val.rename(&mut |obj| self.whereabouts(obj));
        }
        val
    }

    /// The local objects that these can reach, each once, in the order that they are found.
    pub fn reach(&self, roots: impl IntoIterator<Item = Obj>) -> Vec<Obj> {
        let mut seen = vec![false; self.heap.len()];
        let mut found = Vec::new();
        let mut visit = |obj: Obj, found: &mut Vec<Obj>| {
            if self.object(obj).is_some() && !std::mem::replace(&mut seen[obj.index()], true) {
                found.push(obj);
            }
        };
        roots.into_iter().for_each(|obj| visit(obj, &mut found));
        let mut next = 0;
        while let Some(object) = found.get(next).and_then(|&obj| self.object(obj)) {
            object
                .bytes
                .vals()
                .flat_map(Val::pointers)
                .for_each(|piece| visit(piece.base, &mut found));
            next += 1;
        }
        found
    }

    /// Forgets the objects that no register, no input and none of `roots` can reach.
    pub fn collect(&mut self, roots: impl IntoIterator<Item = Obj>, space: &Space) {
        let held = self
            .regs
            .iter()
            .chain([&self.result])
            .flat_map(|reg| reg.value.vals());
        let held = held.flat_map(Val::pointers).map(|piece| piece.base);
        let inputs = (0..self.heap.len())
            .map(Obj::local)
            .filter(|&obj| space.is_input(obj));
        let mut alive = vec![false; self.heap.len()];
        for obj in self.reach(held.chain(inputs).chain(roots)) {
            alive[obj.index()] = true;
        }
        for (slot, _) in self
            .heap
            .iter_mut()
            .zip(&alive)
            .filter(|(_, alive)| !**alive)
        {
            match slot {
                Some(object) if !object.stack => *slot = None,
                Some(object) if object.bytes.vals().next().is_some() => {
                    *object = Rc::new(Object::blank(object.size, true));
                }
                _ => {}
            }
        }
        self.written
            .retain(|write| alive.get(write.obj.index()) == Some(&true));
    }
}

//! Work that can only change what is shared, where order does not count. It is analysed apart from
//! the flow that starts it, so that one analysis serves every place where it may happen.

use crate::check::call::{Context, Exits, Unwind};
use crate::check::domain::{Kind, Record, Taint, Val, Value};
use crate::check::memory::address_taint;
use crate::check::models::Special;
use crate::check::state::{Flow, Object, Path};
use crate::check::{Analysis, Result};
use crate::ir::{FuncId, Origin};

impl Analysis<'_> {
    /// Does some work on an empty flow, with the same names wherever it is started from.
    pub(super) fn apart<T>(
        &mut self,
        context: Context,
        work: impl FnOnce(&mut Self, Flow) -> T,
    ) -> T {
        let outer = (
            std::mem::take(&mut self.space),
            std::mem::replace(&mut self.space_path, Path::EMPTY),
            self.placed,
        );
        let root = self.stack[0].function;
        let result = self.within(root, Origin::Std, Path::EMPTY, context, |this| {
            this.stack
                .last_mut()
                .into_iter()
                .for_each(|top| top.apart = true);
            work(this, Flow::default())
        });
        (self.space, self.space_path, self.placed) = outer;
        result
    }

    /// Answers a call if it destroys what a shared `Arc` holds. Counts are not known there, so any
    /// drop may be the last, and objects that refer to each other seem to destroy each other for
    /// ever. One that is already being destroyed has nothing to add.
    pub(in crate::check) fn destroy_shared(
        &mut self,
        flow: &Flow,
        id: FuncId,
        args: &[Value],
        unwind: Unwind,
    ) -> Result<Option<Exits>> {
        let function = self.module.function(id);
        let [Value::Scalar(handle)] = args else {
            return Ok(None);
        };
        let is_apart = self.stack.last().is_some_and(|top| top.apart);
        if function.path != "<alloc::sync::Arc>::drop_slow" || is_apart {
            return Ok(None);
        }
        // An `Arc` of a slice or a trait object has a second word. That of any other is never read.
        let (pointer, mut extent) = (self.load(flow, handle, 0, 8), self.load(flow, handle, 8, 8));

        extent.pieces.retain(|piece| !piece.base.is_local());
        if pointer.pointers().next().is_none()
            || pointer
                .pointers()
                .any(|piece| piece.base.kind() != Kind::Shared)
        {
            return Ok(None);
        }
        let mut thrown: Option<Taint> = None;
        for piece in pointer.pointers() {
            let pc = self.pc(flow).join(address_taint(flow, &pointer, piece));
            let context = Context {
                pc,
                unwind,
                panicking: flow.unwinding.or(self.context.panicking),
                ..self.context
            };
            if self.destroying.contains(&(id, piece.base, context)) {
                continue;
            }
            self.destroying.push((id, piece.base, context));
            let own = Val {
                trail: pointer.trail,
                ..piece.clone().into()
            };
            let cause = self.apart(context, |this, mut fresh| {
                fresh.default_hook = flow.default_hook;
                let handle = this.allocate(
                    &mut fresh,
                    Object {
                        bytes: Record::pair(own, extent.clone()).into(),
                        ..Object::blank(16, true)
                    },
                    8,
                );
                let exits = this.call_function(fresh, id, &[handle.into()], 0, unwind)?;
                Ok(exits.unwind.map(|flow| {
                    flow.unwinding
                        .map_or(Taint::NONE, |unwinding| unwinding.cause)
                        .join(flow.result.value.taint())
                }))
            });
            self.destroying.pop();
            if let Some(cause) = cause? {
                thrown.get_or_insert(Taint::NONE).add(cause);
            }
        }
        let mut flow = flow.clone().giving(Value::default(), 0);
        let since = self.moment(&flow);
        let mut exits = Exits::default();
        if let Some(cause) = thrown {
            self.open(&mut flow, cause);
            let payload = Val::blend([&Special::Message.pointer(), &Val::unknown(1, cause)], 8);
            exits = self.throw(
                flow.clone(),
                &payload,
                &Special::PayloadVtable.pointer(),
                unwind,
            );
        }
        exits.normal = Some(flow);
        exits.close_unshared(since, &self.space);
        Ok(Some(exits))
    }
}

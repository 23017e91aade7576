//! Whether the destructors that run in a fatal panic or a shutdown can be observed. If not, they are skipped.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Effects, callees, is_trusted};
use super::models::Model;
use super::plan::{Plan, Stage};
use super::{Analysis, trusted};
use crate::ir::{Address, FuncId, GlobalId, Mark, Op, Origin};

#[derive(Default)]
pub struct Destructors {
    /// For each: whether it can be observed, and whether it calls others indirectly.
    known: FxHashMap<FuncId, (bool, bool)>,
    /// By global: whether it has been looked at for a destructor.
    noticed: Vec<bool>,
    /// Whether some trait object has a destructor that can be observed.
    loud_objects: bool,
}

impl<'m> Analysis<'m> {
    /// Whether running a function's cleanup can be observed. Std's own destructors only free
    /// memory and release locks, unless they flush a buffer.
    pub(super) fn has_loud_cleanup(&mut self, plan: &Plan<'m>) -> bool {
        let (loud, indirect) = *plan.loud.get_or_init(|| {
            let cleanup = plan
                .body
                .blocks
                .iter()
                .zip(&plan.stages)
                .filter(|(_, stage)| **stage == Stage::Cleanup);
            let each = cleanup
                .flat_map(|(block, _)| callees(block))
                .map(|id| id.map_or((false, true), |id| self.destructor(id)));
            each.fold((false, false), |all, own| (all.0 | own.0, all.1 | own.1))
        });
        loud || indirect && self.destructors.loud_objects
    }

    /// Whether running a destructor can be observed.
    pub(super) fn is_loud(&mut self, destructor: FuncId) -> bool {
        let (loud, indirect) = self.destructor(destructor);
        loud || indirect && self.destructors.loud_objects
    }

    fn destructor(&mut self, root: FuncId) -> (bool, bool) {
        let module = self.module;
        let (mut loud, mut indirect) = (false, false);
        let (mut seen, mut work) = (FxHashSet::default(), vec![root]);
        while let Some(id) = work.pop().filter(|_| !loud) {
            let function = module.function(id);
            if let Some(known) = self.destructors.known.get(&id) {
                (loud, indirect) = (known.0, indirect | known.1);
            } else if !seen.insert(id) || function.no_return {
            } else if let Some(model) = Model::of(function) {
                let mut effects = Effects::default();
                effects.add_model(id, model);
                loud = !effects.channels.is_empty();
            } else if let Some(body) = module.body(id) {
                let emits = |inst: &crate::ir::Inst| {
                    matches!(
                        inst.op,
                        Op::Mark {
                            mark: Mark::Emit(_),
                            ..
                        }
                    )
                };
                loud = body.origin != Origin::Std
                    && !(trusted::is_pure(&function.path) && is_trusted(module, body))
                    || body.blocks.iter().flat_map(|block| &block.insts).any(emits);
                for callee in body.blocks.iter().flat_map(callees) {
                    indirect |= callee.is_none();
                    work.extend(callee);
                }
            } else {
                loud = true;
            }
        }
        if !loud && !indirect {
            self.destructors
                .known
                .extend(seen.into_iter().map(|id| (id, (false, false))));
        }
        self.destructors.known.insert(root, (loud, indirect));
        (loud, indirect)
    }

    /// Looks at a constant that has come into use. If it is a vtable with a destructor that can be
    /// observed, every cleanup that drops a trait object has to be followed from now on.
    pub(super) fn notice_destructor(&mut self, id: GlobalId) {
        let noticed = &mut self.destructors.noticed;
        noticed.resize(noticed.len().max(id.index() + 1), false);
        if std::mem::replace(&mut noticed[id.index()], true) || self.destructors.loud_objects {
            return;
        }
        let first = self
            .module
            .global(id)
            .init
            .as_ref()
            .and_then(|data| data.relocations.first());
        if let Some(&(0, Address::Function(drop))) = first
            && self
                .module
                .function(drop)
                .path
                .starts_with("core::ptr::drop_")
            && self.destructor(drop).0
        {
            self.destructors.loud_objects = true;
            self.store.invalidate_all();
        }
    }
}

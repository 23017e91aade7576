//! What the models of `sfi` and `checkpoint` ask for. See `models/std/labels.rs`.

use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Args;
use crate::check::call::{Context, Exits, Unwind};
use crate::check::domain::{Piece, Record, Val};
use crate::check::state::{Flow, Object, Sharing};
use crate::check::{Analysis, Result};
use crate::ir::{FuncId, Origin};

#[derive(Default)]
pub struct Domains {
    /// Pointers to the shared objects that stand for them. A context has an index into this.
    entered: IndexSet<Val, FxBuildHasher>,
    /// Whether the hook that keeps their panics quiet may have been taken away.
    unhooked: bool,
}

impl Analysis<'_> {
    /// The protection domain whose code is running, or null.
    pub(in crate::check) fn domain(&self) -> Val {
        let index = self.context.domain;
        index.map_or(Val::exact(0), |index| {
            self.domains.entered[index as usize].clone()
        })
    }

    /// `__ifc_within(domain, function, argument)`.
    pub(super) fn enter_domain(
        &mut self,
        mut flow: Flow,
        id: FuncId,
        args: &Args,
        unwind: Unwind,
    ) -> Result<Exits> {
        let (mut domain, mut argument) = (args[0].clone(), args[2].clone());
        let relocate = self.share(
            &mut flow,
            domain.pointers().map(|piece| piece.base).collect(),
        );
        [&mut domain, &mut argument].into_iter().for_each(relocate);
        let context = Context {
            domain: Some(self.domains.entered.insert_full(domain).0 as u32),
            ..self.context
        };
        self.within(id, Origin::Std, self.path_into(id), context, |this| {
            this.call(flow, &args[1], &[argument.into()], 0, unwind)
        })
    }

    /// Whether a panic that starts here is kept from the default hook.
    pub(super) fn is_silenced(&self, unwind: Unwind) -> bool {
        self.context.domain.is_some() && unwind == Unwind::Caught && !self.domains.unhooked
    }

    pub(in crate::check) fn unhook_domains(&mut self) {
        if !std::mem::replace(&mut self.domains.unhooked, true) && !self.domains.entered.is_empty()
        {
            self.store.invalidate_all();
        }
    }

    /// A pointer to the shared word that is named after a function.
    pub(in crate::check) fn pool(&mut self, id: FuncId) -> Val {
        let obj = self
            .store
            .named(FxBuildHasher.hash_one(&self.module.function(id).name));
        if self.store.sharing(obj).is_none() {
            let object = Object {
                bytes: Record::of(Val::exact(0), 8).into(),
                many: true,
                ..Object::blank(8, false)
            };
            self.store.create(obj, Rc::new(object), Sharing::Mutable);
        }
        Piece::pointer(obj, 0, 8).into()
    }
}

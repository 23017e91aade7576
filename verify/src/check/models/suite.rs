//! What the models of `sfi` and `checkpoint` ask for. See `models/std/labels.rs`.

use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Args, Special};
use crate::check::call::{Context, Exits, Unwind};
use crate::check::domain::{Depth, END, Piece, Record, Span, Taint, Val};
use crate::check::globals::opaque;
use crate::check::state::{Flow, Object, Sharing};
use crate::check::{Analysis, Result};
use crate::ir::{FuncId, Origin};
use crate::policy::ChannelId;

/// The functions that those models call.
#[derive(Clone, Copy, Debug)]
pub enum Suite {
    Digest,
    Common,
    Opaque,
    IsLastMessage,
    Pool,
    Domain,
    Within,
}

impl Suite {
    pub fn named(path: &str) -> Option<Self> {
        Some(match path {
            "__ifc_digest" => Self::Digest,
            "__ifc_common" => Self::Common,
            "__ifc_opaque" => Self::Opaque,
            "__ifc_is_last_message" => Self::IsLastMessage,
            "<ifc_std::labels::Pool>::cell" => Self::Pool,
            "__ifc_domain" => Self::Domain,
            "__ifc_within" => Self::Within,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub struct Domains {
    /// Pointers to the shared objects that stand for them. A context has an index into this.
    entered: IndexSet<Val, FxBuildHasher>,
    /// Whether the hook that keeps their panics quiet may have been taken away.
    unhooked: bool,
}

impl Domains {
    pub fn are_used(&self) -> bool {
        !self.entered.is_empty()
    }
}

impl Analysis<'_> {
    pub(super) fn call_suite(
        &mut self,
        flow: Flow,
        id: FuncId,
        call: Suite,
        args: &Args,
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let result = match call {
            Suite::Digest => {
                let size = args[1].bounds(64).hi.min(END.into()) as u32;
                Val::unknown(returns, self.shown(&flow, &args[0], size, None, 0))
            }
            Suite::Common => Val::unknown(returns, args[0].taint().without(!args[1].label())),
            Suite::Opaque => {
                let mut word = opaque(Special::Message.obj(), Taint::NONE);
                word.stain(args.taint(), Depth::Full);
                word
            }
            Suite::IsLastMessage => Val::exact(self.context.last_message.into()),
            Suite::Pool => self.pool(id),
            Suite::Domain => self.domain(),
            Suite::Within => return self.enter_domain(flow, id, args, unwind),
        };
        Ok(flow.giving(result, returns).into())
    }

    /// The protection domain whose code is running, or null.
    pub(in crate::check) fn domain(&self) -> Val {
        let index = self.context.domain;
        index.map_or(Val::exact(0), |index| {
            self.domains.entered[index as usize].clone()
        })
    }

    /// `__ifc_within(domain, function, argument)`.
    fn enter_domain(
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

    /// Adds the label of a panic's message to the first word of the current domain.
    pub(super) fn tell_domain(&mut self, message: Taint) {
        for piece in self.domain().pointers().filter(|_| message.is_some()) {
            self.store.update(piece.base, |domain| {
                Rc::make_mut(domain).bytes.stain(Span::at(0, 8), message)
            });
        }
    }

    /// Before a second panic aborts the process, the messages that were kept quiet are printed.
    pub(super) fn abort_in_domain(&mut self, flow: &Flow) {
        if self.context.domain.is_some() {
            let earlier = self.recall(flow, Special::Silenced);
            self.emit(ChannelId::PANIC, earlier, Taint::NONE);
        }
    }

    /// Whether a panic that starts here is kept from the default hook.
    pub(super) fn is_silenced(&self, unwind: Unwind) -> bool {
        self.context.domain.is_some() && unwind == Unwind::Caught && !self.domains.unhooked
    }

    pub(in crate::check) fn unhook_domains(&mut self) {
        if !std::mem::replace(&mut self.domains.unhooked, true) && self.domains.are_used() {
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

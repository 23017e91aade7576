//! What a piece of code can do at most, judged by all the functions and constants that it names.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::domain::{Kind, Obj};
use super::models::{Model, Panic, Special, Suite};
use super::plan::{Plan, Stage};
use super::{Analysis, trusted};
use crate::ir::{
    Address, Block, Body, Data, FuncId, Function, GlobalId, LocId, Mark, Module, Op, Operand,
    OperandKind, Origin,
};
use crate::policy::{ChannelId, External, Sink};

#[derive(Default)]
pub struct Effects {
    pub channels: Vec<ChannelId>,
    /// The labels that it gives, and one place where it does.
    pub raises: (u32, Option<LocId>),
    pub reads_input: bool,
    pub statics: Vec<GlobalId>,
    pub pools: Vec<FuncId>,
    pub uses_domain: bool,
    pub panics: bool,
    /// Whether a panic's message may hold data, and whose panics there are.
    pub formats_panics: bool,
    pub user_panics: bool,
    pub dependency_panics: bool,
    pub changes_hook: bool,
    /// Functions without code.
    pub missing: Vec<FuncId>,
    pub unsupported: Option<String>,
    /// Whether it calls code that it does not name: the caller of a library, or foreign code.
    pub calls_out: Option<Special>,
}

#[derive(Default)]
pub struct Index {
    /// By the sorted roots that they are found from. The index is that of a [`Kind::Code`] object.
    sets: IndexMap<Vec<Obj>, Rc<Effects>, FxBuildHasher>,
    /// For each destructor: whether it can be observed, and whether it calls others indirectly.
    destructors: FxHashMap<FuncId, (bool, bool)>,
    /// By global: whether it has been looked at for a destructor.
    noticed: Vec<bool>,
    /// Whether some trait object has a destructor that can be observed.
    loud_objects: bool,
    /// `core::fmt::write`, which is looked up once.
    pub format_write: std::cell::OnceCell<Option<FuncId>>,
}

fn function_obj(id: FuncId) -> Obj {
    Obj::new(Kind::Function, id.index())
}

fn addresses(data: &Data) -> impl Iterator<Item = Obj> {
    data.relocations.iter().map(|(_, address)| match *address {
        Address::Function(id) => function_obj(id),
        Address::Global(id, _) => Obj::new(Kind::Global, id.index()),
    })
}

fn callees(block: &Block) -> impl Iterator<Item = Option<FuncId>> {
    block.insts.iter().filter_map(|inst| match &inst.op {
        Op::Call {
            callee:
                Operand {
                    kind: OperandKind::Function(id),
                    ..
                },
            ..
        } => Some(Some(*id)),
        Op::Call { .. } => Some(None),
        _ => None,
    })
}

/// The file that a constant names, if it is a `core::panic::Location`.
pub fn located_file(module: &Module, id: GlobalId) -> Option<&str> {
    let global = module.global(id);
    let data = global
        .init
        .as_ref()
        .filter(|_| global.constant && global.size == 24)?;
    let &[(0, Address::Global(file, offset))] = &data.relocations[..] else {
        return None;
    };
    let length = u64::from_le_bytes(data.bytes.get(8..16)?.try_into().ok()?);
    module
        .text(file, offset as u64, length)
        .map(|file| file.trim_end_matches('\0'))
        .filter(|file| file.ends_with(".rs"))
}

fn is_trusted(module: &Module, body: &Body) -> bool {
    let file = body
        .loc
        .and_then(|loc| module.file(module.location(loc).file).path.to_str());
    file.is_some_and(|file| trusted::blame(file) == Origin::Std)
}

fn is_users_location(module: &Module, id: GlobalId) -> bool {
    located_file(module, id).is_some_and(|file| trusted::blame(file) == Origin::User)
}

/// Whether a function that is told its caller's location panics only with fixed messages.
fn keeps_quiet(function: &Function) -> bool {
    const QUIET: [&str; 9] = [
        "from_residual",
        "from",
        "into",
        "push",
        "reserve",
        "with_capacity",
        "clone",
        "borrow",
        "borrow_mut",
    ];
    let own = ["<core::", "<alloc::", "core::", "alloc::"]
        .iter()
        .any(|root| function.path.starts_with(root))
        || function.path.contains(" as core::convert::");
    matches!(
        Model::of(function),
        Some(Model::Panic(Panic::Fixed | Panic::Literal | Panic::Abort))
    ) || function.path == "<core::option::Option>::unwrap"
        || own
            && function
                .path
                .rsplit("::")
                .next()
                .is_some_and(|name| QUIET.contains(&name))
}

impl Effects {
    fn observe(&mut self, channel: ChannelId) {
        if !self.channels.contains(&channel) {
            self.channels.push(channel);
        }
    }

    fn add_model(&mut self, id: FuncId, model: Model) {
        match model {
            Model::Suite(Suite::Pool) => self.pools.push(id),
            Model::Suite(Suite::Domain) => self.uses_domain = true,
            Model::Panic(Panic::Abort) => {}
            Model::Panic(kind) => {
                self.panics = true;
                self.formats_panics |= !matches!(kind, Panic::Fixed | Panic::Literal);
            }
            Model::Rethrow => self.panics = true,
            Model::SetHook | Model::TakeHook => self.changes_hook = true,
            Model::External(External::Exit) => self.observe(ChannelId::EXIT),
            Model::External(External::Effect(effect)) => {
                self.reads_input |= effect.input;
                match effect.sink {
                    Some(Sink::Channel(channel)) => self.observe(channel),
                    Some(_) => self.observe(ChannelId::FILE),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn add_body(&mut self, module: &Module, body: &Body, work: &mut Vec<Obj>) {
        work.extend(body.data.iter().flat_map(addresses));
        let mut name = |operand: &Operand| match operand.kind {
            OperandKind::Function(id) => work.push(function_obj(id)),
            OperandKind::Global(id, _) => work.push(Obj::new(Kind::Global, id.index())),
            _ => {}
        };
        let suspect = body.origin == Origin::Dependency && !is_trusted(module, body);
        for block in &body.blocks {
            block
                .phis
                .iter()
                .flat_map(|phi| &phi.incoming)
                .for_each(|incoming| name(&incoming.1));
            block.terminator.operand().into_iter().for_each(&mut name);
            for inst in &block.insts {
                inst.op.each_operand(&mut name);
                match &inst.op {
                    Op::Mark {
                        mark: Mark::Raise(label),
                        ..
                    } => self.raises = (self.raises.0 | label.0, inst.loc),
                    Op::Mark {
                        mark: Mark::Emit(channel),
                        ..
                    } => self.observe(*channel),
                    Op::Call { callee, args } => {
                        let located = |arg: &Operand| matches!(arg.kind, OperandKind::Global(id, _) if is_users_location(module, id));
                        let quiet = matches!(callee.kind, OperandKind::Function(id) if keeps_quiet(module.function(id)));
                        self.user_panics |= args.last().is_some_and(located) && !quiet;
                    }
                    Op::Unsupported(what) => self.unsupported = Some(what.clone()),
                    _ => {}
                }
            }
            let looks_up =
                |&id: &FuncId| body.origin != Origin::Std && module.function(id).path == "dlsym";
            self.missing
                .extend(callees(block).flatten().filter(looks_up));
            let shows_data = |id: FuncId| {
                let path = &module.function(id).path;
                [
                    "core::result::unwrap_failed",
                    "<core::result::Result>::unwrap",
                    "<core::result::Result>::expect",
                    "core::panicking::assert_failed",
                ]
                .contains(&path.as_str())
            };
            let formats = |id: FuncId| module.function(id).path == "core::panicking::panic_fmt";
            let has_arguments = || block.insts.len() > 4 || callees(block).count() > 2;
            self.dependency_panics |= suspect
                && callees(block)
                    .flatten()
                    .any(|id| shows_data(id) || formats(id) && has_arguments());
        }
    }
}

impl<'m> Analysis<'m> {
    /// The effects of all the code that these functions, constants and earlier sets can reach, and
    /// an object that stands for that code.
    pub(super) fn effects_of(&mut self, roots: &[Obj]) -> (Obj, Rc<Effects>) {
        let expanded = roots.iter().flat_map(|root| match root.kind() {
            Kind::Code => self
                .effects
                .sets
                .get_index(root.index())
                .map_or(&[][..], |set| set.0),
            _ => std::slice::from_ref(root),
        });
        let mut roots: Vec<Obj> = expanded.copied().collect();
        roots.sort_unstable();
        roots.dedup();
        if let Some((index, _, effects)) = self.effects.sets.get_full(&roots) {
            return (Obj::new(Kind::Code, index), effects.clone());
        }
        let module = self.module;
        let (mut effects, mut seen, mut work) =
            (Effects::default(), FxHashSet::default(), roots.clone());
        while let Some(obj) = work.pop() {
            match obj.kind() {
                _ if !seen.insert(obj) => {}
                Kind::Function => {
                    let id = FuncId(obj.index() as u32);
                    if let Some(model) = Model::of(module.function(id)) {
                        effects.add_model(id, model);
                    } else if let Some(body) = module.body(id) {
                        effects.add_body(module, body, &mut work);
                    } else {
                        effects.missing.push(id);
                    }
                }
                Kind::Global => {
                    let id = GlobalId(obj.index() as u32);
                    let global = module.global(id);
                    work.extend(global.init.iter().flat_map(addresses));
                    effects.user_panics |= roots.contains(&obj) && is_users_location(module, id);
                    if !global.constant && !trusted::is_harmless_static(&global.name) {
                        effects.statics.push(id);
                    }
                }
                Kind::Special => match Special::of(obj) {
                    Special::DefaultHookVtable | Special::DefaultHook => {
                        effects.observe(ChannelId::PANIC)
                    }
                    Special::Caller => effects.calls_out = Some(Special::Caller),
                    _ => {}
                },
                _ => {}
            }
        }
        self.steps += seen.len() as u64;
        let effects = Rc::new(effects);
        (
            Obj::new(
                Kind::Code,
                self.effects.sets.insert_full(roots, effects.clone()).0,
            ),
            effects,
        )
    }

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
        loud || indirect && self.effects.loud_objects
    }

    fn destructor(&mut self, root: FuncId) -> (bool, bool) {
        let module = self.module;
        let (mut loud, mut indirect) = (false, false);
        let (mut seen, mut work) = (FxHashSet::default(), vec![root]);
        while let Some(id) = work.pop().filter(|_| !loud) {
            let function = module.function(id);
            if let Some(known) = self.effects.destructors.get(&id) {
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
            self.effects
                .destructors
                .extend(seen.into_iter().map(|id| (id, (false, false))));
        }
        self.effects.destructors.insert(root, (loud, indirect));
        (loud, indirect)
    }

    /// Looks at a constant that has come into use. If it is a vtable with a destructor that can be
    /// observed, every cleanup that drops a trait object has to be followed from now on.
    pub(super) fn notice_destructor(&mut self, id: GlobalId) {
        let noticed = &mut self.effects.noticed;
        noticed.resize(noticed.len().max(id.index() + 1), false);
        if std::mem::replace(&mut noticed[id.index()], true) || self.effects.loud_objects {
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
            self.effects.loud_objects = true;
            self.store.invalidate_all();
        }
    }
}

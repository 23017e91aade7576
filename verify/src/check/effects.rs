//! What a piece of code can do at most, judged by all the functions and constants that it names.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::domain::{Kind, Obj};
use super::models::{Model, Panic, Special, Suite};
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
    pub catches: bool,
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

/// What a call through a pointer says of its target: how many arguments it takes, and whether it
/// returns nothing.
pub type Signature = (usize, bool);

/// What a summary stands in for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Function(FuncId),
    /// Any function of this signature that an earlier summary may have given a pointer to.
    Any(Signature),
}

#[derive(Default)]
pub struct Index {
    /// The functions and constants that each [`Kind::Code`] object stands for, sorted.
    code: IndexSet<Vec<Obj>, FxBuildHasher>,
    known: FxHashMap<(Target, Vec<Obj>), (Obj, Rc<Effects>)>,
    /// `core::fmt::write`, which is looked up once.
    pub format_write: std::cell::OnceCell<Option<FuncId>>,
}

/// The search for all the code that a call can come to.
#[derive(Default)]
struct Search {
    work: Vec<Obj>,
    /// The functions whose addresses are taken.
    pointers: Vec<Obj>,
    /// The signatures of the calls through pointers that are yet to be followed.
    calls: Vec<Signature>,
}

impl Search {
    fn name(&mut self, obj: Obj) {
        self.work.push(obj);
        self.pointers
            .extend((obj.kind() == Kind::Function).then_some(obj));
    }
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

pub fn callees(block: &Block) -> impl Iterator<Item = Option<FuncId>> {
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

pub fn is_trusted(module: &Module, body: &Body) -> bool {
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

    pub fn add_model(&mut self, id: FuncId, model: Model) {
        match model {
            Model::Suite(Suite::Pool) => self.pools.push(id),
            Model::Suite(Suite::Domain) => self.uses_domain = true,
            Model::Panic(Panic::Abort) => {}
            Model::Panic(kind) => {
                self.panics = true;
                self.formats_panics |= !matches!(kind, Panic::Fixed | Panic::Literal);
            }
            Model::Try => self.catches = true,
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

    fn add_body(&mut self, module: &Module, body: &Body, search: &mut Search) {
        body.data
            .iter()
            .flat_map(addresses)
            .for_each(|obj| search.name(obj));
        let name = |search: &mut Search, operand: &Operand| match operand.kind {
            OperandKind::Function(id) => search.name(function_obj(id)),
            OperandKind::Global(id, _) => search.name(Obj::new(Kind::Global, id.index())),
            _ => {}
        };
        let suspect = body.origin == Origin::Dependency && !is_trusted(module, body);
        for block in &body.blocks {
            block
                .phis
                .iter()
                .flat_map(|phi| &phi.incoming)
                .for_each(|incoming| name(search, &incoming.1));
            block
                .terminator
                .operand()
                .into_iter()
                .for_each(|operand| name(search, operand));
            for inst in &block.insts {
                if let Op::Call { callee, args } = &inst.op {
                    match callee.kind {
                        OperandKind::Function(id) => search.work.push(function_obj(id)),
                        _ => search.calls.push((args.len(), inst.ty.size() == 0)),
                    }
                    args.iter().for_each(|arg| name(search, arg));
                } else {
                    inst.op.each_operand(|operand| name(search, operand));
                }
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
                |&id: &FuncId| module.function(id).path == "dlsym" && body.origin != Origin::Std;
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
    /// The effects of a call that can reach these functions, constants and sets of code, and an object
    /// that stands for the code that it may leave pointers to.
    pub(super) fn effects_of(&mut self, target: Target, reached: &[Obj]) -> (Obj, Rc<Effects>) {
        let mut key = (target, reached.to_vec());
        key.1.sort_unstable();
        key.1.dedup();
        if let Some(known) = self.effects.known.get(&key) {
            return known.clone();
        }
        let (sets, mut roots): (Vec<Obj>, Vec<Obj>) =
            key.1.iter().partition(|obj| obj.kind() == Kind::Code);
        // What earlier summaries took the addresses of is run only by a call that fits it.
        let inherited = sets.iter().flat_map(|set| &self.effects.code[set.index()]);
        let (mut dormant, constants): (Vec<Obj>, Vec<Obj>) =
            inherited.partition(|obj| obj.kind() == Kind::Function);
        let mut search = Search {
            work: roots.clone(),
            pointers: dormant.clone(),
            calls: Vec::new(),
        };
        search
            .work
            .extend(constants.iter().filter(|obj| obj.kind() == Kind::Special));
        roots.extend(constants);
        match target {
            Target::Function(id) => search.work.push(function_obj(id)),
            Target::Any(signature) => search.calls.push(signature),
        }
        let module = self.module;
        let (mut effects, mut seen, mut followed) = (
            Effects::default(),
            FxHashSet::default(),
            FxHashSet::default(),
        );
        let is_location = |obj: &Obj| {
            obj.kind() == Kind::Global && is_users_location(module, GlobalId(obj.index() as u32))
        };
        effects.user_panics = roots.iter().any(is_location);
        loop {
            for signature in search
                .calls
                .drain(..)
                .filter(|&signature| followed.insert(signature))
            {
                let fits = |obj: &mut Obj| {
                    let function = module.function(FuncId(obj.index() as u32));
                    function.params.len() == signature.0
                        && (function.no_return || (function.result.size() == 0) == signature.1)
                };
                search.work.extend(dormant.extract_if(.., fits));
            }
            let Some(obj) = search.work.pop() else { break };
            match obj.kind() {
                _ if !seen.insert(obj) => {}
                Kind::Function => {
                    let id = FuncId(obj.index() as u32);
                    if let Some(model) = Model::of(module.function(id)) {
                        effects.add_model(id, model);
                        if let Model::Format(_) = model {
                            // A writer's `write_char` and `write_str`.
                            search.calls.extend([(2, false), (3, false)]);
                        }
                    } else if let Some(body) = module.body(id) {
                        effects.add_body(module, body, &mut search);
                    } else {
                        effects.missing.push(id);
                    }
                }
                Kind::Global => {
                    let id = GlobalId(obj.index() as u32);
                    let global = module.global(id);
                    global
                        .init
                        .iter()
                        .flat_map(addresses)
                        .for_each(|obj| search.name(obj));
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
        roots.append(&mut search.pointers);
        roots.sort_unstable();
        roots.dedup();
        let code = Obj::new(Kind::Code, self.effects.code.insert_full(roots).0);
        let known = self.effects.known.entry(key);
        known.or_insert((code, Rc::new(effects))).clone()
    }
}

//! Decides policies with fixed labels, by abstract interpretation.
//!
//! - `domain` and `state`: what is known of values and of memory.
//! - `frame`, `step` and `branch` run one function, by its `plan`.
//! - `call` runs a callee in place if it is small. Otherwise `memo` cuts out what it can reach
//!   and remembers the outcome, and `recursion` finds a fixed point.
//! - `tasks` runs an `async` body in one piece.
//! - `summary` stands in for a call that takes more than its budget.
//! - `marks` and `models` give annotations, panics, threads and the C library their meaning.
//! - `trusted` lists all that is taken on trust.

mod branch;
mod call;
mod cleanup;
mod domain;
mod effects;
mod findings;
mod frame;
mod globals;
mod marks;
mod memo;
mod memory;
mod models;
mod objects;
mod order;
mod patterns;
mod plan;
mod promote;
mod recursion;
mod state;
mod step;
mod summary;
mod tasks;
mod trusted;

use std::rc::Rc;

use elsa::FrozenVec;
use rustc_hash::FxHashSet;

use crate::ir::{Body, Entry, EntryKind, FuncId, Module, Type};
use crate::policy::{ChannelId, Policy};
use crate::verdict::Outcome;
use call::{Activation, Callee, Context, Unwind};
use domain::{END, Piece, Record, Taint, Trails, Val, Value};
use models::Special;
use state::{Flow, Name, Object, Path, Space, Store};

/// The steps that one call into a dependency may take, unless the options say otherwise.
const BUDGET: u64 = 1_000_000;
/// The steps that the whole analysis may take: at first, and more for each instruction of the user's.
const PATIENCE: (u64, u64) = (60_000_000, 20_000);

/// The options of `cargo ifc check` that the analysis reads.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "analysis")]
pub struct Options {
    /// How much work to spend on a call into a library before summarising it
    #[arg(long, value_name = "STEPS")]
    pub budget: Option<u64>,
}

/// A call took more steps than it may.
struct Overrun;

type Result<T> = std::result::Result<T, Overrun>;

struct Analysis<'m> {
    module: &'m Module,
    policy: &'m Policy,
    progress: &'m dyn Fn(&str),
    /// The code that plans are made for.
    bodies: &'m FrozenVec<Box<Body>>,
    callees: Vec<Option<Callee<'m>>>,
    wholes: tasks::Wholes<'m>,
    /// The calls being analysed, outermost first.
    stack: Vec<Activation>,
    context: Context,
    /// The names within the innermost call that will be remembered, and the way to that call.
    space: Space,
    space_path: Path,
    /// Whether that call has given an object a name that holds for this way to it alone.
    placed: bool,
    store: Store,
    memo: memo::Memo,
    recursion: recursion::Heads,
    effects: effects::Index,
    destructors: cleanup::Destructors,
    domains: models::Domains,
    trails: Trails,
    findings: findings::Findings,
    steps: u64,
    /// The step at which the analysis is given up.
    patience: u64,
    budget: u64,
    deadline: Option<call::Deadline>,
    /// The shared objects whose destruction is being analysed.
    destroying: Vec<(FuncId, domain::Obj, Context)>,
    /// The shared objects that stand for all that a summarised call has allocated.
    regions: FxHashSet<domain::Obj>,
    /// The functions that have overrun, and whether that was on what a summary gave.
    heavy: FxHashSet<(FuncId, bool)>,
    /// Whether the program was seen to end, or to go on for ever, in a way that its code spells out.
    ends: bool,
}

/// Analyses a program from its entries. `progress` is told now and then what is being analysed.
pub fn run(
    module: &Module,
    entries: &[Entry],
    policy: &Policy,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Outcome {
    domain::work::reset();
    let bodies = FrozenVec::new();
    let mut analysis = Analysis {
        module,
        policy,
        progress,
        bodies: &bodies,
        callees: Vec::new(),
        wholes: Default::default(),
        stack: Vec::new(),
        context: Context::default(),
        space: Space::default(),
        space_path: Path::EMPTY,
        placed: false,
        store: Store::default(),
        memo: Default::default(),
        recursion: Default::default(),
        effects: Default::default(),
        destructors: Default::default(),
        domains: Default::default(),
        trails: Trails::default(),
        findings: Default::default(),
        steps: 0,
        patience: PATIENCE.0,
        budget: options.budget.unwrap_or(BUDGET),
        deadline: None,
        destroying: Vec::new(),
        regions: FxHashSet::default(),
        heavy: FxHashSet::default(),
        ends: false,
    };
    loop {
        let began = analysis.store.clock;
        let stuck: Vec<&Entry> = entries
            .iter()
            .filter(|entry| !analysis.enter(entry))
            .collect();
        let settled = analysis.store.is_current(analysis.store.reads, began);
        if analysis.is_exhausted() {
            analysis.doubt_size();
        } else if settled {
            stuck
                .into_iter()
                .for_each(|entry| analysis.doubt_ending(entry.function));
        } else {
            continue;
        }
        return analysis.outcome();
    }
}

impl Analysis<'_> {
    fn is_exhausted(&self) -> bool {
        self.steps > self.patience
    }

    /// Runs an entry once, and tells whether it ended as a program can.
    fn enter(&mut self, entry: &Entry) -> bool {
        self.space = Space::default();
        self.stack = vec![Activation::root(entry.function)];
        let mut flow = Flow {
            default_hook: true,
            ..Flow::default()
        };
        let function = self.module.function(entry.function);
        let argument = |(index, param): (usize, &crate::ir::Param)| {
            let mut val = Val::unknown(param.ty.size() as u32, Taint::NONE);
            if param.ty == Type::Ptr && entry.kind == EntryKind::Main {
                val = globals::opaque(Special::Foreign.obj(), Taint::NONE);
            } else if param.ty == Type::Ptr {
                let site = state::mix(index as u64, entry.function.0.into());
                let obj = self.space.object(Name::Fresh {
                    site,
                    age: state::Age::Earlier,
                    frozen: false,
                });
                let pointer = Piece::pointer(obj, 0, 1);
                val.add_case(pointer.clone());
                let mut object = Object::blank(END, false);
                if param.sret.is_none() {
                    let inner = Val::blend(
                        [&val, &globals::opaque(Special::Caller.obj(), Taint::NONE)],
                        8,
                    );
                    object = Object {
                        bytes: Record::of(inner, END).into(),
                        many: true,
                        ..object
                    };
                    val.add_case(Piece::pointer(Special::Caller.obj(), 0, 1));
                }
                *flow.slot(obj) = Some(Rc::new(object));
            }
            Value::from(val)
        };
        let args: Vec<Value> = function.params.iter().enumerate().map(argument).collect();
        let size = function.result.size() as u32;
        let Ok(exits) = self.call_function(flow, entry.function, &args, size, Unwind::Ignored)
        else {
            self.doubt_size();
            return true;
        };
        if let Some(flow) = exits
            .normal
            .as_ref()
            .filter(|_| entry.kind == EntryKind::Main)
        {
            self.emit(ChannelId::EXIT, flow.result.value.taint(), Taint::NONE);
        }
        exits.normal.is_some() || self.ends || function.no_return
    }
}

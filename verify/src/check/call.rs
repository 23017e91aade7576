//! Calls: finding their targets, and choosing how each is analysed.

use std::rc::Rc;

use smallvec::SmallVec;

use super::domain::{Kind, Obj, Taint, Val, Value};
use super::findings::DESCRIBE;
use super::frame::{Frame, Links};
use super::models::{Model, Special};
use super::plan::{Plan, Stage};
use super::promote::promoted;
use super::state::{Flow, Moment, Object, Path, Space, Unwinding, mix};
use super::{Analysis, Overrun, PATIENCE, Result, tasks, trusted};
use crate::ir::{BlockId, FuncId, LocId, Op, Operand, OperandKind, Origin};
use crate::verdict::StepKind;

/// A function without loops is run in its caller's flow if it has at most so many instructions and
/// has never taken more than so many steps.
const INLINED: (usize, u64) = (80, 400);
/// How many budgets a call into std gets. Its generic code is what users' data structures are made of.
const STD_SHARE: u64 = 4;

/// What fraction of a budget a call gets whose arguments come from a summary.
const MIXED_SHARE: u64 = 16;

/// The label of what a summary has written, if some arguments point straight to that.
fn mixture(flow: &Flow, args: &[Value]) -> Option<u32> {
    let pointers = || args.iter().flat_map(Value::vals).flat_map(Val::pointers);
    let inner = pointers()
        .filter_map(|piece| flow.object(piece.base))
        .flat_map(|object| object.bytes.vals());
    pointers()
        .chain(inner.flat_map(Val::pointers))
        .filter(|piece| piece.base.kind() == Kind::Code)
        .map(|piece| piece.label)
        .reduce(|all, label| all | label)
}

/// What becomes of a panic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unwind {
    /// The program ends, and no destructor on the way can be observed.
    #[default]
    Ignored,
    /// The thread ends, after its destructors have run.
    Fatal,
    Caught,
}

/// All that a call depends on besides its arguments and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// What decides that it is made.
    pub pc: Taint,
    /// The label that the built-in channels accept beyond their bounds.
    pub permit: u32,
    pub unwind: Unwind,
    pub panicking: Option<Unwinding>,
    pub in_hook: bool,
    /// Whether it formats the message of a panic that nobody catches, in a program with domains.
    pub last_message: bool,
    /// Whether it runs in another thread than the first.
    pub spawned: bool,
    /// Which protection domain it runs in.
    pub domain: Option<u32>,
}

/// When the library call being analysed is given up.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub step: u64,
    /// Whose code was called.
    origin: Origin,
}

impl Deadline {
    fn postponed(self, steps: u64) -> Self {
        Self {
            step: self.step.saturating_add(steps),
            ..self
        }
    }
}

/// A call that is being analysed.
pub struct Activation {
    pub function: FuncId,
    pub origin: Origin,
    /// The instruction that it has come to.
    pub loc: Option<LocId>,
    inst: u32,
    /// The way to it from the innermost call that will be remembered.
    pub path: Path,
    pub summarised: bool,
    /// Whether it starts work that is analysed apart from its callers.
    pub apart: bool,
}

impl Activation {
    pub fn root(function: FuncId) -> Self {
        Self {
            function,
            origin: Origin::Std,
            loc: None,
            inst: 0,
            path: Path::EMPTY,
            summarised: false,
            apart: false,
        }
    }
}

#[derive(Clone)]
pub enum Callee<'m> {
    Code(Rc<Plan<'m>>),
    Model(Model),
    Missing,
}

/// The ways out of a call. Each flow has its result.
#[derive(Default)]
pub struct Exits {
    pub normal: Option<Flow>,
    pub unwind: Option<Flow>,
    /// A second return with another result, kept apart until that has been tested. Only a direct
    /// call of `catch_unwind` or of a predicate has one.
    pub other: Option<Flow>,
}

impl From<Flow> for Exits {
    fn from(flow: Flow) -> Self {
        Self {
            normal: Some(flow),
            ..Self::default()
        }
    }
}

impl Exits {
    pub fn flows(&mut self) -> impl Iterator<Item = &mut Flow> {
        [&mut self.normal, &mut self.unwind, &mut self.other]
            .into_iter()
            .flatten()
    }

    pub fn merge(&mut self, other: Self, since: Moment, space: &Space) {
        let pairs = [
            (&mut self.normal, other.normal),
            (&mut self.unwind, other.unwind),
            (&mut self.other, other.other),
        ];
        for (own, other) in pairs {
            match (own, other) {
                (Some(own), Some(other)) => own.merge(other, since, space),
                (own @ None, other) => *own = other,
                (Some(_), None) => {}
            }
        }
    }

    /// Ends the branches that were taken within the call, but for those that chose the way out.
    pub fn close_unshared(&mut self, since: Moment, space: &Space) {
        let (_, shared) = self.flows().fold((0, 0), |(any, shared), flow| {
            (any | flow.open, shared | any & flow.open)
        });
        self.flows()
            .for_each(|flow| flow.close(!(since.open | shared), space));
    }
}

impl<'m> Analysis<'m> {
    fn top(&self) -> &Activation {
        self.stack.last().expect("the root is always there")
    }

    pub(super) fn move_to(&mut self, loc: Option<LocId>, inst: u32) {
        if let Some(top) = self.stack.last_mut() {
            (top.loc, top.inst) = (loc.or(top.loc), inst);
        }
    }

    /// A name for the instruction being analysed.
    pub(super) fn site(&self) -> u64 {
        self.top().path.name(mix(self.top().inst.into(), 0))
    }

    /// A name for the instruction being analysed that depends only on the last few calls.
    pub(super) fn instruction(&self) -> u64 {
        let frames = self.stack.iter().rev().take(3);
        frames.fold(0, |name, frame| {
            mix(mix(name, frame.function.0.into()), frame.inst.into())
        })
    }

    /// The way into a function that is called from here.
    pub(super) fn path_into(&self, callee: FuncId) -> Path {
        self.top()
            .path
            .through(mix(self.top().inst.into(), u64::from(callee.0) + 1))
    }

    pub(super) fn is_in_user_code(&self) -> bool {
        self.top().origin == Origin::User
    }

    pub(super) fn show_progress(&self) {
        let own = self
            .stack
            .iter()
            .rev()
            .find(|frame| frame.origin == Origin::User);
        (self.progress)(
            &self
                .module
                .function(own.unwrap_or(self.top()).function)
                .path,
        );
    }

    pub(super) fn callee(&mut self, id: FuncId) -> Callee<'m> {
        if self.callees.len() <= id.index() {
            self.callees.resize(id.index() + 1, None);
        }
        let (module, bodies) = (self.module, self.bodies);
        let resolve = || {
            let function = module.function(id);
            let code = || {
                Some(Callee::Code(Rc::new(Plan::new(
                    module,
                    bodies.push_get(Box::new(promoted(module.body(id)?))),
                    function.params.len(),
                ))))
            };
            let callee = Model::of(function).map(Callee::Model).or_else(code);
            if let Some(Callee::Code(plan)) = &callee
                && plan.body.origin == Origin::User
            {
                self.patience += PATIENCE.1 * plan.size as u64;
            }
            callee.unwrap_or(Callee::Missing)
        };
        self.callees[id.index()].get_or_insert_with(resolve).clone()
    }

    /// What becomes of a panic that enters a block.
    pub(super) fn unwinding_into(&mut self, plan: &Plan<'m>, pad: BlockId) -> Unwind {
        let catches = matches!(
            plan.body.block(pad).insts.first().map(|inst| &inst.op),
            Some(Op::Landing { catches: true })
        );
        let outer = self.context.unwind;
        match outer {
            _ if catches && plan.stages[pad.index()] == Stage::Doomed => Unwind::Ignored,
            _ if catches => Unwind::Caught,
            Unwind::Ignored if self.has_loud_cleanup(plan) => Unwind::Fatal,
            unwind => unwind,
        }
    }

    pub(super) fn call_from(
        &mut self,
        frame: &Frame<'m>,
        mut flow: Flow,
        callee: &Operand,
        args: &[Operand],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let links = args.iter().map(|arg| frame.copies(arg)).collect();
        if let (OperandKind::Function(id), [_, target, _]) = (callee.kind, args)
            && self
                .module
                .function(id)
                .path
                .ends_with("SpecInPlaceCollect>::collect_in_place")
        {
            self.collect_apart(frame, &mut flow, target);
        }
        let mut args: SmallVec<[Value; 4]> = args
            .iter()
            .map(|arg| self.value(frame, &flow, arg))
            .collect();
        // A length that was read as unknown bytes must not pass for a tag once it is a capacity.
        if matches!(callee.kind, OperandKind::Function(id) if self.module.function(id).path.starts_with("<alloc::raw_vec::RawVecInner>::"))
        {
            args.iter_mut().for_each(|arg| arg.each_mut(Val::untag));
        }
        let told = self.is_in_user_code();
        let pointers = args
            .iter()
            .flat_map(Value::vals)
            .flat_map(Val::pointers)
            .filter(|_| told);
        let before: SmallVec<[(Obj, Rc<Object>); 2]> = pointers
            .filter_map(|piece| Some((piece.base, flow.object(piece.base)?.clone())))
            .collect();
        let mut exits = match callee.kind {
            OperandKind::Function(id) => {
                let called = self.simpler_sort(frame.plan.body, id, &mut args);
                let links = (called == id).then_some(links);
                self.call_linked(flow, called, (&args, links), returns, unwind)?
            }
            _ => {
                let callee = self.scalar(frame, &flow, callee);
                self.call(flow, &callee, &args, returns, unwind)?
            }
        };
        if let Some(flow) = exits.normal.as_mut().filter(|_| told) {
            self.narrate_call(flow, &before);
        }
        Ok(exits)
    }

    /// Adds this line to the trails of what a call returned, and of what it put in its arguments.
    fn narrate_call(&mut self, flow: &mut Flow, before: &[(Obj, Rc<Object>)]) {
        if flow.result.value.taint().is_some() {
            flow.result
                .value
                .each_mut(|val| val.trail = self.narrate(val.trail, StepKind::Flow));
        }
        for (obj, old) in before {
            let new = |val: &Val| {
                val.label() != 0
                    && old
                        .bytes
                        .vals()
                        .all(|old| old.label() == 0 || old.trail.0 != val.trail.0)
            };
            if flow
                .object(*obj)
                .is_some_and(|object| !Rc::ptr_eq(object, old) && object.bytes.vals().any(new))
            {
                for val in flow
                    .object_mut(*obj)
                    .into_iter()
                    .flat_map(|object| object.bytes.vals_mut())
                    .filter(|val| new(val))
                {
                    val.trail = self.narrate(val.trail, StepKind::Flow);
                }
            }
        }
    }

    /// Calls whatever a pointer may point to.
    pub(super) fn call(
        &mut self,
        mut flow: Flow,
        callee: &Val,
        args: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        // Anything else comes of reading one variant of an enum as another, which no run does.
        let fits = |obj: &Obj| match obj.kind() {
            Kind::Function => {
                self.module
                    .function(FuncId(obj.index() as u32))
                    .params
                    .len()
                    <= args.len()
            }
            kind => matches!(kind, Kind::Special | Kind::Code),
        };
        let targets: SmallVec<[Obj; 2]> = callee
            .pointers()
            .map(|piece| piece.base)
            .filter(fits)
            .collect();
        if targets.is_empty() {
            return Ok(flow
                .giving(Val::unknown(returns, callee.taint()), returns)
                .into());
        }
        let since = self.moment(&flow);
        if targets.len() > 1 || targets[0].kind() != Kind::Function {
            self.open(&mut flow, callee.taint());
        }
        let mut exits = Exits::default();
        let (code, known): (Vec<Obj>, Vec<Obj>) =
            targets.iter().partition(|obj| obj.kind() == Kind::Code);
        if !code.is_empty() {
            exits = self.summarise(flow.clone(), None, code, args, returns, unwind)?;
        }
        for target in known {
            let own = match target.kind() {
                Kind::Function => self.call_function(
                    flow.clone(),
                    FuncId(target.index() as u32),
                    args,
                    returns,
                    unwind,
                )?,
                _ => self.call_special(flow.clone(), Special::of(target), args, returns, unwind)?,
            };
            exits.merge(own, since, &self.space);
        }
        exits.close_unshared(since, &self.space);
        Ok(exits)
    }

    pub(super) fn call_function(
        &mut self,
        flow: Flow,
        id: FuncId,
        args: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        self.call_linked(flow, id, (args, None), returns, unwind)
    }

    fn call_linked(
        &mut self,
        flow: Flow,
        id: FuncId,
        (args, links): (&[Value], Option<Links>),
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let plan = match self.callee(id) {
            Callee::Code(plan) => plan,
            Callee::Model(model) => return self.call_model(flow, id, model, args, returns, unwind),
            Callee::Missing => {
                self.doubt_external(id);
                return Ok(flow
                    .giving(Val::unknown(returns, Taint::NONE), returns)
                    .into());
            }
        };
        let function = self.module.function(id);
        let args = &args[..function.params.len().min(args.len())];
        let mut driven = tasks::is_driven(args).then(|| args.to_vec());
        let plan = match &mut driven {
            Some(args) => self.drive(&flow, id, plan, args),
            None => plan,
        };
        let args = driven.as_deref().unwrap_or(args);
        if let Some(exits) = self.destroy_shared(&flow, id, args, unwind)? {
            return Ok(exits);
        }
        let unwind = if function.no_unwind {
            Unwind::Ignored
        } else {
            unwind
        };
        let origin = plan.body.origin;
        let share = match origin {
            Origin::User => None,
            Origin::Dependency if trusted::reads_only(&function.path).is_some() => Some(0),
            Origin::Dependency => Some(self.budget),
            Origin::Std => Some(self.budget.saturating_mul(STD_SHARE)),
        };
        // The way from the entry to the user's own code is never summarised.
        // A dependency that std calls, as it does to format a value, has a budget of its own.
        let own = self
            .deadline
            .is_none_or(|deadline| deadline.origin == Origin::Std && origin == Origin::Dependency);
        let share = share.filter(|_| own && self.user_place().is_some());

        let nested = self.stack[1..]
            .iter()
            .rev()
            .take_while(|frame| !frame.apart)
            .filter(|frame| frame.function == id)
            .count();
        let small = plan.order.cycles.is_empty()
            && plan.size <= INLINED.0
            && plan.cost.get() <= INLINED.1 * if plan.is_predicate { 8 } else { 1 };
        let start = self.steps;
        if small && nested == 0 && share != Some(0) {
            let context = Context {
                unwind,
                ..self.context
            };
            let exits = self.within(id, origin, self.path_into(id), context, |this| {
                this.run_body(plan.clone(), flow, args, links)
            });
            plan.cost.set(plan.cost.get().max(self.steps - start));
            return exits;
        }
        let mixture = match origin {
            Origin::Dependency if share.is_some() => mixture(&flow, args),
            _ => None,
        };
        let opaque = origin != Origin::User && trusted::is_opaque(function);
        let public = (opaque || mixture == Some(0)) && self.is_public(&flow, id, args);
        // It is worth a whole budget to keep a label out of a public mixture.
        let mixed = mixture.is_some_and(|label| label != 0 || public);
        let hopeless = opaque && public;
        if share != Some(0) && !hopeless && !self.heavy.contains(&(id, mixed)) {
            let (outer, opens) = (self.deadline, share.is_some());
            // Little is to be learnt by following code through memory that a summary has mixed.
            let share = share.map(|share| if mixed { share / MIXED_SHARE } else { share });
            self.deadline = share
                .map(|share| {
                    Deadline {
                        step: start,
                        origin,
                    }
                    .postponed(share)
                })
                .or(outer);
            let known = self.outcome_of(&flow, id, &plan, args, unwind, nested);
            if opens {
                self.deadline = outer.map(|deadline| deadline.postponed(self.steps - start));
            }
            match known {
                Ok(known) => return Ok(self.apply(flow, id, &known, unwind)),
                Err(Overrun)
                    if !opens && outer.is_some() || self.recursion.is_overdue(self.steps) =>
                {
                    return Err(Overrun);
                }
                Err(Overrun) => _ = self.heavy.insert((id, mixed)),
            }
        }
        self.summarise(flow, Some(id), Vec::new(), args, returns, unwind)
    }

    pub(super) fn doubt_external(&mut self, id: FuncId) {
        let reason = format!(
            "`{}` is not Rust code, and what it does is not known",
            self.module.function(id).name
        );
        self.doubt(reason, DESCRIBE);
    }

    /// Does some work as a call of a function. The user's own code is not charged to the library
    /// that calls it.
    pub(super) fn within<T>(
        &mut self,
        function: FuncId,
        origin: Origin,
        path: Path,
        context: Context,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (start, outer) = (self.steps, std::mem::replace(&mut self.context, context));
        let paused = self.deadline.take_if(|_| origin == Origin::User);
        self.stack.push(Activation {
            origin,
            path,
            ..Activation::root(function)
        });
        let result = work(self);
        self.stack.pop();
        self.context = outer;
        if let Some(deadline) = paused {
            self.deadline = Some(deadline.postponed(self.steps - start));
        }
        result
    }
}

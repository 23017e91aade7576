//! Remembered calls. What the arguments reach is cut out and renumbered, so that calls with the
//! same shapes and labels share one analysis, whose outcome is then fitted into each caller.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::call::{Context, Exits, Unwind};
use super::domain::{Growth, Obj, Objs, Span, Taint, Val, Value};
use super::findings::Finding;
use super::plan::Plan;
use super::state::{Age, Flow, Name, Object, Reads, Space, Unwinding, mix};
use super::{Analysis, Result};
use crate::ir::{FuncId, Origin};

/// All is forgotten once the remembered calls hold so many cells, which bounds the memory used.
const CAPACITY: u64 = 6_000_000;
/// How deep one of std's own functions may nest before that is taken for recursion. Formatting
/// passes through the same few for each level of a value.
const STD_NESTING: usize = 6;

/// A call, with its objects numbered in the order that its arguments reach them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: FuncId,
    pub context: Context,
    pub default_hook: bool,
    pub args: Vec<Value>,
    pub objects: Vec<Rc<Object>>,
}

impl Call {
    fn vals(&self) -> impl Iterator<Item = &Val> {
        self.args
            .iter()
            .flat_map(Value::vals)
            .chain(self.objects.iter().flat_map(|object| object.bytes.vals()))
    }

    fn trails(&self) -> Vec<u32> {
        let labelled = self
            .vals()
            .filter(|val| val.label() != 0)
            .map(|val| val.trail.0);
        labelled.chain([self.context.pc.trail.0]).collect()
    }
}

/// What a call comes to, in its own numbering.
#[derive(Clone, Default)]
pub struct Outcome {
    pub names: Vec<Name>,
    pub normal: Option<Exit>,
    pub unwind: Option<Exit>,
    /// What decides between returning and unwinding.
    pub split: Taint,
}

#[derive(Clone)]
pub struct Exit {
    /// Its heap lacks the inputs that are as they were.
    flow: Flow,
    /// The inputs that are certainly shared objects now.
    gone: Vec<Obj>,
}

impl Exit {
    pub fn new(
        mut flow: Flow,
        names: &[Name],
        unchanged: impl Fn(&Flow, Obj, usize) -> bool,
    ) -> Self {
        let gone = flow
            .moved
            .iter()
            .map(|moved| moved.0)
            .filter(|&obj| flow.object(obj).is_none())
            .collect();
        for (index, name) in names.iter().enumerate() {
            if matches!(*name, Name::Input(input) if unchanged(&flow, Obj::local(index), input)) {
                *flow.slot(Obj::local(index)) = None;
            }
        }
        Self { flow, gone }
    }
}

/// An outcome, and how it fits a call.
#[derive(Clone)]
pub struct Answer {
    pub outcome: Rc<Outcome>,
    /// For each of the outcome's inputs, the call's objects that it stands for, if not just the
    /// one of the same number.
    pub owners: Option<Rc<Vec<Objs>>>,
    /// Whether it is a guess at the outcome of a call further up the stack.
    pub recursive: bool,
}

/// An answer, and how it fits a caller.
pub struct Known {
    answer: Answer,
    inputs: Vec<Obj>,
    /// The trails of the inputs when the call was analysed and now, if they differ.
    trails: Option<(Rc<[u32]>, Vec<u32>)>,
}

struct Entry {
    answer: Answer,
    reads: Reads,
    began: u64,
    /// The guesses that it rests on, and the edition of the innermost.
    guesses: (u64, u64),
    /// Where it holds, if it named a shared object after the way to it.
    place: Option<u64>,
    trails: Rc<[u32]>,
    findings: Vec<Finding>,
}

#[derive(Default)]
pub struct Memo {
    entries: FxHashMap<Call, SmallVec<[Rc<Entry>; 1]>>,
    cells: u64,
}

impl<'m> Analysis<'m> {
    /// Finds or works out what a call comes to. `nested` calls of the function are under way.
    pub(super) fn outcome_of(
        &mut self,
        flow: &Flow,
        id: FuncId,
        plan: &Rc<Plan<'m>>,
        args: &[Value],
        unwind: Unwind,
        nested: usize,
    ) -> Result<Known> {
        let inputs = flow.reach(
            args.iter()
                .flat_map(Value::vals)
                .flat_map(Val::pointers)
                .map(|piece| piece.base),
        );
        let mut numbers = vec![None; flow.heap.len()];
        for (number, obj) in inputs.iter().enumerate() {
            numbers[obj.index()] = Some(Obj::local(number));
        }
        let mut renumber = |obj: Obj| {
            numbers
                .get(obj.index())
                .copied()
                .flatten()
                .into_iter()
                .collect()
        };
        let mut args = args.to_vec();
        args.iter_mut()
            .for_each(|arg| arg.each_mut(|val| val.rename(&mut renumber)));
        let call = Call {
            function: id,
            context: Context {
                pc: self.pc(flow),
                unwind,
                panicking: flow.unwinding.or(self.context.panicking),
                ..self.context
            },
            default_hook: flow.default_hook,
            args,
            objects: inputs
                .iter()
                .filter_map(|&obj| flow.object(obj))
                .map(|object| object.renamed(&mut renumber))
                .collect(),
        };
        let (cells, trails) = (call.vals().count() as u64, call.trails());
        self.steps += 8 + cells / 2;
        let births: Vec<u64> = inputs
            .iter()
            .map(|&obj| self.space.birth(obj, self.space_path))
            .collect();
        if let Some(answer) = self.guess(&call, &births) {
            return Ok(Known {
                answer,
                inputs,
                trails: None,
            });
        }
        let place = births.iter().fold(
            self.space_path.then(self.path_into(id)).name(0),
            |place, &birth| mix(place, birth),
        );
        let holds =
            |entry: &&Rc<Entry>| entry.place.is_none_or(|own| own == place) && self.is_valid(entry);
        if let Some(entry) = self
            .memo
            .entries
            .get(&call)
            .and_then(|entries| entries.iter().find(holds))
            .cloned()
        {
            self.store.reads.add(entry.reads);
            self.recursion.used |= entry.guesses.0;
            self.placed |= entry.place.is_some();
            for mut finding in entry.findings.iter().cloned() {
                if let Finding::Leak(_, taint) = &mut finding {
                    taint.trail = self.trails.rebase(taint.trail, &entry.trails, &trails);
                }
                self.report(finding);
            }
            let trails = (*entry.trails != *trails).then(|| (entry.trails.clone(), trails));
            return Ok(Known {
                answer: entry.answer.clone(),
                inputs,
                trails,
            });
        }

        let (began, reported) = (self.store.clock, self.findings.recent.len());
        let reads = std::mem::take(&mut self.store.reads);
        let guesses = std::mem::take(&mut self.recursion.used);
        let placed = std::mem::take(&mut self.placed);
        let function = self.module.function(id);
        let reentrant = plan.body.origin == Origin::Std && function.name == function.path;
        let answer = match nested >= if reentrant { STD_NESTING } else { 1 } {
            true => self.solve(plan, &call, &births),
            false => self.analyse(plan, &call, births).map(|(space, exits)| {
                let unchanged = |flow: &Flow, obj, input: usize| {
                    flow.object(obj)
                        .is_some_and(|now| Rc::ptr_eq(now, &call.objects[input]))
                };
                let split = exits
                    .normal
                    .as_ref()
                    .map_or(Taint::NONE, |flow| space.taint(flow.open));
                let exit = |flow| Exit::new(flow, &space.names, unchanged);
                let (normal, unwind) = (exits.normal.map(exit), exits.unwind.map(exit));
                Answer {
                    outcome: Rc::new(Outcome {
                        names: space.names,
                        normal,
                        unwind,
                        split,
                    }),
                    owners: None,
                    recursive: false,
                }
            }),
        };
        let mut findings = Vec::new();
        for finding in self.findings.recent.split_off(reported) {
            if finding.1 < self.stack.len() && !findings.contains(&finding.0) {
                findings.push(finding.0.clone());
                self.findings.recent.push(finding);
            }
        }
        let own = (self.store.reads, self.recursion.used, self.placed);
        self.store.reads.add(reads);
        self.recursion.used |= guesses;
        self.placed |= placed;
        let answer = answer?;
        let entry = Entry {
            answer: answer.clone(),
            reads: own.0,
            began,
            guesses: (own.1, self.recursion.edition(own.1)),
            place: own.2.then_some(place),
            trails: trails.into(),
            findings,
        };
        self.memo.cells += 16 + 2 * cells + answer.outcome.names.len() as u64;
        if self.memo.cells > CAPACITY {
            self.memo = Memo::default();
        }
        let mut memo = std::mem::take(&mut self.memo);
        let entries = memo.entries.entry(call).or_default();
        entries.retain(|entry| self.is_valid(entry));
        entries.push(Rc::new(entry));
        self.memo = memo;
        Ok(Known {
            answer,
            inputs,
            trails: None,
        })
    }

    fn is_valid(&self, entry: &Entry) -> bool {
        self.recursion.edition(entry.guesses.0) == entry.guesses.1
            && self.store.is_current(entry.reads, entry.began)
    }

    /// Runs a call by itself. Its exits keep only what its caller can reach.
    pub(super) fn analyse(
        &mut self,
        plan: &Rc<Plan<'m>>,
        call: &Call,
        births: Vec<u64>,
    ) -> Result<(Space, Exits)> {
        let mut space = Space::default();
        births.into_iter().for_each(|birth| _ = space.input(birth));
        let heap = call.objects.iter().cloned().map(Some).collect();
        let flow = Flow {
            heap,
            default_hook: call.default_hook,
            ..Flow::default()
        };
        let path = self.space_path.then(self.path_into(call.function));
        let outer = (
            std::mem::replace(&mut self.space, space),
            std::mem::replace(&mut self.space_path, path),
        );
        let exits = self.within(
            call.function,
            plan.body.origin,
            super::state::Path::EMPTY,
            call.context,
            |this| this.run_body(plan.clone(), flow, &call.args, None),
        );
        let space = std::mem::replace(&mut self.space, outer.0);
        self.space_path = outer.1;
        let mut exits = exits?;
        exits.flows().for_each(|flow| flow.collect([], &space));
        Ok((space, exits))
    }

    /// Fits an outcome into the caller's flow.
    pub(super) fn apply(
        &mut self,
        mut flow: Flow,
        id: FuncId,
        known: &Known,
        unwind: Unwind,
    ) -> Exits {
        let outcome = &known.answer.outcome;
        let before = flow.open;
        let split = Taint {
            trail: self.retold(outcome.split.trail, known),
            ..outcome.split
        };
        self.open(&mut flow, split);
        let mut exits = Exits::default();
        if let Some(exit) = &outcome.unwind {
            let mut thrown = flow.clone();
            self.fit(&mut thrown, id, exit, known, before);
            let cause = exit
                .flow
                .unwinding
                .map_or(Taint::NONE, |unwinding| unwinding.cause);
            exits.unwind = Some(self.unwound(thrown, cause, unwind));
        }
        if let Some(exit) = &outcome.normal {
            self.fit(&mut flow, id, exit, known, before);
            exits.normal = Some(flow);
        }
        exits
    }

    /// Sets a flow unwinding. Unless the panic is caught, the branches that led to it end here.
    pub(super) fn unwound(&self, mut flow: Flow, cause: Taint, unwind: Unwind) -> Flow {
        flow.unwinding = Some(Unwinding {
            cause,
            caught: unwind == Unwind::Caught,
        });
        if unwind != Unwind::Caught {
            flow.close(u64::MAX, &self.space);
        }
        flow
    }

    fn retold(&mut self, trail: super::domain::Trail, known: &Known) -> super::domain::Trail {
        known.trails.as_ref().map_or(trail, |(before, now)| {
            self.trails.rebase(trail, before, now)
        })
    }

    /// `before` has the branches that were open at the call.
    fn fit(&mut self, flow: &mut Flow, id: FuncId, exit: &Exit, known: &Known, before: u64) {
        let Known { answer, inputs, .. } = known;
        let (names, path) = (&answer.outcome.names, self.path_into(id));
        let mut successions = Vec::new();
        let mut places: Vec<Objs> = Vec::with_capacity(names.len());
        for (index, name) in names.iter().enumerate() {
            places.push(match *name {
                Name::Input(input) => match &answer.owners {
                    Some(owners) => owners
                        .get(input)
                        .into_iter()
                        .flatten()
                        .map(|own| inputs[own.index()])
                        .collect(),
                    None => smallvec![inputs[input]],
                },
                Name::Fresh { site, age, frozen }
                    if exit.flow.object(Obj::local(index)).is_some() =>
                {
                    let (site, age, frozen) = match (frozen, answer.recursive) {
                        (false, false) => (path.name(site), age, false),
                        (true, true) => (site, Age::Earlier, true),
                        _ => (site, age, true),
                    };
                    let mut obj = self.space.object(Name::Fresh { site, age, frozen });
                    if age == Age::Latest && flow.object(obj).is_some() {
                        let latest = std::mem::replace(
                            &mut obj,
                            self.space.object(Name::Fresh {
                                site,
                                age: Age::Arriving,
                                frozen,
                            }),
                        );
                        successions.push((latest, Some(obj)));
                    }
                    smallvec![obj]
                }
                _ => Objs::new(),
            });
        }
        if !exit.flow.moved.is_empty() {
            self.fit_moves(flow, exit, &places);
        }
        let mut place = |obj: Obj| places.get(obj.index()).cloned().unwrap_or_default();
        for (index, object) in exit.flow.heap.iter().enumerate() {
            let Some(object) = object else { continue };
            let mut object = object.renamed(&mut place);
            self.steps += 1 + object.bytes.vals().count() as u64 / 2;
            if known.trails.is_some() && object.bytes.vals().any(|val| val.label() != 0) {
                for val in Rc::make_mut(&mut object)
                    .bytes
                    .vals_mut()
                    .filter(|val| val.label() != 0)
                {
                    val.trail = self.retold(val.trail, known);
                }
            }
            for &obj in &places[index] {
                let mut object = object.clone();
                match (self.space.names[obj.index()], names[index], flow.slot(obj)) {
                    (_, Name::Input(_), Some(own)) if answer.owners.is_some() => {
                        let new = Rc::make_mut(&mut object);
                        (new.many, new.stack) = (own.many || new.many && !own.stack, own.stack);
                        new.size = if own.stack { own.size } else { new.size };
                        *own = object;
                    }
                    (
                        Name::Fresh {
                            age: Age::Earlier, ..
                        },
                        Name::Fresh { .. },
                        slot,
                    ) => {
                        Rc::make_mut(&mut object).many = true;
                        slot.get_or_insert_with(|| object.clone())
                            .absorb(&object, Growth::Least);
                    }
                    (_, _, slot) => *slot = Some(object),
                }
                if !matches!(names[index], Name::Input(_)) {
                    flow.log_write(obj, Span::ALL, flow.open, &self.space);
                }
            }
        }
        for write in exit
            .flow
            .written
            .iter()
            .filter(|write| matches!(names[write.obj.index()], Name::Input(_)))
        {
            for &obj in &places[write.obj.index()] {
                flow.note_write(
                    obj,
                    write.span,
                    if write.under == 0 { before } else { flow.open },
                    &self.space,
                );
            }
        }
        flow.result = super::state::Reg {
            under: flow.open,
            ..exit.flow.result.clone()
        };
        flow.result.value.each_mut(|val| {
            val.rename(&mut place);
            val.trail = self.retold(val.trail, known);
        });
        flow.default_hook = exit.flow.default_hook;
        if !successions.is_empty() {
            self.retire(flow, &successions);
        }
    }

    /// Points the caller's pointers at the shared objects that its own became.
    fn fit_moves(&mut self, flow: &mut Flow, exit: &Exit, places: &[Objs]) {
        let mut moves: FxHashMap<Obj, (Objs, bool)> = FxHashMap::default();
        for &(input, shared) in &exit.flow.moved {
            let owners = &places[input.index()];
            for &obj in owners {
                let stays = owners.len() > 1 || !exit.gone.contains(&input);
                let released = flow.object(obj).is_some_and(|object| object.released);
                moves
                    .entry(obj)
                    .or_insert_with(|| (stays.then_some(obj).into_iter().collect(), released))
                    .0
                    .push(shared);
                if !stays {
                    *flow.slot(obj) = None;
                }
                if !matches!(self.space.names[obj.index()], Name::Fresh { .. })
                    && !flow.moved.contains(&(obj, shared))
                {
                    flow.moved.push((obj, shared));
                }
            }
        }
        flow.rewrite(
            |obj| moves.contains_key(&obj),
            |val| {
                for piece in val
                    .pieces
                    .iter_mut()
                    .filter(|piece| moves.get(&piece.base).is_some_and(|moved| !moved.1))
                {
                    piece.lens = 0;
                }
                val.rename(&mut |obj| {
                    moves
                        .get(&obj)
                        .map_or(smallvec![obj], |moved| moved.0.clone())
                });
            },
        );
    }
}

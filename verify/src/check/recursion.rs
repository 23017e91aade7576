//! Recursion. All the nested calls of a function are taken as one, whose inputs cover theirs, and
//! that is analysed until neither its inputs nor its outcome grow.

use std::rc::Rc;

use smallvec::smallvec;

use super::domain::{Growth, Obj, Objs, Taint, Val};
use super::memo::{Answer, Call, Exit, Outcome};
use super::plan::Plan;
use super::state::{Flow, Name, Space, mix};
use super::{Analysis, BUDGET, Overrun, Result};
use crate::ir::Param;

/// A recursion that has not settled after so many rounds is given up.
const ROUNDS: usize = 40;
/// So is one that takes more than so many budgets, whoever wrote it.
const SHARE: u64 = 8;

struct Head {
    call: Call,
    /// What each input is known by.
    births: Vec<u64>,
    guess: Rc<Outcome>,
    grown: bool,
    /// Changes with the guess.
    edition: u64,
}

#[derive(Default)]
pub struct Heads {
    /// The recursions being solved, outermost first.
    open: Vec<Head>,
    /// Those whose guesses the call being analysed has used, a bit for each.
    pub used: u64,
    editions: u64,
    /// The step at which the outermost is given up.
    deadline: u64,
}

impl Heads {
    pub fn is_overdue(&self, steps: u64) -> bool {
        !self.open.is_empty() && steps > self.deadline
    }

    /// The edition of the innermost of some guesses. It is zero for none, or for one that is gone.
    pub fn edition(&self, guesses: u64) -> u64 {
        guesses
            .checked_ilog2()
            .and_then(|index| self.open.get(index as usize))
            .map_or(0, |head| head.edition)
    }
}

impl Head {
    /// Makes the inputs cover a call's, and gives the objects of the call that each stands for.
    fn admit(&mut self, call: &Call, births: &[u64], params: &[Param]) -> Vec<Objs> {
        // A stack slot that is passed goes by its position, so that it stays one object.
        let positions: Vec<u64> = (0..call.args.len())
            .map(|at| mix(at as u64, call.function.0.into()))
            .collect();
        let mut owners: Vec<Objs> = vec![Objs::new(); self.births.len()];
        let mut places = Vec::new();
        for (index, &birth) in births.iter().enumerate() {
            let sole = |val: &Val| {
                val.lone()
                    .is_some_and(|piece| piece.base == Obj::local(index))
            };
            let birth = match call.args.iter().position(|arg| arg.vals().any(sole)) {
                Some(at) if call.objects[index].stack => positions[at],
                _ if positions.contains(&birth) => !birth,
                _ => birth,
            };
            let place = self
                .births
                .iter()
                .position(|&known| known == birth)
                .unwrap_or_else(|| {
                    self.births.push(birth);
                    owners.push(Objs::new());
                    owners.len() - 1
                });
            owners[place].push(Obj::local(index));
            places.push(place);
        }
        let mut rename = |obj: Obj| smallvec![Obj::local(places[obj.index()])];
        let pointers = call
            .args
            .iter()
            .flat_map(|arg| arg.vals())
            .chain(call.objects.iter().flat_map(|object| object.bytes.vals()));
        let exact = pointers
            .flat_map(Val::pointers)
            .filter(|piece| piece.is_exact());
        let moved = |obj: Obj| {
            if obj.is_local() {
                Obj::local(places[obj.index()])
            } else {
                obj
            }
        };
        let stops: Vec<_> = exact
            .map(|piece| (moved(piece.base), piece.range.lo))
            .collect();
        for (object, &place) in call.objects.iter().zip(&places) {
            let mut object = object.renamed(&mut rename);
            if owners[place].len() > 1 {
                Rc::make_mut(&mut object).many = true;
            }
            self.grown |= match self.call.objects.get_mut(place) {
                Some(known) => known.absorb(&object, Growth::Widen(&stops)),
                None => {
                    self.call.objects.push(object);
                    true
                }
            };
        }
        for ((known, mut arg), param) in self
            .call
            .args
            .iter_mut()
            .zip(call.args.iter().cloned())
            .zip(params)
        {
            arg.each_mut(|val| val.rename(&mut rename));
            self.grown |= known.join(&arg, param.ty.size() as u32, Growth::Widen(&stops));
        }
        owners
    }
}

/// An exit, in the numbering that the rounds have in common.
fn translated(flow: &Flow, from: &Space, to: &mut Space) -> Flow {
    let places: Vec<Obj> = from.names.iter().map(|&name| to.object(name)).collect();
    let mut place = |obj: Obj| smallvec![places[obj.index()]];
    let mut own = Flow {
        result: flow.result.clone(),
        default_hook: flow.default_hook,
        unwinding: flow.unwinding,
        ..Flow::default()
    };
    own.result.under = 0;
    own.result.value.each_mut(|val| val.rename(&mut place));
    for (object, &obj) in flow.heap.iter().zip(&places) {
        *own.slot(obj) = object.as_ref().map(|object| object.renamed(&mut place));
    }
    for write in &flow.written {
        own.log_write(
            places[write.obj.index()],
            write.span,
            write.under.min(1),
            to,
        );
    }
    own.moved = flow
        .moved
        .iter()
        .map(|moved| (places[moved.0.index()], moved.1))
        .collect();
    own
}

impl<'m> Analysis<'m> {
    /// The outcome so far of the recursion that a call belongs to, if one is being solved.
    pub(super) fn guess(&mut self, call: &Call, births: &[u64]) -> Option<Answer> {
        let same = |head: &Head| {
            (
                head.call.function,
                head.call.context,
                head.call.default_hook,
            ) == (call.function, call.context, call.default_hook)
        };
        let index = self.recursion.open.iter().position(same)?;
        self.recursion.used |= 1 << index;
        let head = &mut self.recursion.open[index];
        let owners = Some(Rc::new(head.admit(
            call,
            births,
            &self.module.function(call.function).params,
        )));
        Some(Answer {
            outcome: head.guess.clone(),
            owners,
            recursive: true,
        })
    }

    pub(super) fn solve(
        &mut self,
        plan: &Rc<Plan<'m>>,
        call: &Call,
        births: &[u64],
    ) -> Result<Answer> {
        let index = self.recursion.open.len();
        if index == u64::BITS as usize {
            return Err(Overrun);
        }
        let empty = Call {
            args: vec![Default::default(); call.args.len()],
            objects: Vec::new(),
            ..*call
        };
        let mut head = Head {
            call: empty,
            births: Vec::new(),
            guess: Rc::default(),
            grown: false,
            edition: 0,
        };
        let owners = Some(Rc::new(head.admit(
            call,
            births,
            &self.module.function(call.function).params,
        )));
        if index == 0 {
            self.recursion.deadline = self
                .steps
                .saturating_add(SHARE.saturating_mul(self.budget.max(BUDGET)));
        }
        self.recursion.open.push(head);
        let solved = self.iterate(plan, index);
        self.recursion.open.truncate(index);
        self.recursion.used &= !(1 << index);
        let mut outcome = solved?;
        if self.recursion.used == 0 {
            for name in &mut Rc::make_mut(&mut outcome).names {
                if let Name::Fresh {
                    site,
                    age,
                    frozen: true,
                } = *name
                {
                    *name = Name::Fresh {
                        site: mix(site, 2),
                        age,
                        frozen: false,
                    };
                }
            }
        }
        Ok(Answer {
            outcome,
            owners,
            recursive: false,
        })
    }

    fn iterate(&mut self, plan: &Rc<Plan<'m>>, index: usize) -> Result<Rc<Outcome>> {
        let (mut common, mut split) = (Space::default(), Taint::NONE);
        let mut exits: [Option<Flow>; 2] = [None, None];
        for _ in 0..ROUNDS {
            self.recursion.editions += 1;
            let head = &mut self.recursion.open[index];
            (head.grown, head.edition) = (false, self.recursion.editions);
            let (call, births) = (head.call.clone(), head.births.clone());
            self.recursion.used &= !(1 << index);
            let (space, new) = self.analyse(plan, &call, births)?;
            let before = split;
            split.add(
                new.normal
                    .as_ref()
                    .map_or(Taint::NONE, |flow| space.taint(flow.open)),
            );
            let mut grown = split != before;
            for (known, flow) in exits.iter_mut().zip([new.normal, new.unwind]) {
                let Some(flow) = flow.map(|flow| translated(&flow, &space, &mut common)) else {
                    continue;
                };
                grown |= match known {
                    Some(known) => known.widen(&flow),
                    None => known.replace(flow).is_none(),
                };
            }
            let unchanged = |flow: &Flow, obj: Obj, input: usize| {
                let alike = |now: &Rc<super::state::Object>| {
                    let was = &call.objects[input];
                    (now.many, now.size, now.released, now.guarded)
                        == (was.many, was.size, was.released, was.guarded)
                };
                flow.written.iter().all(|write| write.obj != obj)
                    && flow.object(obj).is_none_or(alike)
            };
            let [normal, unwind] = exits
                .clone()
                .map(|flow| Some(Exit::new(flow?, &common.names, unchanged)));
            let head = &mut self.recursion.open[index];
            head.guess = Rc::new(Outcome {
                names: common.names.clone(),
                normal,
                unwind,
                split,
            });
            if !(grown || head.grown) || self.recursion.used >> index & 1 == 0 {
                return Ok(head.guess.clone());
            }
        }
        Err(Overrun)
    }
}

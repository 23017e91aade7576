//! Runs one function on all its paths, unrolling its loops.

use std::mem::take;
use std::rc::Rc;

use smallvec::SmallVec;

use super::plan::Plan;
use super::state::{Exits, State};
use super::{Ended, Executor, Step};
use crate::ir::{BlockId, Inst, Op, Origin, Terminator};
use crate::prove::term::Term;
use crate::prove::trace::Obstacle;

/// One call in progress.
pub struct Activation<'m> {
    plan: Rc<Plan<'m>>,
    /// The path on which the function was entered.
    entry: Term,
    /// By descending turn.
    waiting: Vec<Waiting>,
    returned: Vec<State>,
    unwound: Vec<State>,
    loops: Vec<Rounds>,
}

struct Waiting {
    turn: u32,
    block: BlockId,
    /// Whether it came by a backward edge.
    again: bool,
    state: State,
}

/// How far a loop has got since it was last entered.
struct Rounds {
    header: BlockId,
    path: Term,
    /// The rounds that some runs did not stay for.
    counted: u32,
    /// The rounds that no real run stayed for.
    counterfactual: u32,
    work_at_entry: usize,
}

impl<'m> Activation<'m> {
    pub fn new(plan: Rc<Plan<'m>>, entry: Term) -> Self {
        Self {
            plan,
            entry,
            waiting: Vec::new(),
            returned: Vec::new(),
            unwound: Vec::new(),
            loops: Vec::new(),
        }
    }
}

impl<'m> Executor<'m> {
    /// Runs from a block, whose phis are assigned, to the end of the innermost frame's function.
    pub fn run(&mut self, mut call: Activation<'m>, start: BlockId, state: State) -> Exits {
        self.run_block(&mut call, start, state);
        while let Some(Waiting {
            turn,
            block,
            again,
            mut state,
        }) = call.waiting.pop()
        {
            if call.waiting.last().is_some_and(|other| other.turn == turn) {
                let others = call.waiting.partition_point(|other| other.turn > turn);
                let states = call
                    .waiting
                    .drain(others..)
                    .map(|other| other.state)
                    .chain([state]);
                let merged = self.merge(call.entry, states.collect(), call.plan.live(block));
                state = merged.expect("there are states");
            }
            if call.waiting.is_empty() && call.returned.is_empty() && call.unwound.is_empty() {
                state.forks.clear();
                state.path = call.entry;
            }
            match self.count_round(&mut call, block, again, state.path) {
                Ok(()) => self.run_block(&mut call, block, state),
                Err(Ended) => self.bury(&mut call, &state.forks),
            }
        }
        self.join_exits(call.entry, call.returned, call.unwound)
    }

    fn count_round(
        &mut self,
        call: &mut Activation,
        header: BlockId,
        again: bool,
        path: Term,
    ) -> Step {
        let known = call.loops.iter().position(|rounds| rounds.header == header);
        if !again {
            known.map(|index| call.loops.swap_remove(index));
            return Ok(());
        }
        let Some(rounds) = known.map(|index| &mut call.loops[index]) else {
            call.loops.push(Rounds {
                header,
                path,
                counted: 1,
                counterfactual: 0,
                work_at_entry: self.work(),
            });
            return Ok(());
        };
        if std::mem::replace(&mut rounds.path, path) == path && call.plan.can_return(header) {
            return Ok(());
        }
        rounds.counted += 1;
        rounds.counterfactual += u32::from(!self.real(path, Term::TRUE));
        let bound = self.bounds.rounds(self.work() - rounds.work_at_entry);
        if rounds.counted > bound || rounds.counterfactual > 1 {
            return Err(self.abandon(path, Obstacle::Loop(bound)));
        }
        Ok(())
    }

    /// Tells the other paths that the one with these forks has ended.
    fn bury(&mut self, call: &mut Activation, ended: &[Term]) {
        let waiting = call.waiting.iter_mut().map(|waiting| &mut waiting.state);
        for state in waiting.chain(&mut call.returned).chain(&mut call.unwound) {
            state.outlive(&mut self.graph, call.entry, ended);
        }
    }

    fn run_block(&mut self, call: &mut Activation<'m>, id: BlockId, mut state: State) {
        let body = call.plan.body;
        let block = body.block(id);
        let mut step = self.spend(state.path, block.insts.len());
        for (index, inst) in block.insts.iter().enumerate() {
            if step.is_err() {
                break;
            }
            self.move_to(body.origin, inst.loc);
            step = match (&inst.op, &block.terminator) {
                (Op::Call { .. }, &Terminator::Invoke { unwind, .. })
                    if index + 1 == block.insts.len() =>
                {
                    self.run_call(call, &mut state, inst, Some((id, unwind)))
                }
                (Op::Call { .. }, _) => self.run_call(call, &mut state, inst, None),
                _ => self.instruction(body, &mut state, inst).map(|value| {
                    state.registers[inst.result.index()] = value;
                }),
            };
        }
        self.move_to(body.origin, block.loc);
        match step {
            Ok(()) => self.leave_block(call, id, state),
            Err(Ended) => self.bury(call, &state.forks),
        }
    }

    fn move_to(&mut self, origin: Origin, loc: Option<crate::ir::LocId>) {
        if loc.is_some() {
            self.frame().loc = loc;
            if origin == Origin::User {
                self.graph.place = loc;
            }
        }
    }

    /// `pad` is the edge to take if the callee unwinds.
    fn run_call(
        &mut self,
        call: &mut Activation<'m>,
        state: &mut State,
        inst: &Inst,
        pad: Option<(BlockId, BlockId)>,
    ) -> Step {
        let Op::Call { callee, args } = &inst.op else {
            unreachable!("the caller matched a call")
        };
        let body = call.plan.body;
        let callee = self.operand(body, state, callee);
        let args: SmallVec<[_; 8]> = args
            .iter()
            .map(|arg| self.operand(body, state, arg))
            .collect();
        let frame = self.frame();
        (frame.pad, frame.registers) = (pad, take(&mut state.registers));
        let exits = self.call_pointer(
            State::new(state.path, take(&mut state.memory)),
            callee,
            &args,
        );
        state.registers = take(&mut self.frame().registers);

        let unwinds = exits.unwound.is_some();
        if let Some(unwound) = exits.unwound {
            let exception = unwound.registers[0];
            let mut state = state.clone();
            self.resume(&mut state, unwound);
            match pad {
                Some((from, to)) => self.land(call, (from, to), state, exception),
                None => call.unwound.push(state.yielding(exception)),
            }
        }
        let Some(returned) = exits.returned else {
            if unwinds {
                // The runs go on in the unwinding, so there is nothing to bury.
                state.forks.clear();
            }
            return Err(Ended);
        };
        state.registers[inst.result.index()] = self.fit(returned.registers[0], inst.ty);
        self.resume(state, returned);
        Ok(())
    }

    fn resume(&mut self, caller: &mut State, exit: State) {
        for condition in exit.forks {
            caller.restrict(&mut self.graph, condition);
        }
        caller.memory = exit.memory;
    }

    /// Takes an unwinding edge. The pad's [`Op::Landing`] finds its value already in place.
    fn land(
        &mut self,
        call: &mut Activation<'m>,
        (from, to): (BlockId, BlockId),
        mut state: State,
        exception: Term,
    ) {
        let mut insts = call.plan.body.block(to).insts.iter();
        if let Some(landing) = insts.find(|inst| matches!(inst.op, Op::Landing { .. })) {
            state.registers[landing.result.index()] = self.fit(exception, landing.ty);
        }
        self.go(call, from, to, state);
    }

    /// Runs the innermost frame's cleanup, for a panic in the function that it has called.
    pub fn clean_up(&mut self, mut state: State, exception: Term) -> Exits {
        let frame = self.frame();
        let (function, pad) = (frame.function, frame.pad);
        let (Some(pad), Some(plan)) = (pad, self.plan(function)) else {
            return Exits {
                returned: None,
                unwound: Some(state),
            };
        };
        state.registers = take(&mut self.frame().registers);
        let mut call = Activation::new(plan, state.path);
        self.land(&mut call, pad, state, exception);
        let first = call.waiting.pop().expect("it has just landed");
        self.run(call, first.block, first.state)
    }

    fn leave_block(&mut self, call: &mut Activation<'m>, id: BlockId, state: State) {
        let body = call.plan.body;
        let terminator = &body.block(id).terminator;
        let value = terminator
            .operand()
            .map_or(Term::FALSE, |value| self.operand(body, &state, value));
        match *terminator {
            Terminator::Return(_) => call.returned.push(state.yielding(value)),
            Terminator::Resume(_) => {
                let exception = self.graph.resize(value, 64);
                call.unwound.push(state.yielding(exception));
            }
            Terminator::Jump(to) | Terminator::Invoke { normal: to, .. } => {
                self.go(call, id, to, state)
            }
            Terminator::Branch {
                then, otherwise, ..
            } => {
                for (side, to) in self.fork(state, value).into_iter().zip([then, otherwise]) {
                    side.into_iter()
                        .for_each(|state| self.go(call, id, to, state));
                }
            }
            Terminator::Switch {
                ref cases, default, ..
            } => {
                let mut rest = Some(state);
                for &(case, to) in cases {
                    let Some(state) = rest else { break };
                    let matches = self.graph.equals(value, case);
                    let taken;
                    [taken, rest] = self.fork(state, matches);
                    taken
                        .into_iter()
                        .for_each(|state| self.go(call, id, to, state));
                }
                rest.into_iter()
                    .for_each(|state| self.go(call, id, default, state));
            }
            Terminator::Trap => {
                self.end_in_panic(state.path);
                self.bury(call, &state.forks);
            }
            Terminator::Unreachable => {
                self.abandon(
                    state.path,
                    Obstacle::Undefined("unreachable code is reached"),
                );
                self.bury(call, &state.forks);
            }
        }
    }

    fn go(&mut self, call: &mut Activation<'m>, from: BlockId, block: BlockId, mut state: State) {
        let body = call.plan.body;
        let phis = &body.block(block).phis;
        let incoming = phis.iter().map(|phi| {
            let edge = phi.incoming.iter().find(|edge| edge.0 == from);
            self.operand(body, &state, &edge.expect("a phi lists each predecessor").1)
        });
        let values: SmallVec<[_; 8]> = incoming.collect();
        for (phi, value) in phis.iter().zip(values) {
            state.registers[phi.result.index()] = value;
        }
        let again = block <= from;
        let turn = call.plan.turn(block, again);
        let place = call.waiting.partition_point(|other| other.turn >= turn);
        call.waiting.insert(
            place,
            Waiting {
                turn,
                block,
                again,
                state,
            },
        );
    }
}

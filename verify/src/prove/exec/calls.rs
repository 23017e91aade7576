//! Calls: to code, to the functions that the executor knows by name, and to the outside.

use std::rc::Rc;

use super::flow::Activation;
use super::marks::Marker;
use super::memory::{Memory, Object, Region};
use super::plan::Plan;
use super::state::{Exits, State};
use super::{Ended, Executor, Frame, Step};
use crate::ir::{Address, BlockId, FuncId, Type};
use crate::policy::{ChannelId, Effect, External, Label, Length, Returns, Sink};
use crate::prove::term::Term;
use crate::prove::trace::{Meaning, Obstacle};

/// The deepest nesting of calls, even where their number is the same in every run.
const MAX_DEPTH: usize = 20_000;

pub struct Callee<'m> {
    pub plan: Option<Rc<Plan<'m>>>,
    model: Option<Model>,
    /// The path of each call in progress, without repeats.
    active: Vec<Term>,
}

#[derive(Clone, Copy)]
enum Model {
    Marker(Marker),
    /// Starts a panic with a message.
    Panic {
        unwinds: bool,
    },
    DefaultHook,
    SetHook,
    IsPanicking,
    Exit,
    /// Formats a primitive of so many bytes, or a `str`.
    Format(Option<u64>),
    /// The models' choice of either answer.
    Maybe,
}

impl Model {
    fn named(path: &str) -> Option<Self> {
        if let Some(name) = path.strip_prefix("ifc::proof::marker::") {
            return Marker::named(name).map(Self::Marker);
        }
        if let Some((ty, _)) = path
            .strip_prefix('<')
            .and_then(|rest| rest.strip_suffix(">::fmt")?.split_once(" as core::fmt::"))
        {
            let size = match ty {
                "str" => return Some(Self::Format(None)),
                "bool" => 8,
                "char" => 32,
                "usize" | "isize" => 64,
                _ => ty.strip_prefix(['u', 'i', 'f'])?.parse().ok()?,
            };
            return Some(Self::Format(Some(size / 8)));
        }
        Some(match path {
            "core::panicking::panic_fmt" => Self::Panic { unwinds: true },
            "core::panicking::panic_nounwind_fmt" => Self::Panic { unwinds: false },
            "std::panicking::default_hook" => Self::DefaultHook,
            "std::panicking::set_hook" => Self::SetHook,
            "std::thread::panicking" | "std::thread::functions::panicking" => Self::IsPanicking,
            "std::process::exit" => Self::Exit,
            "ifc_std::world::maybe" => Self::Maybe,
            _ => return None,
        })
    }
}

impl<'m> Executor<'m> {
    pub fn callee(&mut self, id: FuncId) -> &mut Callee<'m> {
        self.callees.entry(id).or_insert_with(|| Callee {
            plan: self.module.body(id).map(|body| Rc::new(Plan::new(body))),
            model: Model::named(&self.module.function(id).path),
            active: Vec::new(),
        })
    }

    /// The function at an address.
    pub fn function_at(&self, address: u128) -> Option<FuncId> {
        match Region::of(address)? {
            (Region::Function(id), 0) if self.addressed.contains(&(address as u64)) => Some(id),
            _ => None,
        }
    }

    /// Calls each function that a pointer may hold. `state` has no forks.
    pub fn call_pointer(&mut self, state: State, pointer: Term, args: &[Term]) -> Exits {
        if let Some(id) = self
            .graph
            .as_constant(pointer)
            .and_then(|at| self.function_at(at))
        {
            return self.call(state, id, args);
        }
        let (mut returned, mut unwound) = (Vec::new(), Vec::new());
        for (address, when) in self.addresses(state.path, pointer).unwrap_or_default() {
            let Some(id) = self.function_at(address) else {
                self.abandon_where(
                    state.path,
                    when,
                    Obstacle::Undefined("a call has no target"),
                );
                continue;
            };
            let path = self.graph.and(state.path, when);
            let exits = self.call(State::new(path, state.memory.clone()), id, args);
            for (exit, all) in [
                (exits.returned, &mut returned),
                (exits.unwound, &mut unwound),
            ] {
                all.extend(exit.map(|mut exit| {
                    exit.forks.insert(0, when);
                    exit
                }));
            }
        }
        self.join_exits(state.path, returned, unwound)
    }

    /// Calls a function. `state` has no forks.
    pub fn call(&mut self, mut state: State, id: FuncId, args: &[Term]) -> Exits {
        let (path, memory) = (state.path, &mut state.memory);
        let result = match (self.callee(id).model, self.module.function(id).external) {
            (Some(Model::Marker(marker)), _) => self.marker(memory, path, marker, id, args),
            (Some(Model::Panic { unwinds }), _) => return self.panic(state, id, args, unwinds),
            (Some(Model::DefaultHook), _) => return self.default_hook(state),
            (Some(Model::SetHook), _) => {
                self.panics.hooked = true;
                return self.enter(state, id, args);
            }
            (Some(Model::IsPanicking), _) if self.panics.fatal => Ok(Term::TRUE),
            (Some(Model::Format(size)), _) => return self.format(state, id, size, args),
            // `print!` is taken to succeed, or each would be a place to panic.
            (Some(Model::Maybe), _) if self.is_in("ifc_std::replace::print") => Ok(Term::FALSE),
            (Some(Model::Exit), _) => self.external(memory, path, id, External::Exit, args),
            (_, Some(External::Raise)) => return self.raise(state, args[0]),
            (_, Some(external)) => self.external(memory, path, id, external, args),
            _ => return self.enter(state, id, args),
        };
        result.map_or_else(
            |Ended| Exits::default(),
            |value| Exits::returning(state, value),
        )
    }

    /// Runs a function's own code.
    pub fn enter(&mut self, mut state: State, id: FuncId, args: &[Term]) -> Exits {
        let callee = self.callee(id);
        let Some(plan) = callee.plan.clone() else {
            self.unmodelled(state.path, id);
            return Exits::default();
        };
        let counts = callee.active.last() != Some(&state.path);
        let depth = callee.active.len() as u32 + u32::from(counts);
        let bound = self.bounds.calls();
        if self.frames.len() > MAX_DEPTH {
            self.abandon(state.path, Obstacle::Recursion(MAX_DEPTH as u32));
            return Exits::default();
        }
        if depth > bound.max(1) || counts && depth > 3 && !self.real(state.path, Term::TRUE) {
            self.abandon(state.path, Obstacle::Recursion(bound));
            return Exits::default();
        }
        self.callee(id).active.extend(counts.then_some(state.path));

        state.registers = vec![Term::FALSE; plan.body.values.len()];
        for ((register, &arg), param) in state
            .registers
            .iter_mut()
            .zip(args)
            .zip(&self.module.function(id).params)
        {
            *register = self.fit(arg, param.ty);
        }
        let stack = state.memory.stack.len();
        self.frames.push(Frame {
            function: id,
            loc: plan.body.loc,
            permit: self
                .frames
                .last()
                .map_or(Label::PUBLIC, |caller| caller.permit),
            registers: Vec::new(),
            pad: None,
        });
        let place = self.graph.place;
        let mut exits = self.run(Activation::new(plan, state.path), BlockId(0), state);
        self.graph.place = place;
        self.frames.pop();
        if counts {
            self.callee(id).active.pop();
        }
        for exit in [&mut exits.returned, &mut exits.unwound]
            .into_iter()
            .flatten()
        {
            exit.memory.stack.truncate(stack);
        }
        exits
    }

    fn is_in(&self, path: &str) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| self.module.function(frame.function).path == path)
    }

    pub fn unmodelled(&mut self, path: Term, id: FuncId) -> Ended {
        self.abandon(path, Obstacle::Call(self.module.function(id).name.clone()))
    }

    /// Formats a primitive. A channel's text shows no more than the value and the options do, so
    /// a channel gets those instead, which spares the solver the digits.
    fn format(&mut self, mut state: State, id: FuncId, size: Option<u64>, args: &[Term]) -> Exits {
        const FORMATTER_SIZE: u64 = 24;
        let formatter = args[args.len() - 1];
        let Some((writer, write)) = self.channel_of(&state, formatter, FORMATTER_SIZE) else {
            return self.enter(state, id, args);
        };
        let length = size.map_or(args[1], |size| self.graph.word(size));
        let options = [writer, formatter, self.graph.word(FORMATTER_SIZE)];
        match self.call(state, write, &options).returned {
            Some(returned) => state = State::new(returned.path, returned.memory),
            None => return Exits::default(),
        }
        self.call(state, write, &[writer, args[0], length])
    }

    /// A formatter's writer and its `write_str`, if that is the model of a channel.
    fn channel_of(&mut self, state: &State, formatter: Term, size: u64) -> Option<(Term, FuncId)> {
        const WRITE_STR: u64 = 24;
        let (region, start) = Region::of(self.graph.as_constant(formatter)?)?;
        let object = self.object(&state.memory, region)?.clone();
        (start + 8..start + size).step_by(8).find_map(|offset| {
            let [writer, vtable] =
                [offset - 8, offset].map(|at| object.read(&mut self.graph, at, 8));
            let address = self.graph.as_constant(vtable)?;
            let (Region::Global(vtable), 0) = Region::of(address)? else {
                return None;
            };
            self.addressed.get(&(address as u64))?;
            let entries = &self.module.global(vtable).init.as_ref()?.relocations;
            let &(_, Address::Function(write)) =
                entries.iter().find(|entry| entry.0 == WRITE_STR)?
            else {
                return None;
            };
            let path = &self.module.function(write).path;
            (path == "<ifc_std::world::Sink as core::fmt::Write>::write_str")
                .then_some((writer, write))
        })
    }

    fn external(
        &mut self,
        memory: &mut Memory,
        path: Term,
        id: FuncId,
        external: External,
        args: &[Term],
    ) -> Step<Term> {
        match external {
            External::Allocate { size, zeroed } => {
                let length = self.longest(path, args[size])?;
                let address = self.allocate(memory, path, Object::new(length))?;
                if zeroed {
                    let (zero, length) = (self.graph.constant(0, 8), self.graph.word(length));
                    self.fill(memory, path, [address, zero, length])?;
                }
                Ok(address)
            }
            External::Reallocate { size } => {
                self.reallocate(memory, path, args[0], args[size])?;
                Ok(args[0])
            }
            External::Free => {
                self.free(memory, args[0]);
                Ok(Term::FALSE)
            }
            External::CompareBytes => self.compare_bytes(memory, path, [args[0], args[1], args[2]]),
            External::Exit => {
                self.output(path, ChannelId::EXIT, vec![args[0]]);
                Err(self.complete(path))
            }
            External::AtThreadExit => {
                self.destructors.push([path, args[0], args[1]]);
                Ok(Term::FALSE)
            }
            External::Abort => Err(self.end_in_panic(path)),
            External::Effect(effect) => self.effect(memory, path, id, effect, args),
            _ => Err(self.unmodelled(path, id)),
        }
    }

    /// A C function. Apart from the standard streams, what the outside world answers is not
    /// modelled, so a call that has a result rules out a proof. Its output is still checked, and
    /// is taken to succeed in the search for leaks.
    fn effect(
        &mut self,
        memory: &mut Memory,
        path: Term,
        id: FuncId,
        effect: Effect,
        args: &[Term],
    ) -> Step<Term> {
        let function = self.module.function(id);
        let is_plain =
            effect.writes.is_empty() && !effect.input && effect.returns == Returns::Number;
        let (mut values, mut result) = (args.to_vec(), Term::FALSE);
        if let Some(sink) = effect.sink {
            for buffer in effect.reads {
                let Some(&pointer) = args.get(buffer.pointer) else {
                    continue;
                };
                values[buffer.pointer] = Term::FALSE;
                let length = match buffer.length {
                    Length::Argument(length) => Some(args[length]),
                    Length::Fixed(length) => Some(self.graph.word(length)),
                    Length::Rest | Length::Indirect => None,
                };
                result = length.unwrap_or(result);
                values.extend(self.observe_buffer(memory, path, pointer, length));
            }
            let channel = match sink {
                Sink::Channel(channel) => channel,
                Sink::Descriptor(descriptor) => match self.graph.as_constant(args[descriptor]) {
                    Some(1) => ChannelId::STDOUT,
                    Some(2) => ChannelId::STDERR,
                    _ => ChannelId::FILE,
                },
            };
            self.output(path, channel, values);
            if is_plain && matches!(channel, ChannelId::STDOUT | ChannelId::STDERR) {
                return Ok(self.symbol(64, Meaning::Environment));
            }
        }
        if !is_plain {
            return Err(self.unmodelled(path, id));
        }
        if function.result != Type::Void {
            self.record_gap(path, Obstacle::Call(function.name.clone()));
        }
        Ok(result)
    }
}

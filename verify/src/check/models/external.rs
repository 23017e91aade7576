//! The functions outside the program, as the policy's table describes them.

use super::{Args, Special};
use crate::check::call::{Context, Exits, Unwind};
use crate::check::domain::{Depth, END, Piece, Range, Record, Taint, Trail, Val};
use crate::check::globals::opaque;
use crate::check::state::{Flow, Object};
use crate::check::{Analysis, Result};
use crate::ir::{FuncId, Origin};
use crate::policy::{Buffer, ChannelId, Effect, External, Length, Returns, Sink};
use crate::verdict::StepKind;

/// The most bytes that are compared one by one.
const COMPARED: u64 = 64;
/// The flags with which `open` can change a file: to write, to create and to truncate.
const CHANGES_FILE: u64 = 0o1103;

impl Analysis<'_> {
    pub(super) fn call_external(
        &mut self,
        mut flow: Flow,
        id: FuncId,
        external: External,
        args: &Args,
        returns: u32,
    ) -> Result<Exits> {
        let result = match external {
            External::Allocate { size, zeroed } => {
                // `malloc` is given no alignment, and keeps that of a word at least.
                let align = args.0.get(size + 1).cloned().unwrap_or(Val::exact(8));
                self.allocate_bytes(&mut flow, &args[size], &align, zeroed)
            }
            External::AllocateAligned => {
                let address = self.allocate_bytes(&mut flow, &args[2], &args[1], false);
                self.store(&mut flow, &args[0], 0, address, 8);
                Val::exact(0)
            }
            External::Reallocate { .. } => self.reallocate(&mut flow, &args[0], false),
            External::Free => Val::default(),
            External::CompareBytes => self.compare_bytes(&flow, args),
            External::Spawn => {
                self.run_apart(&mut flow, id, &args[2], &args[3], self.context.permit)?;
                self.scribble(&mut flow, &args[0], 8, &Val::unknown(8, Taint::NONE));
                Val::unknown(returns, Taint::NONE)
            }
            External::AtThreadExit => {
                self.run_apart(&mut flow, id, &args[0], &args[1], 0)?;
                Val::exact(0)
            }
            External::Exit => {
                self.emit(ChannelId::EXIT, args[0].taint(), self.pc(&flow));
                self.ends = true;
                return Ok(Exits::default());
            }
            External::Abort => {
                self.ends |= self.is_in_user_code();
                return Ok(Exits::default());
            }
            External::Raise => {
                self.doubt_code("an exception that is not a Rust panic");
                return Ok(Exits::default());
            }
            External::Effect(effect) => self.effect(&mut flow, id, effect, args, returns),
        };
        Ok(flow.giving(result, returns).into())
    }

    /// Runs a function at some other time: in a new thread, or as this one ends. What it is given
    /// moves to the store, where order does not count, so it may as well run now.
    fn run_apart(
        &mut self,
        flow: &mut Flow,
        id: FuncId,
        function: &Val,
        argument: &Val,
        permit: u32,
    ) -> Result<()> {
        let mut argument = argument.clone();
        self.share(flow, argument.pointers().map(|piece| piece.base).collect())(&mut argument);
        let pc = self.pc(flow);
        let context = Context {
            pc,
            permit,
            spawned: true,
            ..Context::default()
        };
        let own = Flow {
            default_hook: flow.default_hook,
            ..Flow::default()
        };
        self.within(id, Origin::Std, self.path_into(id), context, |this| {
            this.call(own, function, &[argument.into()], 8, Unwind::Ignored)
        })?;
        Ok(())
    }

    fn compare_bytes(&mut self, flow: &Flow, args: &Args) -> Val {
        let known = args[2].constant().filter(|&length| length <= COMPARED);
        'bytes: {
            let Some(length) = known else { break 'bytes };
            for at in 0..length as i64 {
                let [a, b] = [0, 1].map(|side| self.load(flow, &args[side], at, 1).constant());
                match a.zip(b) {
                    Some((a, b)) if a == b => {}
                    Some((a, b)) => return Val::exact(if a < b { u32::MAX.into() } else { 1 }),
                    None => break 'bytes,
                }
            }
            return Val::exact(0);
        }
        let taint = self
            .scan(flow, &args[0], &args[2])
            .join(self.scan(flow, &args[1], &args[2]));
        Val::computed(Range::full(32), taint)
    }

    /// The label of whatever comes in from outside.
    pub(in crate::check) fn input_taint(&mut self, flow: &Flow) -> Taint {
        let permitted = self.context.permit & !1;
        let trail = if permitted == 0 {
            Trail::default()
        } else {
            self.source_here()
        };
        self.recall(flow, Special::Outside).join(Taint {
            label: permitted,
            trail,
        })
    }

    fn source_here(&mut self) -> Trail {
        self.note_label();
        self.user_place().map_or(Trail::default(), |(_, loc)| {
            self.trails.extend(Trail::default(), StepKind::Source, loc)
        })
    }

    fn effect(
        &mut self,
        flow: &mut Flow,
        id: FuncId,
        effect: Effect,
        args: &Args,
        returns: u32,
    ) -> Val {
        let name = self.module.function(id).path.as_str();
        let length = |buffer: &Buffer| match buffer.length {
            Length::Argument(index) => args[index].clone(),
            Length::Fixed(length) => Val::exact(length),
            Length::Rest | Length::Indirect => Val::exact(END.into()),
        };
        // Which buffer is passed matters only through what is in it.
        let buffers = || effect.reads.iter().chain(effect.writes);
        let plain = args
            .0
            .iter()
            .enumerate()
            .filter(|(index, _)| buffers().all(|buffer| buffer.pointer != *index));
        let mut taint = plain.fold(Taint::NONE, |taint, (_, arg)| taint.join(arg.taint()));
        for buffer in effect.reads {
            taint.add(match buffer.length {
                Length::Indirect => self.deep_taint(flow, &args[buffer.pointer]),
                _ => self.scan(flow, &args[buffer.pointer], &length(buffer)),
            });
        }
        let pc = self.pc(flow);
        let opens = name.starts_with("open") && effect.sink.is_some();
        let mode = &args[if name.starts_with("openat") { 2 } else { 1 }];
        let only_reads = opens && mode.constant().is_some_and(|mode| mode & CHANGES_FILE == 0);
        match effect.sink {
            _ if only_reads => {}
            Some(Sink::Channel(channel)) => self.emit(channel, taint, pc),
            Some(Sink::Descriptor(index)) => {
                let channel = match args[index].constant() {
                    Some(1) => ChannelId::STDOUT,
                    Some(2) => ChannelId::STDERR,
                    _ => ChannelId::FILE,
                };
                self.emit(channel, taint, pc);
            }
            None => {}
        }
        if effect.input {
            if ["read", "recv"]
                .iter()
                .any(|family| name.starts_with(family))
                && effect.reads.is_empty()
            {
                taint.add(self.consume(flow, &args[0], taint));
            }
            taint.add(self.input_taint(flow));
        }
        for buffer in effect.writes {
            let (pointer, written) = (&args[buffer.pointer], Val::unknown(8, taint));
            let mut targets = vec![pointer.clone()];
            if buffer.length == Length::Indirect {
                let mut next = 0;
                while let Some(outer) = targets.get(next).filter(|_| next < 16).cloned() {
                    self.survey(flow, &outer, END.into(), |val| {
                        targets.extend(val.pointers().next().map(|_| val.clone()))
                    });
                    next += 1;
                }
                targets.remove(0);
            }
            // A few of these structs hold pointers into the C library's memory.
            let foreign = ["getaddrinfo", "getpwuid_r"].contains(&name);
            let written = if foreign {
                opaque(Special::Foreign.obj(), taint)
            } else {
                written
            };
            for target in targets {
                self.scribble(flow, &target, length(buffer).bounds(64).hi, &written);
            }
        }
        let mut result = Val::from(Range::full(returns.clamp(1, 8) * 8));
        match effect.returns {
            Returns::Number if opens || ["socket", "accept", "accept4"].contains(&name) => {
                let position = Object {
                    bytes: Record::of(Val::unknown(1, taint), 1).into(),
                    ..Object::blank(1, false)
                };
                result.add_case(self.allocate(flow, position, 1).pieces.remove(0));
            }
            // A copy of a descriptor shares its position.
            Returns::Number if name == "dup" || name.starts_with("fcntl") => {
                args[0]
                    .pointers()
                    .for_each(|piece| result.add_case(piece.clone()));
            }
            Returns::Number => {}
            Returns::Foreign => {
                result = Val::exact(0);
                result.add_case(Piece::pointer(Special::Foreign.obj(), 0, 1).anywhere());
            }
            Returns::Within(index) => {
                result = Val::exact(0);
                for mut piece in args[index].pointers().cloned() {
                    piece.advance(0, END.into(), 1);
                    result.add_case(piece);
                }
            }
        }
        result.stain(taint, Depth::Full);
        result
    }

    /// Notes that reading moves a descriptor's position, and gives that position's label. A
    /// descriptor that the program opened points to an object that stands for it.
    fn consume(&mut self, flow: &mut Flow, descriptor: &Val, amount: Taint) -> Taint {
        let own = descriptor.pointers().any(|piece| {
            self.object(flow, piece.base)
                .is_some_and(|object| object.size == 1)
        });
        let position = if own {
            descriptor.clone()
        } else {
            Special::Position.pointer()
        };
        let before = self.load(flow, &position, 0, 1).taint();
        self.blot(
            flow,
            &position,
            1,
            Record::of(Val::unknown(1, amount), 1),
            Taint::NONE,
        );
        before
    }
}

//! Panics: their messages, the hook, unwinding, and catching.

use super::{Args, Special};
use crate::check::call::{Context, Exits, Unwind};
use crate::check::domain::{Depth, Growth, Kind, Range, Record, Taint, Val, Value, flags};
use crate::check::effects::located_file;
use crate::check::state::{Flow, Object, Unwinding};
use crate::check::{Analysis, Result, trusted};
use crate::ir::{FuncId, GlobalId, Origin};
use crate::policy::ChannelId;

/// Where the vtable of a `dyn Fn` has `call`.
const CALL: i64 = 40;

/// The ways that a panic starts. All but the first take its `Location` as their last pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panic {
    /// Memory has run out, or undefined behaviour was caught. The process ends.
    Abort,
    /// With a fixed message.
    Fixed,
    /// With a fixed message that the program spells out.
    Literal,
    /// With a message that shows its arguments: indices, and then a length.
    Bounds,
    /// With a message that shows a `str`, and a range that does not fit it.
    Slice,
    /// With `fmt::Arguments`.
    Formatted,
    /// With any payload.
    Payload,
}

impl Panic {
    pub fn named(path: &str) -> Option<Self> {
        let (module, name) = path.rsplit_once("::")?;
        Some(match (module, name) {
            ("core::panicking", "panic_fmt") => Self::Formatted,
            ("core::panicking", "panic_bounds_check") => Self::Bounds,
            ("core::panicking", "panic") => Self::Literal,
            ("core::option", "unwrap_failed") => Self::Fixed,
            ("core::panicking::panic_const" | "core::num::overflow_panic" | "core::cell", _) => {
                Self::Fixed
            }
            (
                "core::panicking",
                "panic_cannot_unwind" | "panic_in_cleanup" | "panic_invalid_enum_construction",
            ) => Self::Abort,
            ("core::panicking", _)
                if name.starts_with("panic_nounwind") || name.ends_with("_dereference") =>
            {
                Self::Abort
            }
            ("alloc::raw_vec" | "alloc::alloc", _) => Self::Abort,
            ("core::str", "slice_error_fail") => Self::Slice,
            ("core::slice::index", _) | (_, "len_mismatch_fail") => Self::Bounds,
            (_, "assert_failed") if module.starts_with("<alloc::vec::Vec>") => Self::Bounds,
            ("std::panicking", "panic_with_hook" | "rust_panic_with_hook") => Self::Payload,
            _ => return None,
        })
    }
}

/// The `Box<dyn Any>` that an exception holds. An exception has the pieces of both its words.
pub fn payload(exception: &Val) -> Value {
    let (mut data, mut vtable) = (exception.clone(), exception.clone());
    let is_vtable = |obj: crate::check::domain::Obj| {
        obj.kind() == Kind::Global || obj == Special::PayloadVtable.obj()
    };
    data.pieces.retain(|piece| !is_vtable(piece.base));
    vtable
        .pieces
        .retain(|piece| is_vtable(piece.base) || piece.base.kind() == Kind::Code);
    Record::pair(data, vtable).into_value(16)
}

impl Analysis<'_> {
    /// Whose mistake a panic at a `Location` is.
    fn blame(&self, location: &Val) -> Origin {
        let origin = |obj: crate::check::domain::Obj| {
            let file = (obj.kind() == Kind::Global)
                .then(|| located_file(self.module, GlobalId(obj.index() as u32)));
            file.flatten().map_or(Origin::Std, trusted::blame)
        };
        let named = location.pointers().map(|piece| origin(piece.base)).min();
        let caller = self
            .stack
            .iter()
            .rev()
            .find(|frame| !self.module.function(frame.function).no_return);
        named.unwrap_or(caller.map_or(Origin::Std, |frame| frame.origin))
    }

    pub(super) fn start_panic(
        &mut self,
        mut flow: Flow,
        kind: Panic,
        args: &Args,
        unwind: Unwind,
    ) -> Result<Exits> {
        if kind == Panic::Abort {
            return Ok(Exits::default());
        }
        let is_location = |arg: &Val| {
            arg.pointers().any(|piece| {
                piece.base.kind() == Kind::Global
                    && located_file(self.module, GlobalId(piece.base.index() as u32)).is_some()
            })
        };
        let place = args.0.iter().rposition(is_location);
        let (shown, location) = (
            &args.0[..place.unwrap_or(args.0.len())],
            &args[place.unwrap_or(usize::MAX)],
        );
        let mut blame = self.blame(location);
        if blame == Origin::Std {
            // That depends on who called, so this call is not to be remembered for other callers.
            let entered = self
                .stack
                .iter()
                .rev()
                .take_while(|frame| frame.origin == Origin::Std);
            let ranged = entered.take(6).enumerate().filter(|(_, frame)| {
                trusted::takes_range(&self.module.function(frame.function).path)
            });
            let ranged = ranged.last().map(|(depth, _)| depth);
            if let Some(caller) = ranged.and_then(|depth| self.stack.iter().rev().nth(depth + 1)) {
                (blame, self.placed) = (caller.origin, self.placed || args.taint().is_some());
            }
        }
        // The program outlives a thread that gives up, and can then be seen to lack its work.
        let caller = self
            .stack
            .iter()
            .rev()
            .find(|frame| !self.module.function(frame.function).no_return);
        let asserted = matches!(kind, Panic::Literal | Panic::Formatted)
            && caller.is_some_and(|frame| frame.origin == Origin::User);
        if asserted && self.context.spawned && unwind == Unwind::Fatal {
            self.emit(ChannelId::PANIC, Taint::NONE, self.pc(&flow));
        }
        let message = match kind {
            Panic::Bounds | Panic::Slice if blame == Origin::Std => return Ok(Exits::default()),
            _ if blame == Origin::Std => Taint::NONE,
            Panic::Bounds | Panic::Slice if blame == Origin::Dependency => Taint::NONE,
            Panic::Abort | Panic::Fixed | Panic::Literal => Taint::NONE,
            Panic::Bounds => self.out_of_bounds(&flow, shown),
            Panic::Slice if shown.len() == 4 => {
                // The ends of a match in the text, and the text's own ends, are always good.
                let text = self.scan(&flow, &shown[0], &shown[1]);
                let good = |end: &Val| {
                    end.constant() == Some(0)
                        || text.is_some() && end.label() & text.label == text.label
                };
                let ends = [shown[2].clone(), shown[3].clone(), shown[1].clone()];
                if shown[2..].iter().all(good) {
                    Taint::NONE
                } else {
                    text.join(self.out_of_bounds(&flow, &ends))
                }
            }
            Panic::Slice | Panic::Payload => self.deep_taint(&flow, &args[0]).join(args.taint()),
            Panic::Formatted => {
                self.ends |= self.is_in_user_code();
                let blank = Object {
                    bytes: Record::of(Val::unknown(1, Taint::NONE), 1).into(),
                    ..Object::blank(1, false)
                };
                let gatherer = self.allocate(&mut flow, blank, 1);
                let last = unwind != Unwind::Caught && self.domains.are_used();
                let outer = std::mem::replace(&mut self.context.last_message, last);
                let written = self.write_format(flow, &gatherer, shown, Unwind::Ignored);
                self.context.last_message = outer;
                let Some(after) = written?.normal else {
                    return Ok(Exits::default());
                };
                flow = after;
                let message = self.load(&flow, &gatherer, 0, 1).taint();
                gatherer
                    .pointers()
                    .for_each(|piece| *flow.slot(piece.base) = None);
                message
            }
        };
        self.panic(flow, message, unwind)
    }

    /// What a failed bounds check shows. A check is trusted to pass if the length is not a
    /// constant and each index was measured against a length, or is public and used under a branch
    /// on the length's label, as in a loop up to it.
    fn out_of_bounds(&self, flow: &Flow, numbers: &[Val]) -> Taint {
        let Some((length, indices)) = numbers.split_last() else {
            return Taint::NONE;
        };
        let all = numbers
            .iter()
            .fold(Taint::NONE, |taint, number| taint.join(number.taint()));
        // The innermost branch is the check itself. Any other around it has tested the secret.
        let tested = self
            .context
            .pc
            .join(self.space.taint(self.space.all_but_latest(flow.open)));
        let below = flags::REDUCED
            | if length.label() == 0 {
                0
            } else {
                flags::SHORTENED
            };
        let measured = |(place, index): (usize, &Val)| {
            // An open range ends at the length.
            index.constant() == Some(0)
                || place == 1 && index == length
                || index.pieces.iter().all(|piece| piece.has(below))
        };
        let unmeasured = || {
            indices
                .iter()
                .enumerate()
                .filter(|&index| !measured(index))
                .map(|index| index.1)
        };
        match length.constant() {
            None | Some(0) if unmeasured().next().is_none() => Taint::NONE,
            None if unmeasured().all(|index| index.label() == 0) => all.without(tested.label),
            _ => all,
        }
    }

    /// Calls the hook with a message that has this label, and unwinds.
    pub(in crate::check) fn panic(
        &mut self,
        flow: Flow,
        message: Taint,
        unwind: Unwind,
    ) -> Result<Exits> {
        if unwind != Unwind::Caught && flow.unwinding.or(self.context.panicking).is_some() {
            self.abort_in_domain(&flow);
        }
        self.tell_domain(message);
        let cause = self.pc(&flow);
        let mut flow = self.unwound(flow, cause, unwind);
        if self.is_silenced(unwind) {
            self.remember(Special::Silenced, message);
        } else if flow.default_hook {
            // A secret may have decided whether another hook took its place.
            let replaced = self.recall(&flow, Special::Hooks);
            self.emit(ChannelId::PANIC, message, self.pc(&flow).join(replaced));
        }
        let mut text = Special::Message.pointer();
        text.stain(message, Depth::Full);
        let hooks = self.read(&flow, &Special::Hooks.pointer(), 16);
        // A panic within a hook aborts.
        if !hooks.is_undefined() && !self.context.in_hook {
            let mut info = Record::pair(text.clone(), Special::PayloadVtable.pointer());
            // Any location will do, and with the same one each time the hook is analysed once.
            let location = Special::Foreign.pointer();
            info.paste(
                16,
                16,
                &Record::pair(location, Val::unknown(8, Taint::NONE)),
            );
            let context = Context {
                pc: self.pc(&flow),
                panicking: flow.unwinding,
                in_hook: true,
                unwind: Unwind::Ignored,
                ..self.context
            };
            self.run_hooks(&hooks, info, context)?;
        }
        text.join(&Special::PayloadVtable.pointer(), 8, Growth::Least);
        text.stain(cause, Depth::Full);
        flow = flow.giving(text, 8);
        Ok(Exits {
            unwind: Some(flow).filter(|_| unwind != Unwind::Ignored),
            ..Exits::default()
        })
    }

    fn run_hooks(&mut self, hooks: &Record, info: Record, context: Context) -> Result<()> {
        let called = self.apart(context, |this, mut flow| {
            let info = this.allocate(
                &mut flow,
                Object {
                    bytes: info.into(),
                    ..Object::blank(32, false)
                },
                8,
            );
            let call = this.load(&flow, &hooks.scalar(8, 8), CALL, 8);
            this.call(
                flow,
                &call,
                &[hooks.scalar(0, 8).into(), info.into()],
                0,
                Unwind::Ignored,
            )
        });
        called.map(drop)
    }

    pub(super) fn throw(&mut self, flow: Flow, data: &Val, vtable: &Val, unwind: Unwind) -> Exits {
        if self.context.domain.is_some() {
            let payload = self.deep_taint(&flow, data);
            self.tell_domain(payload);
        }
        let mut exception = data.clone();
        exception.join(vtable, 8, Growth::Least);
        let cause = self.pc(&flow);
        let flow = self.unwound(flow, cause, unwind).giving(exception, 8);
        Exits {
            unwind: Some(flow).filter(|_| unwind != Unwind::Ignored),
            ..Exits::default()
        }
    }

    /// The catch at the bottom of a thread or a task does not make its panics caught: they end it,
    /// and only whoever joins it learns of them.
    pub(super) fn catch(&mut self, flow: Flow, args: &Args, unwind: Unwind) -> Result<Exits> {
        let name = args[0].pointers().next().map_or("", |piece| {
            &self.module.function(FuncId(piece.base.index() as u32)).name
        });
        let closure = name
            .split_once("AssertUnwindSafe<")
            .map_or("", |(_, closure)| closure.trim_start_matches('<'));
        let own = match ["std::thread::", "tokio::"]
            .iter()
            .any(|root| closure.starts_with(root))
        {
            true if closure.contains("::scope<") && unwind == Unwind::Caught => Unwind::Caught,
            true => Unwind::Fatal,
            false => Unwind::Caught,
        };
        let (since, unwinding) = (self.moment(&flow), flow.unwinding);
        let mut ran = self.call(flow, &args[0], &[args[1].clone().into()], 0, own)?;
        let mut exits = Exits::default();
        if let Some(mut thrown) = ran.unwind.take() {
            let cause = thrown
                .unwinding
                .filter(|unwinding| !unwinding.caught)
                .map_or(Taint::NONE, |unwinding| unwinding.cause);
            (thrown.unwinding, thrown.open) = (unwinding, thrown.open | since.open);
            for flow in ran.normal.iter_mut().chain([&mut thrown]) {
                self.open(flow, cause);
            }
            let exception = std::mem::take(&mut thrown.result).value;
            let data = thrown.follow(args[1].clone()).into();
            let handled = self.call(thrown, &args[2], &[data, exception], 0, Unwind::Ignored)?;
            exits.other = handled.normal.map(|flow| flow.giving(Val::exact(1), 4));
        }
        exits.normal = ran.normal.map(|flow| flow.giving(Val::exact(0), 4));
        exits.close_unshared(since, &self.space);
        Ok(exits)
    }

    pub(super) fn calm(&self, flow: &Flow) -> Val {
        match flow.unwinding.or(self.context.panicking) {
            Some(Unwinding { cause, caught }) => {
                Val::computed(Range::full(1), if caught { Taint::NONE } else { cause })
            }
            None => Val::exact(1),
        }
    }

    pub(super) fn take_hook(&mut self, flow: &mut Flow) -> Value {
        self.unhook_domains();
        let mut hooks = self.read(flow, &Special::Hooks.pointer(), 16);
        if std::mem::replace(&mut flow.default_hook, true) {
            hooks.join(
                &Record::pair(Val::exact(1), Special::DefaultHookVtable.pointer()),
                Growth::Least,
            );
        }
        hooks.into_value(16)
    }
}

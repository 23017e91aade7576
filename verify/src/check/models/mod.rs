//! The few functions whose meaning is given here in place of their code.

mod allocation;
mod apart;
mod external;
mod format;
mod panic;
mod sort;
mod suite;

use super::call::{Exits, Unwind};
use super::domain::{Cell, END, Kind, Obj, Piece, Record, Taint, Val, Value, arithmetic, flags};
use super::globals::opaque;
use super::state::{Flow, Sharing};
use super::{Analysis, Result};
use crate::ir::{FuncId, Function, Origin, Pure};
use crate::policy::{ChannelId, External};
pub use panic::Panic;
pub use suite::{Domains, Suite};

#[derive(Clone, Copy, Debug)]
pub enum Model {
    External(External),
    /// Does nothing that can be seen, and returns a public value.
    Inert,
    /// `dlsym`, with which std looks for a newer call, and does without it.
    Lookup,
    Panic(Panic),
    /// `resume_unwind`, which calls no hook.
    Rethrow,
    /// `__rust_try(function, data, handler)`.
    Try,
    /// Gives the payload of a caught exception.
    Payload,
    /// Tells whether this thread is not panicking.
    Calm,
    SetHook,
    TakeHook,
    /// Formats a number or a character of so many bytes, or a `str` if none.
    Format(Option<u32>),
    /// Makes room in a `RawVec`.
    Grow,
    /// The lesser or the greater of two integers, which std finds by way of references.
    Extreme {
        greater: bool,
        signed: bool,
    },
    /// Exchanges two runs of bytes.
    Swap,
    /// Gives its argument, a `Context`, marked as that of a task that polls until it is done.
    Driven,
    /// Tells whether its argument, a destructor, can be observed.
    Observable,
    Suite(Suite),
}

impl Model {
    pub fn of(function: &Function) -> Option<Self> {
        if let Some(external) = function.external {
            return Some(Self::External(external));
        }
        Some(match function.path.as_str() {
            "std::process::exit" => Self::External(External::Exit),
            "std::process::abort" => Self::External(External::Abort),
            "std::sys::thread_local::guard::key::enable" | "ifc::hook::report" => Self::Inert,
            "std::sys::pal::unix::stack_overflow::imp::make_handler"
            | "std::sys::pal::unix::stack_overflow::imp::drop_handler" => Self::Inert,
            "std::panicking::resume_unwind" | "std::panicking::rust_panic_without_hook" => {
                Self::Rethrow
            }
            "tokio::task::to_the_end" => Self::Driven,
            "tokio::task::is_observable" => Self::Observable,
            "dlsym" => Self::Lookup,
            "std::sys::random::linux::hashmap_random_keys"
            | "std::thread::functions::available_parallelism"
            | "std::thread::available_parallelism"
            | "terminal_size::unix::terminal_size" => Self::Inert,
            // This is how std says why it is about to abort.
            "<std::sys::stdio::unix::Stderr as std::io::Write>::write_fmt" => Self::Inert,
            "<std::backtrace::Backtrace>::capture"
            | "<std::backtrace::Backtrace>::force_capture" => Self::Inert,
            "<std::backtrace::Backtrace as core::fmt::Display>::fmt"
            | "<std::backtrace::Backtrace as core::fmt::Debug>::fmt" => Self::Format(Some(8)),
            "__rust_try" => Self::Try,
            "std::panicking::catch_unwind::cleanup" | "std::panicking::try::cleanup" => {
                Self::Payload
            }
            "std::panicking::panic_count::is_zero_slow_path" => Self::Calm,
            "std::panicking::set_hook" => Self::SetHook,
            "std::panicking::take_hook" => Self::TakeHook,
            "<alloc::raw_vec::RawVec>::grow_one"
            | "<alloc::raw_vec::RawVecInner>::reserve::do_reserve_and_handle" => Self::Grow,
            "core::ptr::swap_nonoverlapping_bytes" => Self::Swap,
            path if function.no_return => Self::Panic(Panic::named(path)?),
            path => {
                return format::leaf(path)
                    .map(Self::Format)
                    .or_else(|| Suite::named(path).map(Self::Suite))
                    .or_else(|| extreme(function));
            }
        })
    }
}

fn extreme(function: &Function) -> Option<Model> {
    let (ty, which) = function
        .name
        .strip_prefix('<')?
        .split_once(" as core::cmp::Ord>::")?;
    let width = ty.strip_prefix(['u', 'i'])?;
    let known = ["8", "16", "32", "64", "size"].contains(&width) && ["min", "max"].contains(&which);
    known.then(|| Model::Extreme {
        greater: which == "max",
        signed: ty.starts_with('i'),
    })
}

/// Objects and functions that are no part of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    /// Unknown bytes.
    Text,
    /// Memory of the C library's: unknown bytes and pointers to more.
    Foreign,
    /// A panic's payload, which looks the same.
    Message,
    /// The code of whoever calls a library.
    Caller,
    /// Its label is that of all that was written to files, sockets and processes.
    Outside,
    /// Its label is that of how far input has been read, where the descriptor is not known.
    Position,
    /// Its label is that of the panics that domains have kept quiet, which an abort brings out.
    Silenced,
    /// The panic hooks that have been installed.
    Hooks,
    DefaultHookVtable,
    DefaultHook,
    /// The vtable of a panic's payload, and its `type_id`.
    PayloadVtable,
    TypeId,
    /// The vtable of a `fmt::Write` that only gathers labels, and its methods.
    GatherVtable,
    GatherStr,
    GatherChar,
    GatherFormat,
}

impl Special {
    const ALL: [Self; 16] = {
        use Special::*;
        [
            Text,
            Foreign,
            Message,
            Caller,
            Outside,
            Position,
            Silenced,
            Hooks,
            DefaultHookVtable,
            DefaultHook,
            PayloadVtable,
            TypeId,
            GatherVtable,
            GatherStr,
            GatherChar,
            GatherFormat,
        ]
    };

    pub fn of(obj: Obj) -> Self {
        Self::ALL[obj.index()]
    }

    pub fn obj(self) -> Obj {
        Obj::new(Kind::Special, self as usize)
    }

    pub fn pointer(self) -> Val {
        Piece::pointer(self.obj(), 0, 8).into()
    }

    /// Its first contents and its size, unless it is a function.
    pub fn contents(self) -> Option<(Record, u32, Sharing)> {
        let vtable = |methods: [Self; 3]| {
            let words = [Val::exact(0), Val::unknown(8, Taint::NONE), Val::exact(8)]
                .into_iter()
                .chain(methods.map(Self::pointer));
            let cells: Vec<Cell> = (0..)
                .step_by(8)
                .zip(words)
                .map(|(at, val)| Cell { at, size: 8, val })
                .collect();
            (cells.into(), 48, Sharing::Constant)
        };
        Some(match self {
            Self::Text => (
                Record::of(Val::unknown(8, Taint::NONE), END),
                END,
                Sharing::Constant,
            ),
            Self::Foreign | Self::Message | Self::Caller => (
                Record::of(opaque(self.obj(), Taint::NONE), END),
                END,
                Sharing::Constant,
            ),
            Self::Outside | Self::Position | Self::Silenced => (
                Record::of(Val::unknown(1, Taint::NONE), 1),
                1,
                Sharing::Mutable,
            ),
            Self::Hooks => (Record::default(), 16, Sharing::Mutable),
            Self::DefaultHookVtable => vtable([Self::DefaultHook; 3]),
            Self::PayloadVtable => vtable([Self::TypeId; 3]),
            Self::GatherVtable => vtable([Self::GatherStr, Self::GatherChar, Self::GatherFormat]),
            Self::DefaultHook
            | Self::TypeId
            | Self::GatherStr
            | Self::GatherChar
            | Self::GatherFormat => return None,
        })
    }
}

/// A call's arguments as scalars.
pub struct Args(Vec<Val>, Val);

impl Args {
    fn new(args: &[Value]) -> Self {
        Self(
            args.iter().map(|arg| arg.clone().into_scalar(8)).collect(),
            Val::default(),
        )
    }

    fn taint(&self) -> Taint {
        self.0
            .iter()
            .fold(Taint::NONE, |taint, arg| taint.join(arg.taint()))
    }
}

impl std::ops::Index<usize> for Args {
    type Output = Val;

    /// A missing argument is undefined.
    fn index(&self, index: usize) -> &Val {
        self.0.get(index).unwrap_or(&self.1)
    }
}

impl Analysis<'_> {
    pub(super) fn call_model(
        &mut self,
        mut flow: Flow,
        id: FuncId,
        model: Model,
        values: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let args = Args::new(values);
        let result: Value = match model {
            Model::External(external) => {
                return self.call_external(flow, id, external, &args, returns);
            }
            Model::Panic(kind) => return self.start_panic(flow, kind, &args, unwind),
            Model::Rethrow => return Ok(self.throw(flow, &args[0], &args[1], unwind)),
            Model::Try => return self.catch(flow, &args, unwind),
            Model::Format(size) => return self.format(flow, size, &args, unwind),
            Model::Inert => {
                if let Some(size) = self
                    .module
                    .function(id)
                    .params
                    .first()
                    .and_then(|param| param.sret)
                {
                    self.store(
                        &mut flow,
                        &args[0],
                        0,
                        Val::unknown(size as u32, Taint::NONE),
                        size as u32,
                    );
                }
                Val::unknown(returns, Taint::NONE).into()
            }
            Model::Lookup => {
                if self
                    .stack
                    .last()
                    .is_some_and(|top| top.origin != Origin::Std)
                {
                    self.doubt_external(id);
                }
                Val::exact(0).into()
            }
            Model::Extreme { greater, signed } => {
                let op = if greater {
                    Pure::Max { signed }
                } else {
                    Pure::Min { signed }
                };
                let operands: Vec<Val> = values
                    .iter()
                    .map(|value| value.clone().into_scalar(returns))
                    .collect();
                arithmetic::pure(&op, &operands, 8 * returns, returns)
            }
            Model::Suite(call) => return self.call_suite(flow, id, call, &args, returns, unwind),
            Model::Payload => panic::payload(&args[0]),
            Model::Calm => self.calm(&flow).into(),
            Model::TakeHook => self.take_hook(&mut flow),
            Model::SetHook => {
                flow.default_hook = false;
                self.write(
                    &mut flow,
                    &Special::Hooks.pointer(),
                    16,
                    Record::pair(args[0].clone(), args[1].clone()).into(),
                );
                Value::default()
            }
            Model::Grow => {
                self.grow(&mut flow, &args);
                Value::default()
            }
            Model::Driven => {
                let mut context = args[0].clone();
                (context.pieces.iter_mut()).for_each(|piece| piece.flags |= flags::DRIVEN);
                context.into()
            }
            Model::Observable => {
                let mut destructors = args[0]
                    .pointers()
                    .map(|piece| FuncId(piece.base.index() as u32));
                Val::exact(destructors.any(|id| self.is_loud(id)).into()).into()
            }
            Model::Swap => {
                self.swap(&mut flow, &args[0], &args[1], &args[2]);
                Value::default()
            }
        };
        Ok(flow.giving(result, returns).into())
    }

    pub(super) fn call_special(
        &mut self,
        mut flow: Flow,
        special: Special,
        values: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let args = Args::new(values);
        let mut result = Val::unknown(returns, Taint::NONE);
        match special {
            Special::GatherStr | Special::GatherChar => {
                let text = if special == Special::GatherStr {
                    self.scan(&flow, &args[1], &args[2])
                } else {
                    args[1].taint()
                };
                self.blot(
                    &mut flow,
                    &args[0],
                    1,
                    Record::of(Val::unknown(1, text), 1),
                    Taint::NONE,
                );
                result = Val::exact(0);
            }
            Special::GatherFormat => {
                return self.write_format(flow, &args[0], &args.0[1..], unwind);
            }
            Special::DefaultHook => {
                let message = self.load(&flow, &args[1], 0, 8).taint();
                self.emit(ChannelId::PANIC, message, self.pc(&flow));
            }
            Special::TypeId if returns == 0 => {
                self.store(&mut flow, &args[0], 0, Val::unknown(16, args.taint()), 16)
            }
            Special::TypeId => result = Val::unknown(returns, args.taint()),
            Special::Caller => {
                let shown = args.0.iter().fold(self.pc(&flow), |taint, arg| {
                    taint.join(self.deep_taint(&flow, arg))
                });
                self.doubt_callback(shown);
                result = opaque(special.obj(), Taint::NONE).part(END, 0, returns.max(1));
                // The result may be due in the memory that the first argument points to.
                for piece in args[0].pointers() {
                    if let Some(object) = flow.object_mut(piece.base).filter(|object| object.stack)
                    {
                        object.bytes.flat.define(
                            0,
                            object.size,
                            &opaque(special.obj(), Taint::NONE),
                        );
                    }
                }
            }
            Special::Foreign => {
                self.doubt_code("a call through a pointer that comes from outside the program")
            }
            _ => {}
        }
        Ok(flow.giving(result, returns).into())
    }

    /// Notes that a library calls its caller's code, which sees data with this label.
    pub(super) fn doubt_callback(&mut self, shown: Taint) {
        if shown
            .without(self.policy.bound(ChannelId::STDOUT).0 | self.context.permit)
            .is_some()
        {
            let reason = "labelled data is passed to code that the library's caller provides";
            self.doubt(
                reason.into(),
                "check a binary, example or test that calls this function",
            );
        }
    }
}

//! Lowers calls, many of which are not: intrinsics, inline assembly and the markers of `ifc`.

use super::api::{self, Value, kind, op};
use super::lower::Lowering;
use super::names;
use crate::ir::{Address, BinaryOp, Cast, Function, Mark, Op, Operand, OperandKind, Pure, Type};
use crate::policy::{ChannelId, External, Label};

pub(super) enum Lowered {
    /// The first of these defines the call's value.
    Ops(Vec<Op>),
    Trap,
}

/// Hints that change nothing that we follow.
const IGNORED: [&str; 12] = [
    "dbg.",
    "lifetime.",
    "assume",
    "experimental.noalias",
    "prefetch",
    "donothing",
    "sideeffect",
    "x86.sse2.pause",
    "x86.sse.sfence",
    "x86.sse2.mfence",
    "x86.avx.vzero",
    "aarch64.isb",
];

const FAILED_CHECKS: [&str; 3] = [
    "panic_misaligned_pointer_dereference",
    "panic_null_pointer_dereference",
    "panic_invalid_enum_construction",
];

/// The system calls that std and `getrandom` make by number, on x86-64.
const SYSTEM_CALLS: [(u128, &str); 5] = [
    (186, "gettid"),
    (202, "futex"),
    (318, "getrandom"),
    (326, "copy_file_range"),
    (332, "statx"),
];

impl Lowering<'_> {
    pub(super) fn call(&mut self, call: Value) -> Lowered {
        let callee = api::callee(call);
        let symbol = if api::value_kind(callee) == kind::FUNCTION {
            api::name(callee)
        } else {
            String::new()
        };
        let intrinsic = symbol.strip_prefix("llvm.");
        // With debug assertions, std checks the promises of its own unsafe code.
        let is_check = symbol.contains("18precondition_check") && is_std(&names::demangle(&symbol));
        if is_check
            || intrinsic.is_some_and(|name| IGNORED.iter().any(|hint| name.starts_with(hint)))
        {
            return Lowered::Ops(Vec::new());
        }
        if symbol.contains("9panicking") && FAILED_CHECKS.iter().any(|name| symbol.contains(name)) {
            self.failed_checks.push(self.current());
        }
        let args: Vec<_> = (0..api::count_arguments(call))
            .map(|index| self.nth(call, index))
            .collect();
        let op = match intrinsic {
            Some("trap" | "debugtrap" | "ubsantrap") => return Lowered::Trap,
            Some(name) => lower_intrinsic(name, args),
            None if api::value_kind(callee) == kind::ASSEMBLY => return assembly(call, &args),
            None if symbol.starts_with("__ifc_") || symbol == "syscall" => {
                self.primitive(callee, &symbol, args)
            }
            None => match symbol
                .contains("3ifc7markers")
                .then(|| self.marker(callee, &symbol, &args))
                .flatten()
            {
                Some(ops) => {
                    return Lowered::Ops(
                        ops.unwrap_or_else(|reason| vec![Op::Unsupported(reason)]),
                    );
                }
                None => Op::Call {
                    callee: self.operand(callee),
                    args,
                },
            },
        };
        Lowered::Ops(vec![op])
    }

    /// Lowers a call of `syscall`, or of what our models use to speak to the analysis.
    fn primitive(&mut self, callee: Value, symbol: &str, args: Vec<Operand>) -> Op {
        let constant = |index: usize| match args.get(index)?.kind {
            OperandKind::Int(number) => Some(number),
            _ => None,
        };
        let channel = constant(0).map(|number| ChannelId(number as u32));
        let system_call = SYSTEM_CALLS
            .iter()
            .find(|known| Some(known.0) == constant(0) && cfg!(target_arch = "x86_64"));
        match (symbol, channel, constant(2), system_call) {
            ("__ifc_unknown", ..) | ("syscall", _, _, Some((_, "futex"))) => Op::Unknown,
            ("__ifc_emit", Some(channel), Some(size), _) => Op::Mark {
                mark: Mark::Emit(channel),
                address: args[1],
                size: size as u64,
                layout: None,
            },
            ("__ifc_permit", Some(channel), ..) => {
                Op::Permit(self.loader.policy.bound(channel).without(Label::UNTRUSTED))
            }
            ("syscall", _, _, Some(&(_, name))) => {
                let (symbol, external) = (name.to_owned(), External::named(name));
                let function = Function {
                    name: symbol.clone(),
                    path: symbol.clone(),
                    symbol,
                    external,
                    ..self.loader.signature(callee)
                };
                Op::Call {
                    callee: Operand::function(self.loader.make(self.module, function, None)),
                    args: args[1..].into(),
                }
            }
            _ => Op::Call {
                callee: self.operand(callee),
                args,
            },
        }
    }

    fn marker(
        &mut self,
        callee: Value,
        symbol: &str,
        args: &[Operand],
    ) -> Option<Result<Vec<Op>, String>> {
        let path = names::path(&names::demangle(symbol));
        let marker = path
            .strip_prefix("ifc::markers::")
            .filter(|&marker| marker != "call")?;
        let [address, names, length] = *args else {
            return None;
        };
        let (OperandKind::Global(id, offset), OperandKind::Int(length)) = (names.kind, length.kind)
        else {
            return Some(Err("a label that is not a constant".into()));
        };
        let names = self
            .loader
            .text(self.module, Address::Global(id, offset), length as u64)?;

        let instance = self.loader.linker.resolve(callee);
        self.loader.linker.session.materialise(instance);
        let mut code = api::blocks(instance).flat_map(api::instructions);
        let is_size = |call| {
            api::opcode(call) == op::CALL && api::name(api::callee(call)).contains("7markers4size")
        };
        let size = api::small_int(api::operand(code.find(|&call| is_size(call))?, 0));
        let layout = self
            .loader
            .debug
            .type_arguments(self.module, instance)
            .first()
            .copied();

        if matches!(marker, "emit" | "channel") {
            // The leak is where the channel is called.
            self.loc = None;
        }
        let policy = &self.loader.policy;
        let lowered = policy.lattice.label(&names).and_then(|label| {
            let bound = policy.lattice.bound(&names)?;
            let channel = || Mark::Emit(policy.add_channel(channel_name(self.path), bound));
            let mark = |mark| Op::Mark {
                mark,
                address,
                size,
                layout,
            };
            let secrecy = label.without(Label::UNTRUSTED);
            Ok(match marker {
                "raise" => vec![mark(Mark::Raise(label))],
                "read_back" if secrecy == Label::PUBLIC => Vec::new(),
                "read_back" => vec![mark(Mark::Raise(secrecy))],
                "declassify" => vec![mark(Mark::Lower(Label::CONFIDENTIAL.without(label)))],
                "endorse" => vec![mark(Mark::Lower(Label::UNTRUSTED))],
                "emit" => vec![mark(channel())],
                "channel" => vec![mark(channel()), Op::Permit(secrecy)],
                "permit" => vec![Op::Permit(secrecy)],
                _ => {
                    return Err(format!(
                        "the marker `{marker}`, of another version of `ifc`"
                    ));
                }
            })
        });
        Some(lowered)
    }
}

fn is_std(name: &str) -> bool {
    let name = name.trim_start_matches('<');
    let first = name.split([':', '<', '>', ' ']).next().unwrap_or(name);
    matches!(first, "core" | "alloc" | "std") || !name[first.len()..].starts_with("::")
}

/// What to call the channel that a function is.
fn channel_name(path: &str) -> String {
    if path.starts_with("<ifc::bounded::Bounded") {
        return "a bounded stream".into();
    }
    format!("`{}`", path.split("::{closure").next().unwrap_or(path))
}

fn assembly(call: Value, args: &[Operand]) -> Lowered {
    let text = api::assembly(api::callee(call));
    let is_void = api::type_kind(api::type_of(call)) == api::shape::VOID;
    let lines = text.split(['\n', ';']).map(str::trim);
    let code = lines.filter(|line| {
        !["/*", "#", "//"]
            .iter()
            .any(|comment| line.starts_with(comment))
    });
    let mnemonics: Vec<_> = code
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    let only = |known: &[&str]| mnemonics.iter().all(|mnemonic| known.contains(mnemonic));
    // std saves a register around `cpuid`, and touches no memory.
    let asks_the_cpu = only(&["cpuid", "xgetbv", "rdtsc", "mov", "xchg"])
        && !only(&["mov", "xchg"])
        && !text.contains(['[', '(']);
    Lowered::Ops(match args {
        _ if only(&["nop", "pause"]) && is_void => Vec::new(),
        [value] if only(&[]) => vec![Op::Pure(Pure::Other("asm".into()), vec![*value])],
        _ if asks_the_cpu => vec![Op::Unknown],
        _ if mnemonics == ["ud2"] => return Lowered::Trap,
        _ => vec![Op::Unsupported("inline assembly".into())],
    })
}

fn lower_intrinsic(name: &str, mut args: Vec<Operand>) -> Op {
    let (family, rest) = name.split_once('.').unwrap_or((name, ""));
    let signed = family.starts_with('s');
    let arithmetic = match &family[1..] {
        "add" => Some(BinaryOp::Add),
        "sub" => Some(BinaryOp::Sub),
        "mul" => Some(BinaryOp::Mul),
        _ => None,
    };
    let pure = match (family, arithmetic) {
        ("memcpy" | "memmove", _) => {
            return Op::Copy {
                to: args[0],
                from: args[1],
                length: args[2],
            };
        }
        ("memset", _) => {
            return Op::Fill {
                to: args[0],
                byte: args[1],
                length: args[2],
            };
        }
        ("expect" | "threadlocal" | "launder" | "strip", _) => {
            return Op::Cast(Cast::Same, args[0]);
        }
        ("is", _) if rest.starts_with("constant") => {
            return Op::Cast(Cast::Same, Operand::int(Type::Int(1), 0));
        }
        ("ptrmask", _) => return Op::Binary(BinaryOp::And, args[0], args[1]),
        ("x86", _) if rest.starts_with("rd") || rest == "xgetbv" => return Op::Unknown,
        (_, Some(op)) if rest.starts_with("with.overflow") => Pure::Overflowing { op, signed },
        (_, Some(op)) if rest.starts_with("sat") => Pure::Saturating { op, signed },
        ("smin" | "umin", _) => Pure::Min { signed },
        ("smax" | "umax", _) => Pure::Max { signed },
        ("scmp" | "ucmp", _) => Pure::ThreeWay { signed },
        ("abs", _) => Pure::Abs,
        ("ctpop", _) => Pure::CountOnes,
        ("ctlz", _) => Pure::LeadingZeros,
        ("cttz", _) => Pure::TrailingZeros,
        ("bswap", _) => Pure::SwapBytes,
        ("bitreverse", _) => Pure::ReverseBits,
        ("fshl", _) => Pure::FunnelLeft,
        ("fshr", _) => Pure::FunnelRight,
        // Only through a pointer can an intrinsic reach memory.
        _ if args.is_empty()
            || name.contains("p0")
            || args.iter().any(|arg| arg.ty == Type::Ptr) =>
        {
            return Op::Unsupported(format!("the intrinsic `llvm.{name}`"));
        }
        _ => Pure::Other(format!("llvm.{name}")),
    };
    if matches!(pure, Pure::Abs | Pure::LeadingZeros | Pure::TrailingZeros) {
        args.truncate(1);
    }
    Op::Pure(pure, args)
}

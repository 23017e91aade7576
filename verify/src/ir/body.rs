//! A function's code, in SSA form. Instructions mean what LLVM's of the same name mean.

use std::cell::OnceCell;

use super::{BlockId, Cfg, Data, DataId, FuncId, GlobalId, LayoutId, LocId, Origin, ValueId};
use crate::policy::{ChannelId, Label};

/// The code of one function.
#[derive(Debug)]
pub struct Body {
    /// The blocks that can be reached, in reverse post-order. The first is the entry.
    pub blocks: Vec<Block>,
    /// The type of each value.
    pub values: Vec<Type>,
    /// The aggregate and vector constants.
    pub data: Vec<Data>,
    /// Where the function is declared.
    pub loc: Option<LocId>,
    /// Whose code it is.
    pub origin: Origin,
    pub(crate) cfg: OnceCell<Cfg>,
}

impl Body {
    /// One block.
    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    /// The graph of all edges, those of unwinding included.
    pub fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(self, |_, _| true))
    }
}

/// Straight-line code.
#[derive(Clone, Debug)]
pub struct Block {
    /// The values that depend on the edge taken. They are assigned all at once.
    pub phis: Vec<Phi>,
    /// The instructions.
    pub insts: Vec<Inst>,
    /// Where control goes next.
    pub terminator: Terminator,
    /// The terminator's place in the source.
    pub loc: Option<LocId>,
}

/// A value chosen by the edge that entered the block.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The value defined.
    pub result: ValueId,
    /// Its value for each predecessor.
    pub incoming: Vec<(BlockId, Operand)>,
}

/// One instruction.
#[derive(Clone, Debug)]
pub struct Inst {
    /// The value defined, of type [`Type::Void`] if there is none.
    pub result: ValueId,
    /// The type of the result.
    pub ty: Type,
    /// What it does.
    pub op: Op,
    /// Its place in the source.
    pub loc: Option<LocId>,
}

/// The shape of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value.
    Void,
    /// An integer of so many bits.
    Int(u32),
    /// A floating-point number of so many bits.
    Float(u32),
    /// A pointer.
    Ptr,
    /// A SIMD vector.
    Vector {
        /// The number of lanes.
        lanes: u32,
        /// The bits in each.
        bits: u32,
    },
    /// A struct or array of so many bytes, laid out as in memory. Nearly always a pair.
    Aggregate(u32),
}

impl Type {
    /// How many bytes a load or store of it touches.
    pub fn size(self) -> u64 {
        u64::from(match self {
            Type::Void => 0,
            Type::Int(bits) | Type::Float(bits) => bits.div_ceil(8),
            Type::Ptr => 8,
            Type::Vector { lanes, bits } => (lanes * bits).div_ceil(8),
            Type::Aggregate(size) => size,
        })
    }
}

/// An input of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub kind: OperandKind,
}

/// The value of an [`Operand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    /// A parameter or an earlier result.
    Value(ValueId),
    /// The bits of an integer, a float or a pointer to nothing, zero-extended.
    Int(u128),
    /// The address of a global, plus an offset. Its type may be an integer.
    Global(GlobalId, i64),
    /// The address of a function.
    Function(FuncId),
    /// An aggregate or vector constant.
    Data(DataId),
    /// Undefined or poison.
    Undef,
}

/// What an instruction does.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's text names its fields")]
pub enum Op {
    /// Reserves `size` bytes until the function ends. These are all in the entry block.
    Alloca { size: u64, align: u64 },
    /// Reads a value of the result's type.
    Load { address: Operand, atomic: bool },
    /// Writes `value`.
    Store {
        address: Operand,
        value: Operand,
        atomic: bool,
    },
    /// `base + offset + Σ index × scale`, with each index sign-extended.
    Offset {
        base: Operand,
        offset: i64,
        indices: Vec<(Operand, i64)>,
        /// Whether no term of the sum is negative.
        unsigned: bool,
    },
    /// Integer arithmetic, lane by lane on vectors.
    Binary(BinaryOp, Operand, Operand),
    /// Compares integers or pointers, lane by lane on vectors.
    Compare(Predicate, Operand, Operand),
    /// Converts to the result's type.
    Cast(Cast, Operand),
    /// `if condition { then } else { otherwise }`. The condition may be a vector.
    Select {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// The part of an aggregate or vector, of the result's type, that starts at byte `offset`.
    Extract { aggregate: Operand, offset: u64 },
    /// `aggregate` with the bytes at `offset` replaced by `value`.
    Insert {
        aggregate: Operand,
        value: Operand,
        offset: u64,
    },
    /// A function of its operands alone, which touches no memory.
    Pure(Pure, Vec<Operand>),
    /// `memcpy` or `memmove`.
    Copy {
        to: Operand,
        from: Operand,
        length: Operand,
    },
    /// `memset`.
    Fill {
        to: Operand,
        byte: Operand,
        length: Operand,
    },
    /// Atomically updates memory with `value`, and gives what it held.
    Update {
        op: UpdateOp,
        address: Operand,
        value: Operand,
    },
    /// Atomic compare-and-swap. Gives the old value, followed directly by a one-byte success flag.
    CompareSwap {
        address: Operand,
        expected: Operand,
        new: Operand,
    },
    /// Calls a function. If it unwinds, so does the caller, except under [`Terminator::Invoke`].
    Call { callee: Operand, args: Vec<Operand> },
    /// Starts a block that unwinding enters. Gives the exception's pointer and a selector.
    /// `catches` is false for a cleanup, and true for a catch or a pad that aborts.
    Landing { catches: bool },
    /// An arbitrary public value, such as what `cpuid` gives.
    Unknown,
    /// An annotation about the `size` bytes at `address`, and all that they own.
    Mark {
        mark: Mark,
        address: Operand,
        size: u64,
        /// Their type, where it is known.
        layout: Option<LayoutId>,
    },
    /// Until this function ends, its callees included, the built-in channels also accept this
    /// label, and input carries it.
    Permit(Label),
    /// Code that is not understood, described. Reaching it makes the verdict "undecided".
    Unsupported(String),
}

/// What an annotation says about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// Joins this label into it.
    Raise(Label),
    /// Removes this label's bits from it: `declassify!` and `endorse!`.
    Lower(Label),
    /// A channel observes it, all that it points to, and that this point was reached.
    Emit(ChannelId),
}

/// Integer arithmetic. It wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "LLVM's names")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

/// A comparison of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "LLVM's names")]
pub enum Predicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// A conversion that keeps bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// Drops high bits.
    Trunc,
    /// Adds zero bits.
    ZExt,
    /// Adds copies of the sign bit.
    SExt,
    /// Changes only the type: `bitcast`, `ptrtoint`, `inttoptr`, `freeze`.
    Same,
}

/// A function of values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "LLVM's names")]
pub enum Pure {
    /// `Add`, `Sub` or `Mul`. Gives the wrapped value, followed directly by a one-byte flag.
    Overflowing {
        op: BinaryOp,
        signed: bool,
    },
    /// `Add` or `Sub`.
    Saturating {
        op: BinaryOp,
        signed: bool,
    },
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    /// Gives -1, 0 or 1.
    ThreeWay {
        signed: bool,
    },
    Abs,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    ReverseBits,
    FunnelLeft,
    FunnelRight,
    /// Floating point, shuffles and SIMD, by LLVM's name: `fadd`, `fcmp.olt`, `llvm.sqrt.f64`.
    Other(String),
}

/// How [`Op::Update`] combines memory with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "LLVM's names")]
pub enum UpdateOp {
    Swap,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
}

/// How a block ends.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's text names its fields")]
pub enum Terminator {
    /// Returns.
    Return(Option<Operand>),
    /// Goes on to a block.
    Jump(BlockId),
    /// Goes to `then` if the one-bit `condition` is set.
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// Goes to the case that equals `value`, or to `default`.
    Switch {
        value: Operand,
        cases: Vec<(u128, BlockId)>,
        default: BlockId,
    },
    /// The block's last instruction is an [`Op::Call`]: goes to `unwind` if that unwinds.
    Invoke { normal: BlockId, unwind: BlockId },
    /// Carries on unwinding, into the caller.
    Resume(Operand),
    /// Ends the process with a signal and no message.
    Trap,
    /// Is never reached.
    Unreachable,
}

impl Terminator {
    /// The blocks that it can go to, possibly with repeats.
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        let (cases, rest): (&[(u128, BlockId)], _) = match self {
            Self::Jump(to) => (&[], [Some(*to), None]),
            Self::Branch {
                then, otherwise, ..
            } => (&[], [Some(*then), Some(*otherwise)]),
            Self::Switch { cases, default, .. } => (cases, [Some(*default), None]),
            Self::Invoke { normal, unwind } => (&[], [Some(*normal), Some(*unwind)]),
            Self::Return(_) | Self::Resume(_) | Self::Trap | Self::Unreachable => (&[], [None; 2]),
        };
        cases
            .iter()
            .map(|case| case.1)
            .chain(rest.into_iter().flatten())
    }
}

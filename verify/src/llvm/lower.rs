//! Lowers one function's instructions to ours.

use rustc_hash::FxHashMap;

use super::Loader;
use super::api::{self, BasicBlock, Value, kind, op};
use super::constant::{integer, lower_type, offsets, part};
use crate::ir::{
    BinaryOp, Block, BlockId, Body, Cast, DataId, Inst, LocId, Module, Op, Operand, OperandKind,
    Origin, Phi, Predicate, Pure, Terminator, Type, UpdateOp, ValueId,
};

/// `LLVMGEPFlagNUW`.
const NO_UNSIGNED_WRAP: u32 = 4;

pub(super) struct Lowering<'a> {
    pub(super) loader: &'a mut Loader,
    pub(super) module: &'a Module,
    /// The path of the function being lowered.
    pub(super) path: &'a str,
    pub(super) body: Body,
    pub(super) values: FxHashMap<Value, ValueId>,
    blocks: FxHashMap<BasicBlock, BlockId>,
    pub(super) failed_checks: Vec<BlockId>,
    /// The current block's instructions.
    insts: Vec<Inst>,
    pub(super) loc: Option<LocId>,
}

impl<'a> Lowering<'a> {
    pub(super) fn run(
        loader: &'a mut Loader,
        module: &'a Module,
        function: Value,
        path: &'a str,
    ) -> Self {
        let loc = loader.debug.declaration(module, function);
        let body = Body::new(loc, loc.map_or(Origin::Std, |loc| module.origin(loc)));
        let blocks = api::blocks(function).zip((0..).map(BlockId)).collect();
        let mut this = Self {
            loader,
            module,
            path,
            body,
            values: FxHashMap::default(),
            blocks,
            failed_checks: Vec::new(),
            insts: Vec::new(),
            loc,
        };
        for index in 0..api::count_params(function) {
            this.value(api::param(function, index));
        }
        for block in api::blocks(function) {
            let block = this.block(block);
            this.body.blocks.push(block);
        }
        this.drop_pointer_checks();
        this.body.tidy();
        this
    }

    /// With debug assertions, rustc checks each raw pointer and transmuted enum before it is used.
    /// Such a check fails only where behaviour would be undefined.
    fn drop_pointer_checks(&mut self) {
        for index in 0..self.body.blocks.len() {
            if let Terminator::Branch {
                then, otherwise, ..
            } = self.body.blocks[index].terminator
                && self.failed_checks.contains(&otherwise)
            {
                self.body.blocks[index].terminator = Terminator::Jump(then);
            }
        }
    }

    /// The block that is being lowered.
    pub(super) fn current(&self) -> BlockId {
        BlockId(self.body.blocks.len() as u32)
    }

    fn ty(&self, value: Value) -> Type {
        lower_type(self.loader.layout, api::type_of(value))
    }

    fn value(&mut self, value: Value) -> ValueId {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let id = self.body.add_value(self.ty(value));
        self.values.insert(value, id);
        id
    }

    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let ty = self.ty(value);
        let kind = match (api::value_kind(value), ty) {
            (kind::ARGUMENT | kind::INSTRUCTION, _) => Some(OperandKind::Value(self.value(value))),
            (kind::UNDEF | kind::POISON, _) | (_, Type::Void) => Some(OperandKind::Undef),
            (_, Type::Aggregate(_) | Type::Vector { .. }) => {
                self.loader.data(self.module, value).map(|data| {
                    self.body.data.push(data);
                    OperandKind::Data(DataId(self.body.data.len() as u32 - 1))
                })
            }
            _ => self.loader.scalar(self.module, value),
        };
        let kind = kind.unwrap_or_else(|| {
            let result = self.body.add_value(Type::Void);
            let op = Op::Unsupported(format!("the constant `{}`", api::print(value)));
            self.insts.push(Inst {
                result,
                ty: Type::Void,
                op,
                loc: self.loc,
            });
            OperandKind::Undef
        });
        Operand { ty, kind }
    }

    pub(super) fn nth(&mut self, instruction: Value, index: u32) -> Operand {
        self.operand(api::operand(instruction, index))
    }

    fn block(&mut self, block: BasicBlock) -> Block {
        let mut phis = Vec::new();
        let mut terminator = Terminator::Unreachable;
        for instruction in api::instructions(block) {
            self.loc = self
                .loader
                .debug
                .location(self.module, api::debug_location(instruction));
            let successor = |this: &Self, index| this.blocks[&api::successor(instruction, index)];
            match api::opcode(instruction) {
                op::PHI => {
                    let edges = 0..api::count_operands(instruction) as u32;
                    let incoming = edges.map(|edge| {
                        (
                            self.blocks[&api::incoming_block(instruction, edge)],
                            self.nth(instruction, edge),
                        )
                    });
                    phis.push(Phi {
                        incoming: incoming.collect(),
                        result: self.value(instruction),
                    });
                }
                op::RET => {
                    terminator = Terminator::Return(
                        (api::count_operands(instruction) > 0).then(|| self.nth(instruction, 0)),
                    );
                }
                op::BR | op::UNCOND_BR | op::COND_BR if api::count_successors(instruction) == 1 => {
                    terminator = Terminator::Jump(successor(self, 0));
                }
                op::BR | op::COND_BR => {
                    let condition = self.operand(api::condition(instruction));
                    terminator = Terminator::Branch {
                        condition,
                        then: successor(self, 0),
                        otherwise: successor(self, 1),
                    };
                }
                op::SWITCH => {
                    let cases = 1..api::count_successors(instruction);
                    let cases = cases
                        .map(|case| {
                            (
                                integer(api::case_value(instruction, case)),
                                successor(self, case),
                            )
                        })
                        .collect();
                    terminator = Terminator::Switch {
                        value: self.nth(instruction, 0),
                        cases,
                        default: successor(self, 0),
                    };
                }
                op::RESUME => terminator = Terminator::Resume(self.nth(instruction, 0)),
                op::UNREACHABLE | op::FENCE => {}
                code @ (op::CALL | op::INVOKE) => {
                    let lowered = match self.call(instruction) {
                        super::call::Lowered::Trap => {
                            terminator = Terminator::Trap;
                            break;
                        }
                        super::call::Lowered::Ops(ops) => ops,
                    };
                    if code == op::INVOKE {
                        let (normal, unwind) = (successor(self, 0), successor(self, 1));
                        terminator = match lowered.last() {
                            Some(Op::Call { .. }) => Terminator::Invoke { normal, unwind },
                            _ => Terminator::Jump(normal),
                        };
                    }
                    for (position, op) in lowered.into_iter().enumerate() {
                        let result = if position == 0 {
                            self.value(instruction)
                        } else {
                            self.body.add_value(Type::Void)
                        };
                        self.push(result, op);
                    }
                }
                code => {
                    let (op, result) =
                        (self.instruction(instruction, code), self.value(instruction));
                    self.push(result, op);
                }
            }
        }
        Block {
            phis,
            insts: std::mem::take(&mut self.insts),
            terminator,
            loc: self.loc,
        }
    }

    fn push(&mut self, result: ValueId, op: Op) {
        self.insts.push(Inst {
            result,
            ty: self.body.values[result.index()],
            op,
            loc: self.loc,
        });
    }

    fn instruction(&mut self, inst: Value, code: u32) -> Op {
        let layout = self.loader.layout;
        if let Some(op) = binary(code) {
            return Op::Binary(op, self.nth(inst, 0), self.nth(inst, 1));
        }
        match code {
            op::ALLOCA if api::value_kind(api::operand(inst, 0)) == kind::INT => Op::Alloca {
                size: api::size_of(layout, api::allocated_type(inst))
                    * api::small_int(api::operand(inst, 0)),
                align: api::alignment(inst).into(),
            },
            op::LOAD => Op::Load {
                address: self.nth(inst, 0),
                atomic: api::ordering(inst) != 0,
            },
            op::STORE => Op::Store {
                value: self.nth(inst, 0),
                address: self.nth(inst, 1),
                atomic: api::ordering(inst) != 0,
            },
            op::GEP if self.ty(inst) == Type::Ptr => {
                let (offset, indices) = offsets(layout, inst);
                let indices = indices
                    .into_iter()
                    .map(|(index, scale)| (self.operand(index), scale))
                    .collect();
                Op::Offset {
                    base: self.nth(inst, 0),
                    offset,
                    indices,
                    unsigned: api::wrap_flags(inst) & NO_UNSIGNED_WRAP != 0,
                }
            }
            op::TRUNC => Op::Cast(Cast::Trunc, self.nth(inst, 0)),
            op::ZEXT => Op::Cast(Cast::ZExt, self.nth(inst, 0)),
            op::SEXT => Op::Cast(Cast::SExt, self.nth(inst, 0)),
            op::PTR_TO_INT | op::PTR_TO_ADDR | op::INT_TO_PTR | op::BIT_CAST | op::FREEZE => {
                let value = self.nth(inst, 0);
                let cast = match self.ty(inst).size().cmp(&value.ty.size()) {
                    std::cmp::Ordering::Less => Cast::Trunc,
                    std::cmp::Ordering::Equal => Cast::Same,
                    std::cmp::Ordering::Greater => Cast::ZExt,
                };
                Op::Cast(cast, value)
            }
            op::ICMP => {
                use Predicate::*;
                let predicate = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
                    [api::int_predicate(inst) as usize - 32];
                Op::Compare(predicate, self.nth(inst, 0), self.nth(inst, 1))
            }
            op::SELECT => Op::Select {
                condition: self.nth(inst, 0),
                then: self.nth(inst, 1),
                otherwise: self.nth(inst, 2),
            },
            op::EXTRACT_VALUE | op::INSERT_VALUE => {
                let whole = (0, api::type_of(api::operand(inst, 0)));
                let (offset, _) =
                    api::indices(inst)
                        .into_iter()
                        .fold(whole, |(offset, ty), index| {
                            let (start, ty) = part(layout, ty, index);
                            (offset + start, ty)
                        });
                self.access(inst, code == op::INSERT_VALUE, offset)
            }
            op::EXTRACT_ELEMENT | op::INSERT_ELEMENT => {
                let inserts = code == op::INSERT_ELEMENT;
                match (
                    self.nth(inst, 0).ty,
                    self.nth(inst, 1 + u32::from(inserts)).kind,
                ) {
                    (
                        Type::Vector {
                            bits: bits @ 8.., ..
                        },
                        OperandKind::Int(lane),
                    ) => self.access(inst, inserts, lane as u64 * u64::from(bits / 8)),
                    _ => self.other(
                        inst,
                        if inserts {
                            "insertelement"
                        } else {
                            "extractelement"
                        },
                    ),
                }
            }
            op::CMP_XCHG => Op::CompareSwap {
                address: self.nth(inst, 0),
                expected: self.nth(inst, 1),
                new: self.nth(inst, 2),
            },
            op::ATOMIC_RMW => {
                use UpdateOp::*;
                match [Swap, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin]
                    .get(api::update_op(inst) as usize)
                {
                    Some(&op) => Op::Update {
                        op,
                        address: self.nth(inst, 0),
                        value: self.nth(inst, 1),
                    },
                    None => Op::Unsupported("an atomic floating-point update".into()),
                }
            }
            op::LANDING_PAD => Op::Landing {
                catches: api::count_clauses(inst) > 0,
            },
            op::FCMP => {
                const NAMES: &str =
                    "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
                let predicate = NAMES.split(' ').nth(api::float_predicate(inst) as usize);
                self.other(inst, &format!("fcmp.{}", predicate.unwrap_or_default()))
            }
            op::SHUFFLE => {
                let mask = (0..api::count_mask(inst))
                    .map(|lane| Operand::int(Type::Int(32), (api::mask(inst, lane) as u32).into()));
                let operands = [self.nth(inst, 0), self.nth(inst, 1)]
                    .into_iter()
                    .chain(mask);
                Op::Pure(Pure::Other("shufflevector".into()), operands.collect())
            }
            op::CALL_BR => Op::Unsupported("inline assembly".into()),
            _ => match other_name(code) {
                Some(name) => self.other(inst, name),
                None => Op::Unsupported(format!("the instruction `{}`", api::print(inst).trim())),
            },
        }
    }

    fn access(&mut self, inst: Value, inserts: bool, offset: u64) -> Op {
        let aggregate = self.nth(inst, 0);
        if inserts {
            Op::Insert {
                aggregate,
                value: self.nth(inst, 1),
                offset,
            }
        } else {
            Op::Extract { aggregate, offset }
        }
    }

    fn other(&mut self, inst: Value, name: &str) -> Op {
        let operands = (0..api::count_operands(inst) as u32).map(|index| self.nth(inst, index));
        Op::Pure(Pure::Other(name.into()), operands.collect())
    }
}

fn binary(code: u32) -> Option<BinaryOp> {
    Some(match code {
        op::ADD => BinaryOp::Add,
        op::SUB => BinaryOp::Sub,
        op::MUL => BinaryOp::Mul,
        op::UDIV => BinaryOp::UDiv,
        op::SDIV => BinaryOp::SDiv,
        op::UREM => BinaryOp::URem,
        op::SREM => BinaryOp::SRem,
        op::SHL => BinaryOp::Shl,
        op::LSHR => BinaryOp::LShr,
        op::ASHR => BinaryOp::AShr,
        op::AND => BinaryOp::And,
        op::OR => BinaryOp::Or,
        op::XOR => BinaryOp::Xor,
        _ => return None,
    })
}

fn other_name(code: u32) -> Option<&'static str> {
    Some(match code {
        op::FADD => "fadd",
        op::FSUB => "fsub",
        op::FMUL => "fmul",
        op::FDIV => "fdiv",
        op::FREM => "frem",
        op::FNEG => "fneg",
        op::FP_TO_UI => "fptoui",
        op::FP_TO_SI => "fptosi",
        op::UI_TO_FP => "uitofp",
        op::SI_TO_FP => "sitofp",
        op::FP_TRUNC => "fptrunc",
        op::FP_EXT => "fpext",
        _ => return None,
    })
}

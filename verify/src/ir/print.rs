//! Code as text, for debugging.

use std::fmt::{self, Write};

use indexmap::IndexSet;

use super::{Address, FuncId, LocId, Module, Op, Operand, OperandKind, Terminator, Type};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => write!(f, "void"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(bits) => write!(f, "f{bits}"),
            Type::Ptr => write!(f, "ptr"),
            Type::Vector { lanes, bits } => write!(f, "<{lanes} x {bits}>"),
            Type::Aggregate(size) => write!(f, "[{size}]"),
        }
    }
}

impl Module {
    /// A function's code, as text.
    pub fn print(&self, id: FuncId) -> String {
        let mut text = String::new();
        self.write_function(&mut text, id)
            .expect("a string accepts all text");
        text
    }

    /// The code of each function whose name contains `name`, among those that the entries or the
    /// `#[used]` statics refer to, directly or not.
    pub fn print_reachable(&self, name: &str) -> String {
        let entries = self
            .entries
            .iter()
            .map(|entry| Address::Function(entry.function));
        let mut seen: IndexSet<_> = entries
            .chain(self.used.iter().map(|&id| Address::Global(id, 0)))
            .collect();
        let (mut text, mut done) = (String::new(), 0);
        while let Some(&address) = seen.get_index(done) {
            done += 1;
            let id = match address {
                Address::Function(id) => id,
                Address::Global(id, _) => {
                    seen.extend(
                        self.global(id)
                            .init
                            .iter()
                            .flat_map(|data| &data.relocations)
                            .map(|to| to.1),
                    );
                    continue;
                }
            };
            if self.function(id).name.contains(name) {
                text += &self.print(id);
            }
            let mut visit = |operand: &Operand| match operand.kind {
                OperandKind::Function(id) => drop(seen.insert(Address::Function(id))),
                OperandKind::Global(id, _) => drop(seen.insert(Address::Global(id, 0))),
                _ => {}
            };
            for block in self.body(id).iter().flat_map(|body| &body.blocks) {
                block
                    .phis
                    .iter()
                    .flat_map(|phi| &phi.incoming)
                    .for_each(|edge| visit(&edge.1));
                block
                    .insts
                    .iter()
                    .for_each(|inst| inst.op.each_operand(&mut visit));
                block.terminator.operand().map(&mut visit);
            }
        }
        text
    }

    fn write_function(&self, out: &mut String, id: FuncId) -> fmt::Result {
        let function = self.function(id);
        let params = function.params.iter().enumerate();
        let params: Vec<_> = params
            .map(|(n, param)| format!("%{n}: {}", param.ty))
            .collect();
        writeln!(
            out,
            "fn {}({}) -> {}",
            function.name,
            params.join(", "),
            function.result
        )?;
        let Some(body) = self.body(id) else {
            return writeln!(out, "  external: {:?}", function.external);
        };
        for (number, block) in body.blocks.iter().enumerate() {
            writeln!(out, " b{number}:")?;
            for phi in &block.phis {
                write!(out, "    %{} = phi", phi.result.0)?;
                for (from, value) in &phi.incoming {
                    write!(out, " [b{}: {}]", from.0, self.print_operand(value))?;
                }
                writeln!(out)?;
            }
            for inst in &block.insts {
                write!(out, "    ")?;
                if inst.ty != Type::Void {
                    write!(out, "%{}: {} = ", inst.result.0, inst.ty)?;
                }
                writeln!(
                    out,
                    "{}{}",
                    self.print_op(&inst.op),
                    self.print_place(inst.loc)
                )?;
            }
            let name = match &block.terminator {
                Terminator::Return(_) => "return".into(),
                Terminator::Jump(_) => "jump".into(),
                Terminator::Branch { .. } => "branch".into(),
                Terminator::Switch { cases, .. } => {
                    format!(
                        "switch {:?}",
                        cases.iter().map(|case| case.0).collect::<Vec<_>>()
                    )
                }
                Terminator::Invoke { .. } => "invoke".into(),
                Terminator::Resume(_) => "resume".into(),
                Terminator::Trap => "trap".into(),
                Terminator::Unreachable => String::from("unreachable"),
            };
            write!(out, "    {name}")?;
            if let Some(value) = block.terminator.operand() {
                write!(out, " {}", self.print_operand(value))?;
            }
            for to in block.terminator.successors() {
                write!(out, " b{}", to.0)?;
            }
            writeln!(out, "{}", self.print_place(block.loc))?;
        }
        Ok(())
    }

    /// One instruction, as text.
    pub fn print_op(&self, op: &Op) -> String {
        let name = match op {
            Op::Load { .. } => "load".into(),
            Op::Store { value, .. } => format!("store {}", value.ty),
            Op::Offset {
                offset, indices, ..
            } => {
                format!(
                    "offset {offset} {:?}",
                    indices.iter().map(|index| index.1).collect::<Vec<_>>()
                )
            }
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Compare(predicate, ..) => format!("{predicate:?}"),
            Op::Cast(cast, _) => format!("{cast:?}"),
            Op::Select { .. } => "select".into(),
            Op::Extract { offset, .. } => format!("extract {offset}"),
            Op::Insert { offset, .. } => format!("insert {offset}"),
            Op::Pure(pure, _) => format!("{pure:?}"),
            Op::Copy { .. } => "copy".into(),
            Op::Fill { .. } => "fill".into(),
            Op::Update { op, .. } => format!("update {op:?}"),
            Op::CompareSwap { .. } => "compare-swap".into(),
            Op::Call { .. } => "call".into(),
            Op::Mark { mark, size, .. } => format!("{mark:?} of {size} bytes at"),
            _ => format!("{op:?}"),
        };
        let mut operands = Vec::new();
        op.each_operand(|operand| operands.push(self.print_operand(operand)));
        format!("{name} {}", operands.join(", "))
    }

    fn print_operand(&self, operand: &Operand) -> String {
        match operand.kind {
            OperandKind::Value(value) => format!("%{}", value.0),
            OperandKind::Int(value) => value.to_string(),
            OperandKind::Global(id, offset) => format!("@{}+{offset}", self.global(id).name),
            OperandKind::Function(id) => self.function(id).name.clone(),
            OperandKind::Data(id) => format!("data{}", id.0),
            OperandKind::Undef => "undef".into(),
        }
    }

    fn print_place(&self, loc: Option<LocId>) -> String {
        self.position(loc).map_or_else(String::new, |at| {
            let file = at.file.file_name().unwrap_or_default();
            format!("  ; {}:{}", file.display(), at.line)
        })
    }
}

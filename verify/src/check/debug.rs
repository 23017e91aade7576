//! Tracing, for work on the analysis itself.

use super::Analysis;
use super::domain::{Bytes, Val, Value};
use super::frame::Frame;
use super::plan::Home;
use super::state::Flow;
use std::sync::LazyLock;

pub static COST: LazyLock<Option<u64>> =
    LazyLock::new(|| std::env::var("IFC_D").ok()?.parse().ok());
static TRACE: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("IFC_T").ok());

pub fn val(v: &Val) -> String {
    let p = |p: &super::domain::Piece| {
        let r = if p.is_number() {
            if p.is_exact() {
                format!("{:x}", p.range.lo)
            } else {
                format!("{:x}..{:x}/{}", p.range.lo, p.range.hi, p.range.stride)
            }
        } else {
            format!(
                "{:?}{}@{:?}/{}",
                p.base.kind(),
                p.base.index(),
                p.offsets(),
                p.range.stride
            )
        };
        format!(
            "{r}{}{}{}",
            if p.label != 0 { "L" } else { "" },
            if p.choice != 0 { "C" } else { "" },
            p.guard.as_ref().map_or(String::new(), |g| g
                .iter()
                .map(|t| format!("[g{}]", t.delta))
                .collect())
        )
    };
    v.pieces.iter().map(p).collect::<Vec<_>>().join("|")
}

pub fn record(r: &super::domain::Record) -> String {
    r.variants()
        .map(|r| {
            r.cells()
                .map(|c| format!("{}+{}:{}", c.at, c.size, val(&c.val)))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect::<Vec<_>>()
        .join("\n        || ")
}

pub fn bytes(b: &Bytes) -> String {
    format!(
        "{} {}",
        record(&b.flat),
        b.records()
            .map(|r| format!("\n     ARRAY {}", record(r)))
            .collect::<String>()
    )
}

impl<'m> Analysis<'m> {
    pub fn trace(&mut self, frame: &Frame<'m>, flow: &Flow, inst: &crate::ir::Inst) {
        let Some(t) = &*TRACE else { return };
        let name = &self
            .module
            .function(self.stack.last().unwrap().function)
            .name;
        if !name.contains(t.as_str()) {
            return;
        }
        let line = inst.loc.map_or(0, |l| self.module.location(l).line);
        let mut shown = match frame.plan.homes[inst.result.index()] {
            Home::Reg(r) => match &flow.regs[frame.base + r as usize].value {
                Value::Scalar(v) => val(v),
                Value::Packed(r) => record(r),
            },
            _ => String::new(),
        };
        let mut ops = Vec::new();
        if matches!(
            inst.op,
            crate::ir::Op::Load { .. }
                | crate::ir::Op::Copy { .. }
                | crate::ir::Op::Store { .. }
                | crate::ir::Op::Call { .. }
        ) {
            inst.op.each_operand(|o| ops.push(*o));
        }
        for o in ops {
            let v = self.scalar(frame, flow, &o);
            if let crate::ir::OperandKind::Function(f) = o.kind {
                shown += &self.module.function(f).path;
                continue;
            }
            shown += &format!(" <{}>", val(&v));
            if std::env::var_os("IFC_M").is_some() {
                for p in v.pointers() {
                    if let Some(o) = self.object(flow, p.base) {
                        shown += &format!(
                            "\n     {}{}= {}",
                            p.base.index(),
                            if o.many { "*" } else { "" },
                            bytes(&o.bytes)
                        );
                    }
                }
            }
        }
        let op = format!("{:?}", inst.op);
        eprintln!(
            "d{} l{line} o{:x} %{} {} = {shown}",
            self.stack.len(),
            flow.open,
            inst.result.0,
            op.split([' ', '(']).next().unwrap()
        );
    }
}

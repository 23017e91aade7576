//! Building and changing a body.

use std::cell::OnceCell;

use super::{
    BlockId, Body, FuncId, Function, Inst, LocId, Op, Operand, OperandKind, Origin, Param,
    Terminator, Type, ValueId, post_order,
};

impl Operand {
    /// A constant number.
    pub fn int(ty: Type, bits: u128) -> Self {
        Self {
            ty,
            kind: OperandKind::Int(bits),
        }
    }

    /// The address of a function.
    pub fn function(id: FuncId) -> Self {
        Self {
            ty: Type::Ptr,
            kind: OperandKind::Function(id),
        }
    }
}

impl Function {
    /// The signature of an entry that we write.
    pub(crate) fn entry(name: String, params: Vec<Param>, result: Type) -> Self {
        let path = "ifc::start".into();
        Self {
            symbol: String::new(),
            name,
            path,
            params,
            result,
            no_return: false,
            no_unwind: false,
            external: None,
        }
    }
}

impl Op {
    /// `base + offset`.
    pub(crate) fn offset(base: Operand, offset: i64) -> Self {
        Self::Offset {
            base,
            offset,
            indices: Vec::new(),
            unsigned: offset >= 0,
        }
    }
}

impl Body {
    pub(crate) fn new(loc: Option<LocId>, origin: Origin) -> Self {
        Self {
            blocks: Vec::new(),
            values: Vec::new(),
            data: Vec::new(),
            loc,
            origin,
            cfg: OnceCell::new(),
        }
    }

    /// The same code, to be changed.
    pub(crate) fn copy(&self) -> Self {
        Self {
            blocks: self.blocks.clone(),
            values: self.values.clone(),
            data: self.data.clone(),
            ..Self::new(self.loc, self.origin)
        }
    }

    pub(crate) fn add_value(&mut self, ty: Type) -> ValueId {
        self.values.push(ty);
        ValueId(self.values.len() as u32 - 1)
    }

    /// A new instruction, for the caller to place, and its result.
    pub(crate) fn define(&mut self, ty: Type, op: Op, loc: Option<LocId>) -> (Inst, Operand) {
        let result = self.add_value(ty);
        (
            Inst {
                result,
                ty,
                op,
                loc,
            },
            Operand {
                ty,
                kind: OperandKind::Value(result),
            },
        )
    }

    /// Drops the edges and blocks that cannot be taken, and puts the rest in reverse post-order.
    pub(crate) fn tidy(&mut self) {
        for block in &mut self.blocks {
            if let Terminator::Branch {
                condition,
                then,
                otherwise,
            } = block.terminator
                && let OperandKind::Int(bit) = condition.kind
            {
                block.terminator = Terminator::Jump(if bit == 0 { otherwise } else { then });
            }
        }
        let mut order = post_order(self.blocks.len(), &[BlockId(0)], |block| {
            self.block(block).terminator.successors()
        });
        order.reverse();
        let mut numbers = vec![BlockId(u32::MAX); self.blocks.len()];
        for (new, old) in (0..).zip(&order) {
            numbers[old.index()] = BlockId(new);
        }
        let mut old: Vec<_> = self.blocks.drain(..).map(Some).collect();
        self.blocks
            .extend(order.iter().filter_map(|block| old[block.index()].take()));
        for block in &mut self.blocks {
            block
                .terminator
                .each_successor_mut(|to| *to = numbers[to.index()]);
        }
        for index in 0..self.blocks.len() {
            let mut phis = std::mem::take(&mut self.blocks[index].phis);
            for phi in &mut phis {
                phi.incoming.retain_mut(|(from, _)| {
                    *from = numbers[from.index()];
                    let from = self.blocks.get(from.index());
                    from.is_some_and(|from| {
                        from.terminator.successors().any(|to| to.index() == index)
                    })
                });
            }
            self.blocks[index].phis = phis;
        }
    }
}

impl Terminator {
    fn each_successor_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Self::Jump(to) => visit(to),
            Self::Branch {
                then: a,
                otherwise: b,
                ..
            }
            | Self::Invoke {
                normal: a,
                unwind: b,
            } => [a, b].into_iter().for_each(visit),
            Self::Switch { cases, default, .. } => cases
                .iter_mut()
                .map(|case| &mut case.1)
                .chain([default])
                .for_each(visit),
            Self::Return(_) | Self::Resume(_) | Self::Trap | Self::Unreachable => {}
        }
    }
}

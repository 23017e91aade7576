//! Turns the variables whose addresses are never taken into values, so that a branch on one says
//! something of its later uses. LLVM's own pass leaves rustc's untyped stack slots alone, and its
//! stronger one would also scatter an enum's tag and payload.

use crate::ir::{BlockId, Body, Op, Operand, OperandKind, Phi, Type, ValueId};

/// How a stack slot is used.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    /// It is only written, as the copies that rustc makes for a debugger are.
    Written(Option<Type>),
    /// It is loaded and stored whole.
    Whole(Type),
    /// It is written in parts, and never read.
    Scribbled,
    Other,
}

fn value_of(operand: &Operand) -> Option<usize> {
    match operand.kind {
        OperandKind::Value(value) => Some(value.index()),
        _ => None,
    }
}

/// For each value, the slot that it is or is a constant offset into, and how each slot is used.
fn survey(body: &Body) -> (Vec<Option<usize>>, Vec<Usage>) {
    let mut slots = vec![None; body.values.len()];
    let mut usages = vec![Usage::Other; body.values.len()];
    for inst in body.blocks.iter().flat_map(|block| &block.insts) {
        let own = inst.result.index();
        match &inst.op {
            Op::Alloca { .. } => (slots[own], usages[own]) = (Some(own), Usage::Written(None)),
            Op::Offset { base, indices, .. } if indices.is_empty() => {
                slots[own] = value_of(base).and_then(|base| slots[base])
            }
            _ => {}
        }
    }
    // `access` is whether it is a read, and the type if the slot is taken whole.
    let mut note = |operand: &Operand, access: Option<(bool, Option<Type>)>| {
        let Some((value, slot)) = value_of(operand).and_then(|value| Some((value, slots[value]?)))
        else {
            return;
        };
        let access = access.map(|(reads, ty)| (reads, ty.filter(|_| value == slot)));
        let fits =
            |known: Option<Type>, ty: Type| known.is_none_or(|known| known.size() == ty.size());
        usages[slot] = match (usages[slot], access) {
            (Usage::Written(known), Some((false, Some(ty)))) if fits(known, ty) => {
                Usage::Written(Some(ty))
            }
            (Usage::Written(known), Some((true, Some(ty)))) if fits(known, ty) => Usage::Whole(ty),
            (Usage::Whole(known), Some((_, Some(ty)))) if fits(Some(known), ty) => {
                Usage::Whole(known)
            }
            (Usage::Written(_) | Usage::Scribbled, Some((false, _))) => Usage::Scribbled,
            _ => Usage::Other,
        };
    };
    for block in &body.blocks {
        for inst in &block.insts {
            match &inst.op {
                Op::Load { address, .. } => note(address, Some((true, Some(inst.ty)))),
                Op::Store { address, value, .. } => {
                    note(address, Some((false, Some(value.ty))));
                    note(value, None);
                }
                Op::Copy { to, from, length } => {
                    note(to, Some((false, None)));
                    [from, length]
                        .into_iter()
                        .for_each(|operand| note(operand, None));
                }
                Op::Offset { indices, .. } if indices.is_empty() => {}
                op => op.each_operand(|operand| note(operand, None)),
            }
        }
        let incoming = block
            .phis
            .iter()
            .flat_map(|phi| &phi.incoming)
            .map(|incoming| &incoming.1);
        incoming
            .chain(block.terminator.operand())
            .for_each(|operand| note(operand, None));
    }
    (slots, usages)
}

/// The construction of Braun and others: a variable's value is looked up backwards on demand.
struct Builder<'b> {
    old: &'b Body,
    new: Body,
    /// By slot and block: the value at its end if it stores one, and the value at its start.
    stored: rustc_hash::FxHashMap<(usize, BlockId), OperandKind>,
    entering: rustc_hash::FxHashMap<(usize, BlockId), OperandKind>,
    /// What takes the place of a load, or of a phi that chooses nothing.
    replaced: Vec<Option<OperandKind>>,
}

impl Builder<'_> {
    fn at_end(&mut self, slot: usize, ty: Type, block: BlockId) -> OperandKind {
        self.stored
            .get(&(slot, block))
            .copied()
            .unwrap_or_else(|| self.at_start(slot, ty, block))
    }

    fn at_start(&mut self, slot: usize, ty: Type, block: BlockId) -> OperandKind {
        if let Some(&known) = self.entering.get(&(slot, block)) {
            return known;
        }
        let found = match self.old.cfg().predecessors(block) {
            [] => OperandKind::Undef,
            &[only] => self.at_end(slot, ty, only),
            several => {
                let result = self.new.add_value(ty);
                self.replaced.push(None);
                self.entering
                    .insert((slot, block), OperandKind::Value(result));
                let incoming = several
                    .iter()
                    .map(|&from| {
                        (
                            from,
                            Operand {
                                ty,
                                kind: self.at_end(slot, ty, from),
                            },
                        )
                    })
                    .collect();
                self.new.blocks[block.index()]
                    .phis
                    .push(Phi { result, incoming });
                OperandKind::Value(result)
            }
        };
        self.entering.insert((slot, block), found);
        found
    }
}

fn resolved(replaced: &[Option<OperandKind>], mut kind: OperandKind) -> OperandKind {
    while let OperandKind::Value(ValueId(value)) = kind
        && let Some(next) = replaced[value as usize]
    {
        kind = next;
    }
    kind
}

pub fn promoted(body: &Body) -> Body {
    let (slots, usages) = survey(body);
    let slot = |value: Option<usize>| slots[value?].filter(|&slot| usages[slot] != Usage::Other);
    let mut builder = Builder {
        old: body,
        new: body.copy(),
        stored: Default::default(),
        entering: Default::default(),
        replaced: vec![None; body.values.len()],
    };
    let mut early_loads = Vec::new();
    for (id, block) in (0..).map(BlockId).zip(&mut builder.new.blocks) {
        block.insts.retain(|inst| {
            let address = match &inst.op {
                Op::Load { address, .. }
                | Op::Store { address, .. }
                | Op::Copy { to: address, .. } => value_of(address),
                _ => Some(inst.result.index()),
            };
            let Some(slot) = slot(address) else {
                return true;
            };
            match (&inst.op, builder.stored.get(&(slot, id))) {
                (Op::Store { value, .. }, _) => _ = builder.stored.insert((slot, id), value.kind),
                (Op::Load { .. }, Some(&value)) => {
                    builder.replaced[inst.result.index()] = Some(value)
                }
                (Op::Load { .. }, None) => early_loads.push((inst.result, slot, inst.ty, id)),
                _ => {}
            }
            false
        });
    }
    for (result, slot, ty, block) in early_loads {
        builder.replaced[result.index()] = Some(builder.at_start(slot, ty, block));
    }
    let Builder {
        mut new,
        mut replaced,
        ..
    } = builder;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in &mut new.blocks {
            block.phis.retain(|phi| {
                let incoming = phi
                    .incoming
                    .iter()
                    .map(|incoming| resolved(&replaced, incoming.1.kind));
                let mut others = incoming.filter(|&kind| kind != OperandKind::Value(phi.result));
                let first = others.next().unwrap_or(OperandKind::Undef);
                let chooses = others.any(|kind| kind != first);
                if !chooses {
                    (replaced[phi.result.index()], changed) = (Some(first), true);
                }
                chooses
            });
        }
    }
    for block in &mut new.blocks {
        block.each_operand_mut(|operand| operand.kind = resolved(&replaced, operand.kind));
    }
    new
}

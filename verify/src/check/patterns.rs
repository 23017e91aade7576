//! The shapes in which rustc emits operations on enums, which mean more than their instructions
//! do one by one.

use crate::ir::{
    BinaryOp, Block, BlockId, Body, Cast, Inst, Op, Operand, OperandKind, Predicate, Type, ValueId,
};

/// The most instructions between a value and the test that is understood as being of it.
const CHAIN: u32 = 10;

#[derive(Clone, Copy)]
pub enum Hint<'m> {
    None,
    /// Loads or extracts a tag whose payload `second` takes from `distance` bytes further on.
    FirstHalf {
        second: &'m Inst,
        distance: u32,
    },
    /// Is done by the other half of its pair.
    Skip,
    /// Stores a payload `distance` bytes after the tag that `first` stores.
    SecondStore {
        first: &'m Inst,
        distance: u32,
    },
    /// Selects by a function of this one value, as when decoding a tag.
    Cases(&'m Operand),
    /// Multiplies a count by a size, for a copy.
    Length,
}

/// What a branch or switch tests.
pub struct Probe<'m> {
    /// The one value that its condition is a function of.
    pub root: &'m Operand,
    /// If that was just loaded, the pointers that it was loaded through, each with the offset.
    pub places: Vec<(&'m Operand, i64)>,
    /// If the last of those was itself just loaded, where from.
    pub holder: Option<&'m Operand>,
    /// The comparison that holds if the condition does.
    pub comparison: Option<(Predicate, &'m Operand, &'m Operand)>,
}

impl<'m> Probe<'m> {
    pub fn operands(&self) -> impl Iterator<Item = &'m Operand> {
        let compared = self.comparison.into_iter().flat_map(|(_, a, b)| [a, b]);
        self.places
            .iter()
            .map(|place| place.0)
            .chain([self.root])
            .chain(self.holder)
            .chain(compared)
    }
}

pub struct Patterns<'m> {
    definitions: Vec<Option<&'m Inst>>,
    hints: Vec<Hint<'m>>,
    probes: Vec<Option<Probe<'m>>>,
}

fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::Ptr | Type::Int(..=64))
}

impl<'m> Patterns<'m> {
    pub fn new(body: &'m Body) -> Self {
        let mut patterns = Self {
            definitions: vec![None; body.values.len()],
            hints: vec![Hint::None; body.values.len()],
            probes: Vec::new(),
        };
        for inst in body.blocks.iter().flat_map(|block| &block.insts) {
            patterns.definitions[inst.result.index()] = Some(inst);
        }
        for block in &body.blocks {
            (0..block.insts.len()).for_each(|at| patterns.recognise(&block.insts[at..]));
            let probe = block
                .terminator
                .operand()
                .filter(|_| block.terminator.successors().nth(1).is_some());
            patterns
                .probes
                .push(probe.map(|condition| patterns.probe_of(block, condition)));
        }
        patterns
    }

    pub fn hint(&self, value: ValueId) -> Hint<'m> {
        self.hints[value.index()]
    }

    pub fn probe(&self, block: BlockId) -> Option<&Probe<'m>> {
        self.probes[block.index()].as_ref()
    }

    pub fn definition(&self, operand: &Operand) -> Option<&'m Inst> {
        match operand.kind {
            OperandKind::Value(value) => self.definitions[value.index()],
            _ => None,
        }
    }

    /// An address, and those that it is a constant offset from.
    fn bases(&self, address: &'m Operand) -> impl Iterator<Item = (&'m Operand, i64)> {
        std::iter::successors(Some((address, 0)), |&(address, sum)| {
            match &self.definition(address)?.op {
                Op::Offset {
                    base,
                    offset,
                    indices,
                    ..
                } if indices.is_empty() => Some((base, sum + offset)),
                _ => None,
            }
        })
    }

    /// The value that an operation is a function of alone, and how many instructions that takes.
    fn root(&self, inst: &'m Inst, allowed: u32) -> Option<(&'m Operand, u32)> {
        let operands = match &inst.op {
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => [Some(a), Some(b), None],
            Op::Cast(_, a) => [Some(a), None, None],
            Op::Select {
                condition,
                then,
                otherwise,
            } => [Some(condition), Some(then), Some(otherwise)],
            _ => return None,
        };
        let (mut found, mut total): (Option<&Operand>, _) = (None, 1);
        for operand in operands.into_iter().flatten() {
            if !is_narrow(operand.ty) || !is_narrow(inst.ty) || allowed == 0 {
                return None;
            }
            if let OperandKind::Value(_) = operand.kind {
                let deeper = self
                    .definition(operand)
                    .and_then(|inst| self.root(inst, allowed - 1));
                let (root, length) = deeper.unwrap_or((operand, 0));
                if found
                    .replace(root)
                    .is_some_and(|other| other.kind != root.kind)
                {
                    return None;
                }
                total += length;
            }
        }
        found.filter(|_| total <= CHAIN).map(|root| (root, total))
    }

    /// Where an instruction loads, extracts or stores a scalar, and its size.
    fn access(&self, inst: &'m Inst) -> Option<(u8, OperandKind, i64, i64)> {
        let (kind, address, ty) = match &inst.op {
            Op::Extract { aggregate, offset } if inst.ty.size() <= 8 => {
                return Some((0, aggregate.kind, *offset as i64, inst.ty.size() as i64));
            }
            Op::Load {
                address,
                atomic: false,
            } => (1, address, inst.ty),
            Op::Store {
                address,
                value,
                atomic: false,
            } => (2, address, value.ty),
            _ => return None,
        };
        let (base, offset) = self.bases(address).last().filter(|_| ty.size() <= 8)?;
        Some((kind, base.kind, offset, ty.size() as i64))
    }

    fn recognise(&mut self, insts: &'m [Inst]) {
        let first = &insts[0];
        match &first.op {
            Op::Select { .. } => {
                self.hints[first.result.index()] = self
                    .root(first, 6)
                    .map_or(Hint::None, |root| Hint::Cases(root.0));
            }
            Op::Copy { length, .. } | Op::Fill { length, .. } => {
                let product = |inst: &&Inst| {
                    matches!(inst.op, Op::Binary(BinaryOp::Mul, ..)) && inst.ty == Type::Int(64)
                };
                if let Some(inst) = self.definition(length).filter(product) {
                    self.hints[inst.result.index()] = Hint::Length;
                }
            }
            _ if matches!(self.hint(first.result), Hint::None) => {
                let Some((kind, base, at, size)) = self.access(first) else {
                    return;
                };
                let second = insts[1..]
                    .iter()
                    .find(|inst| !matches!(inst.op, Op::Offset { .. } | Op::Cast(..)));
                let Some((second, next)) = second.and_then(|inst| Some((inst, self.access(inst)?)))
                else {
                    return;
                };
                let distance = next.2 - at;
                if (kind, base) != (next.0, next.1) || distance != size.max(next.3) {
                    return;
                }
                let distance = distance as u32;
                let (early, late) = match first.op {
                    Op::Store { .. } => (Hint::Skip, Hint::SecondStore { first, distance }),
                    _ => (Hint::FirstHalf { second, distance }, Hint::Skip),
                };
                self.hints[first.result.index()] = early;
                self.hints[second.result.index()] = late;
            }
            _ => {}
        }
    }

    fn probe_of(&self, block: &'m Block, condition: &'m Operand) -> Probe<'m> {
        let root = self
            .definition(condition)
            .and_then(|inst| self.root(inst, 6))
            .map_or(condition, |root| root.0);
        let changes_memory = |inst: &&Inst| {
            use Op::*;
            matches!(
                inst.op,
                Store { .. }
                    | Copy { .. }
                    | Fill { .. }
                    | Update { .. }
                    | CompareSwap { .. }
                    | Call { .. }
                    | Mark { .. }
            )
        };
        let just_loaded = |value: &Operand| {
            let mut recent = block
                .insts
                .iter()
                .rev()
                .take_while(|inst| !changes_memory(inst));
            match &recent
                .find(|inst| value.kind == OperandKind::Value(inst.result))?
                .op
            {
                Op::Load {
                    address,
                    atomic: false,
                } => Some(address),
                _ => None,
            }
        };
        let places: Vec<_> = just_loaded(root)
            .into_iter()
            .flat_map(|address| self.bases(address))
            .collect();
        let holder = places.last().and_then(|place| just_loaded(place.0));
        Probe {
            root,
            places,
            holder,
            comparison: self.comparison(condition),
        }
    }

    fn comparison(&self, condition: &'m Operand) -> Option<(Predicate, &'m Operand, &'m Operand)> {
        match &self
            .definition(condition)
            .filter(|inst| inst.ty == Type::Int(1))?
            .op
        {
            Op::Compare(predicate, a, b) if is_narrow(a.ty) => Some((*predicate, a, b)),
            Op::Cast(Cast::Same, inner) => self.comparison(inner),
            Op::Binary(
                BinaryOp::Xor,
                inner,
                Operand {
                    kind: OperandKind::Int(1),
                    ..
                },
            ) => self
                .comparison(inner)
                .map(|(predicate, a, b)| (super::domain::negated(predicate), a, b)),
            _ => None,
        }
    }
}

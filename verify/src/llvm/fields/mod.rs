//! Applies the labels of fields, wherever a function touches one.
//!
//! Bitcode has no types, but debug information gives those of variables, statics and results.
//! They are carried forward through address arithmetic and loads, and a [`Mark`] is put at each
//! access that overlaps a labelled field. An enum's fields are known in the arms that a test of
//! its tag leads to. The macros see to it that a type with such fields always lives in memory.

mod types;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub(super) use self::types::{Declared, Known};
use self::types::{Labelled, Types};
use super::Loader;
use super::api::{self, Value, op};
use crate::ir::{
    BinaryOp, BlockId, Body, Cast, Dominators, GlobalId, Inst, LayoutId, Mark, Module, Op, Operand,
    OperandKind, Predicate, Terminator, Type, ValueId,
};

/// What a pointer is an offset from. Two loads of one place count as the same pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Value(ValueId),
    Global(GlobalId),
}

/// A type lies at an offset from a root, in the blocks that `scope` dominates.
#[derive(Clone, Copy, PartialEq)]
struct Fact {
    layout: LayoutId,
    start: i64,
    scope: BlockId,
}

impl Loader {
    fn types<'a>(&'a mut self, module: &'a Module) -> Types<'a> {
        Types {
            known: &mut self.fields,
            debug: &mut self.debug,
            module,
        }
    }

    /// A function's parameters and stack slots whose types lead to labelled fields. Values are
    /// named after their variables, with a number added if the name is taken.
    pub(super) fn typed_variables(
        &mut self,
        module: &Module,
        function: Value,
    ) -> Vec<(Value, LayoutId)> {
        let all = self.debug.variables(module, function);
        let mut types = self.types(module);
        let mut variables = Vec::new();
        for (name, layout) in &all {
            if !types.is_relevant(*layout) {
                continue;
            }
            // Many pointers share a name, such as the `args` of each `println!`. Their types are
            // better found by following them, except a parameter's, which has the name unchanged.
            let size = types.size(*layout);
            let is_twin = |other: &(String, LayoutId)| {
                other.0 == *name && other.1 != *layout && types.size(other.1) == size
            };
            let is_shared = size <= 16 && all.iter().any(is_twin);
            let is_parameter = |other: &(String, LayoutId)| {
                other.1 == *layout && other.0.starts_with('_') && other.0 != "_0"
            };
            if !is_shared || all.iter().any(is_parameter) {
                variables.push((name, layout, is_shared));
            }
        }
        let code: Vec<_> = api::blocks(function).flat_map(api::instructions).collect();
        let params = (0..api::count_params(function)).map(|index| api::param(function, index));
        let mut typed = Vec::new();
        for value in params.chain(
            code.iter()
                .copied()
                .filter(|&inst| api::opcode(inst) == op::ALLOCA),
        ) {
            let name = api::name(value);
            let is_slot = api::value_kind(value) == api::kind::INSTRUCTION;
            for &(variable, layout, is_shared) in &variables {
                let Some(rest) = name.strip_prefix(variable.as_str()) else {
                    continue;
                };
                let rest = rest.strip_prefix(".dbg.spill").unwrap_or(rest);
                let is_named = rest.is_empty()
                    || is_slot
                        && !is_shared
                        && !variable.starts_with('_')
                        && rest.bytes().all(|c| c.is_ascii_digit());
                let fits = !is_slot
                    || api::size_of(self.layout, api::allocated_type(value)) as i64
                        == self.types(module).size(*layout);
                if is_named && fits {
                    typed.push((value, *layout));
                }
            }
        }
        // A store to such a slot tells the type of what is stored, so it must outlive `mem2reg`.
        for &store in code.iter().filter(|&&inst| api::opcode(inst) == op::STORE) {
            if typed
                .iter()
                .any(|variable| variable.0 == api::operand(store, 1))
            {
                api::set_volatile(store, 1);
            }
        }
        typed
    }

    /// Adds the marks. `variables` are those of [`typed_variables`](Self::typed_variables).
    pub(super) fn label_fields(
        &mut self,
        module: &Module,
        function: Value,
        body: &mut Body,
        variables: &[(ValueId, LayoutId)],
    ) {
        let dominators = crate::ir::Cfg::new(body, |_, _| true).dominators();
        let mut pass = Pass {
            result: self.debug.result(module, function),
            loader: self,
            module,
            dominators,
            block: BlockId(0),
            places: FxHashMap::default(),
            loads: FxHashMap::default(),
            facts: FxHashMap::default(),
            pairs: FxHashMap::default(),
            out: Vec::new(),
        };
        for &(value, layout) in variables {
            let operand = Operand {
                ty: body.values[value.index()],
                kind: OperandKind::Value(value),
            };
            // A parameter of one word is passed as it is, and a larger one by its address.
            if value.0 < api::count_params(function) && pass.types().size(layout) <= 8 {
                pass.holds(operand, layout, 0);
            } else if operand.ty == Type::Ptr {
                pass.learn(operand, layout);
            }
        }
        for block in (0..body.blocks.len() as u32).map(BlockId) {
            pass.block(body, block);
        }
    }
}

struct Pass<'a> {
    loader: &'a mut Loader,
    module: &'a Module,
    dominators: Dominators,
    result: Option<LayoutId>,
    block: BlockId,
    places: FxHashMap<ValueId, (Root, i64)>,
    loads: FxHashMap<(Root, i64), Root>,
    facts: FxHashMap<Root, Vec<Fact>>,
    /// The types of the results that are pairs.
    pairs: FxHashMap<ValueId, LayoutId>,
    /// The current block's instructions, with their marks.
    out: Vec<Inst>,
}

impl Pass<'_> {
    fn types(&mut self) -> Types<'_> {
        self.loader.types(self.module)
    }

    fn place(&mut self, pointer: Operand) -> Option<(Root, i64)> {
        match pointer.kind {
            _ if pointer.ty != Type::Ptr => None,
            OperandKind::Value(value) => Some(
                self.places
                    .get(&value)
                    .copied()
                    .unwrap_or((Root::Value(value), 0)),
            ),
            OperandKind::Global(id, offset) => {
                if !self.facts.contains_key(&Root::Global(id)) {
                    let global = self
                        .loader
                        .linker
                        .resolve(self.loader.globals.values[id.index()]);
                    let layout = self.loader.debug.static_type(self.module, global);
                    let fact = layout.map(|layout| Fact {
                        layout,
                        start: 0,
                        scope: BlockId(0),
                    });
                    self.facts.insert(Root::Global(id), Vec::from_iter(fact));
                }
                Some((Root::Global(id), offset))
            }
            _ => None,
        }
    }

    /// The types that a pointer points into here, each with its start relative to the pointer.
    fn around(&mut self, pointer: Operand) -> Vec<(LayoutId, i64)> {
        let Some((root, offset)) = self.place(pointer) else {
            return Vec::new();
        };
        let mut facts = self.facts.get(&root).cloned().unwrap_or_default();
        facts.retain(|fact| self.dominators.dominates(fact.scope, self.block));
        let relative = |fact: Fact| {
            // Past the end of a root's own type lies the next element of a slice.
            let (inside, size) = (offset - fact.start, self.types().size(fact.layout));
            let repeats = fact.start == 0 && fact.scope == BlockId(0) && size > 0;
            (
                fact.layout,
                -if repeats {
                    inside.rem_euclid(size)
                } else {
                    inside
                },
            )
        };
        facts.into_iter().map(relative).collect()
    }

    fn learn(&mut self, pointer: Operand, layout: LayoutId) {
        self.learn_in(BlockId(0), pointer, layout, 0);
    }

    fn learn_in(&mut self, scope: BlockId, pointer: Operand, layout: LayoutId, start: i64) {
        if let Some((root, offset)) = self.place(pointer)
            && self.types().is_relevant(layout)
        {
            let (facts, fact) = (
                self.facts.entry(root).or_default(),
                Fact {
                    layout,
                    start: offset + start,
                    scope,
                },
            );
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }

    /// Notes that a value is the part at `offset` of a value of this type.
    fn holds(&mut self, value: Operand, layout: LayoutId, offset: i64) {
        for pointee in self.types().pointees(layout, 0, offset) {
            self.learn(value, pointee);
        }
    }

    /// Notes that a value is what lies at an address.
    fn lies_at(&mut self, value: Operand, address: Operand) {
        for (layout, start) in self.around(address) {
            self.holds(value, layout, -start);
        }
    }

    fn same_as(&mut self, value: Operand, other: Operand) {
        for (layout, start) in self.around(other) {
            self.learn_in(BlockId(0), value, layout, start);
        }
    }

    /// Marks the labelled fields among `size` bytes, or else in the part that starts at `address`.
    fn touch(&mut self, body: &mut Body, address: Operand, size: Option<u64>) {
        let mut fields = Vec::new();
        for (layout, start) in self.around(address) {
            let end =
                size.map_or_else(|| self.types().extent(layout, start, 0), |size| size as i64);
            for field in self.types().fields(layout, start, &(0..end), false) {
                if !fields.contains(&field) {
                    fields.push(field);
                }
            }
        }
        for field in fields {
            self.mark(body, address, field);
        }
    }

    fn mark(
        &mut self,
        body: &mut Body,
        base: Operand,
        Labelled {
            bytes,
            layout,
            label,
            loc,
        }: Labelled,
    ) {
        let Range { start, end } = bytes;
        let (offset, address) = body.define(Type::Ptr, Op::offset(base, start), None);
        let op = Op::Mark {
            mark: Mark::Raise(label),
            address,
            size: (end - start) as u64,
            layout: (end > start).then_some(layout),
        };
        self.out
            .extend([offset, body.define(Type::Void, op, Some(loc)).0]);
    }

    fn block(&mut self, body: &mut Body, id: BlockId) {
        self.block = id;
        for phi in body.block(id).phis.clone() {
            let result = Operand {
                ty: body.values[phi.result.index()],
                kind: OperandKind::Value(phi.result),
            };
            for (from, value) in phi.incoming {
                self.block = from;
                self.same_as(result, value);
                // An enum's variant is known only on the way in.
                if let Terminator::Jump(_) = body.block(from).terminator
                    && from < id
                {
                    self.touch(body, value, None);
                    body.blocks[from.index()].insts.append(&mut self.out);
                }
            }
        }
        self.block = id;
        let insts = std::mem::take(&mut body.blocks[id.index()].insts);
        for (index, inst) in insts.iter().enumerate() {
            let written = self.before(body, inst);
            if let Op::Load { address, .. } = inst.op {
                self.arms(body, address, &insts[index..]);
            }
            self.out.push(inst.clone());
            if let Some((address, size)) = written {
                self.touch(body, address, size);
            }
        }
        if let Terminator::Return(Some(value)) = body.block(id).terminator {
            self.result.inspect(|&layout| self.holds(value, layout, 0));
            self.touch(body, value, None);
        }
        body.blocks[id.index()].insts = std::mem::take(&mut self.out);
    }

    /// Follows types through an instruction, marks what it reads, and gives what it writes.
    fn before(&mut self, body: &mut Body, inst: &Inst) -> Option<(Operand, Option<u64>)> {
        let result = Operand {
            ty: inst.ty,
            kind: OperandKind::Value(inst.result),
        };
        match inst.op {
            Op::Offset { base, offset, .. } => {
                let (root, start) = self.place(base)?;
                self.places
                    .insert(inst.result, (root, start.wrapping_add(offset)));
            }
            Op::Cast(Cast::Same, pointer) => self.same_as(result, pointer),
            Op::Select {
                then, otherwise, ..
            } => [then, otherwise]
                .into_iter()
                .for_each(|value| self.same_as(result, value)),
            Op::Extract {
                aggregate:
                    Operand {
                        kind: OperandKind::Value(pair),
                        ..
                    },
                offset,
            } => {
                self.holds(result, *self.pairs.get(&pair)?, offset as i64);
            }
            Op::Insert { value, .. } => self.touch(body, value, None),
            Op::Mark { address, size, .. } => self.touch(body, address, Some(size)),
            Op::Load { address, .. } => {
                self.touch(body, address, Some(inst.ty.size()));
                let place = self.place(address)?;
                let root = *self.loads.entry(place).or_insert(Root::Value(inst.result));
                self.places.insert(inst.result, (root, 0));
                self.lies_at(result, address);
            }
            Op::Store { address, value, .. } => {
                self.lies_at(value, address);
                self.touch(body, value, None);
                return Some((address, Some(value.ty.size())));
            }
            Op::Copy { to, from, length } => {
                let size = if let OperandKind::Int(size) = length.kind {
                    Some(size as u64)
                } else {
                    None
                };
                // A move into a temporary keeps the type, if all of a value is moved.
                for (layout, start) in self.around(from) {
                    if start == 0 && size == Some(self.types().size(layout) as u64) {
                        self.learn_in(self.block, to, layout, 0);
                    }
                }
                self.touch(body, from, size);
                return Some((to, size));
            }
            Op::Call { callee, ref args } => {
                let (layout, is_indirect) = self.result_of(callee);
                for &argument in &args[usize::from(is_indirect)..] {
                    self.touch(body, argument, None);
                }
                match (layout?, inst.ty) {
                    (layout, _) if is_indirect => self.learn_in(self.block, args[0], layout, 0),
                    (layout, Type::Aggregate(_)) => drop(self.pairs.insert(inst.result, layout)),
                    (layout, _) => self.holds(result, layout, 0),
                }
            }
            _ => {}
        }
        None
    }

    /// The type that a function returns, and whether it does that through its first argument.
    fn result_of(&mut self, callee: Operand) -> (Option<LayoutId>, bool) {
        let OperandKind::Function(id) = callee.kind else {
            return (None, false);
        };
        let Some(declaration) = self.loader.functions.values[id.index()].some() else {
            return (None, false);
        };
        let is_indirect = api::attribute(declaration, 1, api::attribute_kind("sret"))
            .some()
            .is_some();
        let definition = self.loader.definition(declaration, "");
        (
            definition.and_then(|function| self.loader.debug.result(self.module, function)),
            is_indirect,
        )
    }

    /// If `rest` starts by loading an enum's tag, notes the variant in the arm that each leads to.
    fn arms(&mut self, body: &mut Body, tag: Operand, rest: &[Inst]) {
        for (layout, start) in self.around(tag) {
            for (start, variant, value) in self.types().variants(layout, start, 0) {
                let Some(arm) = follow(rest, &body.block(self.block).terminator, value) else {
                    continue;
                };
                self.learn_in(arm, tag, variant, start);
                // The label counts as reached, even if no arm reads the field.
                if let Some(field) = self.types().fields(variant, 0, &(0..i64::MAX), false).pop() {
                    self.mark(
                        body,
                        tag,
                        Labelled {
                            bytes: 0..0,
                            ..field
                        },
                    );
                }
            }
        }
    }
}

/// Where a block goes if its first instruction gives `first`, when that alone decides it.
fn follow(insts: &[Inst], terminator: &Terminator, first: u128) -> Option<BlockId> {
    let mut known = FxHashMap::from_iter([(insts[0].result, first)]);
    let get = |known: &FxHashMap<_, _>, operand: Operand| match operand.kind {
        OperandKind::Int(bits) => Some(bits),
        OperandKind::Value(value) => known.get(&value).copied(),
        _ => None,
    };
    for inst in &insts[1..] {
        let get = |operand| get(&known, operand);
        let signed = |operand: Operand| {
            get(operand).map(|bits| ((bits << unused(operand.ty)) as i128) >> unused(operand.ty))
        };
        let compute = || match inst.op {
            Op::Cast(Cast::SExt, a) => signed(a).map(|bits| bits as u128),
            Op::Cast(_, a) => get(a),
            Op::Binary(BinaryOp::Add, a, b) => Some(get(a)?.wrapping_add(get(b)?)),
            Op::Binary(BinaryOp::Sub, a, b) => Some(get(a)?.wrapping_sub(get(b)?)),
            Op::Binary(BinaryOp::Xor, a, b) => Some(get(a)? ^ get(b)?),
            Op::Select {
                condition,
                then,
                otherwise,
            } => get(if get(condition)? == 0 {
                otherwise
            } else {
                then
            }),
            Op::Compare(predicate, a, b) => {
                let (unsigned, signed) = (get(a)?.cmp(&get(b)?), signed(a)?.cmp(&signed(b)?));
                Some(u128::from(match predicate {
                    Predicate::Eq => unsigned.is_eq(),
                    Predicate::Ne => unsigned.is_ne(),
                    Predicate::Ugt => unsigned.is_gt(),
                    Predicate::Uge => unsigned.is_ge(),
                    Predicate::Ult => unsigned.is_lt(),
                    Predicate::Ule => unsigned.is_le(),
                    Predicate::Sgt => signed.is_gt(),
                    Predicate::Sge => signed.is_ge(),
                    Predicate::Slt => signed.is_lt(),
                    Predicate::Sle => signed.is_le(),
                }))
            }
            _ => None,
        };
        known.extend(compute().map(|bits| (inst.result, bits & (u128::MAX >> unused(inst.ty)))));
    }
    match terminator {
        Terminator::Branch {
            condition,
            then,
            otherwise,
        } => Some(*if get(&known, *condition)? == 0 {
            otherwise
        } else {
            then
        }),
        Terminator::Switch {
            value,
            cases,
            default,
        } => {
            let value = get(&known, *value)?;
            Some(
                cases
                    .iter()
                    .find(|case| case.0 == value)
                    .map_or(*default, |case| case.1),
            )
        }
        _ => None,
    }
}

/// How many of 128 bits a type leaves unused.
fn unused(ty: Type) -> u32 {
    if let Type::Int(bits) = ty {
        128u32.saturating_sub(bits)
    } else {
        64
    }
}

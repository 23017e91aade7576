//! Branches: where they can go, what decides that, and what each side then knows.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::Analysis;
use super::domain::{
    CASES, Growth, Piece, Range, Span, Taint, Test, Val, Value, flags, mirrored, negated,
};
use super::frame::Frame;
use super::memory::sole_place;
use super::patterns::Probe;
use super::state::{Flow, Moment, mix};
use super::step::{bits, compute};
use crate::ir::{BlockId, Cast, Inst, Op, Operand, OperandKind, Predicate, Terminator};
use crate::verdict::StepKind;

/// The most tests that a pointer remembers.
const TESTS: usize = 3;
/// Up to so many places that a pointer can mean are tested one by one.
const PLACES: u32 = 16;
/// Marks in [`Flow::variant`] that a branch has just ruled out some variants.
const TESTED: u64 = 1 << 63;

type Targets = SmallVec<[BlockId; 2]>;

/// The cases of a piece, without its labels. When a tag is being decoded, a computed number is
/// never one of the tags that rustc keeps above a `Vec`'s capacity.
pub fn cases(piece: &Piece, decoding: bool) -> SmallVec<[Piece; 2]> {
    let bare = |range| Piece {
        range,
        label: 0,
        choice: 0,
        ..piece.clone()
    };
    if piece.is_number() && piece.range.steps() < CASES {
        return piece
            .range
            .values()
            .map(|value| bare(Range::exact(value)))
            .collect();
    }
    let data = piece
        .range
        .within(0, i64::MAX as u64)
        .filter(|_| decoding && piece.is_number());
    smallvec![bare(data.unwrap_or(piece.range))]
}

/// Where a terminator goes for these values of its operand.
fn targets(terminator: &Terminator, val: &Val) -> Targets {
    let mut targets = Targets::new();
    let mut add = |to: BlockId| {
        if !targets.contains(&to) {
            targets.push(to);
        }
    };
    let unknown = val.is_undefined() || val.pointers().next().is_some();
    let ranges = val
        .pieces
        .iter()
        .map(|piece| piece.range)
        .chain(unknown.then(|| Range::full(64)));
    for range in ranges {
        match terminator {
            Terminator::Branch {
                then, otherwise, ..
            } => {
                range
                    .truncated(1)
                    .values()
                    .for_each(|holds| add(if holds == 1 { *then } else { *otherwise }));
            }
            Terminator::Switch {
                value,
                cases,
                default,
            } => {
                let range = if bits(value.ty) > 64 && range.hi >= 1 << 63 {
                    Range::full(64)
                } else {
                    range
                };
                let met = cases
                    .iter()
                    .filter(|case| range.meets(Range::exact(case.0.min(u64::MAX.into()) as u64)));
                if met.inspect(|case| add(case.1)).count() as u64 <= range.steps() {
                    add(*default);
                }
            }
            _ => {}
        }
    }
    targets
}

/// Keeps of a value what can stand in a relation to another.
fn narrow(val: &mut Val, predicate: Predicate, other: &Val, bits: u32) {
    let Some(bound) = other.lone().cloned().or_else(|| {
        other
            .pointers()
            .next()
            .is_none()
            .then(|| Piece::number(other.bounds(bits)))
    }) else {
        return;
    };
    let lone = val.lone().is_some();
    let before = val.clone();
    val.pieces.retain(|piece| {
        let hidden = piece.has(flags::VEILED) || bound.has(flags::VEILED);
        if piece.base != bound.base || !piece.is_number() && (!lone || hidden) {
            return true;
        }
        let range = piece.range.satisfying(
            predicate,
            bound.range,
            if piece.is_number() { bits } else { 64 },
        );
        piece.range = range.unwrap_or(piece.range);
        if matches!(predicate, Predicate::Ult | Predicate::Ule)
            && !bound.is_exact()
            && piece.label != 0
        {
            piece.flags |= flags::REDUCED;
        }
        range.is_some()
    });
    if val.is_undefined()
        || val.pieces.iter().filter(|piece| piece.is_niche()).count()
            > before
                .pieces
                .iter()
                .filter(|piece| piece.is_niche())
                .count()
    {
        *val = before;
    }
}

impl<'m> Analysis<'m> {
    /// What an instruction gives when the one value that it is a function of is `case`.
    pub(super) fn evaluate(
        &mut self,
        frame: &Frame<'m>,
        flow: &Flow,
        inst: &Inst,
        root: &Operand,
        case: &Piece,
    ) -> Val {
        self.steps += 1;
        compute(inst, flow, &mut |operand| {
            self.evaluate_operand(frame, flow, operand, root, case)
        })
    }

    fn evaluate_operand(
        &mut self,
        frame: &Frame<'m>,
        flow: &Flow,
        operand: &Operand,
        root: &Operand,
        case: &Piece,
    ) -> Val {
        match frame.plan.patterns.definition(operand) {
            _ if operand.kind == root.kind => case.clone().into(),
            Some(inst) => self.evaluate(frame, flow, inst, root, case),
            None => self.scalar(frame, flow, operand),
        }
    }

    pub(super) fn moment(&mut self, flow: &Flow) -> Moment {
        self.steps += 1;
        Moment {
            open: flow.open,
            steps: self.steps,
        }
    }

    /// Opens a branch on data with this label, and gives its bit, or none for public data.
    pub(super) fn open(&mut self, flow: &mut Flow, taint: Taint) -> u64 {
        if !taint.is_some() {
            return 0;
        }
        let taint = Taint {
            trail: self.narrate(taint.trail, StepKind::Branch),
            ..taint
        };
        let bit = self.space.token(self.site(), taint, self.steps);
        flow.open |= bit;
        bit
    }

    /// Sends a flow along each edge that it can take. Gives it back if there is just one.
    pub(super) fn branch(
        &mut self,
        frame: &mut Frame<'m>,
        id: BlockId,
        mut flow: Flow,
    ) -> Option<(BlockId, Flow)> {
        let plan = frame.plan.clone();
        let terminator = &plan.body.block(id).terminator;
        let operand = terminator.operand()?;
        let condition = self.scalar(frame, &flow, operand);
        let mut open = targets(terminator, &condition);
        let Some(probe) = plan.patterns.probe(id).filter(|_| open.len() > 1) else {
            return Some((open.pop()?, flow));
        };
        // For each edge, the cases of the tested value that take it.
        let mut taken: SmallVec<[Vec<Piece>; 2]> = smallvec![Vec::new(); open.len()];
        let mut taint = condition.taint();
        let plain = self.is_plain(frame, &flow, probe.root) && bits(probe.root.ty) <= 64;
        if plain {
            let root = self.scalar(frame, &flow, probe.root);
            let decoding = self.decodes(frame, operand, probe.root);
            let (mut label, mut choices, mut chosen, mut chosen_edges) = (0, 0, 0, Targets::new());
            for piece in &root.pieces {
                let mut edges = Targets::new();
                for case in cases(piece, decoding) {
                    let outcome = self.evaluate_operand(frame, &flow, operand, probe.root, &case);
                    for to in targets(terminator, &outcome) {
                        let Some(index) = open.iter().position(|open| *open == to) else {
                            continue;
                        };
                        // A wide range is kept whole: it may be a signed number, and no capacity.
                        taken[index].push(Piece {
                            range: if case.is_exact() {
                                case.range
                            } else {
                                piece.range
                            },
                            ..piece.clone()
                        });
                        edges.push(to);
                    }
                }
                label |= if edges.iter().any(|to| *to != edges[0]) {
                    piece.label
                } else {
                    0
                };
                if piece.choice != 0 {
                    (choices, chosen) = (choices | piece.choice, chosen + 1);
                    chosen_edges.extend(edges);
                }
            }
            let divided = chosen > 1 && chosen_edges.iter().any(|to| *to != chosen_edges[0]);
            taint = Taint {
                label: label | if divided { choices } else { 0 },
                trail: root.trail,
            };
        }
        let mut edges: SmallVec<[_; 2]> = open
            .into_iter()
            .zip(taken)
            .filter(|edge| !plain || !edge.1.is_empty())
            .collect();
        if edges.len() == 1 {
            return Some((edges[0].0, flow));
        }
        self.open(&mut flow, taint);
        let mut flow = Some(flow);
        while let Some((to, cases)) = edges.pop() {
            let mut side = if edges.is_empty() {
                flow.take()?
            } else {
                flow.clone()?
            };
            let comparison = probe
                .comparison
                .and_then(|(predicate, a, b)| match terminator {
                    Terminator::Branch { then, .. } => Some((
                        if to == *then {
                            predicate
                        } else {
                            negated(predicate)
                        },
                        a,
                        b,
                    )),
                    _ => None,
                });
            if self.learn(frame, &mut side, probe, cases, comparison) {
                if side.variant & TESTED != 0 {
                    side.variant = mix(side.variant, to.0.into()) >> 8;
                }
                self.go(frame, side, id, to);
            }
        }
        None
    }

    /// Whether a condition comes from its root through a selection, as a decoded tag does.
    fn decodes(&self, frame: &Frame<'m>, operand: &Operand, root: &Operand) -> bool {
        let Some(inst) = frame
            .plan
            .patterns
            .definition(operand)
            .filter(|_| operand.kind != root.kind)
        else {
            return false;
        };
        let mut found = matches!(inst.op, Op::Select { .. });
        inst.op
            .each_operand(|inner| found = found || self.decodes(frame, inner, root));
        found
    }

    /// Narrows what a flow knows to the side that it takes. Tells whether it can take it at all.
    fn learn(
        &mut self,
        frame: &Frame<'m>,
        flow: &mut Flow,
        probe: &Probe<'m>,
        cases: Vec<Piece>,
        comparison: Option<(Predicate, &Operand, &Operand)>,
    ) -> bool {
        let numbers = cases
            .iter()
            .filter(|case| case.is_number())
            .map(|case| case.range)
            .collect();
        let size = probe.root.ty.size() as u32;
        let test = Test {
            delta: 0,
            size,
            numbers,
            pointers: cases.iter().any(|case| !case.is_number()),
        };
        let decided = !cases.is_empty();
        if let Some(Value::Scalar(root)) = frame
            .reg(probe.root)
            .filter(|_| decided)
            .map(|reg| &mut flow.regs[reg].value)
        {
            let trail = std::mem::take(root).trail;
            cases
                .into_iter()
                .for_each(|case| _ = root.join(&case.into(), size, Growth::Least));
            root.trail = trail;
        }
        for (predicate, a, b) in comparison
            .into_iter()
            .flat_map(|(p, a, b)| [(p, a, b), (mirrored(p), b, a)])
        {
            let other = self.scalar(frame, flow, b);
            if let Some(Value::Scalar(val)) = frame.reg(a).map(|reg| &mut flow.regs[reg].value) {
                narrow(val, predicate, &other, bits(a.ty));
            }
            if let Some(Op::Cast(Cast::ZExt, inner)) =
                frame.plan.patterns.definition(a).map(|inst| &inst.op)
                && inner.kind == probe.root.kind
                && let Some(Value::Scalar(val)) =
                    frame.reg(inner).map(|reg| &mut flow.regs[reg].value)
            {
                narrow(val, predicate, &other, bits(a.ty));
            }
        }
        let Some(&(address, _)) = probe.places.first().filter(|_| decided) else {
            return true;
        };
        let pointer = self.scalar(frame, flow, address);
        if pointer.pieces.iter().any(|piece| piece.has(flags::VEILED)) {
            return true;
        }
        let is_flat = |&(piece, at): &(&Piece, u32)| {
            flow.object(piece.base)
                .is_some_and(|object| object.bytes.is_flat(Span::at(at, size)))
        };
        if let Some((piece, at)) = sole_place(flow, &pointer, size).filter(is_flat) {
            // A secret that has passed a test may be read again, to be used as an index.
            let root = self.scalar(frame, flow, probe.root);
            let bound = root
                .lone()
                .filter(|piece| piece.is_number() && !piece.is_exact() && piece.label != 0);
            let flat = flow.object(piece.base).map(|object| &object.bytes.flat);
            let mixed = |flat: &super::domain::Record| {
                flat.has_variants()
                    || bound.is_some()
                    || flat
                        .cells_in(at, at + size)
                        .any(|cell| cell.val.lone().is_none_or(Piece::is_run_of_tags))
            };
            let varied = flat.is_some_and(|flat| flat.has_variants());
            let mixed = flat.is_some_and(mixed);
            flow.variant |= if varied { TESTED } else { 0 };
            if let Some(object) = mixed.then(|| flow.object_mut(piece.base)).flatten() {
                return object.bytes.flat.retain(at, size, |val| {
                    let undefined = val.is_undefined();
                    test.narrow(val);
                    if let (Some(bound), [own]) = (bound, &mut val.pieces[..])
                        && own.is_number()
                    {
                        own.range = own
                            .range
                            .within(bound.range.lo, bound.range.hi)
                            .unwrap_or(own.range);
                        own.flags |= bound.flags & flags::REDUCED;
                    }
                    undefined || !val.is_undefined()
                });
            }
            return true;
        }
        self.guard(frame, flow, probe, &pointer, test)
    }

    /// Notes a test's outcome in the pointers that it went through, where there is no one place to
    /// narrow. Tells whether any place that they can mean passes it.
    fn guard(
        &mut self,
        frame: &Frame<'m>,
        flow: &mut Flow,
        probe: &Probe<'m>,
        pointer: &Val,
        test: Test,
    ) -> bool {
        // For each object, the offsets that pass, and whether the test tells variants apart there.
        let mut passing = Vec::new();
        for piece in pointer.pointers() {
            let Some(object) = self.object(flow, piece.base) else {
                continue;
            };
            let Some(span) = piece.span(test.size, object.size) else {
                continue;
            };
            let passes = |span: Span| {
                let val = object.bytes.read(span, &[]).scalar(0, test.size);
                val.is_undefined() || test.admits(&val)
            };
            let (mut lo, mut hi) = (span.lo, span.hi);
            if span.count() <= PLACES {
                let mut offsets = span.offsets().filter(|&at| passes(Span::at(at, test.size)));
                let Some(first) = offsets.next() else {
                    continue;
                };
                (lo, hi) = (first, offsets.last().unwrap_or(first));
            } else if !passes(span) {
                continue;
            }
            // Elements that were written several at a time can differ by their place.
            let grouped = object.bytes.stride_in(span) > Some(span.stride) && !span.is_exact();
            let varied = object.bytes.has_variants()
                || grouped
                || lo != hi && object.bytes.flat.cells().nth(3).is_some();
            if varied && !object.guarded {
                flow.object_mut(piece.base)
                    .into_iter()
                    .for_each(|object| object.guarded = true);
            }
            if varied || span.count() > 1 {
                flow.variant |= TESTED;
            }
            passing.push((
                piece.base,
                (span.count() <= PLACES).then_some((lo, hi)),
                varied && test.numbers.len() <= 16,
            ));
        }
        if passing.is_empty() {
            return pointer
                .pointers()
                .all(|piece| self.object(flow, piece.base).is_none());
        }
        let note = |val: &mut Val, delta: i64| {
            let Ok(delta) = i32::try_from(delta) else {
                return;
            };
            val.pieces.retain(|piece| {
                let Some(&(_, offsets, varied)) =
                    passing.iter().find(|place| place.0 == piece.base)
                else {
                    return piece.is_number();
                };
                if let Some((lo, hi)) = offsets {
                    piece.confine(
                        i64::from(lo) - i64::from(delta),
                        i64::from(hi) - i64::from(delta),
                    );
                }
                let known = piece
                    .guard
                    .iter()
                    .flat_map(|guard| guard.iter())
                    .filter(|known| known.delta != delta || !varied && piece.base.is_local());
                let new = varied.then(|| Test {
                    delta,
                    ..test.clone()
                });
                let tests: Vec<Test> = known.take(TESTS - 1).cloned().chain(new).collect();
                piece.guard = (!tests.is_empty()).then(|| Rc::new(tests));
                true
            });
        };
        let holder = probe.holder.map(|holder| self.scalar(frame, flow, holder));
        for &(place, delta) in &probe.places {
            for reg in frame.copies(place) {
                if let Value::Scalar(val) = &mut flow.regs[reg].value {
                    note(val, delta);
                }
            }
        }
        let held = holder
            .as_ref()
            .and_then(|holder| sole_place(flow, holder, 8))
            .zip(probe.places.last());
        if let Some((
            (piece, at),
            &(
                Operand {
                    kind: OperandKind::Value(_),
                    ..
                },
                delta,
            ),
        )) = held
            && flow.object(piece.base).is_some_and(|object| object.stack)
            && let Some(object) = flow.object_mut(piece.base)
        {
            object.bytes.flat.retain(at, 8, |val| {
                note(val, delta);
                true
            });
        }
        true
    }
}

//! What stands in for a call that is too large to follow: all that it can reach is mixed, and all
//! that its code can do is done.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::call::{Exits, Unwind};
use super::domain::{Depth, END, Kind, Obj, Piece, Record, Span, Taint, Trail, Val, Value, flags};
use super::effects::Target;
use super::models::Special;
use super::state::{Age, Flow, Name, Object, Sharing};
use super::{Analysis, Overrun, Result, trusted};
use crate::ir::{FuncId, Origin};
use crate::verdict::StepKind;

/// What a call can reach.
#[derive(Default)]
struct Reach {
    taint: Taint,
    /// Functions and constants.
    code: Vec<Obj>,
    /// A pointer to each place in the memory.
    pointers: Val,
    /// Where each part that it may write starts, and its length.
    writable: Vec<(Piece, u64)>,
    seen: FxHashSet<(Obj, u64, u8, u32)>,
    /// Whether the call leaves statics and shared text as they are.
    spares_statics: bool,
}

impl Reach {
    /// The local objects, of those that are `wanted`, that the call may write from end to end.
    fn overwritten(&self, flow: &Flow, wanted: impl Fn(Obj, &Object) -> bool) -> FxHashSet<Obj> {
        let is_whole = |(piece, length): &&(Piece, u64)| {
            flow.object(piece.base).is_some_and(|object| {
                piece.offsets().0 == 0
                    && *length >= object.size.into()
                    && wanted(piece.base, object)
            })
        };
        let whole = self.writable.iter().filter(is_whole);
        whole.map(|(piece, _)| piece.base).collect()
    }
}

/// What is known of the use that a function makes of a pointer.
#[derive(Clone, Copy)]
struct Use {
    length: u64,
    /// How many pointers deep it only reads.
    reads_only: u32,
}

const ANY_USE: Use = Use {
    length: END as u64,
    reads_only: 0,
};

impl Analysis<'_> {
    fn explore(&mut self, flow: &Flow, reach: &mut Reach, root: Val, root_use: Use) {
        let mut work = vec![(root, root_use)];
        while let Some((val, usage)) = work.pop() {
            reach.taint.add(val.taint());
            for piece in val.pointers() {
                let sharing = if piece.base.is_local() {
                    Some(Sharing::Mutable)
                } else {
                    self.sharing(piece.base)
                };
                if sharing != Some(Sharing::Mutable) {
                    if reach.seen.insert((piece.base, 0, 0, 0)) {
                        reach.code.push(piece.base);
                        let object = self.object(flow, piece.base);
                        object
                            .iter()
                            .flat_map(|object| object.bytes.vals())
                            .for_each(|val| reach.taint.add(val.taint()));
                    }
                    continue;
                }
                let Some(object) = self.object(flow, piece.base) else {
                    continue;
                };
                // A reference to a stack slot gives no way to the bytes before it.
                let bounded = object.stack || usage.length < END.into();
                let start = if bounded {
                    piece.offsets().0.clamp(0, object.size.into())
                } else {
                    0
                };
                let length = (usage.length + (piece.offsets().1 - start).max(0) as u64)
                    .min(u64::from(object.size) - start as u64);
                let mut first = Piece {
                    range: Piece::pointer(piece.base, start, 1).range,
                    guard: None,
                    ..piece.clone()
                };
                let is_shared_text = !piece.base.is_local() && piece.align == 0;
                if usage.reads_only > 0 || reach.spares_statics && is_shared_text {
                    first.flags |= flags::READ_ONLY;
                }
                if !reach.seen.insert((
                    piece.base,
                    start as u64 | length << 32,
                    first.flags,
                    first.lens,
                )) {
                    continue;
                }
                let mut any = first.clone();
                any.advance(0, length.into(), 1);
                reach.pointers.add_case(any);
                let fixed = first.has(flags::READ_ONLY);
                self.survey(
                    flow,
                    &Val {
                        trail: val.trail,
                        ..first.clone().into()
                    },
                    length,
                    |inner| {
                        // Text that is reached through a shared reference has no cells to be changed in.
                        let text = fixed
                            && inner.pointers().all(|piece| piece.align == 0)
                            && inner.pieces.len() <= 3;
                        work.push((
                            inner,
                            Use {
                                reads_only: usage.reads_only.saturating_sub(1).max(text.into()),
                                ..ANY_USE
                            },
                        ));
                    },
                );
                if !fixed && length > 0 {
                    reach.writable.push((first, length));
                }
            }
        }
    }

    /// Whether a call is given no labelled data, and labels none.
    pub(super) fn is_public(&mut self, flow: &Flow, id: FuncId, args: &[Value]) -> bool {
        let mut reach = Reach::default();
        for val in args.iter().flat_map(Value::vals) {
            self.explore(flow, &mut reach, val.clone(), ANY_USE);
        }
        !reach.taint.is_some()
            && self
                .effects_of(Target::Function(id), &reach.code)
                .1
                .raises
                .0
                == 0
    }

    /// Summarises a call of `function`, or of any code that `code` reaches.
    pub(super) fn summarise(
        &mut self,
        flow: Flow,
        function: Option<FuncId>,
        code: Vec<Obj>,
        args: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        if self.is_exhausted() {
            return Err(Overrun);
        }
        let id = function
            .or(self.stack.last().map(|top| top.function))
            .unwrap_or(FuncId(0));
        self.within(id, Origin::Std, self.path_into(id), self.context, |this| {
            this.stack
                .last_mut()
                .into_iter()
                .for_each(|top| top.summarised = function.is_some());
            this.smear(flow, function, code, args, returns, unwind)
        })
    }

    fn smear(
        &mut self,
        mut flow: Flow,
        function: Option<FuncId>,
        code: Vec<Obj>,
        args: &[Value],
        returns: u32,
        unwind: Unwind,
    ) -> Result<Exits> {
        let target = function.map_or(Target::Any((args.len(), returns == 0)), Target::Function);
        let function = function.map(|id| self.module.function(id));
        let mut reach = Reach {
            code,
            spares_statics: function.is_some_and(trusted::only_reads_statics),
            ..Reach::default()
        };
        let mut result_place = None;
        let mut own_size = function.and_then(|function| trusted::reads_only(&function.path));
        let pure = own_size.is_some();
        for (index, arg) in args.iter().enumerate() {
            let param = function.and_then(|function| function.params.get(index));
            for val in arg.vals().cloned() {
                if let Some(size) = param.and_then(|param| param.sret) {
                    result_place = Some((val, size as u32));
                    continue;
                }
                let known = param
                    .map(|param| param.dereferenceable)
                    .filter(|&length| length > 0);
                let own_size = own_size
                    .take()
                    .filter(|_| val.pointers().all(|piece| piece.align > 0));
                let reads_only = if pure {
                    u32::MAX
                } else {
                    param.is_some_and(|param| param.read_only).into()
                };
                let length = known.or(own_size).unwrap_or(END.into());
                self.explore(&flow, &mut reach, val, Use { length, reads_only });
            }
        }
        let (code, effects) = loop {
            let (code, effects) = self.effects_of(target, &reach.code);
            let named = reach.code.len();
            let mut shared = Vec::from_iter(effects.uses_domain.then(|| self.domain()));
            shared.extend(effects.statics.iter().map(|&id| self.global_pointer(id, 0)));
            shared.extend(effects.pools.iter().map(|&id| self.pool(id)));
            for pointer in shared {
                let reads_only = if reach.spares_statics { u32::MAX } else { 0 };
                self.explore(
                    &flow,
                    &mut reach,
                    pointer,
                    Use {
                        reads_only,
                        ..ANY_USE
                    },
                );
            }
            if reach.code.len() == named {
                break (code, effects);
            }
        };
        let mut taint = reach.taint;
        if let (label @ 1.., loc) = effects.raises {
            self.note_label();
            let trail = loc.map_or(Trail::default(), |loc| {
                self.trails.extend(Trail::default(), StepKind::Source, loc)
            });
            taint.add(Taint { label, trail });
        }
        if effects.reads_input {
            taint.add(self.input_taint(&flow));
            taint.add(self.recall(&flow, Special::Position));
            self.remember(Special::Position, taint.join(self.pc(&flow)));
        }
        let pc = self.pc(&flow);
        for &channel in &effects.channels {
            self.emit(channel, taint, pc);
        }
        effects
            .missing
            .iter()
            .for_each(|&id| self.doubt_external(id));
        effects
            .unsupported
            .iter()
            .for_each(|what| self.doubt_code(what));
        if effects.calls_out.is_some() {
            self.doubt_callback(taint.join(pc));
        }
        if effects.changes_hook {
            flow.default_hook = true;
            self.unhook_domains();
        }

        let region = self.allocate(
            &mut flow,
            Object {
                many: true,
                ..Object::blank(END, false)
            },
            1,
        );
        // An earlier region from this site has just been renamed, and the arguments may reach it.
        let earlier = region
            .pointers()
            .filter(|piece| reach.pointers.mentions(|obj| obj == piece.base));
        let earlier: Vec<Piece> = earlier
            .filter_map(|piece| self.earlier(piece.base))
            .map(|obj| Piece::pointer(obj, 0, 1))
            .collect();
        let fold = self.fold_into(&mut flow, &region, &mut reach);
        result_place.iter_mut().for_each(|place| fold(&mut place.0));
        if !taint.is_some() && function.is_some_and(trusted::keeps_no_variables) {
            // What is read through a pointer to one is in the region too.
            let variables = reach.overwritten(&flow, |_, object| object.stack);
            (reach.pointers.pieces).retain(|piece| !variables.contains(&piece.base));
        }
        let mut mixed = Val::blend([&reach.pointers], 8);
        for piece in region
            .pointers()
            .chain(&earlier)
            .chain([&Piece::pointer(code, 0, 1)])
        {
            mixed.add_case(piece.anywhere());
        }
        mixed.stain(taint, Depth::Full);
        mixed.trail = taint.trail;
        reach.writable.extend(
            region
                .pointers()
                .chain(&earlier)
                .map(|piece| (piece.clone(), END.into())),
        );
        reach
            .writable
            .sort_by_key(|(piece, _)| !piece.base.is_local());
        self.steps += (reach.writable.len() * mixed.pieces.len()) as u64;
        if self.is_exhausted() {
            return Err(Overrun);
        }
        let mut shared = Val::default();
        for (piece, length) in &reach.writable {
            let span = Span::at(piece.offsets().0 as u32, *length as u32);
            if let Some(object) = flow.object_mut(piece.base) {
                object.bytes.paste(
                    span.lo,
                    span.size,
                    &Record::of(mixed.part(END, 0, span.size), span.size).into(),
                );
                (object.size, object.released) =
                    (if object.stack { object.size } else { END }, false);
                flow.note_write(piece.base, span, flow.open, &self.space);
            } else if self.is_text(&flow, piece) {
                let bytes = Val::unknown(1, taint);
                self.scribble(&mut flow, &piece.clone().into(), END.into(), &bytes);
            } else if piece.base.kind() != Kind::Local {
                shared.add_case(piece.clone());
            }
        }
        let mut result_place = result_place;
        if !shared.is_undefined() {
            // A region that an earlier summary has shared is about to hold the same as this one.
            let local = region.pieces[0].base;
            let mut written = shared.pointers().map(|piece| piece.base);
            let known = written.find(|obj| self.regions.contains(obj));
            let roots = mixed.pointers().map(|piece| piece.base).collect();
            let relocate = self.share_as(&mut flow, roots, known.map(|known| (local, known)));
            let mut region = region;
            relocate(&mut region);
            self.regions
                .extend(region.pointers().map(|piece| piece.base));
            relocate(&mut mixed);
            result_place
                .iter_mut()
                .for_each(|place| relocate(&mut place.0));
            self.scribble(&mut flow, &shared, END.into(), &mixed);
        }
        if let Some((place, size)) = result_place {
            self.write(
                &mut flow,
                &place,
                size,
                Record::of(mixed.part(END, 0, size), size).into(),
            );
        }

        let (since, mut exits) = (self.moment(&flow), Exits::default());
        if effects.panics {
            self.open(&mut flow, taint);
            let shown = effects.formats_panics && effects.user_panics;
            if effects.dependency_panics
                && !shown
                && flow.default_hook
                && taint
                    .without(self.policy.bound(crate::policy::ChannelId::PANIC).0)
                    .is_some()
            {
                let reason = "labelled data goes into a call that is too large to follow, and that may panic with a message";
                self.doubt(
                    reason.into(),
                    "raise `--budget`, or call `ifc::redact_panics()` first",
                );
            }
            let message = if shown { taint } else { Taint::NONE };
            if effects.catches && effects.user_panics {
                // The hook sees a panic that never leaves the call, and the program goes on.
                self.panic(flow.clone(), message, Unwind::Caught)?;
            }
            exits = self.panic(flow.clone(), message, unwind)?;
        }
        if function.is_none_or(|function| !function.no_return) {
            let result = if returns == 0 {
                Val::default()
            } else {
                mixed.part(END, 0, returns)
            };
            exits.normal = Some(flow.giving(result, returns));
        }
        self.ends |= exits.normal.is_none();
        exits.close_unshared(since, &self.space);
        Ok(exits)
    }

    /// Makes a region stand for the objects on the heap that are about to be overwritten like it,
    /// so that a pointer into the mixture has few pieces. The result does the same to a value that
    /// is held outside the flow.
    fn fold_into(
        &mut self,
        flow: &mut Flow,
        region: &Val,
        reach: &mut Reach,
    ) -> impl Fn(&mut Val) + use<> {
        let region = region.pieces[0].base;
        let folded = reach.overwritten(flow, |obj, _| {
            obj != region && matches!(self.space.names[obj.index()], Name::Fresh { .. })
        });
        reach
            .writable
            .retain(|(piece, _)| !folded.contains(&piece.base));
        let folded = Rc::new(folded);
        let known = folded.clone();
        let fold = move |val: &mut Val| {
            for piece in val
                .pieces
                .iter_mut()
                .filter(|piece| known.contains(&piece.base))
            {
                (piece.guard, piece.lens) = (None, 0);
            }
            val.rename(&mut |obj| smallvec![if known.contains(&obj) { region } else { obj }]);
        };
        folded.iter().for_each(|&obj| *flow.slot(obj) = None);
        flow.written.retain(|write| !folded.contains(&write.obj));
        flow.rewrite(|obj| folded.contains(&obj), &fold);
        fold(&mut reach.pointers);
        fold
    }

    /// Whether a pointer is to mere bytes, in which a call can leave no pointer.
    fn is_text(&mut self, flow: &Flow, piece: &Piece) -> bool {
        let object = self.object(flow, piece.base).filter(|_| piece.align == 0);
        object.is_some_and(|object| object.bytes.vals().flat_map(Val::pointers).next().is_none())
    }

    fn earlier(&mut self, latest: Obj) -> Option<Obj> {
        let Name::Fresh { site, frozen, .. } = self.space.names[latest.index()] else {
            return None;
        };
        Some(self.space.object(Name::Fresh {
            site,
            age: Age::Earlier,
            frozen,
        }))
    }
}

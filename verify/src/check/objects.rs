//! How objects come to be, are folded with others from their site, and become shared.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Analysis;
use super::domain::{Growth, Obj, Objs, Piece, Span, Val};
use super::state::{Age, Flow, Name, Object, Sharing, mix};

impl Analysis<'_> {
    /// Moves to the store the local objects that these reach. The result points a value that is
    /// held outside the flow at their new places.
    pub(super) fn share(&mut self, flow: &mut Flow, roots: Vec<Obj>) -> impl Fn(&mut Val) + use<> {
        self.share_as(flow, roots, None)
    }

    /// The same, with the shared object that one of them is to become part of.
    pub(super) fn share_as(
        &mut self,
        flow: &mut Flow,
        roots: Vec<Obj>,
        chosen: Option<(Obj, Obj)>,
    ) -> impl Fn(&mut Val) + use<> {
        let mut places = FxHashMap::default();
        let mut leaving = Vec::new();
        let objects = flow.reach(roots);
        // A write that is reached in a great many ways would make as many objects. Past a few from one
        // line of the user's, they are named after the write alone.
        let write = self.instruction();
        let line = self.user_place().map_or(0, |place| place.1.index() as u64);
        let first = objects
            .first()
            .map(|&obj| self.space.birth(obj, self.space_path));
        let distinct = first.is_some_and(|birth| self.store.admits(mix(write, line), birth));
        for (place, obj) in (0..).zip(objects) {
            let Some(object) = flow.slot(obj).take() else {
                continue;
            };
            let shared = match chosen {
                Some((local, shared)) if local == obj => shared,
                _ if distinct => self.store.named(self.space.birth(obj, self.space_path)),
                _ => self.store.named(mix(mix(write, place), object.size.into())),
            };
            places.insert(obj, (shared, object.released));
            if !matches!(self.space.names[obj.index()], Name::Fresh { .. })
                && !flow.moved.contains(&(obj, shared))
            {
                flow.moved.push((obj, shared));
            }
            leaving.push((shared, object));
        }
        let places = Rc::new(places);
        let known = places.clone();
        let relocate = move |val: &mut Val| {
            for piece in &mut val.pieces {
                if known
                    .get(&piece.base)
                    .is_some_and(|(_, released)| !released)
                {
                    piece.lens = 0;
                }
            }
            val.rename(&mut |obj| smallvec![known.get(&obj).map_or(obj, |place| place.0)]);
        };
        if leaving.is_empty() {
            return relocate;
        }
        self.placed |= distinct;
        self.steps += flow.heap.len() as u64;
        flow.rewrite(|obj| places.contains_key(&obj), &relocate);
        let pc = self.pc(flow);
        for (shared, mut object) in leaving {
            let own = Rc::make_mut(&mut object);
            (own.many, own.released) = (true, true);
            for val in own.bytes.vals_mut() {
                relocate(val);
                val.rename(&mut |_| Objs::new());
            }
            if self.store.sharing(shared).is_none() {
                self.store.create(shared, object.clone(), Sharing::Mutable);
            }
            self.store.update(shared, |stored| {
                stored.absorb(&object, Growth::Widen(&[]));
                if pc.is_some() {
                    Rc::make_mut(stored).bytes.stain(Span::ALL, pc);
                }
            });
        }
        relocate
    }

    /// A pointer to a new object, named after the instruction being analysed.
    pub(super) fn allocate(&mut self, flow: &mut Flow, object: Object, align: u64) -> Val {
        let site = self.site();
        let obj = self.space.object(Name::Fresh {
            site,
            age: Age::Latest,
            frozen: false,
        });
        if flow.object(obj).is_some() {
            self.retire(flow, &[(obj, None)]);
        }
        *flow.slot(obj) = Some(Rc::new(object));
        flow.note_write(obj, Span::ALL, flow.open, &self.space);
        Piece::pointer(obj, 0, align).into()
    }

    /// Folds the latest objects of some sites into the earlier ones. Each may have a successor,
    /// which takes its name.
    pub(super) fn retire(&mut self, flow: &mut Flow, objects: &[(Obj, Option<Obj>)]) {
        let mut renamed = FxHashMap::default();
        for &(latest, successor) in objects {
            let Name::Fresh { site, frozen, .. } = self.space.names[latest.index()] else {
                continue;
            };
            let earlier = self.space.object(Name::Fresh {
                site,
                age: Age::Earlier,
                frozen,
            });
            let next = successor.and_then(|obj| flow.slot(obj).take());
            if let Some(mut object) = std::mem::replace(flow.slot(latest), next) {
                Rc::make_mut(&mut object).many = true;
                match flow.slot(earlier) {
                    Some(known) => _ = known.absorb(&object, Growth::Least),
                    slot => *slot = Some(object),
                }
            }
            renamed.insert(latest, earlier);
            renamed.extend(successor.map(|obj| (obj, latest)));
        }
        self.steps += flow.heap.len() as u64;
        let to = |obj: Obj| renamed.get(&obj).copied().unwrap_or(obj);
        flow.rewrite(
            |obj| renamed.contains_key(&obj),
            |val| val.rename(&mut |obj| smallvec![to(obj)]),
        );
        for write in std::mem::take(&mut flow.written) {
            flow.log_write(to(write.obj), write.span, write.under, &self.space);
        }
    }
}

//! An object as its rrefs see it: as its own type, or as one of its interfaces.

use std::any::{Any, TypeId, type_name};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use super::{Hold, Interface, Keeper, Object, bury, flag};

/// Shared by all the rrefs of one type to one object, so that one store redirects them all.
pub(crate) struct View<T: ?Sized> {
    pub(crate) object: Arc<Object>,
    /// Written under both the gate and the list of views, and read under either.
    pub(super) target: Cell<NonNull<T>>,
    /// Set, like `target`, when the state changes to a type that this view cannot show.
    orphaned: Cell<bool>,
}

trait AnyView: Any + Send + Sync {
    fn orphan(&self);
}

impl<T: ?Sized + 'static> AnyView for View<T> {
    fn orphan(&self) {
        self.orphaned.set(true);
    }
}

struct Listed {
    kind: TypeId,
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code))]
    name: &'static str,
    view: Weak<dyn AnyView>,
}

#[derive(Default)]
pub(super) struct Views {
    listed: Vec<Listed>,
    fallback: Option<Box<Replacement>>,
}

/// Points a view at the new state.
type Redirect = Box<dyn Fn(&dyn Any)>;

/// A state of a new type, ready to take an object's place behind one of its interfaces.
pub(crate) struct Replacement {
    keeper: Box<dyn Keeper>,
    kind: TypeId,
    redirect: Redirect,
}

impl Views {
    fn get_or_add<T: ?Sized + 'static>(&mut self, new: View<T>) -> Arc<View<T>> {
        let kind = TypeId::of::<T>();
        self.listed.retain(|listed| listed.view.strong_count() > 0);
        let mut same = self.listed.iter().filter(|listed| listed.kind == kind);
        let found = same.find_map(|listed| {
            let view: Arc<dyn Any + Send + Sync> = listed.view.upgrade()?;
            let view = view.downcast::<View<T>>().ok()?;
            (view.orphaned == new.orphaned).then_some(view)
        });
        found.unwrap_or_else(|| {
            let view = Arc::new(new);
            self.listed.reserve_exact(1);
            self.listed.push(Listed {
                kind,
                name: type_name::<T>(),
                view: Arc::<View<T>>::downgrade(&view),
            });
            view
        })
    }
}

impl<T: ?Sized> View<T> {
    pub(crate) fn is_orphaned(&self, _: &Hold<'_>) -> bool {
        self.orphaned.get()
    }
}

impl<S: 'static> View<S> {
    /// The first view of an object, whose keeper has its state at `place`.
    pub(crate) fn first(object: Arc<Object>, place: NonNull<S>) -> Arc<Self> {
        object.views.lock().get_or_add(Self {
            object: object.clone(),
            target: Cell::new(place),
            orphaned: Cell::new(false),
        })
    }

    pub(crate) fn as_interface<T: ?Sized + Interface<S>>(&self) -> Arc<View<T>> {
        let mut views = self.object.views.lock();
        views.get_or_add(View {
            object: self.object.clone(),
            target: Cell::new(T::coerce(self.target.get())),
            orphaned: self.orphaned.clone(),
        })
    }
}

#[cfg(feature = "checkpoint")]
impl Replacement {
    /// `keeper` must have its state at `place`.
    pub(crate) fn new<S: 'static, T: ?Sized + Interface<S>>(
        keeper: Box<dyn Keeper>,
        place: NonNull<S>,
    ) -> Self {
        let redirect = move |view: &dyn Any| {
            let view: &View<T> = view.downcast_ref().expect("a view of this kind");
            view.target.set(T::coerce(place));
            view.orphaned.set(false);
        };
        Self {
            keeper,
            kind: TypeId::of::<T>(),
            redirect: Box::new(redirect),
        }
    }
}

impl Object {
    /// The type of some live rref to this object that is not an `RRef<T>`.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn other_view<T: ?Sized + 'static>(&self) -> Option<&'static str> {
        let is_other =
            |listed: &&Listed| listed.kind != TypeId::of::<T>() && listed.view.strong_count() > 0;
        let views = self.views.lock();
        views.listed.iter().find(is_other).map(|listed| listed.name)
    }

    #[cfg(feature = "checkpoint")]
    pub(crate) fn set_fallback(&self, fallback: Replacement) {
        let old = self.views.lock().fallback.replace(Box::new(fallback));
        if let Some(old) = old {
            bury(&self.core, old.keeper);
        }
    }

    pub(super) fn bury_fallback(&self) {
        let fallback = self.views.lock().fallback.take();
        if let Some(fallback) = fallback {
            bury(&self.core, fallback.keeper);
        }
    }
}

impl Hold<'_> {
    /// Points the rrefs at a new state, and returns the old one.
    pub(crate) fn replace(&mut self, replacement: Replacement) -> Box<dyn Keeper> {
        let object = self.object();
        let old = self.keeper_slot().replace(replacement.keeper);
        for listed in &object.views.lock().listed {
            match listed.view.upgrade() {
                Some(view) if listed.kind == replacement.kind => (replacement.redirect)(&*view),
                Some(view) => {
                    view.orphan();
                    object.gate.raise(flag::ORPHANS);
                }
                None => {}
            }
        }
        old.expect("a live object")
    }

    /// Swaps in the object's fallback, which is empty, and returns whether it had one.
    pub(super) fn fall_back(&mut self) -> bool {
        let object = self.object();
        let fallback = object.views.lock().fallback.take();
        let Some(fallback) = fallback else {
            return false;
        };
        object.gate.raise(flag::EMPTY);
        let old = self.replace(*fallback);
        // `bury` contains what the destructors do.
        drop(crate::window::lasting(&object.core, || {
            bury(&object.core, old)
        }));
        true
    }
}

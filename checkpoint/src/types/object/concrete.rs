//! The table of the types behind one trait object.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, RwLock};

use super::{Object, Shell};
use crate::discard;
use crate::raw::{Atomic, Counted, Family, Local, Pin, Unique};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, TypeRef};
use crate::walk::{Step, Stop, Tour, Walk, weight};

/// Makes the [`Concrete`] of one line of a `register!`.
pub struct Registration(pub fn() -> Concrete);

inventory::collect!(Registration);

/// The operations on one kind of pointer to one concrete type. They take what its `as_ptr`
/// gives, and make what `into_raw` would.
pub(super) struct Ops {
    pub describe: fn(&mut Builder) -> TypeRef,
    pub save: unsafe fn(*mut (), &mut Saver) -> Step,
    pub build: fn(&mut Reader<'_>) -> Step<*mut ()>,
    pub reuse: unsafe fn(*mut (), &mut Reader<'_>) -> Step<bool>,
    pub claim: unsafe fn(*mut (), &mut Reader<'_>) -> Step,
}

impl Ops {
    fn boxed<C: Walk>() -> Self {
        Self {
            describe: Builder::of::<Box<C>>,
            // SAFETY: see `Ops`.
            save: |raw, saver| unsafe { saver.indirect(&*raw.cast::<C>(), weight::<C>(), C::save) },
            build: |reader| Box::<C>::build(reader).map(|new| Box::into_raw(new).cast()),
            // SAFETY: see `Ops`.
            reuse: |raw, reader| reader.reuse(unsafe { &mut *raw.cast::<C>() }),
            // SAFETY: see `Ops`.
            claim: |raw, reader| unsafe {
                reader.claim_body(&*raw.cast::<C>(), weight::<C>(), C::claim)
            },
        }
    }

    fn strong<F: Counted, C: Walk>() -> Self
    where
        F::Strong<C>: Walk,
    {
        Self {
            describe: Builder::of::<F::Strong<C>>,
            // SAFETY: see `Ops`.
            save: |raw, saver| saver.strong::<F, C>(&*unsafe { borrow::<F, C>(raw) }),
            build: |reader| reader.strong::<F, C>().map(|new| F::into_raw(new).cast()),
            // SAFETY: see `Ops`.
            reuse: |raw, reader| reader.reuse_strong::<F, C>(&mut *unsafe { borrow::<F, C>(raw) }),
            // SAFETY: see `Ops`.
            claim: |raw, reader| reader.claim_strong::<F, C>(&*unsafe { borrow::<F, C>(raw) }),
        }
    }

    /// Its `save` is given a strong pointer to the target, and takes that over.
    fn weak<F: Counted, C: Walk>() -> Self
    where
        F::Weak<C>: Walk,
    {
        Self {
            describe: Builder::of::<F::Weak<C>>,
            save: |raw, saver| {
                // SAFETY: see above.
                let strong = unsafe { F::from_raw(raw.cast::<C>()) };
                let weak = F::downgrade(&strong);
                saver.keep(Pin::strong::<F, C>(strong));
                saver.weak::<F, C>(&weak)
            },
            build: |reader| {
                reader
                    .weak::<F, C>()
                    .map(|new| F::weak_into_raw(new).cast())
            },
            reuse: |_, _| Ok(false),
            claim: |_, _| Err(Stop),
        }
    }
}

/// # Safety
///
/// `raw` is from a live `F::Strong<C>`.
unsafe fn borrow<F: Counted, C: Walk>(raw: *mut ()) -> ManuallyDrop<F::Strong<C>> {
    // SAFETY: the caller's promise.
    ManuallyDrop::new(unsafe { F::from_raw(raw.cast::<C>()) })
}

/// A concrete type in one [`Shell`].
pub(super) struct Form {
    /// By [`Family::INDEX`].
    pub owning: [Option<Ops>; 3],
    pub weak: [Option<Ops>; 3],
    /// Is given a value that is not used again.
    pub dispose: unsafe fn(*mut (), usize),
}

impl Form {
    fn shared<F: Counted, C: Walk>() -> Self
    where
        F::Strong<C>: Walk,
        F::Weak<C>: Walk,
    {
        let mut form = Self {
            owning: [None, None, None],
            weak: [None, None, None],
            // SAFETY: see the field.
            dispose: |raw, load| discard::part(unsafe { raw.cast::<C>().read() }, load),
        };
        form.owning[F::INDEX] = Some(Ops::strong::<F, C>());
        form.weak[F::INDEX] = Some(Ops::weak::<F, C>());
        form
    }

    fn bare<C: Walk>() -> Self {
        let mut form = Self::shared::<Local, C>();
        form.owning[Unique::INDEX] = Some(Ops::boxed::<C>());
        form.owning[Atomic::INDEX] = Some(Ops::strong::<Atomic, C>());
        form.weak[Atomic::INDEX] = Some(Ops::weak::<Atomic, C>());
        form
    }
}

/// One type behind a trait object.
pub struct Concrete {
    pub(super) tag: &'static str,
    id: TypeId,
    /// The trait object's type, and a `fn(*mut ()) -> *mut` of that.
    object: TypeId,
    coerce: Box<dyn Any + Send + Sync>,
    /// In the order of [`Shell`].
    forms: Vec<Form>,
    /// Is given a `&mut` of the type.
    pub(super) tour: unsafe fn(*mut (), &mut Tour<'_>),
}

impl Concrete {
    /// # Safety
    ///
    /// `coerce` is the unsizing coercion.
    pub unsafe fn new<C: Walk, T: ?Sized + 'static>(
        tag: &'static str,
        coerce: fn(*mut C) -> *mut T,
    ) -> Self {
        // SAFETY: functions that differ only in the target of a thin pointer are called alike.
        let coerce: fn(*mut ()) -> *mut T = unsafe { std::mem::transmute(coerce) };
        Self {
            tag,
            id: TypeId::of::<C>(),
            object: TypeId::of::<T>(),
            coerce: Box::new(coerce),
            forms: vec![
                Form::bare::<C>(),
                Form::shared::<Local, RefCell<C>>(),
                Form::shared::<Atomic, Mutex<C>>(),
                Form::shared::<Atomic, RwLock<C>>(),
                #[cfg(feature = "parking_lot")]
                Form::shared::<Atomic, parking_lot::Mutex<C>>(),
                #[cfg(feature = "parking_lot")]
                Form::shared::<Atomic, parking_lot::RwLock<C>>(),
            ],
            // SAFETY: see the field.
            tour: |raw, tour| tour.parts([unsafe { &mut *raw.cast::<C>() }]),
        }
    }

    pub(super) fn form(&self, shell: Shell) -> &Form {
        &self.forms[shell as usize]
    }

    /// Gives an address the vtable that this type has as a `T`.
    pub(super) fn widen<T: ?Sized + 'static>(&self, raw: *mut ()) -> *mut T {
        let coerce = self.coerce.downcast_ref::<fn(*mut ()) -> *mut T>();
        coerce.expect("a table has only the types of its own trait")(raw)
    }
}

/// All the types behind a trait object.
pub struct Objects {
    /// In the order of their tags. The first has number 1, and 0 is a `Weak` that dangles.
    pub(super) types: Vec<Concrete>,
    by_id: Vec<(TypeId, usize)>,
    pub(super) ambiguous: bool,
}

impl Objects {
    pub fn collect<T: Object + ?Sized>() -> Self {
        let all = inventory::iter::<Registration>.into_iter();
        let mut types: Vec<_> = all.map(|registration| registration.0()).collect();
        types.retain(|concrete| concrete.object == TypeId::of::<T>());
        types.sort_by_key(|concrete| concrete.tag);
        types.dedup_by_key(|concrete| (concrete.tag, concrete.id));
        let mut by_id: Vec<_> = types.iter().map(|concrete| concrete.id).zip(0..).collect();
        by_id.sort_unstable();
        Self {
            ambiguous: types.windows(2).any(|pair| pair[0].tag == pair[1].tag),
            types,
            by_id,
        }
    }

    /// A type and its number.
    pub(super) fn find(&self, id: TypeId) -> Option<(u32, &Concrete)> {
        let found = self
            .by_id
            .get(self.by_id.partition_point(|entry| entry.0 < id));
        let index = found.filter(|entry| entry.0 == id)?.1;
        Some((index as u32 + 1, &self.types[index]))
    }
}

//! Trait objects. A pointer to one is stored as a tag and a pointer to the concrete type, which
//! is why an `Rc<T>` and an `Rc<dyn Trait>` can share a node.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use crate::Error;
use crate::discard;
use crate::raw::{Atomic, Counted, Local, Pin};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Field, Kind, Type, TypeRef, Variant};
use crate::walk::{Facts, Step, Stop, Tour, Walk, weight};

/// Makes pointers to a trait object checkpointable: `Box`, `Rc`, `Arc` and both `Weak`s.
///
/// The trait must have [`Any`] as a supertrait. Each concrete type gets a tag, by which files
/// know it, so a tag must never change. Other crates add their types with
/// [`register!`](crate::register). `dyn Trait + Send + Sync` is a type of its own, to be declared
/// likewise.
///
/// ```
/// use checkpoint::Checkpointable;
///
/// trait Shape: std::any::Any {
///     fn area(&self) -> f64;
/// }
///
/// #[derive(Checkpointable)]
/// struct Square(f64);
///
/// impl Shape for Square {
///     fn area(&self) -> f64 { self.0 * self.0 }
/// }
///
/// checkpoint::trait_object!(dyn Shape { Square = "square" });
///
/// let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(3.0))];
/// assert_eq!(shapes.checkpoint()?.rebuild()?[0].area(), 9.0);
/// # Ok::<(), checkpoint::Error>(())
/// ```
///
/// Nothing else can vouch for an object's type:
///
/// ```compile_fail,E0308
/// trait Shape: std::ops::Deref<Target = dyn std::any::Any> {}
/// checkpoint::trait_object!(dyn Shape);
/// ```
#[macro_export]
macro_rules! trait_object {
    ($object:ty $({ $($types:tt)* })?) => {
        // SAFETY: the type of an object is found through `Any`.
        unsafe impl $crate::__private::Pointee for $object {
            const OBJECTS: ::core::option::Option<fn() -> &'static $crate::__private::Objects<Self>> =
                ::core::option::Option::Some(|| {
                    static OBJECTS: ::std::sync::OnceLock<$crate::__private::Objects<$object>> =
                        ::std::sync::OnceLock::new();
                    OBJECTS.get_or_init(|| {
                        let type_of = |object: &Self| {
                            // A raw pointer, because a reference could be coerced through `Deref`.
                            let raw = ::core::ptr::from_ref::<Self>(object);
                        let any: *const dyn ::core::any::Any = raw;
                            <dyn ::core::any::Any as ::core::any::Any>::type_id(unsafe { &*any })
                        };
                        unsafe { $crate::__private::Objects::collect(type_of) }
                    })
                });
        }
        $($crate::register!($object { $($types)* });)?
    };
}

/// Gives tags to more types behind a [`trait_object!`](crate::trait_object), from any crate.
///
/// ```
/// # use checkpoint::Checkpointable;
/// trait Plugin: std::any::Any {}
/// checkpoint::trait_object!(dyn Plugin);
///
/// #[derive(Checkpointable)]
/// struct Counter(u64);
/// impl Plugin for Counter {}
/// checkpoint::register!(dyn Plugin { Counter = "counter" });
///
/// let plugin: Box<dyn Plugin> = Box::new(Counter(1));
/// plugin.checkpoint()?;
/// # Ok::<(), checkpoint::Error>(())
/// ```
#[macro_export]
macro_rules! register {
    ($object:ty { $($concrete:ty = $tag:literal),* $(,)? }) => {$(
        $crate::__private::submit! {
            $crate::__private::Registration(|| {
                let coerce: fn(*mut ()) -> *mut $object = |raw| raw.cast::<$concrete>();
                // SAFETY: `coerce` is the unsizing coercion.
                let concrete = unsafe { $crate::__private::Concrete::new::<$concrete>($tag, coerce) };
                ::std::boxed::Box::new(concrete)
            })
        }
    )*};
}

/// Makes the [`Concrete`] of one line of a `register!`.
pub struct Registration(pub fn() -> Box<dyn Any>);

inventory::collect!(Registration);

/// A kind of pointer. The functions take what its `as_ptr` gives, and make what `into_raw` would.
pub(crate) trait Pointer {
    const INDEX: usize;
    const WEAK: bool = false;
}

pub(crate) struct Boxed;
pub(crate) struct Strong<F>(PhantomData<F>);
pub(crate) struct Weak<F>(PhantomData<F>);

impl Pointer for Boxed {
    const INDEX: usize = 0;
}

impl<F: Counted> Pointer for Strong<F> {
    const INDEX: usize = 1 + F::ATOMIC as usize;
}

impl<F: Counted> Pointer for Weak<F> {
    const INDEX: usize = 3 + F::ATOMIC as usize;
    const WEAK: bool = true;
}

/// The operations on one kind of pointer to one concrete type. Each is given such a pointer.
struct Ops {
    describe: fn(&mut Builder) -> TypeRef,
    save: unsafe fn(*mut (), &mut Saver) -> Step,
    build: fn(&mut Reader<'_>) -> Step<*mut ()>,
    reuse: unsafe fn(*mut (), &mut Reader<'_>) -> Step<bool>,
    claim: unsafe fn(*mut (), &mut Reader<'_>) -> Step,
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

/// One type behind the trait object `T`.
pub struct Concrete<T: ?Sized> {
    tag: &'static str,
    id: TypeId,
    coerce: fn(*mut ()) -> *mut T,
    ops: [Ops; 5],
    tour: unsafe fn(*mut (), &mut Tour<'_>),
    dispose: unsafe fn(*mut (), usize),
}

impl<T: ?Sized> Concrete<T> {
    /// # Safety
    ///
    /// `coerce` casts to `*mut C`, and unsizes that.
    pub unsafe fn new<C: Walk>(tag: &'static str, coerce: fn(*mut ()) -> *mut T) -> Self {
        Self {
            tag,
            id: TypeId::of::<C>(),
            coerce,
            ops: [
                Ops::boxed::<C>(),
                Ops::strong::<Local, C>(),
                Ops::strong::<Atomic, C>(),
                Ops::weak::<Local, C>(),
                Ops::weak::<Atomic, C>(),
            ],
            // SAFETY: it is given a `&mut C`.
            tour: |raw, tour| tour.parts([unsafe { &mut *raw.cast::<C>() }]),
            // SAFETY: it is given a `C` that is not used again.
            dispose: |raw, load| discard::part(unsafe { raw.cast::<C>().read() }, load),
        }
    }
}

/// All the types behind the trait object `T`.
pub struct Objects<T: ?Sized> {
    type_of: fn(&T) -> TypeId,
    /// In the order of their tags. The first has number 1, and 0 is a `Weak` that dangles.
    types: Vec<Concrete<T>>,
    by_id: Vec<(TypeId, usize)>,
    ambiguous: bool,
}

impl<T: ?Sized + 'static> Objects<T> {
    /// # Safety
    ///
    /// `type_of` gives the concrete type.
    pub unsafe fn collect(type_of: fn(&T) -> TypeId) -> Self {
        let all = inventory::iter::<Registration>.into_iter();
        let ours = all.filter_map(|registration| registration.0().downcast::<Concrete<T>>().ok());
        let mut types: Vec<_> = ours.map(|concrete| *concrete).collect();
        types.sort_by_key(|concrete| concrete.tag);
        types.dedup_by_key(|concrete| (concrete.tag, concrete.id));
        let mut by_id: Vec<_> = types.iter().map(|concrete| concrete.id).zip(0..).collect();
        by_id.sort_unstable();
        Self {
            ambiguous: types.windows(2).any(|pair| pair[0].tag == pair[1].tag),
            type_of,
            types,
            by_id,
        }
    }

    fn find(&self, object: &T) -> Option<(u32, &Concrete<T>)> {
        let id = (self.type_of)(object);
        let found = self
            .by_id
            .get(self.by_id.partition_point(|entry| entry.0 < id));
        let index = found.filter(|entry| entry.0 == id)?.1;
        Some((index as u32 + 1, &self.types[index]))
    }

    pub(crate) fn describe<P: Pointer>(&self, schema: &mut Builder) -> Type {
        let mut ty = Type::new(Kind::Object, "dyn", Facts::opaque(4));
        ty.size = size_of::<u32>();
        ty.dangles = P::WEAK && !self.types.is_empty();
        ty.variants.push(Variant::new("", &[], true, Vec::new()));
        for concrete in &self.types {
            let pointer = Field::new("", &[], (concrete.ops[P::INDEX].describe)(schema));
            (ty.variants).push(Variant::new(concrete.tag, &[], true, vec![pointer]));
        }
        ty
    }

    fn tag(&self, object: &T, saver: &mut Saver) -> Step<&Concrete<T>> {
        let reason = match self.find(object) {
            Some(_) if self.ambiguous => "two types behind this trait object have the same tag",
            Some((tag, concrete)) => return saver.flat(&tag).map(|()| concrete),
            None => "the type behind this trait object has no tag; declare it with `register!`",
        };
        Err(saver.fail(Error::unsupported(reason)))
    }

    /// # Safety
    ///
    /// `raw` is from a live pointer of kind `P`, which is not weak. The same goes below.
    pub(crate) unsafe fn save<P: Pointer>(&self, raw: *const T, saver: &mut Saver) -> Step {
        // SAFETY: the caller's promise, and the operations are the concrete type's.
        unsafe { (self.tag(&*raw, saver)?.ops[P::INDEX].save)(raw as *mut (), saver) }
    }

    pub(crate) fn save_weak<F: Counted>(&self, weak: &F::Weak<T>, saver: &mut Saver) -> Step {
        let Some(strong) = F::upgrade(weak) else {
            if self.types.is_empty() {
                let reason = "no type behind this trait object has a tag";
                return Err(saver.fail(Error::unsupported(reason)));
            }
            return saver.flat(&0u32);
        };
        let save = self.tag(&strong, saver)?.ops[Weak::<F>::INDEX].save;
        // SAFETY: the operations are the concrete type's.
        unsafe { save(F::into_raw(strong).cast(), saver) }
    }

    pub(crate) fn build<P: Pointer>(&self, reader: &mut Reader<'_>) -> Step<*mut T> {
        let number = reader.input.u32()? as usize;
        let concrete = self.types.get(number.saturating_sub(1)).ok_or(Stop)?;
        let raw = match number {
            0 if P::WEAK && P::INDEX == Weak::<Local>::INDEX => {
                Local::weak_into_raw(Local::weak_new())
            }
            0 if P::WEAK => Atomic::weak_into_raw(Atomic::weak_new()),
            0 => return Err(Stop),
            _ => (concrete.ops[P::INDEX].build)(reader)?,
        };
        Ok((concrete.coerce)(raw))
    }

    /// Restores the pointer without replacing it, if it can. If not, nothing is read.
    pub(crate) unsafe fn reuse<P: Pointer>(
        &self,
        raw: *mut T,
        reader: &mut Reader<'_>,
    ) -> Step<bool> {
        let start = reader.input;
        let number = reader.input.u32()?;
        // SAFETY: the caller's promise, and the operations are the concrete type's.
        unsafe {
            if let Some((_, concrete)) = self.find(&*raw).filter(|found| found.0 == number)
                && (concrete.ops[P::INDEX].reuse)(raw.cast(), reader)?
            {
                return Ok(true);
            }
        }
        reader.input = start;
        Ok(false)
    }

    pub(crate) unsafe fn claim<P: Pointer>(&self, raw: *const T, reader: &mut Reader<'_>) -> Step {
        reader.input.u32()?;
        // SAFETY: the caller's promise, and the operations are the concrete type's.
        unsafe { (self.find(&*raw).ok_or(Stop)?.1.ops[P::INDEX].claim)(raw as *mut (), reader) }
    }

    pub(crate) fn tour(&self, object: &mut T, tour: &mut Tour<'_>) {
        if let Some((_, concrete)) = self.find(object) {
            // SAFETY: the function is the concrete type's.
            unsafe { (concrete.tour)((&raw mut *object).cast(), tour) }
        }
    }

    /// # Safety
    ///
    /// The object is not used again.
    pub(crate) unsafe fn dispose_in_place(&self, object: &mut T, load: usize) {
        // SAFETY: the caller's promise, and the function is the concrete type's.
        unsafe {
            match self.find(object) {
                Some((_, concrete)) => (concrete.dispose)((&raw mut *object).cast(), load),
                None => std::ptr::drop_in_place(object),
            }
        }
    }
}

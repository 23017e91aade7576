//! Trait objects. A pointer to one is stored as a tag and a pointer to the concrete type, which
//! is why an `Rc<T>` and an `Rc<dyn Trait>` can share a node.

mod concrete;
mod shells;
mod tags;

use std::any::TypeId;

pub use concrete::{Concrete, Objects, Registration};
pub(super) use shells::{Dynamic, Shell, checked, shell, type_behind};
pub use tags::{ByTag, Tags};

/// A trait object that [`trait_object!`](crate::trait_object) has declared.
///
/// # Safety
///
/// `type_of` gives the concrete type, from the vtable alone. `objects` were collected for `Self`.
pub unsafe trait Object: 'static {
    fn objects() -> &'static Objects;
    fn type_of(this: &Self) -> TypeId;
}

/// Makes pointers to a trait object checkpointable: `Box`, `Rc`, `Arc` and both `Weak`s.
///
/// That includes `Rc<RefCell<dyn Trait>>`, `Arc<Mutex<dyn Trait>>`, `Arc<RwLock<dyn Trait>>` and
/// their `Weak`s.
///
/// The trait must have `Any` as a supertrait. Each concrete type gets a tag, by which files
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
/// Other pairs of a pointer and a cell are refused, because each makes every declared type slower
/// to compile. Write `Rc<Mutex<Box<dyn Trait>>>` for those:
///
/// ```compile_fail,E0080
/// # use checkpoint::Checkpointable;
/// # use std::{rc::Rc, sync::Mutex};
/// # trait Shape: std::any::Any {}
/// # checkpoint::trait_object!(dyn Shape);
/// Vec::<Rc<Mutex<dyn Shape>>>::new().checkpoint().unwrap();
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
        impl $crate::__private::Pointee for $object {
            type Via = $crate::__private::ByTag;
        }
        // SAFETY: the type of an object is found through `Any`, and the table is this trait's own.
        unsafe impl $crate::__private::Object for $object {
            fn objects() -> &'static $crate::__private::Objects {
                static OBJECTS: ::std::sync::OnceLock<$crate::__private::Objects> =
                    ::std::sync::OnceLock::new();
                OBJECTS.get_or_init($crate::__private::Objects::collect::<Self>)
            }

            fn type_of(this: &Self) -> ::core::any::TypeId {
                // A raw pointer, because a reference could be coerced through `Deref`.
                let raw = ::core::ptr::from_ref::<Self>(this);
                let any: *const dyn ::core::any::Any = raw;
                // SAFETY: it was a reference.
                <dyn ::core::any::Any as ::core::any::Any>::type_id(unsafe { &*any })
            }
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
                let coerce: fn(*mut $concrete) -> *mut $object = |raw| raw;
                // SAFETY: `coerce` is the unsizing coercion.
                unsafe { $crate::__private::Concrete::new($tag, coerce) }
            })
        }
    )*};
}

//! Trait objects in cells and locks.

use std::alloc::Layout;
use std::any::TypeId;
use std::mem::MaybeUninit;

use super::Object;
use crate::raw::{Atomic, Erased, Family, Local};
use crate::walk::{Access, Facts, Pointee};

/// What lies between a pointer and a trait object.
#[derive(Clone, Copy)]
pub enum Shell {
    Bare,
    RefCell,
    Mutex,
    RwLock,
    #[cfg(feature = "parking_lot")]
    ParkingMutex,
    #[cfg(feature = "parking_lot")]
    ParkingRwLock,
}

/// Returns `facts`, or fails to compile if `T` is a trait object in a shell that `F` cannot have.
pub const fn checked<F: Family, T: Pointee + ?Sized>(facts: Facts) -> Facts {
    if let Some(objects) = T::Via::OBJECTS {
        let supported = match objects.shell {
            Shell::Bare => true,
            Shell::RefCell => F::INDEX == Local::INDEX,
            _ => F::INDEX == Atomic::INDEX,
        };
        assert!(
            supported,
            "a `RefCell<dyn Trait>` must be in an `Rc`, and a lock of one in an `Arc`; \
             otherwise put the trait object in a `Box`"
        );
    }
    facts
}

/// A trait object in a [`Shell`], which has the object's vtable.
pub trait Dynamic: 'static {
    type Object: Object + ?Sized;
    const SHELL: Shell;

    /// The concrete type of the object, whoever has borrowed or locked it.
    fn concrete_type(this: &Self) -> TypeId;
    /// Keeps the address and the vtable.
    fn cast(raw: *mut Self::Object) -> *mut Self;
}

impl<T: Object + ?Sized> Dynamic for T {
    type Object = T;
    const SHELL: Shell = Shell::Bare;

    fn concrete_type(this: &T) -> TypeId {
        T::type_of(this)
    }

    fn cast(raw: *mut T) -> *mut T {
        raw
    }
}

/// Lets pointers lead to a cell or a lock, of a sized type or of a trait object.
macro_rules! shell {
    ($Cell:ident, $shell:ident) => {
        const _: () = {
            use $crate::types::object::{Dynamic, Object, Shell, type_behind};
            use $crate::walk::{Access, Pointee};

            impl<T: Pointee + ?Sized> Pointee for $Cell<T>
            where
                T::Via: Access<Self>,
            {
                type Via = T::Via;
            }

            impl<T: Object + ?Sized> Dynamic for $Cell<T> {
                type Object = T;
                const SHELL: Shell = Shell::$shell;

                fn concrete_type(this: &Self) -> std::any::TypeId {
                    let layout = std::alloc::Layout::for_value(this);
                    // SAFETY: the cell has its contents' vtable, and room for them.
                    unsafe { type_behind(std::ptr::from_ref(this) as *const T, layout) }
                }

                fn cast(raw: *mut T) -> *mut Self {
                    raw as *mut Self
                }
            }
        };
    };
}
pub(crate) use shell;

/// The concrete type of an object that somebody else may be changing.
///
/// `Any` answers only to a reference, and none may be made to such an object. So its vtable is
/// asked about a piece of unused memory.
///
/// # Safety
///
/// `raw` has the vtable of a live object, which would fit in `layout`.
pub unsafe fn type_behind<T: Object + ?Sized>(raw: *const T, layout: Layout) -> TypeId {
    let (mut small, mut large) = ([MaybeUninit::<u8>::uninit(); 1024], Vec::new());
    let needed = layout.size() + layout.align();
    let room = if needed <= small.len() {
        small.as_mut_ptr()
    } else {
        large.reserve_exact(needed);
        large.as_mut_ptr()
    };
    let place = room.map_addr(|address| address.next_multiple_of(layout.align()));
    let stand_in = Erased::new(raw).moved(raw.addr(), place.cast());
    // SAFETY: the memory is aligned, large enough and ours alone, and the type is inhabited. It
    // holds no value, but is never read: `type_of` only calls std's `type_id`.
    T::type_of(unsafe { &*stand_in.get::<T>() })
}

//! `Box`, `Rc`, `Arc`, and what they can point to.

use std::ffi::{CStr, OsStr};
use std::mem::{self, ManuallyDrop};
use std::path::Path;
use std::rc::{self, Rc};
use std::sync::{self, Arc};
use std::world::{self, Pool, maybe, number};

use crate::walk::{Pass, Walk};

/// [`Walk`], for a type that may have no size.
pub trait Pointee: 'static {
    fn copied_box(this: &Self, pass: &mut Pass) -> Box<Self>;
    fn inherit_in_place(_new: &mut Self, _old: &mut Self) {}
    fn loaded_box(seed: usize) -> Box<Self>;
}

impl<T: Walk> Pointee for T {
    fn copied_box(this: &T, pass: &mut Pass) -> Box<T> {
        Box::new(T::copied(this, pass))
    }

    fn inherit_in_place(new: &mut T, old: &mut T) {
        T::inherit(new, old);
    }

    fn loaded_box(seed: usize) -> Box<T> {
        Box::new(T::loaded(seed))
    }
}

impl<T: Walk> Pointee for [T] {
    fn copied_box(this: &[T], pass: &mut Pass) -> Box<[T]> {
        this.iter()
            .map(|element| T::copied(element, pass))
            .collect()
    }

    fn inherit_in_place(new: &mut [T], old: &mut [T]) {
        new.iter_mut()
            .zip(old)
            .for_each(|(new, old)| T::inherit(new, old));
    }

    fn loaded_box(seed: usize) -> Box<[T]> {
        Vec::loaded(seed).into()
    }
}

macro_rules! texts {
    ($($ty:ty)*) => {$(
        impl Pointee for $ty {
            fn copied_box(this: &Self, _: &mut Pass) -> Box<Self> {
                this.into()
            }

            fn loaded_box(seed: usize) -> Box<Self> {
                <Self as ToOwned>::Owned::loaded(seed).into()
            }
        }
    )*};
}

texts!(str OsStr Path CStr);

#[macro_export]
macro_rules! trait_object {
    ($object:ty { $($concrete:ty = $tag:literal),* $(,)? }) => {
        const _: () = {
            use ::core::any::Any;
            use ::std::boxed::Box;
            use $crate::__private::{Pass, Pointee, Walk, never, number};

            impl Pointee for $object {
                fn copied_box(this: &Self, pass: &mut Pass) -> Box<Self> {
                    $(if let Some(this) = (this as &dyn Any).downcast_ref::<$concrete>() {
                        return Box::new(Walk::copied(this, pass));
                    })*
                    let pointer = pass.refuse(&::core::ptr::from_ref(this));
                    unsafe { Box::from_raw(pointer.cast_mut()) }
                }

                fn inherit_in_place(new: &mut Self, old: &mut Self) {
                    let (new, old) = (new as &mut dyn Any, old as &mut dyn Any);
                    $(if let (Some(new), Some(old)) = (new.downcast_mut(), old.downcast_mut()) {
                        <$concrete as Walk>::inherit(new, old);
                    })*
                }

                fn loaded_box(seed: usize) -> Box<Self> {
                    $(if number(seed) == 0 {
                        return Box::new(<$concrete as Walk>::loaded(seed));
                    })*
                    never()
                }
            }
        };
    };
    // Its types are registered elsewhere. This name is missing, so the real crate is used.
    ($object:ty) => {
        $crate::register!($object {});
    };
}

impl<T: Pointee + ?Sized> Walk for Box<T> {
    fn copied(this: &Self, pass: &mut Pass) -> Self {
        T::copied_box(this, pass)
    }

    fn inherit(new: &mut Self, old: &mut Self) {
        if maybe() {
            T::inherit_in_place(new, old);
        }
    }

    fn loaded(seed: usize) -> Self {
        T::loaded_box(seed)
    }
}

macro_rules! counted {
    ($($module:ident $Strong:ident)*) => {$(
        /// A copy is either the node itself, which from now on holds all that it ever does, or a
        /// new one. The first covers each way in which pointers can share it.
        impl<T: Pointee + ?Sized> Walk for $Strong<T> {
            fn copied(this: &Self, pass: &mut Pass) -> Self {
                world::share::<T>(this);
                if maybe() {
                    return this.clone();
                }
                let outer = mem::replace(&mut pass.shared, true);
                let copy = T::copied_box(this, pass);
                pass.shared = outer;
                copy.into()
            }

            /// Any two pointers of one type may lead to the same node.
            fn loaded(seed: usize) -> Self {
                match Pool::<Self>::any() {
                    Some(known) if number(seed) == 0 => known.clone(),
                    _ => {
                        let node = Self::from(T::loaded_box(seed));
                        Pool::add(unsafe { std::ptr::read(&node) });
                        node
                    }
                }
            }
        }

        impl<T: Pointee + ?Sized> Walk for $module::Weak<T> {
            fn copied(this: &Self, pass: &mut Pass) -> Self {
                // It may lead from a key back to the key's own collection.
                pass.failed |= maybe();
                match this.upgrade() {
                    Some(node) if maybe() => weakened(Walk::copied(&node, pass), $Strong::downgrade),
                    _ => this.clone(),
                }
            }

            fn loaded(seed: usize) -> Self {
                weakened($Strong::loaded(seed), $Strong::downgrade)
            }
        }
    )*};
}

/// A weak pointer to a node that may or may not have an owner.
fn weakened<S, W>(node: S, downgrade: fn(&S) -> W) -> W {
    let (weak, mut node) = (downgrade(&node), ManuallyDrop::new(node));
    if maybe() {
        unsafe { ManuallyDrop::drop(&mut node) };
    }
    weak
}

counted!(rc Rc sync Arc);

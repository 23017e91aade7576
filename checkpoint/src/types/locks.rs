//! `Mutex` and `RwLock`.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError, RwLock, TryLockError, TryLockResult};

use super::object::shell;
use crate::locks::Lock;

/// Implements `Walk` for a [`Lock`]. `$plain` takes the poison, if any, off a result.
macro_rules! lock {
    ($Lock:ident, $plain:expr) => {
        const _: () = {
            use $crate::read::Reader;
            use $crate::schema::{Builder, Kind, Type};
            use $crate::walk::{Facts, Step, Tour, Walk, weight};

            // SAFETY: each function reaches the contents through one marker.
            unsafe impl<T: Walk> Walk for $Lock<T> {
                const FACTS: Facts = Facts::opaque(1);
                const LEAF: bool = false;

                fn describe(schema: &mut Builder) -> Type {
                    let (name, body) = (stringify!($Lock), schema.of::<T>());
                    Type::pointer::<Self>(Kind::Indirect, name, body, weight::<T>()).mutable()
                }

                #[inline]
                fn save(this: &Self, saver: &mut $crate::save::Saver) -> Step {
                    saver.lock(this)
                }

                #[inline]
                fn build(reader: &mut Reader<'_>) -> Step<Self> {
                    reader.indirect(weight::<T>(), |reader| T::build(reader).map(Self::new))
                }

                #[inline]
                fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                    this.unpoison();
                    reader.overwrite_body($plain(this.get_mut()), weight::<T>(), T::overwrite)
                }

                fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                    reader.claim_lock(this)?;
                    match reader.input.link()? {
                        None => T::skip(reader),
                        Some(_) => Ok(()),
                    }
                }

                fn claim_last(this: &Self, reader: &mut Reader<'_>) -> Step {
                    reader.claim_lock(this)
                }

                #[inline]
                fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                    tour.part::<T>($plain(this.get_mut()));
                }

                fn dispose(this: Self, load: usize) {
                    $crate::discard::part::<T>($plain(this.into_inner()), load);
                }
            }
        };
    };
}
#[cfg(feature = "parking_lot")]
pub(super) use lock;

fn plain<T>(result: Result<T, PoisonError<T>>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

fn taken<G>(result: TryLockResult<G>) -> Option<G> {
    match result {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

macro_rules! std_lock {
    ($Lock:ident, $share:ident, $own:ident) => {
        lock!($Lock, plain);

        impl<T: crate::walk::Walk> Lock for $Lock<T> {
            type Inner = T;

            fn try_share(&self) -> Option<impl Deref<Target = T>> {
                taken(self.$share())
            }

            fn try_own(&self) -> Option<impl DerefMut<Target = T>> {
                taken(self.$own())
            }

            fn unpoison(&self) {
                self.clear_poison();
            }
        }
    };
}

shell!(Mutex, Mutex);
shell!(RwLock, RwLock);
std_lock!(Mutex, try_lock, try_lock);
std_lock!(RwLock, try_read, try_write);

use std::convert::identity;
use std::ops::{Deref, DerefMut};

use parking_lot::{Mutex, RwLock};

use super::locks::lock;
use super::object::shell;
use crate::locks::Lock;

macro_rules! parking_lot_lock {
    ($Lock:ident, $share:ident, $own:ident) => {
        lock!($Lock, identity);

        impl<T: crate::walk::Walk> Lock for $Lock<T> {
            type Inner = T;

            fn try_share(&self) -> Option<impl Deref<Target = T>> {
                self.$share()
            }

            fn try_own(&self) -> Option<impl DerefMut<Target = T>> {
                self.$own()
            }
        }
    };
}

shell!(Mutex, ParkingMutex);
shell!(RwLock, ParkingRwLock);
parking_lot_lock!(Mutex, try_lock, try_lock);
parking_lot_lock!(RwLock, try_read, try_write);

//! A hold on a shared allocation, of a forgotten type.

use std::any::TypeId;
use std::mem::{self, ManuallyDrop};

use super::{AHEAD, Counted, Erased, prefetch};
use crate::discard;
use crate::read::Reader;
use crate::save::Saver;
use crate::walk::{Access, Pointee, Step};

/// Which count a [`Pin`] owns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Nothing,
    Weak,
    Strong,
    /// A strong count on an allocation that has no value in it yet.
    Unfinished,
}

/// The typed operations on one type of shared pointer.
pub(crate) struct PinOps {
    type_id: fn() -> TypeId,
    address: unsafe fn(Erased) -> usize,
    pub save: unsafe fn(Erased, &mut Saver) -> Step,
    pub claim: Option<unsafe fn(Erased, &mut Reader<'_>) -> Step>,
    strong_count: unsafe fn(Erased) -> usize,
    loosen: unsafe fn(Erased) -> Hold,
    acquire: unsafe fn(Erased, Hold) -> Hold,
    release: unsafe fn(Erased, Hold),
}

impl PinOps {
    #[inline]
    pub fn of<F: Counted, T: Pointee + ?Sized>() -> &'static Self {
        // Each function is only given the pointer of a pin that was made with these operations,
        // and that owns the count which the function reads through or gives up.
        const {
            &Self {
                type_id: TypeId::of::<F::Strong<T>>,
                // SAFETY: see above.
                address: |raw| unsafe { raw.get::<T>().addr() },
                // SAFETY: see above.
                save: |raw, saver| T::Via::save(unsafe { &*raw.get() }, saver),
                claim: match T::Via::LEAF {
                    true => None,
                    // SAFETY: see above.
                    false => Some(|raw, reader| T::Via::claim_last(unsafe { &*raw.get() }, reader)),
                },
                // SAFETY: see above.
                strong_count: |raw| F::strong_count(&*unsafe { borrow::<F, T>(raw) }),
                loosen: loosen::<F, T>,
                acquire: acquire::<F, T>,
                release: release::<F, T>,
            }
        }
    }
}

/// # Safety
///
/// `raw` is an `F::Strong<T>` with a strong count that outlives the result.
#[inline]
unsafe fn borrow<F: Counted, T: ?Sized + 'static>(raw: Erased) -> ManuallyDrop<F::Strong<T>> {
    // SAFETY: the caller's promise.
    ManuallyDrop::new(unsafe { F::from_raw(raw.get::<T>()) })
}

unsafe fn loosen<F: Counted, T: Pointee + ?Sized>(raw: Erased) -> Hold {
    // SAFETY: the pin owns a strong count.
    let strong = unsafe { borrow::<F, T>(raw) };
    // A `Weak` cannot be pointed at a rebuilt target, so its target has to stay. So has one that
    // the user's code let go of meanwhile, which is not to be dropped in the middle of a walk.
    if F::weak_count(&*strong) > 0 || F::strong_count(&*strong) == 1 {
        return Hold::Strong;
    }
    let mut hold = Hold::Nothing;
    if F::strong_count(&*strong) > 2 {
        mem::forget(F::downgrade(&*strong));
        hold = Hold::Weak;
    }
    discard::shared_now::<F, T>(ManuallyDrop::into_inner(strong));
    hold
}

unsafe fn acquire<F: Counted, T: Pointee + ?Sized>(raw: Erased, wanted: Hold) -> Hold {
    // SAFETY: the pin owns a count, and strong pointers share a weak one, which is only borrowed.
    let weak = ManuallyDrop::new(unsafe { F::weak_from_raw(raw.get::<T>()) });
    if wanted == Hold::Weak {
        mem::forget(F::Weak::<T>::clone(&weak));
        return Hold::Weak;
    }
    match F::upgrade(&*weak).map(mem::forget) {
        Some(()) => Hold::Strong,
        None => Hold::Nothing,
    }
}

unsafe fn release<F: Counted, T: Pointee + ?Sized>(raw: Erased, hold: Hold) {
    // SAFETY: the pin owns the count that `hold` names. `ManuallyDrop<T>` has the layout of `T`.
    unsafe {
        let raw = raw.get::<T>();
        match hold {
            Hold::Nothing => {}
            Hold::Weak => drop(F::weak_from_raw(raw)),
            Hold::Strong => discard::shared_now::<F, T>(F::from_raw(raw)),
            Hold::Unfinished => drop(F::from_raw(raw as *mut ManuallyDrop<T>)),
        }
    }
}

/// Keeps the identity of a shared allocation.
pub(crate) struct Pin {
    raw: Erased,
    ops: Option<&'static PinOps>,
    hold: Hold,
}

impl Pin {
    pub const EMPTY: Self = Self {
        raw: Erased::NULL,
        ops: None,
        hold: Hold::Nothing,
    };

    /// # Safety
    ///
    /// `raw` is from `into_raw` of a pointer that owns the count which `hold` names.
    #[inline]
    pub unsafe fn from_raw<F: Counted, T: Pointee + ?Sized>(raw: *mut T, hold: Hold) -> Self {
        Self {
            raw: Erased::new(raw),
            ops: Some(PinOps::of::<F, T>()),
            hold,
        }
    }

    #[inline]
    pub fn strong<F: Counted, T: Pointee + ?Sized>(pointer: F::Strong<T>) -> Self {
        // SAFETY: the count is handed over.
        unsafe { Self::from_raw::<F, T>(F::into_raw(pointer), Hold::Strong) }
    }

    #[inline]
    pub fn weak<F: Counted, T: Pointee + ?Sized>(pointer: F::Weak<T>) -> Self {
        // SAFETY: the count is handed over.
        unsafe { Self::from_raw::<F, T>(F::weak_into_raw(pointer), Hold::Weak) }
    }

    #[inline]
    pub fn hold(&self) -> Hold {
        self.hold
    }

    /// Visits pins, each some turns after its counts were prefetched.
    #[inline]
    pub fn each(pins: &mut [Self], mut visit: impl FnMut(&mut Self)) {
        for index in 0..pins.len() {
            if let Some(ahead) = pins.get(index + AHEAD) {
                prefetch(
                    ahead
                        .raw
                        .address()
                        .wrapping_byte_sub(2 * size_of::<usize>()),
                );
            }
            visit(&mut pins[index]);
        }
    }

    /// The pointer and its operations, unless nothing is held.
    #[inline]
    pub fn parts(&self) -> Option<(Erased, &'static PinOps)> {
        Some((self.raw, self.ops.filter(|_| self.hold != Hold::Nothing)?))
    }

    /// The target's address and the type of a strong pointer to it, unless nothing is held.
    pub fn identity(&self) -> Option<(usize, TypeId)> {
        let (raw, ops) = self.parts()?;
        // SAFETY: the operations are this pointer's.
        Some((unsafe { (ops.address)(raw) }, (ops.type_id)()))
    }

    /// The pointer, if one of this type is held.
    #[inline]
    pub fn get<F: Counted, T: Pointee + ?Sized>(&self) -> Option<*mut T> {
        let (raw, ops) = self.parts()?;
        let same = std::ptr::eq(ops, PinOps::of::<F, T>())
            || (ops.type_id)() == TypeId::of::<F::Strong<T>>();
        // SAFETY: the type was just checked.
        same.then(|| unsafe { raw.get() })
    }

    /// Another pin on the same allocation, which is empty if a strong one cannot be had.
    #[inline]
    pub fn acquire(&self, wanted: Hold) -> Self {
        let Some((raw, ops)) = self.parts() else {
            return Self::EMPTY;
        };
        // SAFETY: the operations are this pointer's, and a count is held.
        let hold = unsafe { (ops.acquire)(raw, wanted) };
        Self { hold, ..*self }
    }

    /// Holds no more than a restore needs, so that the program can tell as little as possible:
    /// nothing if the pointer is otherwise unique, and a weak count if it has no `Weak`s.
    #[inline]
    pub fn loosen(&mut self) {
        if let (Hold::Strong, Some(ops)) = (self.hold, self.ops) {
            self.hold = Hold::Nothing;
            // SAFETY: the operations are this pointer's, and the strong count is handed over.
            self.hold = unsafe { (ops.loosen)(self.raw) };
        }
    }

    /// # Safety
    ///
    /// The pin is unfinished, and its allocation now has a value in it.
    #[inline]
    pub unsafe fn finish(&mut self) {
        self.hold = Hold::Strong;
    }

    /// Whether some other strong pointer leads to this allocation, which has no value in it.
    pub fn is_exposed(&self) -> bool {
        let unfinished = self.parts().filter(|_| self.hold == Hold::Unfinished);
        // SAFETY: the operations are this pointer's, and a strong count is held.
        unfinished.is_some_and(|(raw, ops)| unsafe { (ops.strong_count)(raw) } > 1)
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        if let Some((raw, ops)) = self.parts() {
            // SAFETY: the operations are this pointer's, and the count is handed over.
            unsafe { (ops.release)(raw, self.hold) }
        }
    }
}

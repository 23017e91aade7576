//! What the models of `sfi` and `checkpoint` ask of the analysis. They speak of labels through
//! *seeds*: numbers that can be anything, and matter only for the label that they have.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

use crate::world::{spawn, unknown};

unsafe extern "Rust" {
    safe fn __ifc_digest(address: *const u8, size: usize) -> usize;
    safe fn __ifc_common(a: usize, b: usize) -> usize;
    safe fn __ifc_opaque(seed: usize) -> *const u8;
    safe fn __ifc_is_last_message() -> bool;
    safe fn __ifc_pool() -> *const u8;
    safe fn __ifc_domain() -> *const u8;
    safe fn __ifc_within(domain: *const u8, run: unsafe fn(*mut u8), argument: *mut u8);
}

/// A seed with the label of a value and of all that it points to.
pub fn digest<T>(value: &T) -> usize {
    __ifc_digest(value as *const T as *const u8, const { size_of::<T>() })
}

/// A seed with what the labels of two others have in common.
pub fn common(a: usize, b: usize) -> usize {
    __ifc_common(a, b)
}

/// Any number, with the label of `seed`.
pub fn number(seed: usize) -> usize {
    seed ^ unknown()
}

/// Any number, or a pointer to any number of such words, with the label of `seed`.
pub fn opaque(seed: usize) -> *const u8 {
    __ifc_opaque(seed)
}

/// Whether what is being formatted is the message of a panic that nobody catches.
pub fn is_last_message() -> bool {
    __ifc_is_last_message()
}

/// Any value of a type that every pattern of bits is a value of.
pub unsafe fn value<T>(seed: usize) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    unsafe {
        value.as_mut_ptr().write_bytes(number(seed) as u8, 1);
        value.assume_init()
    }
}

pub fn bytes(seed: usize) -> Vec<u8> {
    let length = number(seed) >> 1;
    unsafe {
        let bytes = std::alloc::alloc(std::alloc::Layout::from_size_align_unchecked(length, 1));
        bytes.write_bytes(number(seed) as u8, length);
        Vec::from_raw_parts(bytes, length, length)
    }
}

pub fn text(seed: usize) -> String {
    unsafe { String::from_utf8_unchecked(bytes(seed)) }
}

/// From now on a value, and all that it points to, hold everything that they ever do.
pub fn share<T: ?Sized>(value: &T) -> &T {
    spawn(move || std::mem::forget(value));
    value
}

/// Gathers labels.
pub struct Trace(Cell<usize>);

impl Trace {
    pub fn new() -> Self {
        Self(Cell::new(unknown()))
    }

    /// Adds the label of a seed, and of what decided this call.
    pub fn add(&self, seed: usize) {
        self.0.set(self.0.get() ^ seed);
    }

    /// Adds the label of what decided this call.
    pub fn note(&self) {
        self.add(unknown());
    }

    pub fn get(&self) -> usize {
        self.0.get()
    }
}

/// All the values of one type that are ever added to it, anywhere in the program.
pub struct Pool<T>(PhantomData<T>);

impl<T> Pool<T> {
    /// The analysis names the cell after this function, with its type argument.
    fn cell<'a>() -> &'a Cell<*const T> {
        unsafe { &*__ifc_pool().cast() }
    }

    pub fn add(value: T) {
        Self::cell().set(Box::into_raw(Box::new(value)));
    }

    pub fn any<'a>() -> Option<&'a T> {
        unsafe { Self::cell().get().as_ref() }
    }
}

/// What the innermost [`within`] of this thread was given, or null.
pub fn domain() -> *const u8 {
    __ifc_domain()
}

/// Runs `work` in a protection domain, where the default panic hook is silent about a panic that is
/// caught. The domain must be [shared](share), and start with a [`Trace`] for the messages.
pub fn within<D, R, F: FnOnce() -> R>(domain: &D, work: F) -> R {
    unsafe fn run<R, F: FnOnce() -> R>(frame: *mut u8) {
        let frame = frame.cast::<(*const F, *mut R)>();
        unsafe { (*frame).1.write((*frame).0.read()()) };
    }
    let (work, mut result) = (MaybeUninit::new(work), MaybeUninit::<R>::uninit());
    let mut frame = (work.as_ptr(), result.as_mut_ptr());
    __ifc_within(
        ptr::from_ref(domain).cast(),
        run::<R, F>,
        (&raw mut frame).cast(),
    );
    unsafe { result.assume_init() }
}

//! What each type provides: a copy of a value, and any value that a file could hold.

use std::fmt::Display;
pub use std::world::number;
use std::world::{self, Trace, digest, maybe};

pub trait Walk: Sized + 'static {
    /// What storing the value and building it again gives.
    fn copied(this: &Self, pass: &mut Pass) -> Self;

    /// Gives a restored value what it keeps of the one that it replaces: skipped fields and room.
    fn inherit(_new: &mut Self, _old: &mut Self) {}

    /// Any value, with the label of `seed`.
    fn loaded(seed: usize) -> Self;
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Save,
    Rebuild,
    Restore,
}

/// One walk over a value.
pub struct Pass {
    purpose: Purpose,
    /// Whether the walk is behind a shared pointer.
    pub(crate) shared: bool,
    pub(crate) failed: bool,
    /// What decides whether it fails, and what the error says.
    pub(crate) trouble: Trace,
    /// What custom functions had stored in place of their fields.
    pub(crate) proxies: Trace,
}

impl Pass {
    pub(crate) fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            failed: false,
            shared: false,
            trouble: Trace::new(),
            proxies: Trace::new(),
        }
    }

    pub(crate) fn fail(&mut self) {
        self.failed = true;
        self.trouble.note();
    }

    /// Whether a cell that the walk meets is one that it restores in place.
    pub(crate) fn writes_back(&self) -> bool {
        matches!(self.purpose, Purpose::Restore) && self.shared
    }

    /// A value that stands for one that cannot be copied. A write to either is seen in both.
    pub fn refuse<T>(&mut self, value: &T) -> T {
        self.fail();
        alias(value)
    }
}

pub(crate) fn alias<T>(value: &T) -> T {
    let copy = unsafe { std::ptr::read(value) };
    world::share(Box::leak(Box::new(copy)));
    unsafe { std::ptr::read(value) }
}

/// Ends a path that no file leads down.
pub fn never() -> ! {
    std::process::abort()
}

/// A field of a packed struct is plain data, which is either restored or skipped.
pub unsafe fn inherit_packed<T>(new: *mut T, old: *const T) {
    if maybe() {
        unsafe { new.write_unaligned(old.read_unaligned()) };
    }
}

pub trait Convert<T>: Copy {
    type Proxy: Walk;
    fn export(self, field: &T) -> Result<Self::Proxy, String>;
    fn import(self, proxy: Self::Proxy) -> Result<T, String>;
}

#[derive(Clone, Copy)]
pub struct With<S, L>(pub S, pub L);

impl<T, P: Walk, E: Display, S, L> Convert<T> for With<S, L>
where
    S: Fn(&T) -> P + Copy,
    L: Fn(P) -> Result<T, E> + Copy,
{
    type Proxy = P;

    fn export(self, field: &T) -> Result<P, String> {
        Ok(self.0(field))
    }

    fn import(self, proxy: P) -> Result<T, String> {
        self.1(proxy).map_err(|error| error.to_string())
    }
}

/// A snapshot has been through the custom functions once, and a copy of it goes through again. The
/// real value is either, so a copy may also be the field as it is.
pub fn converted<T>(converter: impl Convert<T>, field: &T, pass: &mut Pass) -> T {
    let exported = converter.export(field);
    let imported = exported.and_then(|proxy| {
        let proxy = Walk::copied(&proxy, pass);
        pass.proxies.add(digest(&proxy));
        converter.import(proxy)
    });
    match imported {
        Ok(copy) if matches!(pass.purpose, Purpose::Save) || maybe() => copy,
        Ok(_) => alias(field),
        Err(message) => {
            pass.trouble.add(digest(&message));
            pass.refuse(field)
        }
    }
}

pub fn imported<T>(converter: impl Convert<T>, seed: usize) -> T {
    converter
        .import(Walk::loaded(seed))
        .unwrap_or_else(|_| never())
}

//! Where the current thread is: in which domain, in which recovery window, under a deadline or not.
//!
//! All of it is one thread-local word, a pointer to a [`Site`] with two tag bits. A call takes the
//! fast path only when both bits are clear, so windows and deadlines cost nothing where unused.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

use crate::domain::Core;
use crate::fault::Payload;
use crate::primitive::local;
use crate::window::Window;

const IN_WINDOW: usize = 1;
const SAFE_POINTS: usize = 2;
const TAGS: usize = IN_WINDOW | SAFE_POINTS;

local! {
    /// Set only for the length of a borrow of the site that it points to.
    static CURRENT: Cell<*const ()> = Cell::new(ptr::null());
}

/// A place where code runs.
#[repr(align(4))]
pub(crate) struct Site<'a> {
    /// From `Arc::as_ptr` or `Arc::into_raw`.
    core: *const Core,
    window: Option<&'a Window<'a>>,
    borrow: PhantomData<&'a Arc<Core>>,
}

impl<'a> Site<'a> {
    #[inline]
    pub(crate) fn new(core: &'a Arc<Core>, window: Option<&'a Window<'a>>) -> Self {
        Self {
            core: Arc::as_ptr(core),
            window,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    fn word(&self) -> *const () {
        let tag = if self.window.is_some() { IN_WINDOW } else { 0 };
        ptr::from_ref(self).cast::<()>().map_addr(|word| word | tag)
    }

    /// Runs a call here, subject to the caller's deadline and the domain's.
    #[inline(always)]
    pub(crate) fn call<R>(&self, body: impl FnOnce() -> R) -> Result<R, Payload> {
        let outer = Context::current();
        let word = (self.word()).map_addr(|word| word | outer.0.addr() & SAFE_POINTS);
        #[cfg(feature = "deadline")]
        // SAFETY: the site borrows the domain.
        if let Some(limit) = unsafe { &*self.core }.deadline() {
            return run(word, outer, || crate::deadline::limited(limit, body));
        }
        run(word, outer, body)
    }

    /// Runs a call here, for a caller whose context is `outer` and has no tags, in a site that has
    /// no window and a domain that has no deadline.
    #[inline(always)]
    pub(crate) fn call_plain<R>(
        &self,
        outer: Context,
        body: impl FnOnce() -> R,
    ) -> Result<R, Payload> {
        run(ptr::from_ref(self).cast(), outer, body)
    }

    /// Like [`Self::call_plain`], in a site that has a window.
    #[inline(always)]
    pub(crate) fn call_unlimited<R>(
        &self,
        outer: Context,
        body: impl FnOnce() -> R,
    ) -> Result<R, Payload> {
        run(self.word(), outer, body)
    }

    /// Runs upkeep here: destructors, recovery, undo. No deadline cuts it short.
    #[inline(always)]
    pub(crate) fn upkeep<R>(&self, work: impl FnOnce() -> R) -> Result<R, Payload> {
        let outer = Context::current();
        #[cfg(feature = "deadline")]
        if outer.has_safe_points() {
            return run(self.word(), outer, || crate::deadline::shielded(work));
        }
        run(self.word(), outer, work)
    }
}

/// A site outside any window, which keeps its domain alive.
pub(crate) struct OwnedSite(Site<'static>);

impl OwnedSite {
    pub(crate) fn new(core: Arc<Core>) -> Self {
        Self(Site {
            core: Arc::into_raw(core),
            window: None,
            borrow: PhantomData,
        })
    }
}

impl Deref for OwnedSite {
    type Target = Site<'static>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for OwnedSite {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `new` took, and a site cannot be copied.
        drop(unsafe { Arc::from_raw(self.0.core) });
    }
}

/// Nothing between the body and the catch has a destructor, which keeps unwinding short.
#[inline(always)]
fn run<R>(word: *const (), outer: Context, body: impl FnOnce() -> R) -> Result<R, Payload> {
    CURRENT.with(|current| current.set(word));
    let outcome = catch_unwind(AssertUnwindSafe(body));
    CURRENT.with(|current| current.set(outer.0));
    outcome
}

/// A copy of the thread's word. It is never followed, so it may outlive its site.
#[derive(Clone, Copy)]
pub(crate) struct Context(*const ());

impl Context {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        Self(CURRENT.with(Cell::get))
    }

    /// Nonzero if calls made from here need the slow path.
    #[inline(always)]
    pub(crate) fn tags(self) -> usize {
        self.0.addr() & TAGS
    }

    pub(crate) fn is_in_domain(self) -> bool {
        self.0.addr() & !TAGS != 0
    }

    #[inline(always)]
    pub(crate) fn has_safe_points(self) -> bool {
        cfg!(feature = "deadline") && self.0.addr() & SAFE_POINTS != 0
    }

    /// Unwinds if the thread's deadline has passed.
    #[inline]
    pub(crate) fn safe_point(self) {
        if self.has_safe_points() {
            #[cfg(feature = "deadline")]
            crate::deadline::safe_point();
        }
    }

    /// Whether [`Self::exact_safe_point`] would unwind or pause.
    pub(crate) fn is_out_of_time(self) -> bool {
        #[cfg(feature = "deadline")]
        return self.has_safe_points() && crate::deadline::is_due();
        #[cfg(not(feature = "deadline"))]
        false
    }

    /// A safe point that reads the clock.
    pub(crate) fn exact_safe_point(self) {
        if self.has_safe_points() {
            #[cfg(feature = "deadline")]
            crate::deadline::exact_safe_point();
        }
    }
}

#[inline(always)]
fn with_site<R>(read: impl FnOnce(Option<&Site<'_>>) -> R) -> R {
    let site = Context::current().0.map_addr(|word| word & !TAGS);
    // SAFETY: the word is null, or was set by a frame further up this stack that borrows the site.
    read(unsafe { site.cast::<Site<'_>>().as_ref() })
}

/// Lends out the innermost recovery window.
#[inline(always)]
pub(crate) fn with_window<R>(read: impl FnOnce(Option<&Window<'_>>) -> R) -> R {
    let in_window = Context::current().0.addr() & IN_WINDOW != 0;
    with_site(|site| read(site.filter(|_| in_window).and_then(|site| site.window)))
}

/// The domain that the thread is in.
pub(crate) fn domain() -> Option<Arc<Core>> {
    // SAFETY: the pointer came from an `Arc` that outlives the site.
    with_site(|site| unsafe {
        let core = site?.core;
        Arc::increment_strong_count(core);
        Some(Arc::from_raw(core))
    })
}

/// Makes each cross-domain call inside `body` a safe point.
#[cfg(feature = "deadline")]
#[inline]
pub(crate) fn with_safe_points<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(Context);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CURRENT.with(|current| current.set(self.0.0));
        }
    }
    let outer = Restore(Context::current());
    CURRENT.with(|current| current.set(outer.0.0.map_addr(|word| word | SAFE_POINTS)));
    body()
}

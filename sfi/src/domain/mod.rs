//! Protection domains, as their owners use them.

mod core;
mod directory;
#[cfg(feature = "checkpoint")]
mod escalation;
mod group;
mod id;
mod recovery;
mod reports;
mod supervision;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use self::core::Core;
use self::core::{Condition, Policy};
pub use directory::Directory;
pub use group::Members;
pub use id::DomainId;
pub(crate) use recovery::Damage;
pub use reports::{Request, Stats};
use supervision::Supervisor;
pub use supervision::{Step, Supervision};

use crate::context::{self, Context, Site};
use crate::fault::{Fault, Method};
use crate::mode::{Entrant, Local, Mode, RRef, Returnable, Threaded};
use crate::object::flag;
use crate::{Error, Exchange, WindowPolicy, window};

const EXECUTE: Method = Method::builtin("Domain", "execute");
const REVOKE: Method = Method::builtin("Domain", "revoke");
const SET_POLICY: Method = Method::builtin("Domain", "set_policy");
const RESTART: Method = Method::builtin("Domain", "restart");
const DESTROY: Method = Method::builtin("Domain", "destroy");

/// The owner's handle on a protection domain. Use it as [`sfi::Domain`](crate::Domain) or
/// [`sfi::sync::Domain`](crate::sync::Domain).
///
/// A domain is a set of objects that fail together. A panic in it unwinds to the call that entered
/// it, which returns an [`Error`]. The domain then drops its objects and runs their recovery
/// functions, unless the call was transactional and could be undone.
///
/// Clones control the same domain. Dropping them all leaves its objects working for as long as
/// they have rrefs; [`destroy`](Self::destroy) ends them.
///
/// ```
/// use sfi::Domain;
///
/// let domain = Domain::named("decoder");
/// assert_eq!(domain.execute(Domain::current)?, Some(domain.id()));
///
/// let error = domain.execute_with(&[1, 2][..], |bytes| bytes[2]).unwrap_err();
/// assert!(error.to_string().contains("domain `decoder` panicked"));
/// # Ok::<(), sfi::Error>(())
/// ```
#[cfg_attr(
    feature = "checkpoint",
    derive(checkpoint::Checkpointable),
    checkpoint(identity)
)]
pub struct Domain<M: Mode> {
    core: Arc<Core>,
    /// Not in the core, where the published rrefs would keep themselves alive.
    directory: Directory<M>,
}

impl<M: Mode> UnwindSafe for Domain<M> {}
impl<M: Mode> RefUnwindSafe for Domain<M> {}

impl<M: Mode> Domain<M> {
    /// Creates an empty domain, which errors name by its id.
    pub fn new() -> Self {
        Self::with_core(Core::new(None, M::THREADED))
    }

    /// Creates an empty domain with a name for its errors.
    pub fn named(name: impl AsRef<str>) -> Self {
        Self::with_core(Core::new(Some(name.as_ref().into()), M::THREADED))
    }

    fn with_core(core: Arc<Core>) -> Self {
        Self {
            directory: Directory::new(core.clone()),
            core,
        }
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    /// The domain, of either mode, whose code this thread is running.
    pub fn current() -> Option<DomainId> {
        context::domain().map(|core| core.id)
    }

    /// This domain's id.
    pub fn id(&self) -> DomainId {
        self.core.id
    }

    /// The name given to [`named`](Self::named).
    pub fn name(&self) -> Option<&str> {
        self.core.name.as_deref()
    }

    /// Runs a closure inside the domain, usually to create its objects.
    ///
    /// [`Entrant`] says what the closure may capture.
    ///
    /// # Errors
    ///
    /// If the closure faults, or the domain takes no calls.
    pub fn execute<R, F>(&self, body: F) -> Result<R, Error>
    where
        F: FnOnce() -> R + Entrant<M>,
        R: Returnable,
    {
        self.enter(&EXECUTE, body)
    }

    /// Like [`execute`](Self::execute), with arguments that are checked as a method's are.
    ///
    /// # Errors
    ///
    /// If the closure faults, or the domain takes no calls.
    pub fn execute_with<A, R, F>(&self, arguments: A, body: F) -> Result<R, Error>
    where
        A: Exchange,
        F: FnOnce(A) -> R + Entrant<M>,
        R: Returnable,
    {
        self.enter(&EXECUTE, || body(arguments))
    }

    #[inline]
    pub(crate) fn enter<R>(
        &self,
        method: &'static Method,
        body: impl FnOnce() -> R,
    ) -> Result<R, Error> {
        let core = &self.core;
        Context::current().safe_point();
        core.admit(method, None)?;
        window::leave(method);
        core.executions.fetch_add(1, Relaxed);
        context::with_window(|window| Site::new(core, window).call(body))
            .map_err(|payload| core.fail(Fault::caught(core, method, payload), Damage::Table, None))
    }

    /// Ends a reference to one of this domain's objects, and returns false if it is another's.
    ///
    /// A [delegated](RRef::delegate) copy ends together with its clones and the copies delegated
    /// from it. For any other rref, all references end and the object is dropped: at once, or when
    /// the call in progress returns.
    pub fn revoke<T: ?Sized>(&self, rref: &RRef<T, M>) -> bool {
        let object = &rref.view.object;
        if !self.owns(rref) {
            return false;
        }
        window::leave(&REVOKE);
        match &rref.permit {
            Some(permit) => {
                permit.revoke();
                if object.gate.flags() & flag::LENT != 0 {
                    object.wake_borrowers();
                }
            }
            None => {
                object.gate.raise(flag::REVOKED | flag::CONDEMNED);
                recovery::sweep(std::iter::once(object));
            }
        }
        true
    }

    pub(crate) fn owns<T: ?Sized>(&self, rref: &RRef<T, M>) -> bool {
        Arc::ptr_eq(&rref.view.object.core, &self.core)
    }

    /// Drops all that the domain holds, and fails every later call. An object that is in a call is
    /// dropped when that returns.
    pub fn destroy(&self) {
        window::leave(&DESTROY);
        let (objects, policy) = self.core.update(|state| {
            state.move_to(Condition::Destroyed);
            (state.objects(), state.policy.take())
        });
        for object in &objects {
            object.gate.raise(flag::DESTROYED | flag::CONDEMNED);
        }
        recovery::sweep(objects.iter());
        self.directory.clear();
        self.core.contain(&DESTROY, || drop(policy));
    }

    fn replace_policy(&self, policy: Option<Policy>) {
        window::leave(&SET_POLICY);
        drop(
            self.core
                .update(|state| std::mem::replace(&mut state.policy, policy)),
        );
    }

    /// Removes the policy, so that every call is allowed.
    pub fn clear_policy(&self) {
        self.replace_policy(None);
    }

    /// Says which outgoing calls close the recovery windows of this domain's objects.
    pub fn set_window_policy(&self, policy: WindowPolicy) {
        (self.core.pessimistic).store(policy == WindowPolicy::Pessimistic, Relaxed);
    }

    /// Limits the time of each call, and of each poll of an async one. A call that runs out of time
    /// faults at its next [safe point](crate::deadline).
    #[cfg(feature = "deadline")]
    pub fn set_deadline(&self, limit: Option<std::time::Duration>) {
        self.core.set_deadline(limit);
    }

    /// Makes recovery escalate when faults keep coming.
    pub fn supervise(&self, supervision: Supervision) {
        self.core.state.lock().supervisor = Some(Box::new(Supervisor::new(supervision)));
    }

    /// Lets a domain that is stopped, or backing off, take calls again, with a full budget.
    ///
    /// Its transactional objects have their committed state. If it stopped because a window had
    /// closed, other domains may have seen part of the failed call: put that right first.
    pub fn restart(&self) {
        window::leave(&RESTART);
        self.core.update(|state| {
            state.move_to(Condition::Running);
            state.supervisor.iter_mut().for_each(|it| it.forgive());
        });
    }

    /// The last 64 faults, oldest first.
    pub fn faults(&self) -> Vec<Arc<Fault>> {
        self.core.state.lock().log.iter().cloned().collect()
    }

    /// The domain's counters. It takes time in proportion to the number of objects.
    pub fn stats(&self) -> Stats {
        self.core.stats()
    }
}

impl Domain<Local> {
    /// Has `allow` decide on each call to the domain's objects. A call that it refuses, or panics
    /// over, fails with [`Error::Refused`].
    ///
    /// ```
    /// # #[sfi::interface]
    /// # trait Log { fn wipe(&mut self); }
    /// # impl Log for String { fn wipe(&mut self) { self.clear() } }
    /// let (store, plugin) = (sfi::Domain::new(), sfi::Domain::new());
    /// let log = store.execute(|| sfi::RRef::new(String::new()))?;
    /// store.set_policy(|request| request.caller.is_none() || request.method != "wipe");
    ///
    /// assert!(log.wipe().is_ok());
    /// assert!(plugin.execute(|| log.wipe())?.is_err());
    /// # Ok::<(), sfi::Error>(())
    /// ```
    pub fn set_policy(&self, allow: impl Fn(&Request) -> bool + 'static) {
        self.replace_policy(Some(Arc::new(allow)));
    }
}

impl Domain<Threaded> {
    /// Has `allow` decide on each call to the domain's objects. A call that it refuses, or panics
    /// over, fails with [`Error::Refused`].
    pub fn set_policy(&self, allow: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.replace_policy(Some(Arc::new(allow)));
    }
}

impl<M: Mode> Default for Domain<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Mode> Clone for Domain<M> {
    fn clone(&self) -> Self {
        Self {
            core: self.core.clone(),
            directory: self.directory.clone(),
        }
    }
}

impl<M: Mode> fmt::Debug for Domain<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut domain = f.debug_struct("Domain");
        domain.field("id", &self.id()).field("name", &self.name());
        domain.finish()
    }
}

//! Objects published under names.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{Core, Domain};
use crate::fault::Method;
use crate::mode::{Mode, RRef};
use crate::object::{View, flag};
use crate::primitive::Mutex;
use crate::rref::Permit;
use crate::{Error, Failure, window};

const PUBLISH: Method = Method::builtin("Domain", "publish");
const LOOKUP: Method = Method::builtin("Domain", "lookup");

/// An rref of the directory's mode, with its type erased.
struct Entry {
    view: Arc<dyn Any + Send + Sync>,
    permit: Option<Arc<Permit>>,
    type_name: &'static str,
}

impl Entry {
    fn rref<T: ?Sized + 'static, M: Mode>(&self) -> Option<RRef<T, M>> {
        let view = self.view.clone().downcast::<View<T>>().ok()?;
        Some(RRef::from_parts(view, self.permit.clone()))
    }
}

struct Names {
    core: Arc<Core>,
    entries: Mutex<BTreeMap<String, Entry>>,
}

/// The names that a domain has published. It allows looking up and nothing else, so a plug-in can
/// be given one in place of the domain.
///
/// ```
/// # #[sfi::interface]
/// # trait Clock { fn now(&self) -> u64; }
/// # impl Clock for u64 { fn now(&self) -> u64 { *self } }
/// use sfi::{Domain, RRef};
///
/// let services = Domain::new();
/// let clock: RRef<dyn Clock> = services.execute(|| RRef::new(12))?.into_dyn();
/// services.publish("clock", &clock);
///
/// let ask = |names: sfi::Directory| names.lookup::<dyn Clock>("clock")?.now();
/// assert_eq!(Domain::new().execute_with(services.directory(), ask)??, 12);
/// # Ok::<(), sfi::Error>(())
/// ```
#[cfg_attr(
    feature = "checkpoint",
    derive(checkpoint::Checkpointable),
    checkpoint(identity)
)]
pub struct Directory<M: Mode> {
    names: Arc<Names>,
    mode: PhantomData<M>,
}

impl<M: Mode> UnwindSafe for Directory<M> {}
impl<M: Mode> RefUnwindSafe for Directory<M> {}

impl<M: Mode> Directory<M> {
    pub(super) fn new(core: Arc<Core>) -> Self {
        let entries = Mutex::default();
        Self {
            names: Arc::new(Names { core, entries }),
            mode: PhantomData,
        }
    }

    pub(super) fn clear(&self) {
        let entries = std::mem::take(&mut *self.names.entries.lock());
        drop(entries);
    }

    /// The rref that was published under `name`.
    ///
    /// # Errors
    ///
    /// [`Error::Unpublished`] if there is none, if it is not an `RRef<T>`, or if it has ended.
    pub fn lookup<T: ?Sized + 'static>(&self, name: &str) -> Result<RRef<T, M>, Error> {
        let reason = match self.names.entries.lock().get(name) {
            None => format!("nothing is published as `{name}`"),
            Some(entry) => match entry.rref::<T, M>() {
                None => format!(
                    "`{name}` is a `{}`, not a `{}`",
                    entry.type_name,
                    type_name::<T>()
                ),
                Some(rref) if has_ended(&rref) => format!("`{name}` was revoked or lost"),
                Some(rref) => return Ok(rref),
            },
        };
        let call = self.names.core.call(&LOOKUP);
        Err(Error::Unpublished(Box::new(Failure { call, reason })))
    }
}

fn has_ended<T: ?Sized, M: Mode>(rref: &RRef<T, M>) -> bool {
    RRef::is_withdrawn(rref) || rref.view.object.gate.flags() & flag::ENDED != 0
}

impl<M: Mode> Domain<M> {
    /// Publishes an rref, of this domain or another, in place of any that had the name. The name
    /// keeps the object alive while the domain has a handle or a [`Directory`].
    pub fn publish<T: ?Sized + 'static>(&self, name: impl Into<String>, rref: &RRef<T, M>) {
        window::leave(&PUBLISH);
        let entry = Entry {
            view: rref.view.clone(),
            permit: rref.permit.clone(),
            type_name: type_name::<T>(),
        };
        let name = name.into();
        let old = self.directory.names.entries.lock().insert(name, entry);
        drop(old);
    }

    /// Withdraws a name, and returns whether it was published. Rrefs that were looked up go on
    /// working; to end them too, publish a [delegated](RRef::delegate) copy and revoke it.
    pub fn unpublish(&self, name: &str) -> bool {
        window::leave(&PUBLISH);
        let old = self.directory.names.entries.lock().remove(name);
        old.is_some()
    }

    /// The rref that was published under `name`.
    ///
    /// # Errors
    ///
    /// As for [`Directory::lookup`].
    pub fn lookup<T: ?Sized + 'static>(&self, name: &str) -> Result<RRef<T, M>, Error> {
        self.directory.lookup(name)
    }

    /// A handle that can only look up this domain's names.
    pub fn directory(&self) -> Directory<M> {
        self.directory.clone()
    }
}

impl<M: Mode> Clone for Directory<M> {
    fn clone(&self) -> Self {
        Self {
            names: self.names.clone(),
            mode: PhantomData,
        }
    }
}

impl<M: Mode> fmt::Debug for Directory<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Directory({})", self.names.core.id)
    }
}

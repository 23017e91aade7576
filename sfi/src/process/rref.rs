//! The handle of an object in a child process.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::child::Crash;
use super::codec::Coded;
use super::connection::{Connection, Trouble};
use super::message::{Incoming, Outgoing};
use super::program::Program;
use crate::domain::{Core, Damage};
use crate::fault::{Fault, Method};
use crate::{DomainId, Error, Exchange, Failure, deadline, sync};

const CHECKPOINT: Method = Method::builtin("RRef", "checkpoint");
const UPGRADE: Method = Method::builtin("RRef", "upgrade");

/// A reference to an object in a child process, which serves the interface `I`.
///
/// [`Builder::spawn`](super::Builder::spawn) makes one. Its methods are those of the interface's
/// `Remote` trait. Any thread may call them, and calls take turns. The child is killed when the last
/// clone is dropped. The [module](super) has an example.
#[derive(checkpoint::Checkpointable)]
#[checkpoint(identity)]
pub struct RRef<I: ?Sized> {
    /// Calls go through an object of the domain, and so meet its policy, deadline and supervision.
    /// Its recovery function shares the connection, so that no other fault there can take it.
    object: sync::RRef<Arc<Mutex<Connection>>>,
    connection: Weak<Mutex<Connection>>,
    interface: PhantomData<fn(&I)>,
}

impl<I: ?Sized> RRef<I> {
    pub(super) fn new(domain: &sync::Domain, connection: Connection) -> Self {
        let shared = Arc::new(Mutex::new(connection));
        let (connection, state) = (Arc::downgrade(&shared), shared.clone());
        let recovery = Box::new(move || Some(shared.clone()));
        Self {
            object: sync::RRef::plain(domain.core().clone(), state, Some(recovery)),
            connection,
            interface: PhantomData,
        }
    }

    /// The domain that the object is in.
    pub fn domain(this: &Self) -> DomainId {
        sync::RRef::domain(&this.object)
    }

    /// The id of the child that now serves the object, once any call in progress has ended.
    pub fn process_id(this: &Self) -> Option<u32> {
        lock(&*this.connection.upgrade()?).process_id()
    }

    /// Takes a checkpoint now; see [`Builder::checkpoint_every`](super::Builder::checkpoint_every).
    ///
    /// # Errors
    ///
    /// As for a call.
    pub fn checkpoint(this: &Self) -> Result<(), Error> {
        this.enter(&CHECKPOINT, Error::Checkpoint, |connection| {
            deadline::shielded(|| connection.checkpoint())
        })
    }

    /// Moves the object to a child that runs another executable, with its state and its settings.
    ///
    /// The executable must [`export!`](super::export) the interface. Calls wait meanwhile, none is
    /// lost, and all clones of this handle go on working. Later restarts run the same file, even if
    /// its path is replaced or removed.
    ///
    /// # Errors
    ///
    /// [`Error::Upgrade`], if the executable does not start, lacks one of the methods or refuses the
    /// state. The old version then runs on.
    pub fn upgrade(this: &Self, executable: impl AsRef<Path>) -> Result<(), Error> {
        this.enter(&UPGRADE, Error::Upgrade, |connection| {
            let program = Program::open(Some(executable.as_ref())).map_err(Trouble::Unsent)?;
            deadline::shielded(|| connection.upgrade(program))
        })
    }

    fn enter<R>(
        &self,
        method: &'static Method,
        unsent: fn(Box<Failure>) -> Error,
        request: impl FnOnce(&mut Connection) -> Result<R, Trouble>,
    ) -> Result<R, Error> {
        let core = &self.object.view.object.core;
        let outcome = crate::call::call_ref(&self.object, method, false, |connection| {
            let mut connection = lock(connection);
            request(&mut connection).map_err(|trouble| match trouble {
                Trouble::Unsent(reason) => unsent(failure(core, method, reason)),
                Trouble::Crash(crash) => {
                    let fault = crash.into_fault(core, method);
                    let damage = match connection.revive() {
                        Ok(()) => Damage::None,
                        Err(_) => Damage::Unrepaired,
                    };
                    core.recover(fault, damage, None)
                }
            })
        });
        // It may have been the caller's own deadline that ended the call.
        outcome?.inspect_err(|_| deadline::exact_safe_point())
    }
}

/// Makes a call, for a proxy method.
pub fn call<I: ?Sized, A, R>(
    rref: &RRef<I>,
    method: &'static Method,
    id: u64,
    arguments: A,
    put: impl FnOnce(&A, &mut Outgoing) -> Coded,
    take: impl FnOnce(A, &Incoming) -> Coded<R>,
) -> Result<R, Error> {
    rref.enter(method, Error::Process, |connection| {
        connection.call(id, method.read_only, arguments, put, take)
    })
}

pub(super) fn failure(core: &Core, method: &Method, reason: impl ToString) -> Box<Failure> {
    let (call, reason) = (core.call(method), reason.to_string());
    Box::new(Failure { call, reason })
}

impl Crash {
    pub(super) fn into_fault(self, core: &Core, method: &Method) -> Fault {
        Fault::new(core.call(method), self.cause, self.message, self.location)
    }
}

fn lock(connection: &Mutex<Connection>) -> MutexGuard<'_, Connection> {
    connection.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<I: ?Sized> Exchange for RRef<I> {}

impl<I: ?Sized> Clone for RRef<I> {
    fn clone(&self) -> Self {
        Self {
            object: self.object.clone(),
            connection: self.connection.clone(),
            interface: PhantomData,
        }
    }
}

impl<I: ?Sized> fmt::Debug for RRef<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.fmt(f)
    }
}

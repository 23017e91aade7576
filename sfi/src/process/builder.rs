//! The settings of a process domain, and the ways to start one.

use std::path::Path;
use std::time::Duration;

use checkpoint::Checkpointable;

use super::child::Recipe;
use super::codec::{Coded, guarded};
use super::connection::Connection;
use super::interface::{ServedBy, signatures};
use super::message::Outgoing;
use super::program::Program;
use super::protocol::{self, Entry, Setup};
use super::task::{self, Channel, Task};
use super::{RRef, rref, serve};
use crate::fault::Method;
use crate::{Error, sync};

const SPAWN: Method = Method::builtin("Builder", "spawn");
const TASK: Method = Method::builtin("Builder", "task");

const IN_SHARED_LIBRARY: &str =
    "the code to run is in a shared library; put it in an executable, and use `spawn_from`";

/// The settings of a process domain. One builder can start many.
///
/// By default there is no memory limit, no deadline and no sandbox, and a checkpoint follows every
/// call that is not `#[read_only]`.
///
/// ```
/// use sfi::process::Builder;
/// use std::time::Duration;
///
/// let untrusted = Builder::new()
///     .domain(&sfi::sync::Domain::named("thumbnails"))
///     .memory_limit(256 << 20)
///     .deadline(Duration::from_secs(2))
///     .sandbox();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    domain: Option<sync::Domain>,
    memory_limit: Option<u64>,
    stack_size: usize,
    deadline: Option<Duration>,
    sandbox: Option<Vec<i64>>,
    checkpoint_every: u64,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            domain: None,
            memory_limit: None,
            stack_size: 8 << 20,
            deadline: None,
            sandbox: None,
            checkpoint_every: 1,
        }
    }

    /// Starts children in a domain that the caller keeps, rather than each in one of its own.
    ///
    /// The domain names them in errors and in `ps`, logs and counts their faults, and can destroy
    /// their objects. Its policy, deadline and supervision apply to calls. Each child still fails
    /// and restarts alone.
    pub fn domain(mut self, domain: &sync::Domain) -> Self {
        self.domain = Some(domain.clone());
        self
    }

    /// Limits the address space that the child may add to what it needs to start.
    ///
    /// The state counts, as do the checkpoint being made of it and the stacks of any new threads.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Sets the size of the stack that the code runs on: 8 MiB by default, and at least 128 KiB.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = bytes.max(128 << 10);
        self
    }

    /// Kills the child if a call, or one wait for a task, takes longer. It needs no safe points.
    pub fn deadline(mut self, limit: Duration) -> Self {
        self.deadline = Some(limit);
        self
    }

    /// Allows only the system calls that it takes to compute, allocate, sleep, print and run threads.
    ///
    /// Others fail with `EPERM`, so the child cannot open a file or a socket, start a program, or
    /// signal another process.
    pub fn sandbox(self) -> Self {
        self.sandbox_allowing([0i64; 0])
    }

    /// As [`sandbox`](Self::sandbox), and also allows these, such as `libc::SYS_openat`.
    pub fn sandbox_allowing(mut self, calls: impl IntoIterator<Item: Into<i64>>) -> Self {
        let allowed = self.sandbox.get_or_insert_default();
        allowed.extend(calls.into_iter().map(Into::into));
        self
    }

    /// Takes a checkpoint only after this many calls that are not `#[read_only]`.
    ///
    /// A checkpoint copies the whole state, so this is for large states. A fault then also loses the
    /// calls since the last one. With `u64::MAX`, only [`RRef::checkpoint`] takes them.
    pub fn checkpoint_every(mut self, calls: u64) -> Self {
        self.checkpoint_every = calls;
        self
    }

    /// Starts a child that serves `state` through the interface `I`.
    ///
    /// The state travels as a checkpoint, so fields that checkpoints skip get their defaults.
    ///
    /// # Errors
    ///
    /// [`Error::Process`], if the state cannot be encoded or the child cannot be started.
    pub fn spawn<I, T>(&self, state: T) -> Result<RRef<I>, Error>
    where
        I: ServedBy<T> + ?Sized,
        T: Checkpointable,
    {
        self.serve::<I, T>(|setup| {
            setup.entry = Some(Entry::new(serve::own::<I, T>, |_| ()).ok_or(IN_SHARED_LIBRARY)?);
            let mut message = Outgoing::new();
            message.put(&state)?;
            Ok((Program::open(None)?, protocol::LOAD, message.bytes))
        })
    }

    /// As [`spawn`](Self::spawn), but the child runs another executable, which must
    /// [`export!`](super::export) the interface for a type that `state` loads as.
    ///
    /// # Errors
    ///
    /// [`Error::Process`], also if the executable lacks one of the methods or refuses the state.
    pub fn spawn_from<I, T>(&self, executable: impl AsRef<Path>, state: T) -> Result<RRef<I>, Error>
    where
        I: ServedBy<I> + ?Sized,
        T: Checkpointable,
    {
        self.serve::<I, I>(|_| {
            let mut file = Vec::new();
            state.checkpoint()?.write_to(&mut file)?;
            Ok((
                Program::open(Some(executable.as_ref()))?,
                protocol::IMPORT,
                file,
            ))
        })
    }

    /// Runs `function` in a child, with a channel to this process. See [`Task`].
    ///
    /// # Errors
    ///
    /// [`Error::Process`], if the child cannot be started.
    pub fn task<In, Out>(&self, function: fn(&mut Channel<In, Out>)) -> Result<Task<In, Out>, Error>
    where
        In: Checkpointable,
        Out: Checkpointable,
    {
        let start = || -> Coded<_> {
            let mut setup = self.setup();
            setup.entry = Some(Entry::new(task::run, function).ok_or(IN_SHARED_LIBRARY)?);
            Ok(self.recipe(Program::open(None)?, setup).start(None)?)
        };
        let domain = self.domain.clone().unwrap_or_default();
        crate::irreversible("the start of a task in a process domain");
        match start() {
            Ok(child) => Ok(Task::new(domain.core().clone(), child, self.deadline)),
            Err(reason) => Err(Error::Process(rref::failure(domain.core(), &TASK, reason))),
        }
    }

    /// `prepare` gives the program, and the tag and bytes of the state.
    fn serve<I: ServedBy<T> + ?Sized, T: ?Sized>(
        &self,
        prepare: impl FnOnce(&mut Setup) -> Coded<(Program, u8, Vec<u8>)>,
    ) -> Result<RRef<I>, Error> {
        let start = || -> Coded<_> {
            let mut setup = self.setup();
            (setup.interface, setup.methods) = (I::NAME.into(), signatures::<I, T>());
            if let Some(pair) = setup.methods.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(format!("the interface has two methods named `{}`", pair[0].0).into());
            }
            let (program, tag, state) = guarded(|| prepare(&mut setup))?;
            let recipe = self.recipe(program, setup);
            Ok(Connection::open(
                recipe,
                (tag, &state),
                self.checkpoint_every,
            )?)
        };
        let domain = self.domain.clone().unwrap_or_default();
        match start() {
            Ok(connection) => Ok(RRef::new(&domain, connection)),
            Err(reason) => Err(Error::Process(rref::failure(domain.core(), &SPAWN, reason))),
        }
    }

    fn setup(&self) -> Setup {
        let name = self.domain.as_ref().and_then(sync::Domain::name);
        Setup {
            name: name.unwrap_or("sfi-domain").replace('\0', " "),
            stack_size: self.stack_size,
            sandbox: self.sandbox.clone(),
            entry: None,
            interface: String::new(),
            methods: Vec::new(),
        }
    }

    fn recipe(&self, program: Program, setup: Setup) -> Recipe {
        Recipe {
            program,
            setup,
            memory_limit: self.memory_limit,
            deadline: self.deadline,
        }
    }
}

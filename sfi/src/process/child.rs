//! A parent's side of the conversation with one child, of which it believes nothing unchecked.

use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::crash;
use super::link::{Broken, Link};
use super::message::{Incoming, Outgoing};
use super::program::{Process, Program};
use super::protocol::{self, Panic, Setup};
use crate::{Cause, Location, deadline};

/// How long a child may take to start, to load its state or to hand it over.
pub(super) const UPKEEP: Option<Duration> = Some(Duration::from_secs(60));

/// The longest message from a child that has no memory limit.
const MAX_MESSAGE: u64 = 4 << 30;

/// Loading a state takes more memory than holding it: up to this many times the limit is allowed.
const LOADING_ROOM: u64 = 4;

/// Text from a child is cut after this many characters.
const MAX_TEXT: usize = 4096;

/// All that it takes to start a child again.
pub(super) struct Recipe {
    pub(super) program: Program,
    pub(super) setup: Setup,
    pub(super) memory_limit: Option<u64>,
    pub(super) deadline: Option<Duration>,
}

/// How a child failed.
pub(super) struct Crash {
    pub(super) cause: Cause,
    pub(super) message: String,
    pub(super) location: Option<Location>,
}

impl Crash {
    fn new(cause: Cause, message: impl fmt::Display) -> Self {
        Self {
            cause,
            message: tame(&message.to_string()),
            location: None,
        }
    }

    pub(super) fn invalid(reason: impl fmt::Display) -> Self {
        Self::new(
            Cause::Message,
            format_args!("its message is invalid: {reason}"),
        )
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.cause, &self.location) {
            (cause, Some(location)) => write!(f, "{cause} at {location}: {}", self.message),
            (cause, None) => write!(f, "{cause}: {}", self.message),
        }
    }
}

/// A running child. After a [`Crash`] it must be dropped, which kills it.
pub(super) struct Child {
    process: Process,
    pub(super) link: Link,
    /// The size of its address space before it had any state, and how much it may add.
    memory: Option<(u64, u64)>,
}

/// When to give up on something that may take `limit`, or sooner if the caller's deadline says so.
pub(super) fn until(limit: Option<Duration>) -> Option<Instant> {
    let left = deadline::remaining().into_iter().chain(limit).min()?;
    Instant::now().checked_add(left)
}

impl Recipe {
    /// Starts a child, and makes `first` its first request, if there is one.
    pub(super) fn start(&self, first: Option<(u8, &[u8])>) -> Result<Child, String> {
        let program = self.program.describe();
        let cannot_run = |error: io::Error| format!("cannot run {program}: {error}");
        let crashed = |crash: Crash| format!("on starting, {program} {crash}");

        let mut child = self.run().map_err(cannot_run)?;
        let (mut setup, mut reply) = (Outgoing::new(), Incoming::new());
        setup.put(&self.setup).map_err(|error| error.to_string())?;
        let until = until(UPKEEP);
        (child.request(protocol::SETUP, &setup.bytes, &mut reply, until)).map_err(crashed)?;
        if let Some(limit) = self.memory_limit {
            child.memory = Some((child.process.size().map_err(cannot_run)?, limit));
        }
        if let Some((tag, bytes)) = first {
            child.limit_memory(LOADING_ROOM).map_err(cannot_run)?;
            (child.request(tag, bytes, &mut reply, until)).map_err(crashed)?;
        }
        child.limit_memory(1).map_err(cannot_run)?;
        Ok(child)
    }

    fn run(&self) -> io::Result<Child> {
        let (mut link, socket) = Link::offer()?;
        let limited = self.memory_limit.is_some();
        let process = self.program.run(&self.setup.name, socket, limited)?;
        link.peer_exit = process.exit_notice();
        // A child can build no message that is larger than its memory.
        link.max_message = (self.memory_limit).map_or(MAX_MESSAGE, |limit| limit.max(1 << 20));
        Ok(Child {
            process,
            link,
            memory: None,
        })
    }
}

impl Child {
    pub(super) fn id(&self) -> u32 {
        self.process.id()
    }

    fn limit_memory(&self, factor: u64) -> io::Result<()> {
        self.memory.map_or(Ok(()), |(base, limit)| {
            (self.process).limit_size(limit.saturating_mul(factor).saturating_add(base))
        })
    }

    /// Sends a request, and receives its answer into `reply`.
    pub(super) fn request(
        &mut self,
        tag: u8,
        bytes: &[u8],
        reply: &mut Incoming,
        until: Option<Instant>,
    ) -> Result<(), Crash> {
        // A child that has gone may have said why.
        let answer = match self.link.send(tag, bytes, until) {
            Ok(()) | Err(Broken::Gone) => self.link.receive(reply.start(), until),
            Err(broken) => Err(broken),
        };
        match answer {
            Ok(protocol::DONE) => Ok(()),
            unexpected => Err(self.diagnose(unexpected, reply)),
        }
    }

    /// Says what went wrong, after something other than the expected message came.
    #[cold]
    pub(super) fn diagnose(&mut self, answer: Result<u8, Broken>, message: &Incoming) -> Crash {
        match answer {
            Ok(protocol::PANICKED) => match message.take::<Panic>() {
                Ok((text, place)) => Crash {
                    location: place.map(|(file, line, column)| {
                        let file = tame(&file).into();
                        Location { file, line, column }
                    }),
                    ..Crash::new(Cause::Panic, text)
                },
                Err(error) => Crash::invalid(error),
            },
            Ok(protocol::FAILED) => match message.take::<String>() {
                Ok(reason) => Crash::new(Cause::Message, reason),
                Err(error) => Crash::invalid(error),
            },
            Ok(tag) => Crash::invalid(format_args!("it has the tag {tag}")),
            Err(Broken::Corrupt) => Crash::invalid("the shared memory is corrupt"),
            Err(Broken::TooLarge(bytes)) => {
                Crash::invalid(format_args!("{bytes} bytes are too many"))
            }
            Err(Broken::Late) => Crash::new(Cause::Deadline, "the call passed its deadline"),
            Err(Broken::Gone) => self.autopsy(),
        }
    }

    /// Makes sure that a child that hung up adds nothing to what is left in the shared memory.
    pub(super) fn end_after_hangup(&mut self) {
        self.process.end();
    }

    fn autopsy(&mut self) -> Crash {
        let Some(status) = self.process.end() else {
            return Crash::new(
                Cause::Exit,
                "something else in this process took its exit status",
            );
        };
        let cause = match (status.signal(), self.link.region().crash_note.load(SeqCst)) {
            (None, _) => Cause::Exit,
            (_, crash::STACK_OVERFLOW) => Cause::StackOverflow,
            (_, crash::OUT_OF_MEMORY) => Cause::OutOfMemory,
            (Some(libc::SIGABRT), _) => Cause::Abort,
            (Some(libc::SIGSEGV | libc::SIGBUS), _) => Cause::Segfault,
            _ => Cause::Killed,
        };
        match (cause, self.memory) {
            (Cause::OutOfMemory, Some((_, limit))) => {
                Crash::new(cause, format_args!("its limit is {limit} bytes"))
            }
            _ => Crash::new(cause, status),
        }
    }
}

/// Makes a child's text fit for a log or a terminal.
fn tame(text: &str) -> String {
    let mut tamed = String::new();
    for character in text.chars().take(MAX_TEXT) {
        match character {
            '\n' | '\t' => tamed.push(character),
            _ if character.is_control() => tamed.extend(character.escape_default()),
            _ => tamed.push(character),
        }
    }
    tamed
}

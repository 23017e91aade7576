//! A child's side of the conversation, from its setup to its end.

use std::convert::Infallible;
use std::ffi::CString;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::{process, thread};

use super::codec::{Coded, Problem, text_of};
use super::link::{Broken, Link};
use super::message::{Incoming, Outgoing};
use super::protocol::{self, Entry, Panic, Setup};
use super::{crash, sandbox, serve};

/// Where the serving thread last panicked.
static LOCATION: Mutex<Option<(String, u32, u32)>> = Mutex::new(None);

/// A child's end of its link.
pub struct Session {
    link: Link,
    pub(super) setup: Setup,
    pub(super) incoming: Incoming,
    pub(super) outgoing: Outgoing,
}

/// Reads the setup, and serves on a thread with a stack of the size that it asks for.
pub(super) fn start(socket: OwnedFd, enter: fn(Entry, Session) -> !) -> Coded<Infallible> {
    let mut link = Link::accept(socket)?;
    let mut incoming = Incoming::new();
    or_exit(link.receive(incoming.start(), None));
    let setup: Setup = incoming.take()?;
    if let Ok(name) = CString::new(&*setup.name) {
        rustix::thread::set_name(&name)?;
    }
    let thread = thread::Builder::new().stack_size(setup.stack_size);
    let mut session = Session {
        link,
        setup,
        incoming,
        outgoing: Outgoing::new(),
    };
    let serving = thread.spawn(move || {
        if let Err(problem) = session.confine() {
            session.fail(problem);
        }
        session.send(protocol::DONE);
        match session.setup.entry {
            Some(entry) => enter(entry, session),
            None => serve::exported(session),
        }
    })?;
    serving
        .join()
        .map_err(|_| "the serving thread panicked".into())
}

impl Session {
    fn confine(&self) -> Coded {
        crash::watch(self.link.region().clone(), self.setup.stack_size)?;
        let (serving, previous) = (thread::current().id(), panic::take_hook());
        panic::set_hook(Box::new(move |info| match LOCATION.lock() {
            Ok(mut last) if thread::current().id() == serving => {
                *last = (info.location()).map(|at| (at.file().into(), at.line(), at.column()));
            }
            _ => previous(info),
        }));
        if let Some(extra) = &self.setup.sandbox {
            sandbox::confine(extra).map_err(|error| format!("no sandbox: {error}"))?;
        }
        Ok(())
    }

    /// Waits for the next message, and returns its tag.
    pub(super) fn receive(&mut self) -> u8 {
        let tag = or_exit(self.link.receive(self.incoming.start(), None));
        crash::forget_last_error();
        tag
    }

    /// Sends what has been put in `outgoing`, and empties it.
    pub(super) fn send(&mut self, tag: u8) {
        or_exit(self.link.send(tag, &self.outgoing.bytes, None));
        self.outgoing.start();
    }

    pub(super) fn fail(&mut self, problem: Problem) -> ! {
        self.end(protocol::FAILED, &problem.to_string())
    }

    fn end(&mut self, tag: u8, last_words: &impl checkpoint::Checkpointable) -> ! {
        // The parent kills this process as soon as it has the message.
        let _ = io::stdout().flush();
        self.outgoing = Outgoing::new();
        if self.outgoing.put(last_words).is_ok() {
            self.send(tag);
        }
        process::exit(0)
    }
}

/// Runs the user's code, tells the parent how it ended, and exits.
pub(super) fn conclude<S>(
    mut holder: S,
    session: fn(&mut S) -> &mut Session,
    work: impl FnOnce(&mut S) -> Coded,
) -> ! {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&mut holder)));
    let session = session(&mut holder);
    match outcome {
        Ok(Ok(())) => session.end(protocol::DONE, &()),
        Ok(Err(problem)) => session.fail(problem),
        Err(payload) => {
            let location = LOCATION.lock().ok().and_then(|mut last| last.take());
            let panic: Panic = (text_of(&*payload).into(), location);
            session.end(protocol::PANICKED, &panic)
        }
    }
}

fn or_exit<T>(outcome: Result<T, Broken>) -> T {
    outcome.unwrap_or_else(|broken| match broken {
        // An allocation failed, so this counts as running out of memory.
        Broken::TooLarge(_) => process::abort(),
        _ => process::exit(1),
    })
}

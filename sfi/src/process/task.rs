//! A function in a process of its own, with a typed channel each way.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, mem};

use checkpoint::Checkpointable;

use super::child::{Child, Crash, until};
use super::codec::guarded;
use super::link::Broken;
use super::message::{Incoming, Outgoing};
use super::session::{self, Session};
use super::{protocol, rref};
use crate::Error;
use crate::domain::Core;
use crate::fault::Method;

const SEND: Method = Method::builtin("Task", "send");
const RECV: Method = Method::builtin("Task", "recv");

/// A function that runs in a process domain, receives `In` and sends `Out`.
///
/// [`Builder::task`](super::Builder::task) starts one. A task has no checkpoint, so a fault ends
/// it: what it sent before still arrives, and then each operation gives the fault. Dropping the
/// handle kills it.
///
/// ```
/// use sfi::process::{Builder, Channel};
///
/// fn shout(channel: &mut Channel<String, String>) {
///     while let Some(line) = channel.recv() {
///         channel.send(&line.to_uppercase());
///     }
/// }
///
/// let mut task = Builder::new().task(shout)?;
/// task.send(&"hello".to_owned())?;
/// assert_eq!(task.recv()?.as_deref(), Some("HELLO"));
/// task.close()?;
/// assert_eq!(task.recv()?, None);
/// # Ok::<(), sfi::Error>(())
/// ```
pub struct Task<In, Out> {
    domain: Arc<Core>,
    state: State,
    closed: bool,
    limit: Option<Duration>,
    /// Messages that have been received and not yet decoded.
    early: VecDeque<Vec<u8>>,
    outgoing: Outgoing,
    incoming: Incoming,
    types: PhantomData<fn(In) -> Out>,
}

enum State {
    Running(Box<Child>),
    Ended(Result<(), Error>),
}

impl<In: Checkpointable, Out: Checkpointable> Task<In, Out> {
    pub(super) fn new(domain: Arc<Core>, child: Child, limit: Option<Duration>) -> Self {
        Self {
            domain,
            state: State::Running(Box::new(child)),
            closed: false,
            limit,
            early: VecDeque::new(),
            outgoing: Outgoing::new(),
            incoming: Incoming::new(),
            types: PhantomData,
        }
    }

    /// Sends a value. This waits only if the task is 128 KiB behind, and is not itself sending.
    ///
    /// # Errors
    ///
    /// If the value cannot be encoded, the channel was closed, or the task is known to have ended.
    pub fn send(&mut self, value: &In) -> Result<(), Error> {
        let message = self.outgoing.start();
        let reason = match guarded(|| Ok(message.put(value)?)) {
            Err(problem) => format!("the value cannot be sent: {problem}"),
            Ok(()) if self.closed => "the channel was closed".into(),
            Ok(()) if self.transmit(protocol::VALUE)? => return Ok(()),
            Ok(()) => "the task has returned".into(),
        };
        Err(Error::Process(rref::failure(&self.domain, &SEND, reason)))
    }

    /// Tells the task that no more values will come. It can still send.
    ///
    /// # Errors
    ///
    /// If the task is known to have failed.
    pub fn close(&mut self) -> Result<(), Error> {
        self.outgoing.start();
        self.closed = true;
        self.transmit(protocol::CLOSE).map(drop)
    }

    /// Waits for the next value. `None` once the function has returned.
    ///
    /// # Errors
    ///
    /// The fault that ended the task. If a deadline passes, the caller's or the domain's, the task
    /// is killed; [`wait`](Self::wait) gives up without that.
    pub fn recv(&mut self) -> Result<Option<Out>, Error> {
        crate::irreversible("a message from a process domain");
        if self.early.is_empty() && !self.fetch(until(self.limit), &RECV) {
            self.fail(Err(Broken::Late), &RECV);
        }
        let Some(message) = self.early.pop_front() else {
            return self.outcome().map(|_| None);
        };
        *self.incoming.start() = message;
        guarded(|| Ok(Some(self.incoming.take()?))).map_err(|problem| {
            self.early.clear();
            self.end(Crash::invalid(problem), &RECV)
        })
    }

    /// Waits at most `timeout`, and tells whether [`recv`](Self::recv) would now return at once.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        !self.early.is_empty() || self.fetch(until(Some(timeout)), &RECV)
    }

    /// The id of the task's process, until it is known to have ended.
    pub fn process_id(&self) -> Option<u32> {
        match &self.state {
            State::Running(child) => Some(child.id()),
            State::Ended(_) => None,
        }
    }

    /// Whether the task is running, or the fault that ended it.
    fn outcome(&self) -> Result<bool, Error> {
        match &self.state {
            State::Running(_) => Ok(true),
            State::Ended(outcome) => outcome.clone().map(|()| false),
        }
    }

    fn transmit(&mut self, tag: u8) -> Result<bool, Error> {
        crate::irreversible("a message to a process domain");
        let until = until(self.limit);
        if let State::Running(child) = &mut self.state {
            match child.link.send(tag, &self.outgoing.bytes, until) {
                Ok(()) => {}
                Err(Broken::Gone) => {
                    // Its last messages say how it ended.
                    child.end_after_hangup();
                    while self.process_id().is_some() && self.fetch(None, &SEND) {}
                }
                Err(broken) => self.fail(Err(broken), &SEND),
            }
        }
        self.outcome()
    }

    /// Receives a value or the task's end. Returns `false` if the time ran out first.
    fn fetch(&mut self, until: Option<Instant>, method: &Method) -> bool {
        let State::Running(child) = &mut self.state else {
            return true;
        };
        match child.link.receive(self.incoming.start(), until) {
            Ok(protocol::VALUE) => self.early.push_back(mem::take(self.incoming.start())),
            Ok(protocol::DONE) => self.state = State::Ended(Ok(())),
            Err(Broken::Late) => return false,
            unexpected => self.fail(unexpected, method),
        }
        true
    }

    fn fail(&mut self, answer: Result<u8, Broken>, method: &Method) {
        if let State::Running(child) = &mut self.state {
            let crash = child.diagnose(answer, &self.incoming);
            self.end(crash, method);
        }
    }

    fn end(&mut self, crash: Crash, method: &Method) -> Error {
        let error = Error::Fault(self.domain.record(crash.into_fault(&self.domain, method)));
        self.state = State::Ended(Err(error.clone()));
        error
    }
}

impl<In, Out> fmt::Debug for Task<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Task");
        fields
            .field("domain", &self.domain.id)
            .finish_non_exhaustive()
    }
}

/// A [`Task`]'s end of its channel.
pub struct Channel<In, Out> {
    session: Session,
    closed: bool,
    types: PhantomData<fn(Out) -> In>,
}

impl<In: Checkpointable, Out: Checkpointable> Channel<In, Out> {
    /// Waits for the next value. `None` once the parent has [closed](Task::close) the channel.
    pub fn recv(&mut self) -> Option<In> {
        self.closed = self.closed || self.session.receive() != protocol::VALUE;
        let value = (!self.closed).then(|| self.session.incoming.take())?;
        Some(value.unwrap_or_else(|error| self.session.fail(error.into())))
    }

    /// Sends a value, and waits if the parent is 128 KiB behind.
    ///
    /// A value that cannot be encoded ends the task with a fault.
    pub fn send(&mut self, value: &Out) {
        match self.session.outgoing.put(value) {
            Ok(()) => self.session.send(protocol::VALUE),
            Err(error) => self.session.fail(error.into()),
        }
    }
}

impl<In, Out> fmt::Debug for Channel<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").finish_non_exhaustive()
    }
}

/// The entry of a task's child.
pub(super) fn run<In, Out>(session: Session, function: fn(&mut Channel<In, Out>)) -> ! {
    let channel = Channel {
        session,
        closed: false,
        types: PhantomData,
    };
    let work = |channel: &mut _| {
        function(channel);
        Ok(())
    };
    session::conclude(channel, |channel| &mut channel.session, work)
}

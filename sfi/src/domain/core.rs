//! What a domain's handles and objects share: its table, its condition and its records.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::supervision::Supervisor;
use super::{DomainId, Request, SET_POLICY, Stats};
use crate::context::{self, Site};
use crate::fault::{Call, Fault, Method, Payload};
use crate::gate::Blocked;
use crate::object::{Object, flag};
use crate::primitive::{AtomicBool, AtomicU64, Mutex};
use crate::{Error, ObjectId, Stop, hook};

const NO_DEADLINE: u64 = u64::MAX;

pub(super) type Policy = Arc<dyn Fn(&Request) -> bool>;
type Table = BTreeMap<ObjectId, Weak<Object>>;

pub(crate) struct Core {
    pub(crate) id: DomainId,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) threaded: bool,
    /// Whether a call must look at the state: there is a policy, or the domain is not running.
    guarded: AtomicBool,
    pub(super) pessimistic: AtomicBool,
    /// In nanoseconds.
    deadline: AtomicU64,
    pub(super) executions: AtomicU64,
    pub(super) nanos_recovering: AtomicU64,
    closed_windows: AtomicU64,
    /// No user code runs under this lock, and no object is dropped.
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) enum Condition {
    #[default]
    Running,
    BackingOff {
        since: Instant,
        pause: Duration,
    },
    Stopped {
        since: Instant,
        stop: Arc<Stop>,
    },
    Destroyed,
}

#[derive(Default)]
pub(super) struct State {
    /// The objects that a fault clears.
    pub(super) plain: Table,
    pub(super) transactional: Table,
    pub(super) condition: Condition,
    pub(super) policy: Option<Policy>,
    pub(super) supervisor: Option<Box<Supervisor>>,
    pub(super) log: VecDeque<Arc<Fault>>,
    /// Counts the times that the table was cleared.
    pub(super) epoch: u64,
    /// Leaves out what the atomics and the live objects count, and time down that is still going on.
    pub(super) stats: Stats,
    watched: bool,
}

impl State {
    pub(super) fn objects(&self) -> Vec<Arc<Object>> {
        let all = self.plain.values().chain(self.transactional.values());
        all.filter_map(Weak::upgrade).collect()
    }

    fn table(&mut self, object: &Object) -> &mut Table {
        match object.transactional {
            true => &mut self.transactional,
            false => &mut self.plain,
        }
    }

    fn time_out_of_service(&self) -> Duration {
        match self.condition {
            Condition::BackingOff { since, pause } => since.elapsed().min(pause),
            Condition::Stopped { since, .. } => since.elapsed(),
            Condition::Running | Condition::Destroyed => Duration::ZERO,
        }
    }

    /// A destroyed domain stays so.
    pub(super) fn move_to(&mut self, condition: Condition) {
        if !matches!(self.condition, Condition::Destroyed) {
            self.stats.time_down += self.time_out_of_service();
            self.condition = condition;
        }
    }
}

impl Core {
    pub(crate) fn new(name: Option<Arc<str>>, threaded: bool) -> Arc<Self> {
        hook::install_once();
        Arc::new(Self {
            id: DomainId::next(),
            name,
            threaded,
            guarded: AtomicBool::new(false),
            pessimistic: AtomicBool::new(false),
            deadline: AtomicU64::new(NO_DEADLINE),
            executions: AtomicU64::new(0),
            nanos_recovering: AtomicU64::new(0),
            closed_windows: AtomicU64::new(0),
            state: Mutex::new(State::default()),
        })
    }

    pub(crate) fn call(&self, method: &Method) -> Call {
        Call {
            domain: self.id,
            domain_name: self.name.clone(),
            interface: method.interface,
            method: method.name,
        }
    }

    #[cold]
    pub(crate) fn blocked(&self, method: &Method, blocked: Blocked) -> Error {
        let call = Box::new(self.call(method));
        match blocked {
            Blocked::Reentry => Error::Busy(call),
            Blocked::Deadlock => Error::Deadlock(call),
        }
    }

    /// Runs user code on the domain's behalf, inside the caller's window.
    #[inline(always)]
    pub(crate) fn upkeep<R>(
        self: &Arc<Self>,
        method: &Method,
        work: impl FnOnce() -> R,
    ) -> Result<R, Arc<Fault>> {
        (self.enter_for_upkeep(work)).map_err(|payload| Fault::caught(self, method, payload))
    }

    /// Like [`Self::upkeep`], for code whose panic calls for nothing but a line in the log.
    #[inline(always)]
    pub(crate) fn contain<R>(
        self: &Arc<Self>,
        method: &Method,
        work: impl FnOnce() -> R,
    ) -> Option<R> {
        (self.enter_for_upkeep(work))
            .map_err(|payload| self.note(method, payload))
            .ok()
    }

    #[inline(always)]
    fn enter_for_upkeep<R>(self: &Arc<Self>, work: impl FnOnce() -> R) -> Result<R, Payload> {
        context::with_window(|window| Site::new(self, window).upkeep(work))
    }

    /// Logs a panic that calls for no recovery.
    #[cold]
    pub(crate) fn note(self: &Arc<Self>, method: &Method, payload: Payload) {
        self.record(Fault::caught(self, method, payload));
    }

    /// Adds an object to the table.
    pub(crate) fn enrol(&self, object: &Arc<Object>) {
        let mut state = self.state.lock();
        if let Condition::Destroyed = state.condition {
            drop(state);
            object.gate.raise(flag::DESTROYED | flag::CONDEMNED);
            return object.attend();
        }
        if state.watched {
            object.gate.raise(flag::WATCHED);
        }
        state
            .table(object)
            .insert(object.id, Arc::downgrade(object));
    }

    /// Takes an object out of the table, if it is still there.
    pub(crate) fn strike(&self, object: &Object) {
        let mut state = self.state.lock();
        if state.table(object).remove(&object.id).is_some() {
            state.stats.add_calls_of(object);
        }
    }

    /// Changes the state, and moves the objects on or off the fast path to match.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let guarded = state.policy.is_some() || !matches!(state.condition, Condition::Running);
        self.guarded.store(guarded, Release);
        let watched = guarded || self.deadline().is_some();
        if watched != std::mem::replace(&mut state.watched, watched) {
            let objects = state.objects();
            for object in &objects {
                if watched {
                    object.gate.raise(flag::WATCHED);
                } else {
                    object.gate.lower(flag::WATCHED);
                }
            }
            drop(state);
        }
        result
    }

    /// Refuses a call if the domain's condition or, for an object, its policy says so.
    #[inline]
    pub(crate) fn admit(
        self: &Arc<Self>,
        method: &Method,
        object: Option<ObjectId>,
    ) -> Result<(), Error> {
        match self.guarded.load(Acquire) {
            true => self.admit_guarded(method, object),
            false => Ok(()),
        }
    }

    fn admit_guarded(
        self: &Arc<Self>,
        method: &Method,
        object: Option<ObjectId>,
    ) -> Result<(), Error> {
        let policy = self.update(|state| {
            if let Condition::BackingOff { since, pause } = state.condition {
                if let Some(left) = pause.checked_sub(since.elapsed()) {
                    return Err(Error::BackingOff(Box::new((self.call(method), left))));
                }
                state.move_to(Condition::Running);
            }
            match self.final_error(state, method) {
                Some(error) => Err(error),
                None => Ok(object.and(state.policy.clone())),
            }
        })?;
        let Some((policy, object)) = policy.zip(object) else {
            return Ok(());
        };
        let request = Request {
            caller: context::domain().map(|caller| caller.id),
            object,
            interface: method.interface,
            method: method.name,
            read_only: method.read_only,
        };
        match self.contain(&SET_POLICY, move || policy(&request)) {
            Some(true) => Ok(()),
            _ => Err(Error::Refused(Box::new(self.call(method)))),
        }
    }

    fn final_error(&self, state: &State, method: &Method) -> Option<Error> {
        match &state.condition {
            Condition::Stopped { stop, .. } => Some(Error::Stopped(stop.clone())),
            Condition::Destroyed => Some(Error::Destroyed(Box::new(self.call(method)))),
            Condition::Running | Condition::BackingOff { .. } => None,
        }
    }

    /// The error that every call gets, if the domain is stopped or destroyed.
    pub(crate) fn last_word(&self, method: &Method) -> Option<Error> {
        self.final_error(&self.state.lock(), method)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.guarded.load(Acquire) && self.state.lock().is_stopped()
    }

    pub(crate) fn is_pessimistic(&self) -> bool {
        self.pessimistic.load(Relaxed)
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Duration> {
        let nanos = self.deadline.load(Relaxed);
        (nanos != NO_DEADLINE).then(|| Duration::from_nanos(nanos))
    }

    #[cfg(feature = "deadline")]
    pub(crate) fn set_deadline(&self, limit: Option<Duration>) {
        let nanos = limit.and_then(|limit| limit.as_nanos().try_into().ok());
        self.update(|_| self.deadline.store(nanos.unwrap_or(NO_DEADLINE), Relaxed));
    }

    pub(crate) fn count_closed_window(&self) {
        self.closed_windows.fetch_add(1, Relaxed);
    }

    pub(crate) fn stats(&self) -> Stats {
        let closed_windows = self.closed_windows.load(Relaxed);
        let state = self.state.lock();
        let (mut stats, objects) = (state.stats, state.objects());
        stats.time_down += state.time_out_of_service();
        drop(state);
        objects.iter().for_each(|object| stats.add_calls_of(object));
        stats.time_down += Duration::from_nanos(self.nanos_recovering.load(Relaxed));
        stats.calls += self.executions.load(Relaxed);
        stats.recoverable_calls = stats.recoverable_calls.saturating_sub(closed_windows);
        stats
    }
}

impl Stats {
    fn add_calls_of(&mut self, object: &Object) {
        let calls = object.gate.calls();
        self.calls += calls;
        if object.transactional {
            self.recoverable_calls += calls;
        }
    }
}

//! What is known about a call, and about a fault in one.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use crate::context::{self, Site};
use crate::domain::Core;
use crate::{Cause, DomainId, hook};

/// What `catch_unwind` catches.
pub(crate) type Payload = Box<dyn Any + Send>;

/// The description of a method that `#[interface]` generates.
#[derive(Debug)]
pub struct Method {
    /// The trait's name.
    pub interface: &'static str,
    /// The method's name.
    pub name: &'static str,
    /// Whether it is declared `#[read_only]`.
    pub read_only: bool,
}

impl Method {
    /// Describes something that this crate runs in a domain.
    pub(crate) const fn builtin(interface: &'static str, name: &'static str) -> Self {
        Self {
            interface,
            name,
            read_only: false,
        }
    }
}

/// Names a call: the domain that it went to and the method.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The domain that was called.
    pub domain: DomainId,
    /// Its name, if it was made by [`Domain::named`](crate::mode::Domain::named).
    pub domain_name: Option<Arc<str>>,
    /// The trait's name, or that of the type of this crate that ran the code.
    pub interface: &'static str,
    /// The method's name.
    pub method: &'static str,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}::{}` in ", self.interface, self.method)?;
        match &self.domain_name {
            Some(name) => write!(f, "domain `{name}`"),
            None => self.domain.fmt(f),
        }
    }
}

/// A place in the source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: Cow<'static, str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl From<&std::panic::Location<'_>> for Location {
    fn from(location: &std::panic::Location<'_>) -> Self {
        Self {
            file: location.file().to_owned().into(),
            line: location.line(),
            column: location.column(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A failure that a domain contained.
///
/// ```
/// let domain = sfi::Domain::named("parser");
/// let error = domain.execute(|| panic!("bad header")).unwrap_err();
/// let fault = error.fault().unwrap();
/// assert_eq!((fault.call.method, &*fault.message), ("execute", "bad header"));
/// assert_eq!(domain.faults().len(), 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The call that failed.
    pub call: Call,
    /// How it failed.
    pub cause: Cause,
    /// The panic's message.
    pub message: Cow<'static, str>,
    /// Where the panic began; see [`chain_panic_hook`](crate::chain_panic_hook).
    pub location: Option<Location>,
    /// When it was caught.
    pub time: Instant,
}

impl Fault {
    pub(crate) fn new(
        call: Call,
        cause: Cause,
        message: impl Into<Cow<'static, str>>,
        location: Option<Location>,
    ) -> Self {
        Self {
            call,
            cause,
            message: message.into(),
            location,
            time: Instant::now(),
        }
    }

    /// Describes an unwinding that `core` caught, and disposes of its payload.
    pub(crate) fn caught(core: &Arc<Core>, method: &Method, payload: Payload) -> Arc<Self> {
        let call = core.call(method);
        #[cfg(feature = "deadline")]
        if let Some(interrupt) = payload.downcast_ref::<crate::deadline::Interrupt>() {
            let location = Some(interrupt.location().into());
            return Arc::new(Self::new(
                call,
                Cause::Deadline,
                interrupt.to_string(),
                location,
            ));
        }
        let location = hook::take_location(&*payload);
        let message = match payload.downcast::<&'static str>() {
            Ok(text) => Cow::Borrowed(*text),
            Err(payload) => match payload.downcast::<String>() {
                Ok(text) => Cow::Owned(*text),
                Err(payload) => {
                    dispose(core, payload);
                    Cow::Borrowed("(the payload is not a string)")
                }
            },
        };
        Arc::new(Self::new(call, Cause::Panic, message, location))
    }
}

/// Drops a payload in its domain. Its destructor may panic with another such payload, without
/// end, so the last of a long chain is leaked.
fn dispose(core: &Arc<Core>, mut payload: Payload) {
    for _ in 0..16 {
        let dropped =
            context::with_window(|window| Site::new(core, window).upkeep(|| drop(payload)));
        let Err(next) = dropped else { return };
        hook::take_location(&*next);
        payload = next;
    }
    std::mem::forget(payload);
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.call, self.cause)?;
        if let Some(location) = &self.location {
            write!(f, " at {location}")?;
        }
        write!(f, ": {}", self.message)
    }
}
